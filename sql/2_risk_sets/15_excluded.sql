-- One row per input row that gave no risk-set row, with the first reason that applies.
-- The last reason holds only where events come first, which the view `excluded` settles.

CREATE OR REPLACE TABLE left_out AS
WITH judged AS (
    SELECT
        id,
        entry,
        exit,
        CASE
            WHEN exit < 0 THEN 'before_time_zero'
            WHEN exit > stop THEN 'after_exit'
            WHEN first_t >= broken_t THEN 'after_rule'
            WHEN first_t > horizon() THEN 'past_horizon'
            WHEN last_t < first_t THEN 'no_interval_start'
            WHEN outcome < 0 AND first_t = stop_t THEN 'event_first'
        END AS reason
    FROM covered
    LEFT JOIN deviations USING (id)
)

FROM judged WHERE reason IS NOT NULL
UNION ALL
SELECT id, entry, exit, skipped FROM input WHERE skipped IS NOT NULL;
