-- One row per person and interval, with the event rows that event_first leaves out of the risk sets.
-- A row that is outside a model's risk set adds no factor: the tie rule and the weight's last factor are one decision.
{% import "4_results/model.sql" as model %}
{% macro factor(role) -%}
(1
{% for fitted in models %}
{% if (fitted.plan.role == "numerator") == (role == "numerator") %}
    * CASE WHEN t <= {{ model.last_t(fitted.plan) }} THEN {{ model.staying(fitted, "_odds_" ~ loop.index) }} ELSE 1 END
{% endif %}
{% endfor %}
)
{%- endmacro %}
WITH {{ model.rows(plan, spells, models, variables, first_t, "_last_t") }},

products AS (
    SELECT
        _id,
        t,
        {{ "_weight" if plan.sampling_weight else "1e0" }} AS sampling_weight,
        CASE WHEN t = _last_t THEN _outcome ELSE 0 END AS ending,
        {{ model.path_product("_staying") }} AS denominator,
        {{ model.path_product("_stabiliser") }} AS numerator
    FROM (SELECT *, {{ factor("model") }} AS _staying, {{ factor("numerator") }} AS _stabiliser FROM scored)
    WINDOW past AS (PARTITION BY _id ORDER BY t ROWS UNBOUNDED PRECEDING)
),

raw AS (
    SELECT
        _id AS id,
        t,
        (ending > 0)::INTEGER AS censored,
        CASE WHEN ending < 0 THEN ({{ plan.statuses.events | literal }}::VARCHAR[])[-ending] END AS event,
        (ending < 0)::INTEGER AS outcome,
        CASE WHEN ending > 0 THEN 0 ELSE 1 / denominator END AS weight,
        CASE WHEN ending > 0 THEN 0 ELSE numerator / denominator END AS stabilized,
        sampling_weight
    FROM products
)

SELECT
    * EXCLUDE (sampling_weight),
{% for kind, (lower, upper) in truncation.items() %}
    CASE
        WHEN censored = 1 THEN 0
        WHEN {{ kind }} < {{ lower | literal }} THEN {{ lower | literal }}
        WHEN {{ kind }} > {{ upper | literal }} THEN {{ upper | literal }}
        ELSE {{ kind }}
    END AS {{ kind }}_truncated,
{% endfor %}
    sampling_weight
FROM raw
