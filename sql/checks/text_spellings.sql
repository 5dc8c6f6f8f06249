-- One row per value of a text column, whatever its letter case and surrounding spaces, with its spellings,
-- the commonest first. Only values with several spellings, and those that the config compares the column with.

WITH spelled AS (
    SELECT {{ column }}::VARCHAR AS spelling, 0 AS in_config, count(*) AS rows FROM {{ relation }} GROUP BY spelling
    UNION ALL
    SELECT unnest({{ compared | literal }}::VARCHAR[]), 1, 0
),

counted AS (SELECT spelling, max(in_config) AS in_config, sum(rows) AS rows FROM spelled GROUP BY spelling)

SELECT list(spelling ORDER BY in_config DESC, rows DESC, spelling) AS spellings, sum(in_config) AS in_config
FROM counted
GROUP BY lower(trim(spelling))
HAVING count(spelling) > 1 AND sum(rows) > 0
ORDER BY ALL
