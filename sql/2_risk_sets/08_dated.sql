-- One row per row of a source of measurements or records, on its person's clock.
-- It counts from the interval `t`, and a record until `leaves`. `id` is NULL if it is about nobody who is followed.

CREATE OR REPLACE TABLE {{ table.name }} AS
WITH timed AS (
    SELECT stated.*, people.id, origin, stop, stop_t, elapsed(moment, origin) AS time
    FROM {{ table.name }}_stated AS stated
    LEFT JOIN people ON people.id = stated.person
    WHERE NOT is_blank
)

SELECT
    COLUMNS('^(id$|time$|x_)'),  -- id, time and the study's columns
    known_from(counted(time), origin, stop, stop_t) AS t,
{% if table.window %}
    known_from(expiry(counted(time), {{ table.window }}, origin), origin, stop, stop_t) AS leaves,
{% endif %}
    least(stop_t, horizon()) AS last_t,
    is_incomplete
FROM timed
WHERE coalesce(counted(time) <= elapsed(as_of(), origin) + tolerance(), TRUE);
