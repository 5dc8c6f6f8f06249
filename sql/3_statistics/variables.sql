{# A formula's factors as numbers. A missing value stays NULL. #}

{% macro category(factor) -%}
{{ factor.expression.sql }}{{ "::VARCHAR" if factor.is_text }}
{%- endmacro %}

{# The level's number from 0, or NULL for a level that is not listed. #}
{% macro level(factor) -%}
{% if not factor.levels -%}
NULL
{%- elif factor.is_text -%}
enum_code(TRY_CAST({{ category(factor) }} AS ENUM({{ factor.levels | map("literal") | join(", ") }})))
{%- else -%}
(list_position({{ factor.levels | literal }}, {{ category(factor) }}) - 1)
{%- endif %}
{%- endmacro %}

{# Harrell's restricted cubic spline: x, then one cubic per knot but the last two, linear beyond the outer knots. #}
{% macro spline(x, knots, k) -%}
{% set last, before = knots[-1], knots[-2] %}
{% if k == 0 -%}
{{ x }}
{%- else -%}
(({{ cube(x, knots[k - 1]) }}
    - {{ cube(x, before) }} * {{ ((last - knots[k - 1]) / (last - before)) | literal }}
    + {{ cube(x, last) }} * {{ ((before - knots[k - 1]) / (last - before)) | literal }}) / {{ ((last - knots[0]) ** 2) | literal }})
{%- endif %}
{%- endmacro %}

{% macro cube(x, knot) -%}
CASE WHEN {{ x }} <= {{ knot | literal }} THEN 0 ELSE pow({{ x }} - {{ knot | literal }}, 3) END
{%- endmacro %}

{% macro variable(factor, number) -%}
{% if factor.is_category -%}
{{ level(factor) }}
{%- elif factor.knots -%}
{{ spline(factor.expression.sql, factor.knots, number) }}
{%- else -%}
{{ factor.expression.sql }}
{%- endif %}::DOUBLE
{%- endmacro %}

{# A factor that mixes t with a column has made every spell one interval long. #}
{% macro with_t(relation) -%}
(SELECT *, {{ "NULL" if relation == "observed" else "_first_t" }} AS t FROM {{ relation }})
{%- endmacro %}

{% macro no_spells(types) -%}
(SELECT {% for name, type in types.items() %}NULL::{{ type }} AS {{ name | identifier }}, {% endfor %})
{%- endmacro %}

{% macro levels(factors, relation, most) %}
-- One row, with each factor's distinct values.
SELECT
{% for factor in factors %}
    (
        SELECT list(level)
        FROM (SELECT DISTINCT {{ category(factor) }} AS level FROM {{ with_t(relation) }} LIMIT {{ most + 2 }})
        WHERE {{ "level IS NOT NULL" if factor.is_text else "isfinite(level::DOUBLE)" }}
    ) AS levels_{{ loop.index }},
{% endfor %}
{% endmacro %}

{% macro sample(plan, expression) %}
-- One row per spell: a value, and how many risk-set rows have it.
SELECT {{ expression.sql }} AS value, _last_t - _first_t + 1{{ " - (_outcome < 0)::INTEGER" if plan.event_first }} AS rows
FROM {{ with_t("spells") }}
WHERE isfinite(value)
{% endmacro %}

{% macro of_time(expressions, first, last) %}
-- One row per interval.
SELECT {% for expression in expressions %}{{ expression }} AS e{{ loop.index }}, {% endfor %}
FROM (SELECT t::INTEGER AS t FROM range({{ first }}, {{ last }} + 1) AS intervals(t))
ORDER BY t
{% endmacro %}
