-- One row per interval and time of measurement, with how many people have one and how old it is.
-- Within a spell, a month counts at its mean length.

WITH aged AS (
    SELECT first_t, {{ last_t }} AS last_t, boundary(first_t - 1, {{ "origin" if calendar else 0 }}) - COLUMNS('^at_')
    FROM spells
),

summed AS (
    SELECT first_t, last_t, struct_pack(n := count(COLUMNS('^at_')), total := sum(COLUMNS('^at_')), longest := max(COLUMNS('^at_')))
    FROM aged
    GROUP BY first_t, last_t
),

by_interval AS (
    SELECT name, ages.*, first_t, unnest(range(first_t, last_t + 1)) AS t
    FROM summed UNPIVOT (ages FOR name IN (COLUMNS('^at_')))
    WHERE ages.n > 0
)

SELECT name, t, sum(n) AS n, sum(total + n * older) AS total, max(longest + older) AS longest
FROM (SELECT *, {{ since_first }} AS older FROM by_interval)
GROUP BY name, t
