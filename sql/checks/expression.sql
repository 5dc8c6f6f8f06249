{# Users' SQL is parsed by DuckDB, and checked as a tree, before it is ever run. #}

{% macro enclosed(expression) -%}
({{ expression }}{{ "\n" if "--" in expression }})
{%- endmacro %}

{% macro probe(expression) -%}
SELECT {{ enclosed(expression) }} WINDOW past AS (PARTITION BY _person ORDER BY _interval)
{%- endmacro %}

{% macro tree(expression) %}
SELECT json_serialize_sql({{ probe(expression) | string | literal }}) AS tree
{% endmacro %}

{% macro functions() %}
SELECT
    function_name AS name,
    bool_or(function_type = 'aggregate') AS aggregate,
    bool_and(stability IN ('VOLATILE', 'CONSISTENT_WITHIN_QUERY')) AS volatile,
    any_value(macro_definition) FILTER (function_type = 'macro') AS definition
FROM duckdb_functions()
WHERE function_type IN ('scalar', 'aggregate', 'macro')
GROUP BY function_name
{% endmacro %}

{% macro types(expressions, relation) %}
SELECT {% for expression in expressions %}{{ expression }} AS e{{ loop.index }}, {% endfor %} FROM {{ relation }}
{% endmacro %}

{% macro count(relation) %}
SELECT count(*) AS rows FROM {{ relation }}
{% endmacro %}

{% macro any_row(relation) %}
SELECT 1 FROM {{ relation }} LIMIT 1
{% endmacro %}
