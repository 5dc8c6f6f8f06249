{% macro census(table) %}
-- One row that counts a dated source's rows, and the values in each of its columns.
SELECT
    count(*) FILTER (_incomplete) AS incomplete,
    count(*) FILTER (_id IS NULL) AS unmatched,
    count(_id) AS matched,
    [{% for name in table.columns %}count({{ name | identifier }}) FILTER (_id IS NOT NULL), {% endfor %}] AS filled
FROM {{ table.name }}
{% endmacro %}

{% macro conflicts(table) %}
-- One row per column that holds two values for one person and time.
WITH repeated AS (
    SELECT _id, _time FROM {{ table.name }} WHERE _id IS NOT NULL GROUP BY _id, _time HAVING count(*) > 1
),

conflicts AS (
    SELECT _id, unnest([
{% for name in table.columns %}
        CASE WHEN min({{ name | identifier }}) <> max({{ name | identifier }}) THEN {{ name | literal }} END,
{% endfor %}
    ]) AS name
    FROM {{ table.name }} SEMI JOIN repeated USING (_id, _time)
    GROUP BY _id, _time
)

SELECT name, count(DISTINCT _id) AS people, min(DISTINCT _id, 6) AS ids FROM conflicts WHERE name IS NOT NULL GROUP BY name
{% endmacro %}

{% macro exits_on_measurements(plan) %}
-- How many censored exits are dated at one of the person's own measurements.
WITH exits AS (SELECT _id, _stop{{ " - 1" if plan.exit_inclusive }} AS _time FROM people WHERE _outcome > 0),

measured AS (
{% for table in plan.measurements %}
    SELECT _id, _time FROM {{ table.name }}{{ " UNION ALL" if not loop.last }}
{% endfor %}
)

SELECT (SELECT count(*) FROM exits) AS exits, (SELECT count(*) FROM exits SEMI JOIN measured USING (_id, _time)) AS on_measurement
{% endmacro %}
