-- What is sent to a PostgreSQL server, in its dialect.

{% macro read_only() %}
SET TRANSACTION READ ONLY
{% endmacro %}

{% macro find(parts) %}
SELECT coalesce(
    to_regclass({{ parts | map('identifier') | join('.') | literal }}),
    to_regclass({{ parts | map('lower') | map('identifier') | join('.') | literal }})
)::text
{% endmacro %}

{% macro no_rows(relation) %}
SELECT * FROM {{ relation }} AS source LIMIT 0
{% endmacro %}

{% macro select(relation, columns, as_text) %}
SELECT
{% for column in columns %}
    {{ column | identifier }}{{ '::text' if column in as_text }}{{ ',' if not loop.last }}
{% endfor %}
FROM {{ relation }} AS source
{% endmacro %}

{% macro digest(relation) %}
SELECT count(*), sum(hashtextextended(ROW(source.*)::text, 0))::text FROM {{ relation }} AS source
{% endmacro %}
