{# The history, as CTEs that read `intervals` and end in `history`. Each step may read what the ones before it made. #}
{% import "clock.sql" as clock %}

{% macro steps(plan, clocks) %}
{% set origin = plan.origin_column %}
history_0 AS (
    SELECT
        *
{%- for table in plan.records if table.aggregate == "since_last" %}
{{ " REPLACE (" if loop.first }}
            boundary(_first_t - 1, {{ origin }}) - {{ table.variable | identifier }} AS {{ table.variable | identifier }}{{ "\n        )" if loop.last else "," }}
{%- endfor %},
{% for spelling, name in plan.history.aliases.items() %}
        {{ name | identifier }} AS {{ spelling | identifier }},
{% endfor %}
{% for name, measured in plan.history.ages.items() %}
        boundary(_first_t - 1, {{ origin }}) - {{ ("_time_" ~ clocks[measured]) | identifier }} AS {{ name | identifier }},
{% endfor %}
{% if "interval_start" in plan.history.builtins %}
        boundary(_first_t - 1, {{ origin }}) AS interval_start,
{% endif %}
{% if "interval_start_date" in plan.history.builtins %}
        {{ clock.as_timestamp("boundary(_first_t - 1, _origin)", "_origin") }} AS interval_start_date,
{% endif %}
        _first_t AS t
    FROM intervals
){% for step in plan.history.steps %},

history_{{ loop.index }} AS (
    SELECT
        *{% for entry in step if entry.replaces %}{{ " EXCLUDE (" if loop.first }}{{ entry.name | identifier }}{{ ")" if loop.last else ", " }}{% endfor %},
{% for entry in step %}
        {{ entry.sql }} AS {{ entry.name | identifier }}{{ "," if not loop.last }}
{% endfor %}
    FROM history_{{ loop.index0 }}
    WINDOW past AS (PARTITION BY _id ORDER BY _first_t ROWS UNBOUNDED PRECEDING)
){% endfor %},

history AS (FROM history_{{ plan.history.steps | length }})
{% endmacro %}
