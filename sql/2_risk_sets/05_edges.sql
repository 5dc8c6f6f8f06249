-- One row per follow-up row at which anything happens: a start, an end, a gap, an overlap.
-- The many rows that merely continue are passed over, so the steps that follow are small.
{% import "clock.sql" as clock %}
{% macro neighbour(side, column) -%}
{% if in_order -%}
CASE WHEN {{ side }}(_id) OVER () = _id THEN {{ side }}({{ column }}) OVER () END
{%- else -%}
{{ side }}({{ column }}) OVER (PARTITION BY _id ORDER BY _entry, _exit)
{%- endif %}
{%- endmacro %}

CREATE OR REPLACE TABLE edges AS
WITH neighboured AS (
    SELECT
        _id,{% for name in plan.person_columns %} {{ name }},{% endfor %} _entry, _exit, _outcome,
        {{ neighbour("lead", "_entry") }} AS _next_entry
    FROM followup
    QUALIFY {{ neighbour("lag", "_exit") }} IS DISTINCT FROM _entry
        OR _next_entry IS DISTINCT FROM _exit
        OR _outcome <> 0
        OR _entry = _exit
        OR _entry < 0
),

bridged AS (
    SELECT
        *,
{% if plan.bridge %}
        coalesce(
            _next_entry <= {{ clock.later_by(plan, "_exit", plan.bridge, "_origin") }} + {{ plan.grid.tolerance | literal }}
            AND _outcome IN (0, {{ plan.statuses.gap_cause }}),
            FALSE
        ) AS _bridged,
{% else %}
        FALSE AS _bridged,
{% endif %}
        coalesce(_next_entry > _exit + {{ plan.grid.tolerance | literal }}, FALSE) AND NOT _bridged AS _gap
    FROM neighboured
)

SELECT * REPLACE (
    CASE
        WHEN _bridged THEN 0
{% if plan.censors_gaps %}
        WHEN _gap AND _outcome = 0 THEN {{ plan.statuses.gap_cause }}
{% endif %}
        ELSE _outcome
    END::SMALLINT AS _outcome
)
FROM bridged;
