-- Which spellings of numbers and dates the columns hold, in their first rows or in all.
{% from "1_sources/cells.sql" import cleaned, spelling %}

{# One row per column and spelling. #}
{% macro tally(given, style, columns, rows) %}
WITH cells AS (
    SELECT
        unnest(range({{ columns | length }})) AS position,
        unnest([{% for column in columns %}{{ column.name | identifier }}::VARCHAR{{ ', ' if not loop.last }}{% endfor %}]) AS cell
    FROM (FROM {{ given | identifier }}{% if rows %} LIMIT {{ rows }}{% endif %})
),

texts AS (
    SELECT position, {{ cleaned('cell', 'value', style) }} AS text, count(*) AS n_cells
    FROM cells
    GROUP BY position, cell
)

SELECT
    position,
    {{ spelling('text', style) }} AS spelling,
    row(sum(n_cells)::BIGINT, count(*), min(text), bool_or(contains(text, ':'))) AS tally
FROM texts
WHERE text IS NOT NULL
GROUP BY position, spelling
{% endmacro %}

{% macro first_spelled(given, style, column, spellings) %}
WITH cells AS (
    SELECT row_number() OVER () AS position, {{ cleaned((column.name | identifier) ~ '::VARCHAR', column.role, style) }} AS text
    FROM {{ given | identifier }}
)

SELECT position, text
FROM cells
WHERE text IS NOT NULL AND {{ spelling('text', style) }} IN {{ spellings | literal }}
LIMIT 1
{% endmacro %}

{# One row: for each text column, whether cleaning would change nothing. #}
{% macro clean(given, style, columns) %}
SELECT
{% for name in columns %}
    (
        SELECT bool_and(cell IS NOT DISTINCT FROM {{ cleaned('cell', 'value', style) }})
        FROM (SELECT DISTINCT {{ name | identifier }} AS cell FROM {{ given | identifier }})
    ) AS {{ name | identifier }},
{% endfor %}
{% endmacro %}
