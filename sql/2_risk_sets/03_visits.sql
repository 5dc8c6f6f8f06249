-- One row per attended visit, as the interval that starts at its scheduled time.
-- Only the last visit's status is read: it says why the visits stopped.
{% import "clock.sql" as clock %}
{% set origin, horizon = plan.origin_column, plan.grid.horizon %}

CREATE OR REPLACE TABLE input AS
WITH bracketed AS (
    SELECT *, least(greatest(closing(_exit, {{ origin }}), 1), {{ horizon | literal }}) AS _next
    FROM visits
),

scheduled AS (
    SELECT
        * EXCLUDE (_next),
        _next - (_exit - boundary(_next - 1, {{ origin }}) <= boundary(_next, {{ origin }}) - _exit)::INTEGER AS _visit,
        abs(_exit - boundary(_visit, {{ origin }})) AS _off_schedule
    FROM bracketed
),

chosen AS (
    SELECT * REPLACE (
        CASE
            WHEN _skipped IS NOT NULL THEN _skipped
{% if plan.visit_window %}
            WHEN _off_schedule > {{ (plan.visit_window.nominal + plan.grid.tolerance) | literal }} THEN 'unscheduled_visit'
{% endif %}
            -- Exact duplicates share a rank, and are refused later.
            WHEN rank() OVER (PARTITION BY _id, _visit ORDER BY _skipped NULLS FIRST, _off_schedule, _exit) > 1
                THEN 'repeated_visit'
        END AS _skipped,
        arg_max_null(_status, _exit) FILTER (_skipped IS NULL) OVER (PARTITION BY _id) AS _status
    )
    FROM scheduled
)

SELECT * EXCLUDE (_visit, _off_schedule) REPLACE (
    CASE WHEN _skipped IS NULL AND isfinite(_exit) THEN boundary(_visit, {{ origin }}) ELSE _exit END AS _entry,
    CASE WHEN _skipped IS NULL AND isfinite(_exit) THEN boundary(_visit + 1, {{ origin }}) ELSE _exit END AS _exit,
    _visit < max(_visit) FILTER (_skipped IS NULL) OVER (PARTITION BY _id)
{% if horizon %}
    OR _visit = {{ horizon }}
{% endif %}
{% if plan.as_of %}
    -- The next visit is not yet overdue.
    OR boundary(_visit + 1, {{ origin }}) + {{ (plan.visit_window.nominal if plan.visit_window else 0) | literal }} > _as_of
{% endif %}
    AS _open
)
FROM chosen;
