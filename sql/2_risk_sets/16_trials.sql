-- Sequential trials: each eligible row starts one. A trial has no rows of its own. Its first row says in which
-- interval it ends, and whether it `deviates` after that. Only the rows that some trial needs stay.

CREATE OR REPLACE MACRO last_of_trial(first_t) AS first_t + {{ (plan.trials.horizon or 10**9) - 1 }};
CREATE OR REPLACE MACRO per_protocol() AS {{ plan.per_protocol | literal }};

CREATE OR REPLACE TABLE marked AS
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
),

-- A row is needed if it lies in a trial, or ends one by deviating.
needs AS (
    SELECT
        *,
        max(least(reach + deviates::INTEGER, last_of_trial(run_end))) FILTER (is_eligible) OVER so_far AS needed_until
    FROM reaches
    WINDOW so_far AS (PARTITION BY id ORDER BY run_start ROWS UNBOUNDED PRECEDING)
)

SELECT
    histories.* EXCLUDE (starts_trial),
    CASE WHEN first_t = run_start THEN treatment_before ELSE treatment END AS treatment_before,
    CASE WHEN is_eligible THEN least(reach, last_of_trial(first_t)) END AS trial_end,
    CASE WHEN is_eligible THEN deviates AND reach < last_of_trial(first_t) END AS deviates,
    coalesce(first_t <= needed_until, FALSE) AS is_needed
FROM histories
JOIN needs ON needs.id = histories.id AND first_t BETWEEN run_start AND run_end;

DROP TABLE histories;
CREATE VIEW histories AS SELECT * EXCLUDE (is_needed) FROM marked WHERE is_needed;

DELETE FROM left_out WHERE reason = 'event_first' AND id IN (SELECT id FROM marked WHERE outcome < 0 AND NOT is_needed);

INSERT INTO left_out
SELECT id, boundary(first_t - 1, origin), boundary(first_t, origin), 'outside_trials'
FROM (SELECT id, first_t FROM marked WHERE NOT is_needed)
JOIN people USING (id);
