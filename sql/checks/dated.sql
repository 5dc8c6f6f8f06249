{% macro census(table) %}
-- One row that counts the rows of measurements, and the values in each of its columns.
SELECT
    count(*) FILTER (is_incomplete) AS incomplete,
    count(*) FILTER (id IS NULL) AS unmatched,
    count(COLUMNS('^(id$|x_)')) FILTER (id IS NOT NULL)
FROM {{ table.name }}
{% endmacro %}

{% macro records(table) %}
-- One row per window that takes any record, with the same counts.
SELECT
    number,
    count(*) FILTER (is_incomplete) AS incomplete,
    count(*) FILTER (id IS NULL) AS unmatched,
    count(id) AS id,
    count(id) FILTER (aggregate = 'sum' AND amount IS NULL) AS no_amount
FROM {{ table.name }}
GROUP BY number
{% endmacro %}

{% macro picked(table) %}
-- The records that the windows take, each as often as it is taken.
SELECT coalesce(sum(records), 0) AS records FROM {{ table.name }}_kinds
{% endmacro %}

{% macro most_records(table) %}
-- The most records that are counted for one person.
SELECT coalesce(max(records), 0) AS records
FROM (SELECT count(id) AS records FROM {{ table.name }} WHERE aggregate IN ('count', 'since_last') GROUP BY id)
{% endmacro %}

{% macro places(table, numbers) %}
-- The first few rows without an id or a time, counted in the source's order. Of records, those in these windows.
SELECT min(DISTINCT row, 5) AS rows
FROM (SELECT *, row_number() OVER () AS row FROM {{ table.name }}_source)
{% if numbers %}
JOIN {{ table.name }}_kinds ON kind IS NOT DISTINCT FROM {{ table.kind }} AND number IN {{ numbers | literal }}
{% endif %}
WHERE ({{ table.stated.is_incomplete }}) AND NOT ({{ table.stated.is_blank }})
{% endmacro %}

{% macro conflicts(table) %}
-- One row per column that holds two values for one person and time.
WITH repeated AS (
    SELECT id, time FROM {{ table.name }} WHERE id IS NOT NULL GROUP BY id, time HAVING count(*) > 1
),

compared AS (
    SELECT id, min(COLUMNS('^x_')) <> max(COLUMNS('^x_'))
    FROM {{ table.name }}
    SEMI JOIN repeated USING (id, time)
    GROUP BY id, time
)

SELECT name, count(DISTINCT id) AS people, min(DISTINCT id, 6) AS ids
FROM compared UNPIVOT (differs FOR name IN (COLUMNS('^x_')))
WHERE differs
GROUP BY name
{% endmacro %}

{% macro exits_on_measurements(tables) %}
-- How many censored exits are dated at one of the person's own measurements.
WITH exits AS (SELECT id, stop - exit_day() AS time FROM people WHERE outcome > 0),

measured AS (SELECT id, counted(time) AS time FROM query_table({{ tables | literal }}, TRUE))

SELECT
    (SELECT count(*) FROM exits) AS exits,
    (SELECT count(*) FROM exits SEMI JOIN measured USING (id, time)) AS on_measurement
{% endmacro %}
