-- One row per fault and column, among the rows that a model would fit.
{% import "3_statistics/variables.sql" as variables %}
{% import "4_results/model.sql" as fitted %}
{% set eligible = model.eligible | identifier if model.eligible else "TRUE" %}
WITH spans AS NOT MATERIALIZED (
    SELECT *, {{ fitted.last_t(model) }} - _first_t + 1 AS _count FROM {{ variables.with_t("spells") }} WHERE _count > 0
),

faults AS (
    SELECT 'censored' AS fault, 'eligible' AS name, _id, 1 AS _count FROM spans WHERE _outcome = {{ model.cause }} AND NOT {{ eligible }}
    UNION ALL
    SELECT 'missing', 'eligible', _id, _count FROM spans WHERE {{ eligible }} IS NULL
{% for name, sql in suspects.items() %}
    UNION ALL
    SELECT CASE WHEN {{ sql }} IS NULL THEN 'missing' ELSE 'broken' END, {{ name | literal }}, _id, _count
    FROM spans
    WHERE {{ eligible }} AND NOT coalesce(isfinite({{ sql }}), FALSE)
{% endfor %}
)

SELECT fault, name, sum(_count) AS rows, min(DISTINCT _id, 6) AS ids FROM faults GROUP BY ALL ORDER BY ALL
