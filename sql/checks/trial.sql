-- The history over no rows at all: binding it shows its errors and its types.
{% import "history.sql" as history %}
WITH intervals AS (
    SELECT
        NULL::{{ plan.id_type }} AS _id,
        NULL::INTEGER AS _first_t,
        NULL::{{ "TIMESTAMP" if plan.dates else "DOUBLE" }} AS _origin,
{% for name, type in plan.covariates.items() %}
        NULL::{{ type }} AS {{ name | identifier }},
{% endfor %}
{% for table in plan.measurements %}
{% for name, type in table.columns.items() %}
        NULL::{{ type }} AS {{ name | identifier }}, NULL::DOUBLE AS {{ ("_time_" ~ name) | identifier }},
{% endfor %}
{% endfor %}
{% for table in plan.records %}
        NULL::{{ "INTEGER" if table.aggregate in ("count", "any") else "DOUBLE" }} AS {{ table.variable | identifier }},
{% endfor %}
),

{{ history.steps(plan, clocks) }}
FROM history
