-- Where treatment changes, every spell is one interval. One row per run of a person's intervals, run_start to run_end,
-- with no gap and no change of treatment or of eligibility for a trial. Runs are few, so the next step is small.

CREATE OR REPLACE TABLE runs AS
WITH states AS (
    SELECT id, first_t, {{ plan.treatment.column | identifier }} AS treatment, {{ "starts_trial" if plan.trials else "FALSE" }} AS is_eligible
    FROM histories
),

-- Nearly every row is stored next to its neighbours in time, so none is sorted. One that is not just splits its run.
edges AS (
    SELECT
        *,
        (lag(id) OVER () = id AND lag(first_t) OVER () = first_t - 1
            AND lag(treatment) OVER () = treatment AND lag(is_eligible) OVER () = is_eligible) IS NOT TRUE AS opens,
        (lead(id) OVER () = id AND lead(first_t) OVER () = first_t + 1
            AND lead(treatment) OVER () = treatment AND lead(is_eligible) OVER () = is_eligible) IS NOT TRUE AS closes
    FROM states
    QUALIFY opens OR closes
),

paired AS (
    SELECT *, CASE WHEN closes THEN first_t ELSE lead(first_t) OVER (PARTITION BY id ORDER BY first_t) END AS run_end
    FROM edges
    QUALIFY opens
)

SELECT
    id,
    first_t AS run_start,
    run_end,
    treatment,
    lag(treatment) OVER in_time AS treatment_before,
    is_eligible,
    lead(first_t) OVER in_time IS NOT DISTINCT FROM run_end + 1 AS goes_on,
    goes_on AND lead(treatment) OVER in_time <> treatment AS switches
FROM paired
WINDOW in_time AS (PARTITION BY id ORDER BY first_t);
