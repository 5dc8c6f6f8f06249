-- Sequential trials: each eligible row starts one. A trial has no rows of its own. Its first row says in which
-- interval it ends, and whether it `deviates` after that. Only the rows that some trial needs stay.

CREATE OR REPLACE MACRO last_of_trial(first_t) AS first_t + {{ (plan.trials.horizon or 10**9) - 1 }};
CREATE OR REPLACE MACRO per_protocol() AS {{ plan.per_protocol | literal }};

-- needs: one row per run.
CREATE OR REPLACE TABLE needs AS
WITH stops AS (
    SELECT *, per_protocol() AND switches AS deviates, deviates OR NOT goes_on AS stops_trials FROM runs
),

-- Where the trials that start in a run end, unless their horizon comes first.
reaches AS (
    SELECT
        * EXCLUDE (deviates),
        first_value(CASE WHEN stops_trials THEN run_end END IGNORE NULLS) OVER ahead AS reach,
        first_value(CASE WHEN stops_trials THEN deviates END IGNORE NULLS) OVER ahead AS deviates
    FROM stops
    WINDOW ahead AS (PARTITION BY id ORDER BY run_start ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
)

-- A row is needed if it lies in a trial, or ends one by deviating.
SELECT
    *,
    coalesce(
        max(least(reach + deviates::INTEGER, last_of_trial(run_end))) FILTER (is_eligible) OVER so_far, -1
    ) AS needed_until
FROM reaches
WINDOW so_far AS (PARTITION BY id ORDER BY run_start ROWS UNBOUNDED PRECEDING);

CREATE OR REPLACE TABLE unneeded AS
SELECT histories.id, first_t, outcome
FROM histories
JOIN needs ON needs.id = histories.id AND first_t BETWEEN greatest(run_start, needed_until + 1) AND run_end
WHERE needed_until < run_end;

CREATE OR REPLACE TABLE {{ histories }} AS
SELECT
    histories.* EXCLUDE (starts_trial),
    CASE WHEN first_t = run_start THEN treatment_before ELSE treatment END AS treatment_before,
    CASE WHEN is_eligible THEN least(reach, last_of_trial(first_t)) END AS trial_end,
    CASE WHEN is_eligible THEN deviates AND reach < last_of_trial(first_t) END AS deviates
FROM histories
JOIN needs ON needs.id = histories.id AND first_t BETWEEN run_start AND least(run_end, needed_until)
WHERE needed_until >= run_start;

DELETE FROM left_out WHERE reason = 'event_first' AND id IN (SELECT id FROM unneeded WHERE outcome < 0);

INSERT INTO left_out
SELECT id, boundary(first_t - 1, origin), boundary(first_t, origin), 'outside_trials'
FROM unneeded
JOIN people USING (id);
