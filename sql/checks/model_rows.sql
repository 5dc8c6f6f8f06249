-- One row per fault and column, among the rows that a model needs.

WITH spans AS NOT MATERIALIZED (
    SELECT *, {{ last_t }} - first_t + 1 AS rows, {{ response.ones }} AS is_one, {{ response.eligible or "TRUE" }} AS is_eligible
    FROM spells
    WHERE rows > 0
),

faults AS (
    SELECT 'censored' AS fault, 'eligible' AS name, id, 1 AS rows FROM spans WHERE is_one AND NOT is_eligible
    UNION ALL
    SELECT 'missing', 'eligible', id, rows FROM spans WHERE is_eligible IS NULL
{% for name, value in suspects.items() %}
    UNION ALL
    SELECT CASE WHEN value IS NULL THEN 'missing' ELSE 'broken' END, {{ name | literal }}, id, rows
    FROM (SELECT *, {{ value }} AS value FROM spans)
    WHERE is_eligible AND NOT coalesce(isfinite(value), FALSE)
{% endfor %}
)

SELECT fault, name, sum(rows) AS rows, min(DISTINCT id, 6) AS ids FROM faults GROUP BY ALL ORDER BY ALL
