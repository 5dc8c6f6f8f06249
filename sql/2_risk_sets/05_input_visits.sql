-- One row per attended visit, as the span (entry, exit] of the interval that starts at its scheduled time.
-- `skipped` says why a row is not read at all. Only the last visit's status is read: the others are `is_open`.

CREATE OR REPLACE MACRO visit_window() AS {{ plan.visit_window | literal }}::DOUBLE;

CREATE OR REPLACE TABLE input AS
WITH timed AS (
    SELECT
        * EXCLUDE (stated_entry, stated_exit),
        elapsed(stated_exit, origin) AS time,
        elapsed(as_of(), origin) AS cutoff,
        least(greatest(closing(time, origin), 1), horizon()) AS next_visit
    FROM followup_stated
),

scheduled AS (
    SELECT
        * EXCLUDE (next_visit),
        next_visit - (time - boundary(next_visit - 1, origin) <= boundary(next_visit, origin) - time)::INTEGER AS visit,
        abs(time - boundary(visit, origin)) AS off_schedule,
        coalesce(time > cutoff, FALSE) AS is_late
    FROM timed
),

chosen AS (
    SELECT
        * REPLACE (arg_max_null(status, time) FILTER (NOT is_late) OVER (PARTITION BY id) AS status),
        CASE
            WHEN is_late THEN 'after_as_of'
            WHEN off_schedule > visit_window() + tolerance() THEN 'unscheduled_visit'
            -- Exact duplicates share a rank, and are refused later.
            WHEN rank() OVER (PARTITION BY id, visit ORDER BY is_late, off_schedule, time) > 1 THEN 'repeated_visit'
        END AS skipped
    FROM scheduled
)

SELECT
    * EXCLUDE (time, cutoff, visit, off_schedule, is_late),
    CASE WHEN skipped IS NULL AND isfinite(time) THEN boundary(visit, origin) ELSE time END AS entry,
    CASE WHEN skipped IS NULL AND isfinite(time) THEN boundary(visit + 1, origin) ELSE time END AS exit,
    coalesce(
        visit < max(visit) FILTER (skipped IS NULL) OVER (PARTITION BY id)
        OR visit = horizon()
        OR boundary(visit + 1, origin) + coalesce(visit_window(), 0) > cutoff,  -- the next one is not yet overdue
        FALSE
    ) AS is_open
FROM chosen;
