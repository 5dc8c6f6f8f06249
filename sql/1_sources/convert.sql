-- One row per row as given, typed. A misfit is a cell that is not missing, but that its column's reading cannot take.
{% from "1_sources/cells.sql" import cleaned, compact, formatted, trimmed, unless_missing %}

{# A double as the column's type; as an integer only if nothing is lost. #}
{% macro narrowed(number, column) -%}
{% if column.type == 'BIGINT' %}
CASE WHEN {{ number }} = trunc({{ number }}) AND abs({{ number }}) < {{ 2 ** 24 if column.given == 'FLOAT' else 2 ** 53 }} THEN {{ number }}::BIGINT END
{%- else %}
{{ number }}
{%- endif %}
{%- endmacro %}

{% macro matches(text, names, style) -%}
regexp_full_match({{ text }}, {{ style.spellings.items() | selectattr(0, 'in', names) | map(attribute=1) | join('|') | literal }})
{%- endmacro %}

{# The value of a text, or NULL if it is missing or a misfit. #}
{% macro parsed(text, column, style) -%}
{% if column.method == 'digits' %}
CASE WHEN regexp_full_match({{ text }}, '(0|-?[1-9][0-9]*)(\.0+)?') THEN try_cast(split_part({{ text }}, '.', 1) AS BIGINT) END
{%- elif column.method == 'plain_number' %}
{# DuckDB would take 1_2 for twelve, and the code 007 for seven. #}
CASE WHEN {{ text }} >= '!' AND NOT contains({{ text }}, '_'){% if column.role == 'value' %} AND NOT ({{ text }} >= '00' AND {{ text }} < '0:'){% endif %} THEN {{ narrowed('try_cast(' ~ text ~ ' AS DOUBLE)', column) }} END
{%- elif column.method == 'marked_number' %}
{% set number %}try_cast(translate({{ text }}, {{ (column.decimal ~ ('.' if column.decimal == ',' else ',') ~ style.gaps) | literal }}, '.') AS DOUBLE){% endset %}
CASE WHEN {{ matches(text, column.spellings, style) }}{% if column.role == 'value' %} AND NOT ({{ text }} >= '00' AND {{ text }} < '0:'){% endif %} THEN {{ narrowed(number, column) }} END
{%- elif column.method == 'date' %}
CASE
{% if 'iso_day' in column.spellings %}
        WHEN {{ text }} LIKE '____-__-__' THEN try_cast({{ text }} AS DATE)
{% endif %}
{% if 'iso_time' in column.spellings %}
        WHEN {{ matches(text, ['iso_time'], style) }} THEN try_cast(regexp_replace({{ text }}, 'Z$', '') AS TIMESTAMP)
{% endif %}
{% if 'iso_zoned' in column.spellings %}
        WHEN {{ matches(text, ['iso_zoned'], style) }}
            THEN try_cast(regexp_replace(regexp_replace({{ text }}, '(UTC|GMT)$', '+00'), '^(.{10}.[0-9]+:[0-9]+)(:[0-9.]+)? ?', '\1\2') AS TIMESTAMPTZ)::TIMESTAMP
{% endif %}
{% if column.formats %}
        WHEN {{ matches(text, column.spellings, style) }}
            THEN try_strptime(regexp_replace({{ text }}, '[-/.,: ]+|([0-9])T', '\1 ', 'g'), {{ column.formats | literal }})
{% endif %}
{% if 'compact' in column.spellings %}
        WHEN true THEN {{ compact(text, style) }}
{% elif 'formatted' in column.spellings %}
        WHEN {{ 'true' if column.type == 'TIMESTAMP' else "NOT contains(" ~ text ~ ", ':')" }} THEN {{ formatted(text, style) }}
{% endif %}
    END::{{ column.type }}
{%- elif column.method == 'boolean' %}
CASE lower({{ text }}) WHEN 'true' THEN true WHEN 'false' THEN false END
{%- elif column.method == 'nothing' %}
NULL::{{ column.type }}
{%- endif %}
{%- endmacro %}

{# The typed value, with `otherwise` for a misfit. The commonest spellings are converted without being cleaned. #}
{% macro converted(column, style, otherwise) -%}
{% set cell = 'given.' ~ column.name | identifier %}
{% set raw = cell if column.given == 'VARCHAR' else cell ~ '::VARCHAR' %}
{% set text = cleaned(raw, column.role, style) %}
{% if column.method == 'same' %}
{{ cell }}::{{ column.type }}
{%- elif column.method == 'through_text' %}
{{ raw }}::DOUBLE
{%- elif column.method == 'days' %}
epoch({{ cell }}) / 86400
{%- elif column.method == 'number_as_text' %}
regexp_replace({{ text }}, '\.0+$', '')
{%- elif column.method == 'text' and column.role != 'id' and not style.is_copy %}
{# Outside a CASE, DuckDB trims each value of a Parquet dictionary only once. #}
{{ unless_missing(trimmed(raw), column.role, style) }}
{%- elif column.method == 'text' %}
{{ text }}
{%- elif column.method == 'words' %}
CASE WHEN {{ raw }} >= ':' OR NOT coalesce({{ matches(text, style.numbers, style) }}, false) THEN {{ text }} ELSE {{ otherwise }} END
{%- elif column.method == 'whole_id' %}
CASE WHEN NOT isnan({{ cell }}) THEN coalesce({{ narrowed(cell, column) }}, {{ otherwise }}) END
{%- else %}
coalesce(
{% if column.method == 'digits' %}
    CASE WHEN try_cast({{ raw }} AS BIGINT)::VARCHAR = {{ raw }} THEN try_cast({{ raw }} AS BIGINT) END,
{% else %}
    {{ parsed(raw if style.has_usual_missing else unless_missing(raw, column.role, style), column, style) }},
{% endif %}
    CASE WHEN {{ text }} IS NOT NULL THEN coalesce({{ parsed(text, column, style) }}, {{ otherwise }}) END
)
{%- endif %}
{%- endmacro %}

{% macro is_misfit(column, style) -%}
{% set cell = 'given.' ~ column.name | identifier %}
CASE WHEN {{ converted(column, style, 'NULL') }} IS NULL THEN
{% if column.method == 'whole_id' %}
    NOT isnan({{ cell }})
{% else %}
    {{ cleaned(cell ~ '::VARCHAR', column.role, style) }} IS NOT NULL
{% endif %}
END
{%- endmacro %}

{% macro create(given, style, name, columns) %}
-- The source's columns, typed.
CREATE OR REPLACE {{ 'TABLE' if style.is_copy else 'VIEW' }} {{ name | identifier }} AS
SELECT
{% for column in columns %}
{% set value = converted(column, style, 'error(' ~ style.misfit | literal ~ ')') %}
{% if style.numeric_missing and column.role != 'id' and column.type not in ('VARCHAR', 'BOOLEAN', 'DATE', 'TIMESTAMP') %}
    CASE WHEN {{ value }} NOT IN {{ style.numeric_missing | map('float') | list | literal }} THEN {{ value }} END
{%- else %}
    {{ value }}
{%- endif %} AS {{ column.name | identifier }}{{ ',' if not loop.last }}
{% endfor %}
FROM {{ given | identifier }} AS given;
{% endmacro %}

{% macro misfits(given, style, columns) %}
SELECT
{% for column in columns %}
    bool_or({{ is_misfit(column, style) }}) AS {{ column.name | identifier }}{{ ',' if not loop.last }}
{% endfor %}
FROM {{ given | identifier }} AS given
{% endmacro %}

{% macro first_misfit(given, style, column) %}
WITH cells AS (
    SELECT
        row_number() OVER () AS position,
        given.{{ column.name | identifier }}::VARCHAR AS text,
        {{ is_misfit(column, style) }} AS is_misfit
    FROM {{ given | identifier }} AS given
)

SELECT position, text FROM cells WHERE is_misfit LIMIT 1
{% endmacro %}
