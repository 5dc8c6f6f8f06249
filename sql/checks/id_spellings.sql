-- An id of another table that matches nobody, but would if spaces, letter case and padding zeros were ignored.

CREATE OR REPLACE MACRO bare(id) AS
    regexp_replace(regexp_replace(lower(trim(id::VARCHAR)), '^(\d+)\.0*$', '\1'), '^0+(.)', '\1');

WITH cohort AS (SELECT DISTINCT {{ own_id }} AS id FROM {{ own }}),

unmatched AS (
    FROM (SELECT DISTINCT {{ id }} AS spelling, {{ person }} AS id FROM {{ other }}) ANTI JOIN cohort USING (id)
)

SELECT spelling::VARCHAR AS spelling, cohort.id::VARCHAR AS id, count(*) OVER () AS ids
FROM unmatched
JOIN cohort ON bare(cohort.id) = bare(spelling)
ORDER BY ALL
LIMIT 1
