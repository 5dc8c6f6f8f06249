{# Time arithmetic shared by the scripts and the published views. Times count from the origin; with dates, in days. #}

{% macro since_origin(plan, time, origin) -%}
{% if plan.dates -%}
((epoch_us(({{ time }})::TIMESTAMP) - epoch_us({{ origin }})) / 86400e6)
{%- elif plan.origin -%}
(({{ time }})::DOUBLE - {{ origin }})
{%- else -%}
({{ time }})::DOUBLE
{%- endif %}
{%- endmacro %}

{% macro as_timestamp(time, origin) -%}
({{ origin }} + to_microseconds((({{ time }}) * 86400e6)::BIGINT))
{%- endmacro %}

{# b[k]. Months are added to the origin in one step: added one by one, 31 January would drift to 28 March. #}
{% macro boundary(grid, k, origin) -%}
{% set offset -%}
{% if grid.breaks %}{{ grid.breaks | literal }}[least({{ k }}, {{ grid.horizon }}) + 1]{% else %}(({{ k }}) * {{ grid.width | literal }}){% endif %}
{%- endset %}
{% if grid.calendar -%}
((epoch_us({{ origin }} + to_months({{ offset }}::INTEGER)) - epoch_us({{ origin }})) / 86400e6)
{%- else -%}
{{ offset }}
{%- endif %}
{%- endmacro %}

{# A time plus a length that may be in months. #}
{% macro later_by(plan, time, length, origin) -%}
{% if length.months -%}
{{ since_origin(plan, as_timestamp(time, origin) ~ " + to_months(" ~ length.months ~ ")", origin) }}
{%- else -%}
({{ time }} + {{ length.amount | literal }})
{%- endif %}
{%- endmacro %}

{# A dated source's id in the follow-up's type, so that 7 matches '7' and not '007'. #}
{% macro matched_id(plan, table) -%}
{% set id = "source." ~ table.id | identifier %}
{% if table.id_type == plan.id_type -%}
{{ id }}
{%- else -%}
CASE WHEN TRY_CAST({{ id }} AS {{ plan.id_type }})::VARCHAR = {{ id }}::VARCHAR THEN TRY_CAST({{ id }} AS {{ plan.id_type }}) END
{%- endif %}
{%- endmacro %}

{# A column as history sees it: the NaN that some programs write for a missing number is NULL. #}
{% macro value(name, type) -%}
{% if type == "DOUBLE" %}nullif(source.{{ name | identifier }}, 'NaN'::DOUBLE){% else %}source.{{ name | identifier }}{{ "::BIGINT" if type == "BIGINT" }}{% endif %} AS {{ name | identifier }}
{%- endmacro %}
