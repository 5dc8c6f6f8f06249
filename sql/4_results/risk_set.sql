-- One row per person and interval at risk.
-- The unnest is in the select list so that a filter on id reaches the scan, and expands nobody else.
SELECT
    _id AS id,
    t,
    (t = _last_t AND _outcome > 0)::INTEGER AS censored,
{% for name in plan.shown %}
    {{ name | identifier }},
{% endfor %}
{% if plan.statuses.causes | length > 1 and "cause" not in plan.shown | map("lower") %}
    CASE WHEN t = _last_t AND _outcome > 0 THEN {{ plan.statuses.causes | literal }}[_outcome] END AS cause,
{% endif %}
FROM (
    SELECT *, unnest(range(_first_t, _last_t + {{ "(_outcome >= 0)::INTEGER" if plan.event_first else "1" }}))::INTEGER AS t
    FROM {{ spells }}
)
