-- One row per run of intervals in which nothing known about the person changes.
-- A value counts from the first interval that starts at or after its time, and an empty cell hides no earlier one.
{% set origin = plan.origin_column %}
{% set single = plan.layout == "people" %}

CREATE OR REPLACE VIEW carried AS
{% if not plan.dated %}
FROM covered WHERE _first_t <= _last_t;
{% else %}
WITH rows AS NOT MATERIALIZED (FROM covered WHERE _first_t <= _last_t),

changes AS (
    SELECT _id, _first_t AS _t, NULL::DOUBLE AS _time{{ ", _first_t AS _row" if not single }} FROM rows
{% for table in plan.measurements %}
    UNION ALL BY NAME
    SELECT
        _id,
        closing(_time, {{ origin }}) + 1 AS _t,
{% for name in table.columns %}
        {{ name | identifier }},
{% endfor %}
{% for name in table.columns if clocks[name] == name %}
        CASE WHEN {{ name | identifier }} IS NOT NULL THEN _time END AS {{ ("_time_" ~ name) | identifier }},
{% endfor %}
        _time
    FROM {{ table.name }}
    WHERE _id IS NOT NULL AND _t <= _stop_t
{% endfor %}
{% for table in plan.records %}
    UNION ALL BY NAME
    SELECT _id, _t, _value AS {{ table.variable | identifier }} FROM {{ table.name }}_changes
{% endfor %}
),

known AS (
    SELECT
        _id,
{% if not single %}
        last_value(_row IGNORE NULLS) OVER so_far AS _row,
{% endif %}
{% for name, clock in clocks.items() %}
        last_value({{ name | identifier }} IGNORE NULLS) OVER so_far AS {{ name | identifier }},
{% if clock == name %}
        last_value({{ ("_time_" ~ name) | identifier }} IGNORE NULLS) OVER so_far AS {{ ("_time_" ~ name) | identifier }},
{% endif %}
{% endfor %}
{% for table in plan.records %}
{% set latest %}last_value({{ table.variable | identifier }} IGNORE NULLS) OVER so_far{% endset %}
{% if table.aggregate == "since_last" %}
        nullif({{ latest }}, '-inf'::DOUBLE) AS {{ table.variable | identifier }},
{% else %}
        coalesce({{ latest }}, 0) AS {{ table.variable | identifier }},
{% endif %}
{% endfor %}
        _t,
        lead(_t) OVER so_far AS _next_t
    FROM changes
    WINDOW so_far AS (PARTITION BY _id ORDER BY _t, _time ROWS UNBOUNDED PRECEDING)
)

SELECT
    rows.* REPLACE (known._t AS _first_t, least(known._next_t - 1, rows._last_t) AS _last_t),
    known.* EXCLUDE (_id, _t, _next_t{{ ", _row" if not single }})
FROM known
JOIN rows ON rows._id = known._id{{ " AND rows._first_t = known._row" if not single }}
WHERE known._t BETWEEN rows._first_t AND rows._last_t AND known._next_t IS DISTINCT FROM known._t;
{% endif %}
