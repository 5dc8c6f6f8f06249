{# What the stored risk sets held. Spells are summed up first, so that few are expanded. #}
{% import "3_statistics/variables.sql" as values %}

{% macro each_t(event_first) -%}
unnest(range(_first_t, _last_t + {{ "(NOT _event)::INTEGER" if event_first else "1" }})) AS t
{%- endmacro %}

{% macro ranges(variables, spells, event_first) %}
-- One row per interval, with each variable's lowest and highest value.
WITH spans AS (
    SELECT
        _first_t, _last_t, _outcome < 0 AS _event,
{% for sql in variables %}
        min({{ sql }}) AS lowest_{{ loop.index }}, max({{ sql }}) AS highest_{{ loop.index }},
{% endfor %}
    FROM {{ values.with_t(spells) }}
    GROUP BY ALL
)

SELECT t, [
{% for sql in variables %}
    [coalesce(min(lowest_{{ loop.index }}), 'inf'), coalesce(max(highest_{{ loop.index }}), '-inf')],
{% endfor %}
] AS ranges
FROM (SELECT *, {{ each_t(event_first) }} FROM spans)
GROUP BY t
{% endmacro %}

{% macro levels(variable, spells, event_first) %}
-- One row per interval, with the numbers of the levels in it.
WITH spans AS (
    SELECT DISTINCT _first_t, _last_t, _outcome < 0 AS _event, ({{ variable }})::INTEGER AS _level FROM {{ values.with_t(spells) }}
)

SELECT t, list(DISTINCT _level) AS levels
FROM (SELECT *, {{ each_t(event_first) }} FROM spans WHERE _level IS NOT NULL)
GROUP BY t
{% endmacro %}
