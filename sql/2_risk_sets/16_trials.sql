-- Sequential trials. Every spell is one interval here, and each eligible one starts a trial.
-- A trial has no rows of its own: its first row says in which interval it ends, and whether it `deviates` after that.

CREATE OR REPLACE MACRO last_of_trial(first_t) AS first_t + {{ (plan.trials.horizon or 10**9) - 1 }};
CREATE OR REPLACE MACRO per_protocol() AS {{ plan.per_protocol | literal }};

CREATE OR REPLACE TABLE marked AS
WITH followed_by AS (
    SELECT
        *,
        outcome <> 0 OR t_after IS DISTINCT FROM first_t + 1 AS is_last,  -- of follow-up, or before a gap
        per_protocol() AND NOT is_last AND switches_after AS is_before_switch
    FROM histories
),

-- A run is unbroken and, per protocol, on one treatment.
runs AS (
    SELECT
        *,
        first_value(CASE WHEN is_last OR is_before_switch THEN first_t END IGNORE NULLS) OVER ahead AS run_end,
        first_value(CASE WHEN is_last OR is_before_switch THEN is_before_switch END IGNORE NULLS) OVER ahead AS switches
    FROM followed_by
    WINDOW ahead AS (PARTITION BY id ORDER BY first_t ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
),

trials AS (
    SELECT
        * EXCLUDE (starts_trial, t_after, switches_after, is_last, is_before_switch, run_end, switches),
        CASE WHEN starts_trial THEN least(run_end, last_of_trial(first_t)) END AS trial_end,
        CASE WHEN starts_trial THEN switches AND run_end < last_of_trial(first_t) END AS deviates
    FROM runs
)

-- A row is needed if it lies in a trial, or ends one by deviating. No earlier trial reaches beyond the latest.
SELECT *, coalesce(last_value(trial_end + deviates::INTEGER IGNORE NULLS) OVER past >= first_t, FALSE) AS is_needed
FROM trials
WINDOW past AS (PARTITION BY id ORDER BY first_t ROWS UNBOUNDED PRECEDING);

DROP TABLE histories;
CREATE VIEW histories AS SELECT * EXCLUDE (is_needed) FROM marked WHERE is_needed;

DELETE FROM left_out WHERE reason = 'event_first' AND id IN (SELECT id FROM marked WHERE outcome < 0 AND NOT is_needed);

INSERT INTO left_out
SELECT id, boundary(first_t - 1, origin), boundary(first_t, origin), 'outside_trials'
FROM (SELECT id, first_t FROM marked WHERE NOT is_needed)
JOIN people USING (id);
