-- One row that says what is wrong with a table that should have a row a person.

WITH people AS (SELECT {{ id }} AS id, {{ person }} AS person, count(*) AS rows FROM {{ other }} GROUP BY ALL)

SELECT
    coalesce(sum(rows) FILTER (id IS NULL), 0) AS without_id,
    count(id) FILTER (rows > 1) AS repeated,
    min(id, 6) FILTER (rows > 1) AS ids,
    count(*) FILTER (person IN (SELECT {{ own_id }} FROM {{ own }})) AS matched
FROM people
