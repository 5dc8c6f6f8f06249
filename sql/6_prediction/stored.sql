{# Reading a model back from the results. #}

{% macro definition(models, name) %}
SELECT definition FROM {{ models }} WHERE name = {{ name | literal }}
{% endmacro %}

{% macro covariance(models, name) %}
SELECT unnest(covariance) FROM {{ models }} WHERE name = {{ name | literal }}
{% endmacro %}
