-- The first few rows of each kind that a hand-built table should not have.

WITH neighboured AS (
    SELECT id, entry, exit, lag(entry) OVER earlier AS previous_entry, max(exit) OVER earlier AS previous_exit
    FROM followup
    WINDOW earlier AS (PARTITION BY id ORDER BY entry, exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

ends AS (
    SELECT id, min(stop) AS stop, arg_min(outcome, stop) AS outcome FROM people WHERE outcome <> 0 GROUP BY id
)

SELECT
    CASE
        WHEN entry = previous_entry AND exit = previous_exit THEN 'duplicate'
        WHEN entry < previous_exit - tolerance() THEN 'overlap'
        WHEN exit > stop THEN CASE WHEN outcome > 0 THEN 'after_censoring' ELSE 'after_event' END
        WHEN entry > previous_exit + tolerance() THEN 'after_gap'
    END AS problem,
    id,
    entry,
    exit
FROM neighboured
LEFT JOIN ends USING (id)
WHERE problem IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY problem ORDER BY id, entry) <= {{ most }}
