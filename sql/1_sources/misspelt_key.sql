-- A key in text that would match an integer key but for its spelling, as 007 would match 7.
WITH texts AS (
    SELECT DISTINCT {{ text | identifier }} AS key
    FROM {{ texts }}
),

unmatched AS (
    SELECT {{ number | identifier }} AS key
    FROM {{ numbers }}
    EXCEPT
    SELECT try_cast(key AS BIGINT)
    FROM texts
    WHERE try_cast(key AS BIGINT)::VARCHAR = key
)

SELECT texts.key AS text, unmatched.key AS number
FROM texts
JOIN unmatched ON cell_number(texts.key) = unmatched.key
ORDER BY text
LIMIT 1
