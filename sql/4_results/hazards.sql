-- One row per person and interval at risk of one model's censoring.
{% import "4_results/model.sql" as model %}
WITH {{ model.rows(plan, spells, [fitted], variables, first_t, model.last_t(fitted.plan)) }}

SELECT
{% if labelled %}
    {{ fitted.plan.name | literal }} AS model,
{% endif %}
    _id AS id,
    t,
    (t = _last_t AND _outcome = {{ fitted.plan.cause }})::INTEGER AS censored,
    {{ model.hazard(fitted, "_odds_1") }} AS hazard,
    {{ model.path_product(model.staying(fitted, "_odds_1")) }} AS path_uncensored
FROM scored
WINDOW past AS (PARTITION BY _id ORDER BY t ROWS UNBOUNDED PRECEDING)
