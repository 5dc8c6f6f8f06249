-- Where treatment changes, every spell is one interval. One row per run of a person's intervals, run_start to run_end,
-- with no gap and no change of treatment or of eligibility for a trial. Runs are few, so the next step is small.

CREATE OR REPLACE TABLE runs AS
WITH states AS NOT MATERIALIZED (
    SELECT id, first_t, {{ plan.treatment.column | identifier }} AS treatment, {{ "starts_trial" if plan.trials else "FALSE" }} AS is_eligible
    FROM histories
),

neighboured AS (
    SELECT
        *,
        CASE WHEN lag(id) OVER in_time = id THEN lag(first_t) OVER in_time END AS t_before,
        CASE WHEN lag(id) OVER in_time = id THEN lag(treatment) OVER in_time END AS treatment_before,
        lag(is_eligible) OVER in_time AS was_eligible
    FROM states
    WINDOW in_time AS ({{ "" if is_in_order else "PARTITION BY id ORDER BY first_t" }})
),

starts AS (
    FROM neighboured
    WHERE t_before IS DISTINCT FROM first_t - 1 OR treatment <> treatment_before OR is_eligible <> was_eligible
),

ends AS (SELECT id, max(first_t) AS last_t FROM states GROUP BY id)

SELECT
    id,
    first_t AS run_start,
    coalesce(lead(t_before) OVER in_time, last_t) AS run_end,
    treatment,
    treatment_before,
    is_eligible,
    lead(first_t) OVER in_time IS NOT DISTINCT FROM run_end + 1 AS goes_on,
    goes_on AND lead(treatment) OVER in_time <> treatment AS switches
FROM starts
JOIN ends USING (id)
WINDOW in_time AS (PARTITION BY id ORDER BY first_t);
