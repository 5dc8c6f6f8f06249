-- One row per row of measurements, or per record and window, on its person's clock.
-- It counts from the interval `t`, and a record until `leaves`. `id` is NULL if it is about nobody who is followed.

CREATE OR REPLACE TABLE {{ table.name }} AS
WITH timed AS (
    SELECT stated.*, people.id, origin, stop, stop_t, elapsed(moment, origin) AS time
    FROM {{ table.name }}_stated AS stated
    LEFT JOIN people ON people.id = stated.person
    WHERE NOT is_blank
)

SELECT
    COLUMNS('^(id$|time$|x_|number$|aggregate$|amount$)'),  -- with the study's columns, or what a window needs
    known_from(counted(time), origin, stop, stop_t) AS t,
{% if table.windows %}
    CASE
        WHEN length IS NULL THEN 2147483647  -- never
        ELSE known_from(expiry(counted(time), months, length, origin), origin, stop, stop_t)
    END AS leaves,
{% endif %}
    least(stop_t, horizon()) AS last_t,
    is_incomplete
FROM timed
WHERE coalesce(counted(time) <= elapsed(as_of(), origin) + tolerance(), TRUE);
