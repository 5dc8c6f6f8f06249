-- Reading published results.

{% macro use(database, schema) %}
USE {{ database | identifier }}.{{ schema | identifier }}
{% endmacro %}

{% macro query(select) %}
{{ select }}
{% endmacro %}

{% macro triangle(triangles, model) %}
SELECT term, covariance, covariance_model FROM {{ triangles }} WHERE model = {{ model | literal }} ORDER BY position
{% endmacro %}
