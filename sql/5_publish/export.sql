-- A query's rows, streamed to a file.

{% macro parquet(select, file) %}
COPY ({{ select }}
) TO {{ file | literal }} (FORMAT parquet)
{% endmacro %}

{# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. #}
{% macro csv(select, file, columns, formula, number) %}
COPY (
    SELECT
    {% for column in columns %}
        {% set value = column.name | identifier %}
        {% if column.is_text %}
        CASE
            WHEN regexp_matches({{ value }}::VARCHAR, {{ formula | literal }})
                AND NOT regexp_full_match({{ value }}::VARCHAR, {{ number | literal }})
                THEN '''' || {{ value }}
            ELSE {{ value }}::VARCHAR
        END AS {{ column.header | identifier }},
        {% else %}
        {{ value }} AS {{ column.header | identifier }},
        {% endif %}
    {% endfor %}
    FROM ({{ select }}
    )
) TO {{ file | literal }} (FORMAT csv, HEADER)
{% endmacro %}
