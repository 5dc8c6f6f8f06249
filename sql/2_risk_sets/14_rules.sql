-- Artificial censoring. A rule that first holds at the start of an interval censors at the end of the person's
-- last interval before it, so that that interval's history predicts it, and not the values that broke the rule.

-- One row per person who breaks a rule, in the interval `broken_t`. They are censored in `censored_t`, if in any.
CREATE OR REPLACE TABLE deviations AS
WITH first_broken AS (
    SELECT id, min(first_t) AS broken_t, arg_min(broken_rule, first_t) AS cause
    FROM histories
    WHERE broken_rule IS NOT NULL
    GROUP BY id
)

SELECT id, broken_t, cause, max(last_t) FILTER (last_t < broken_t) AS censored_t
FROM first_broken
JOIN histories USING (id)
GROUP BY ALL;

-- Only a row whose person `continues` to a later interval, be it after a gap, can be censored by a rule.
CREATE OR REPLACE TABLE {{ histories }} AS
SELECT
    histories.* EXCLUDE (broken_rule) REPLACE (
        CASE WHEN last_t = censored_t THEN cause ELSE outcome END::SMALLINT AS outcome
    ),
    last_t < max(last_t) OVER (PARTITION BY id) AS continues
FROM histories
LEFT JOIN deviations USING (id)
QUALIFY broken_t IS NULL OR first_t < broken_t;
