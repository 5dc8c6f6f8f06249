-- The first few rows of each kind that a hand-built table should not have.
WITH neighboured AS (
    SELECT
        _id, _entry, _exit,
        lag(_entry) OVER earlier AS previous_entry,
        max(_exit) OVER earlier AS previous_exit,
        bool_or(_outcome > 0 AND _exit >= 0) OVER earlier AS censored,
        bool_or(_outcome < 0 AND _exit >= 0) OVER earlier AS had_event
    FROM followup
    WINDOW earlier AS (PARTITION BY _id ORDER BY _entry, _exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)

SELECT
    CASE
        WHEN _entry = previous_entry AND _exit = previous_exit THEN 'duplicate'
        WHEN _entry < previous_exit - {{ plan.grid.tolerance | literal }} THEN 'overlap'
        WHEN censored THEN 'after_censoring'
        WHEN had_event THEN 'after_event'
        WHEN _entry > previous_exit + {{ plan.grid.tolerance | literal }} THEN 'after_gap'
    END AS problem,
    _id AS id,
    _entry AS entry,
    _exit AS exit
FROM neighboured
WHERE problem IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY problem ORDER BY _id, _entry) <= {{ most }}
