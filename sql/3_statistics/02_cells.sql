{# What Python reads. A cell is a spell with a count: people whose whole paths are the same share one. #}
{% import "3_statistics/variables.sql" as variables %}

{% macro path(plan) -%}
_first_t, _last_t, _outcome{% for name in plan.stored_columns %}, {{ name | identifier }}{% endfor %}
{{- ", _exposure" if plan.exposure }}{{ ", _continues" if plan.rules }}
{%- endmacro %}

{% macro estimate(plan) %}
-- The share of distinct paths among the first spells.
SELECT approx_count_distinct(hash({{ path(plan) }})) / count(*) AS share FROM (FROM spells LIMIT 120000)
{% endmacro %}

{% macro collapse(plan) %}
CREATE OR REPLACE TEMPORARY TABLE cells AS
SELECT {{ path(plan) }}, count(*) AS _count FROM spells GROUP BY ALL ORDER BY ALL;
{% endmacro %}

{# One of several reads takes whole units. #}
{% macro share(relation, plan, read, reads) -%}
{% if reads > 1 %}WHERE hash({{ relation }}.{{ "_cluster" if plan.cluster else "_id" }}::VARCHAR) % {{ reads }} = {{ read }}{% endif %}
{%- endmacro %}

{% macro values(layout, collapse, read, reads) %}
-- One row per cell, in the order in which they are stored: the variables. NaN is a missing value.
SELECT
{% for sql in layout.variables.values() %}
    coalesce({{ sql }}, 'NaN'::DOUBLE) AS _v{{ loop.index }},
{% endfor %}
FROM {{ variables.with_t("cells" if collapse else "spells") }} AS spells
{{ share("spells", layout.plan, read, reads) }}
{% endmacro %}

{% macro fields(layout, collapse, numbered, read, reads) %}
-- One row per cell: the other fields of a batch. A join may shuffle them, so `stored` gives their order.
{% set plan = layout.plan %}
SELECT
{% if numbered %}
    spells.rowid AS stored,
{% endif %}
{% if numbered %}
    _person AS person,
{% endif %}
{% if plan.cluster %}
    _unit AS unit,
{% endif %}
{% if layout.keyed %}
    _key AS key,
{% endif %}
{% if collapse %}
    _count::DOUBLE AS count,
{% endif %}
{% if plan.sampling_weight %}
    _weight{{ " * _count" if collapse }} AS weight,
{% endif %}
{% if plan.rules %}
    _continues::UTINYINT AS continues,
{% endif %}
{% if plan.exposure %}
    _exposure AS exposure,
{% if plan.grid.calendar %}
    boundary(_last_t, _origin) - boundary(_last_t - 1, _origin) AS length,
{% endif %}
{% endif %}
    (_first_t - {{ layout.first_t }})::INTEGER AS first,
    (_last_t - _first_t + 1)::INTEGER AS intervals,
    _outcome AS outcome
FROM {{ "cells" if collapse else "spells" }} AS spells
{% if numbered %}
JOIN numbered USING (_id)
{% endif %}
{{ share("spells", plan, read, reads) }}
{% endmacro %}

{% macro stretches(layout, read, reads) %}
-- One row per stretch of observation, in the order of the cells.
SELECT
    _person AS person,
    coalesce({{ variables.level(layout.groups) if layout.groups else "NULL" }}::INTEGER, -1) AS "group",
    (_entry_t - {{ layout.first_t }})::INTEGER AS entry,
    _entry_share::DOUBLE AS entry_share,
    (_exit_t - {{ layout.first_t }})::INTEGER AS exit,
    _exit_share::DOUBLE AS exit_share,
    _outcome AS outcome,
    {{ "_weight" if layout.plan.sampling_weight else "1e0" }} AS weight,
    _key AS key
FROM observed
JOIN numbered USING (_id)
{{ share("observed", layout.plan, read, reads) }}
ORDER BY person, entry, entry_share
{% endmacro %}
