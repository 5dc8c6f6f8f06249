-- One row per row of a measurements or records source, on its person's clock.
-- _id is NULL where the row matches nobody who is followed.
{% import "clock.sql" as clock %}

CREATE OR REPLACE TABLE {{ table.name }} AS
WITH source AS (
    FROM {{ table.name }}_source AS source
    WHERE TRUE
{% if plan.as_of %}
        AND coalesce({{ table.time | identifier }} <= {{ plan.as_of }}{{ " * " ~ plan.grid.width | literal if plan.layout == "periods" }}, TRUE)
{% endif %}
{% if table.where %}
        AND {{ table.where }}
{% endif %}
)

SELECT
    people._id,
{% if plan.origin %}
    people._origin,
{% endif %}
{% for name, type in table.columns.items() %}
    {{ clock.value(name, type) }},
{% endfor %}
    least(people._stop_t, {{ plan.grid.horizon | literal }}) AS _stop_t,
    source.{{ table.id | identifier }} IS NULL OR NOT coalesce(isfinite(source.{{ table.time | identifier }}), FALSE) AS _incomplete,
    {{ clock.since_origin(plan, "source." ~ table.time | identifier, "people._origin") }} AS _time
FROM source
LEFT JOIN people ON people._id = {{ clock.matched_id(plan, table) }};
