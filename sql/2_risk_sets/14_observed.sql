-- One row per stretch of observation, placed on the grid for the survival curve:
-- it starts a share _entry_share into interval _entry_t, and ends a share _exit_share into _exit_t.
{% set origin = plan.origin_column %}
{% macro share(time, t) -%}
least(({{ time }} - boundary({{ t }} - 1, {{ origin }})) / (boundary({{ t }}, {{ origin }}) - boundary({{ t }} - 1, {{ origin }})), 1)
{%- endmacro %}
{% set first = -1 if plan.layout == "periods" else 0 %}

CREATE OR REPLACE TABLE observed AS
WITH cut AS (
{% if plan.rules %}
    SELECT stretches.* REPLACE (
        CASE WHEN _exit_t >= deviations._t THEN boundary(deviations._t - 1, {{ origin }}) ELSE _exit END AS _exit,
        CASE WHEN _exit_t >= deviations._t THEN deviations._cause ELSE _outcome END::SMALLINT AS _outcome,
        _momentary AND deviations._t IS NULL AS _momentary
    )
    FROM stretches
    LEFT JOIN deviations USING (_id)
{% else %}
    FROM stretches
{% endif %}
),

placed AS (
    SELECT
        _id,{% for name in plan.person_columns %} {{ name }},{% endfor %} _entry, _exit, _outcome, _momentary,
        greatest(following(_entry, {{ origin }}), {{ first + 1 }}) AS _entry_t,
        CASE WHEN _momentary THEN 1 ELSE closing(_exit, {{ origin }}) END AS _end_t,
        closing(_entry, {{ origin }}) < _entry_t AS _enters_at_start,
        following(_exit, {{ origin }}) > _end_t AS _leaves_at_end,
        {{ "_end_t > " ~ plan.grid.horizon if plan.grid.horizon else "FALSE" }} AS _past_horizon
    FROM cut
    WHERE _entry < _exit OR _momentary
){% if plan.group %},

groups AS (
    SELECT _id, arg_min_null({{ plan.group | identifier }}, _first_t) AS _group
{% if plan.group_is_given %}
    FROM covered WHERE _exit > 0 OR _first_t <= _last_t
{% else %}
    FROM spells
{% endif %}
    GROUP BY _id
){% endif %}


SELECT
    _id,
{% for name in plan.person_columns if name != "_origin" %}
    {{ name }},
{% endfor %}
{% if plan.group %}
    _group,
{% endif %}
    _entry_t,
    -- Below 0, so that an event at time 0 finds everyone at risk.
    CASE WHEN _enters_at_start THEN -1 ELSE {{ share("_entry", "_entry_t") }} END AS _entry_share,
    least(_end_t, {{ plan.grid.horizon | literal }}) AS _exit_t,
    CASE WHEN _leaves_at_end OR _past_horizon THEN 1 ELSE {{ share("_exit", "_end_t") }} END AS _exit_share,
    CASE WHEN _past_horizon THEN 0 ELSE _outcome END::SMALLINT AS _outcome
FROM placed
{% if plan.group %}
LEFT JOIN groups USING (_id)
{% endif %}
WHERE _entry_t <= least(_end_t, {{ plan.grid.horizon | literal }});
