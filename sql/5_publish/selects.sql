-- What the published tables and views select. A view names only the private schema:
-- a reader's temporary table would take the place of a table in main.

{% macro everything(relation) %}
SELECT * FROM {{ relation }}
{% endmacro %}

{% macro typed(select, types) %}
SELECT
{% for column, type in types.items() %}
    {{ column | identifier }}{{ "::" ~ type if type != "ANY" }} AS {{ column | identifier }},
{% endfor %}
FROM ({{ select }})
{% endmacro %}

{% macro empty(types) %}
SELECT
{% for column, type in types.items() %}
    NULL::{{ type }} AS {{ column | identifier }},
{% endfor %}
LIMIT 0
{% endmacro %}

{% macro first_model(relation, model) %}
SELECT * EXCLUDE (model) FROM {{ relation }} WHERE model = {{ model | literal }}
{% endmacro %}

{% macro parquet(files) %}
SELECT * FROM read_parquet({{ files | literal }}, hive_partitioning = false, union_by_name = true)
{% endmacro %}
