-- stretches: one row per unbroken stretch of observation (_entry, _exit], with exact times and how it ended.
-- people: one row per person. The first censoring or event at or after time 0 ends follow-up.
{% set origin = plan.origin_column %}
{% set single = plan.layout == "people" %}

CREATE OR REPLACE {{ "VIEW" if single else "TABLE" }} stretches AS
{% if not single %}
WITH numbered AS (
    SELECT
        *,
        count(*) FILTER (_gap OR _outcome <> 0) OVER earlier AS _stretch,
        count(*) FILTER (_outcome <> 0 AND _exit >= 0) OVER earlier AS _earlier_ends
    FROM edges
    WINDOW earlier AS (PARTITION BY _id ORDER BY _entry, _exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

joined AS (
    SELECT
        _id,
{% for name in plan.person_columns %}
        any_value({{ name }}) AS {{ name }},
{% endfor %}
        min(_entry) AS _entry,
        max(_exit) AS _exit,
        sum(_outcome)::SMALLINT AS _outcome
    FROM numbered
    WHERE _earlier_ends = 0
    GROUP BY _id, _stretch
)
{% endif %}
SELECT
    *,
    _entry = 0 AND _exit = 0 AS _momentary,
    CASE
        WHEN _entry = 0 AND _exit = 0 THEN 1
{% if plan.last_seen %}
        WHEN _outcome > 0 THEN following(_exit, {{ origin }})
{% endif %}
        ELSE closing(_exit, {{ origin }})
    END AS _exit_t
FROM {{ "followup" if single else "joined" }}
WHERE _exit >= 0;

{% if single %}
CREATE OR REPLACE VIEW people AS
SELECT *, _exit AS _stop, _exit_t AS _stop_t FROM stretches;
{% else %}
CREATE OR REPLACE TABLE people AS
SELECT
    _id,
{% for name in plan.person_columns %}
    any_value({{ name }}) AS {{ name }},
{% endfor %}
    max(_exit) AS _stop,
    max(_exit_t) AS _stop_t,
    sum(_outcome)::SMALLINT AS _outcome,
    bool_or(_momentary) AS _momentary
FROM stretches
GROUP BY _id;
{% endif %}
