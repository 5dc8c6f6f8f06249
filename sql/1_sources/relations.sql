-- Tables, views and queries as sources. Each keeps the source's grain: one row per row.

{% macro qualified(name) %}{{ ([name] if name is string else name) | map('identifier') | join('.') }}{% endmacro %}

{% macro renamed(columns) %}
{% for column, spelling in columns.items() %}
    {{ spelling | identifier }} AS {{ column | identifier }}{{ ',' if not loop.last }}
{% endfor %}
{% endmacro %}

{% macro table(name) %}
FROM {{ qualified(name) }}
{% endmacro %}

{% macro query(query) %}
FROM (
{{ query }}
)
{% endmacro %}

{% macro parse(query) %}
SELECT json_serialize_sql({{ query | literal }})
{% endmacro %}

{% macro use(database) %}
USE {{ database | identifier }}.main;
{% endmacro %}

{% macro tables(database) %}
SELECT table_schema AS schema, table_name AS name
FROM information_schema.tables
WHERE table_catalog = {{ database | literal }} AND NOT starts_with(table_schema, '_riskset')
ORDER BY ALL
{% endmacro %}

{% macro keep(table, query) %}
-- A source's query runs once.
CREATE TABLE {{ qualified(table) }} AS
FROM (
{{ query }}
);
{% endmacro %}

{% macro copy(name, table, columns) %}
-- The columns that the study needs, as given.
CREATE OR REPLACE TABLE memory.main.{{ name | identifier }} AS
SELECT
{{ renamed(columns) }}FROM {{ qualified(table) }};
{% endmacro %}

{% macro view(name, table, columns) %}
-- The columns that the study needs, as given.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
SELECT
{{ renamed(columns) }}FROM {{ qualified(table) }};
{% endmacro %}

{# A sum, so that the order of the rows does not matter. #}
{% macro digest(table) %}
SELECT count(*) AS n_rows, sum(hash(hash(*COLUMNS(*)))::HUGEINT)::VARCHAR AS digest
FROM {{ qualified(table) }}
{% endmacro %}
