-- One row per spell: a run of a person's intervals, _first_t to _last_t, with unchanged history.
-- _outcome is how its last interval ends. A history that moves with t or reads the past makes spells of length 1.
{% import "history.sql" as history %}
{% set origin = plan.origin_column %}
{% if plan.exposure %}

-- Time observed in each interval that a stretch ends in. Every other interval is observed whole.
CREATE OR REPLACE VIEW exposures AS
SELECT _id, _t, sum(greatest(_observed, 0)) AS _observed
FROM (
    SELECT _id, _exit_t AS _t, _exit - greatest(_entry, boundary(_exit_t - 1, {{ origin }})) AS _observed
    FROM stretches
{% if plan.layout != "people" %}
    UNION ALL
    SELECT _id, closing(_entry, {{ origin }}) AS _t, boundary(_t, {{ origin }}) - _entry
    FROM stretches
    WHERE _entry > 0 AND _t < _exit_t AND _t = following(_entry, {{ origin }})
{% endif %}
)
GROUP BY _id, _t;
{% endif %}

CREATE OR REPLACE TABLE spells AS
WITH
{% if plan.expands %}
intervals AS (
    SELECT * EXCLUDE (_t) REPLACE (_t AS _first_t, _t AS _last_t)
    FROM (SELECT *, unnest(range(_first_t, _last_t + 1))::INTEGER AS _t FROM carried)
),
{% else %}
intervals AS (FROM carried),
{% endif %}

{{ history.steps(plan, clocks) }}
SELECT
    history._id,
    _first_t,
    _last_t,
{% for name in plan.stored_columns %}
    history.{{ name | identifier }},
{% endfor %}
{% for cause in plan.rules %}
    _rule_{{ cause }},
{% endfor %}
{% for name in clocks.values() | unique %}
    {{ ("_time_" ~ name) | identifier }},
{% endfor %}
{% if plan.exposure %}
    coalesce(_observed, boundary(_last_t, {{ origin }}) - boundary(_last_t - 1, {{ origin }})) AS _exposure,
{% endif %}
    CASE WHEN _last_t = _stop_t THEN _outcome ELSE 0 END::SMALLINT AS _outcome
FROM history
{% if plan.exposure %}
LEFT JOIN exposures ON exposures._id = history._id AND exposures._t = history._last_t
{% endif %}
;
