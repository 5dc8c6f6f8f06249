-- One row per person and interval from which a look-back window's value changes.
-- A record counts in interval t while it lies in (b[t-1] - window, b[t-1]].
{% import "clock.sql" as clock %}
{% set origin, name = plan.origin_column, table.name %}
{# Decimals cancel exactly when a record leaves the window; doubles would leave a residue. #}
{% set amount = (table.columns | first | identifier) ~ "::DECIMAL(38, 12)" if table.aggregate == "sum" else "1" %}

CREATE OR REPLACE TABLE {{ name }}_changes AS
WITH spans AS (
    SELECT
        _id,
        _time,
        {{ amount }} AS _amount,
        closing(_time, {{ origin }}) + 1 AS _enters,
{% if table.window and table.window.months %}
        -- A month before 28 February is 28 January, so a record of the 31st stays until 1 March.
        {{ clock.as_timestamp("_time", origin) }} AS _moment,
        _moment + to_months({{ table.window.months }}) AS _anniversary,
        CASE
            WHEN day(_anniversary) < day(_moment) THEN date_trunc('month', _anniversary) + INTERVAL 1 MONTH
            ELSE _anniversary
        END AS _expiry,
        closing({{ clock.since_origin(plan, "_expiry", origin) }}, {{ origin }}) + 1 AS _leaves,
{% elif table.window %}
        closing(_time + {{ table.window.amount | literal }}, {{ origin }}) + 1 AS _leaves,
{% endif %}
        _stop_t
    FROM {{ name }}
    WHERE _id IS NOT NULL
),

steps AS (
    SELECT _id, _t, sum(_amount) AS _step, max(_time) AS _latest
    FROM (
        SELECT _id, greatest(_enters, 0) AS _t, _amount, _time, _stop_t FROM spans
{% if table.window %}
        UNION ALL
        SELECT _id, greatest(_leaves, 0), -_amount, NULL, _stop_t FROM spans
{% endif %}
    )
    WHERE _t <= _stop_t
    GROUP BY _id, _t
),

running AS (
    SELECT _id, _t, _step, sum(_step) OVER so_far AS _total, max(_latest) OVER so_far AS _latest
    FROM steps
    WINDOW so_far AS (PARTITION BY _id ORDER BY _t ROWS UNBOUNDED PRECEDING)
)

{% if table.aggregate == "since_last" %}
-- The last record's time, or -infinity once the window is empty.
SELECT _id, _t, CASE WHEN _total > 0 THEN _latest ELSE '-inf'::DOUBLE END AS _value FROM running;
{% elif table.aggregate == "any" %}
SELECT _id, _t, (_total > 0)::INTEGER AS _value FROM running WHERE (_total > 0) <> (_total - _step > 0);
{% else %}
SELECT _id, _t, _total::{{ "DOUBLE" if table.aggregate == "sum" else "INTEGER" }} AS _value FROM running WHERE _step <> 0;
{% endif %}
