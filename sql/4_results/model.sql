{# A fitted model as SQL. The variables _v1, _v2, ... are worked out once a spell, and the hazard once a row. #}

{# A model's last interval in a spell: an outcome that comes first within the interval takes that row away. #}
{% macro last_t(model) -%}
{% if model.by_rule -%}
(_last_t - (NOT _continues)::INTEGER)
{%- elif model.left_out -%}
(_last_t - (_outcome IN ({{ model.left_out | join(", ") }}))::INTEGER)
{%- else -%}
_last_t
{%- endif %}
{%- endmacro %}

{% macro at_t(values, first_t) -%}
{{ values | literal }}[t - {{ first_t - 1 }}]
{%- endmacro %}

{% macro column(variables, indicators, centre) -%}
{% for name, level in indicators -%}
{{ " * " if not loop.first }}
{%- if level < 0 %}(_v{{ variables[name] }} - {{ centre | literal }}){% else %}(_v{{ variables[name] }} = {{ level }})::INTEGER{% endif %}
{%- else -%}
1
{%- endfor %}
{%- endmacro %}

{% macro cell(variables, lookup, first_t) -%}
{{ lookup.table | literal }}[1
{%- for name, stride in lookup.strides %} + _v{{ variables[name] }}::INTEGER * {{ stride }}{% endfor %}
{%- if lookup.of_time %} + {{ at_t(lookup.of_time, first_t) }}{% endif %}]
{%- endmacro %}

{# exp(linear predictor): the odds under logit, else the cumulative hazard over the interval. #}
{% macro odds(variables, fitted, first_t) -%}
CASE
{% if fitted.plan.eligible %}
    WHEN NOT {{ fitted.plan.eligible | identifier }} THEN 0
    WHEN {{ fitted.plan.eligible | identifier }} IS NULL THEN NULL
{% endif %}
    WHEN FALSE{% for name in fitted.may_be_missing %} OR _v{{ variables[name] }} IS NULL{% endfor %} THEN NULL
{% if fitted.limits %}
    ELSE CASE least({% for lookup in fitted.limits %}{{ cell(variables, lookup, first_t) }}, {% endfor %}NULL) % 2
    WHEN 0 THEN 0
    WHEN 1 THEN 'inf'::DOUBLE
{% endif %}
    ELSE exp(least(greatest(0
{% for sum in fitted.columns | batch(50) %}
        + (0
{% for indicators, centre, effect in sum %}
            + {{ column(variables, indicators, centre) }} * {{ effect | literal if effect is number else at_t(effect, first_t) }}
{% endfor %}
        )
{% endfor %}
{% for lookup in fitted.coded %}
        + {{ cell(variables, lookup, first_t) }}
{% endfor %}
    , -680), 680)){{ " * _length" if fitted.plan.settings.link == "exponential" }}
{% if fitted.limits %}
    END
{% endif %}
END
{%- endmacro %}

{% macro hazard(fitted, odds) -%}
{% if fitted.plan.settings.link == "logit" -%}
1 / (1 + 1 / {{ odds }})
{%- else -%}
CASE WHEN {{ odds }} < 1e-5 THEN {{ odds }} * (1 - {{ odds }} / 2 * (1 - {{ odds }} / 3)) ELSE 1 - exp(-{{ odds }}) END
{%- endif %}
{%- endmacro %}

{% macro staying(fitted, odds) -%}
{{ "1 / (1 + " ~ odds ~ ")" if fitted.plan.settings.link == "logit" else "exp(-" ~ odds ~ ")" }}
{%- endmacro %}

{# The product over a person's rows so far, and NULL from the first NULL on. #}
{% macro path_product(factor) -%}
CASE WHEN bool_and({{ factor }} IS NOT NULL) OVER past THEN product({{ factor }}) OVER past END
{%- endmacro %}

{# One row per person and interval, with each model's odds as _odds_1, _odds_2, ...
   The unnest is in the select list so that a filter on id reaches the scan, and expands nobody else. #}
{% macro rows(plan, spells, models, variables, first_t, last) -%}
{% import "clock.sql" as clock %}
{% set numbers = {} %}
{% for name in variables %}{% set _ = numbers.update({name: loop.index}) %}{% endfor %}
expanded AS (
    SELECT *, unnest(range(_first_t, {{ last }} + 1))::INTEGER AS t
    FROM (
        SELECT
            * EXCLUDE (t),
{% for sql in variables.values() %}
            {{ sql }} AS _v{{ loop.index }},
{% endfor %}
        FROM (SELECT *, _first_t AS t FROM {{ spells }})
    )
),

scored AS (
    SELECT
        *,
{% for fitted in models %}
        {{ odds(numbers, fitted, first_t) }} AS _odds_{{ loop.index }},
{% endfor %}
{% if plan.exposure %}
    FROM (
        SELECT *, {{ clock.boundary(plan.grid, "t", "_origin") }} - {{ clock.boundary(plan.grid, "t - 1", "_origin") }} AS _length
        FROM expanded
    )
{% else %}
    FROM expanded
{% endif %}
)
{%- endmacro %}
