-- What `riskset init` learns of a file, a column at a time.

{% macro summary(table, column) %}
SELECT
    count(*) AS n_rows,
    count(DISTINCT {{ column | identifier }}) AS n_values,
    max(try_cast({{ column | identifier }}::VARCHAR AS DOUBLE)) AS largest,
    bool_and(try_cast({{ column | identifier }}::VARCHAR AS DOUBLE) % 1 = 0) AS is_whole
FROM {{ table | identifier }}
{% endmacro %}

{# One row per value, whatever its letter case, the commonest first. #}
{% macro statuses(table, column) %}
SELECT min({{ column | identifier }}::VARCHAR) AS value, count(*) AS n_rows
FROM {{ table | identifier }}
GROUP BY lower({{ column | identifier }}::VARCHAR)
ORDER BY n_rows DESC, value
{% endmacro %}
