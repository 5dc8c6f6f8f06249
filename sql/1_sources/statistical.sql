-- One row per observation of SAS or Stata files.

{% macro append(table, rows, is_first) %}
{{ 'CREATE OR REPLACE TABLE' if is_first else 'INSERT INTO' }} {{ table | identifier }} {{ 'AS' if is_first }}
FROM {{ rows | identifier }};
{% endmacro %}

{% macro all_labelled(table, variable, codes) %}
SELECT bool_and({{ variable | identifier }} IN {{ codes | literal }}) AS all_labelled FROM {{ table | identifier }}
{% endmacro %}

{% macro decoded(column) %}
{% set value = column.variable | identifier %}
{% if column.unit == 'days' %}
DATE '1960-01-01' + floor({{ value }})::INTEGER
{%- elif column.unit %}
TIMESTAMP '1960-01-01' + to_milliseconds(round({{ value }}::DOUBLE * {{ 1000 if column.unit == 'seconds' else 1 }})::BIGINT)
{%- elif column.labels %}
CASE {{ value }} {% for code, text in column.labels.items() %}WHEN {{ code | literal }} THEN {{ text | literal }} {% endfor %}ELSE {{ value }}::VARCHAR END
{%- else %}
{{ value }}
{%- endif %}
{% endmacro %}

{% macro lay_out(name, parts) %}
-- The columns that the study needs, with dates and value labels decoded.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
{% for part in parts %}
SELECT
{% for column in part.columns %}
    {{ decoded(column) }} AS {{ column.name | identifier }}{{ ',' if not loop.last }}
{% endfor %}
FROM {{ part.table | identifier }}
{{- '\nUNION ALL' if not loop.last else ';' }}
{% endfor %}
{% endmacro %}
