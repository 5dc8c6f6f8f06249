{# What can be wrong with a single follow-up row. #}
{% macro defect(plan) -%}
CASE
    WHEN _skipped = 'after_as_of' THEN NULL
    WHEN _id IS NULL THEN 'id'
{% if plan.origin %}
    WHEN NOT coalesce(isfinite(_origin), FALSE) THEN 'origin'
{% endif %}
    WHEN NOT coalesce(isfinite(_exit), FALSE) THEN 'exit'
    WHEN NOT coalesce(isfinite(_entry), FALSE) THEN 'entry'
{% if plan.cluster %}
    WHEN _cluster IS NULL THEN 'cluster'
{% endif %}
{% if plan.sampling_weight %}
    WHEN NOT coalesce(isfinite(_weight) AND _weight > 0, FALSE) THEN 'weight'
{% endif %}
{% if plan.layout == "periods" %}
    WHEN closing(_exit, 0) = following(_exit, 0) THEN 'fraction'
{% endif %}
    WHEN _exit < _entry THEN 'backwards'
END
{%- endmacro %}

{% macro census(plan) %}
-- One row per status value and defect.
SELECT _status AS status, _open OR _skipped IS NOT NULL AS unread, {{ defect(plan) }} AS defect, count(*) AS rows
FROM input
GROUP BY ALL
ORDER BY rows DESC
LIMIT 1000
{% endmacro %}

{% macro places(plan) %}
-- The first few rows with each defect, counted in the source's order.
SELECT defect, min(row, 5) AS rows, min(DISTINCT _id, 6) AS ids
FROM (SELECT _id, row_number() OVER () AS row, {{ defect(plan) }} AS defect FROM {{ "visits" if plan.layout == "visits" else "input" }})
WHERE defect IS NOT NULL
GROUP BY defect
{% endmacro %}

{% macro dated_places(table) %}
SELECT min(row, 5) AS rows
FROM (SELECT {{ table.id | identifier }} AS id, {{ table.time | identifier }} AS time, row_number() OVER () AS row FROM {{ table.name }}_source)
WHERE id IS NULL OR NOT coalesce(isfinite(time), FALSE)
{% endmacro %}
