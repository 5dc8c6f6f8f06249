-- One row per input row that gave no risk-set row, with the first reason that applies.

CREATE OR REPLACE TABLE excluded AS
WITH judged AS (
    SELECT
        _id,
        _entry,
        _exit,
        CASE
            WHEN _exit < 0 THEN 'before_time_zero'
            WHEN _exit > _stop THEN 'after_exit'
{% if plan.rules %}
            WHEN _first_t >= deviations._t THEN 'after_rule'
{% endif %}
{% if plan.grid.horizon %}
            WHEN _first_t > {{ plan.grid.horizon }} THEN 'past_horizon'
{% endif %}
            WHEN _last_t < _first_t THEN 'no_interval_start'
{% if plan.event_first %}
            WHEN _outcome < 0 AND _first_t = _stop_t THEN 'event_first'
{% endif %}
        END AS _reason
    FROM covered
{% if plan.rules %}
    LEFT JOIN deviations USING (_id)
{% endif %}
)

FROM judged WHERE _reason IS NOT NULL
UNION ALL
SELECT _id, _entry, _exit, _skipped FROM input WHERE _skipped IS NOT NULL;
