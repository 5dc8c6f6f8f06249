-- One row per interval and distinct history. Spells are counted first, so that only distinct ones are expanded.
{% import "4_results/model.sql" as fitted %}
{% set columns %}{% for name in model.columns %}{{ name | identifier }}, {% endfor %}{% endset %}
WITH cells AS (
    SELECT {{ columns }}_first_t, {{ fitted.last_t(model) }} AS _end, _outcome, count(*) AS _count
    FROM {{ spells }}
    GROUP BY ALL
)

SELECT
    t,
{% for name in model.columns %}
    {{ name | identifier }}{{ " AS at_risk_value" if name | lower == "at_risk" }},
{% endfor %}
    sum(_count)::BIGINT AS at_risk,
    sum(CASE WHEN t = _end AND _outcome = {{ model.cause }} THEN _count ELSE 0 END)::BIGINT AS censored
FROM (SELECT *, unnest(range(_first_t, _end + 1))::INTEGER AS t FROM cells)
GROUP BY ALL
