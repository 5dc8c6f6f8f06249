-- The first cell of a column that meets a condition. No user's column starts with a space.
WITH numbered AS (
    SELECT *, row_number() OVER () AS " position"
    FROM {{ given | identifier }}
)

SELECT " position" AS row, cell_trimmed({{ column | identifier }}::VARCHAR) AS text
FROM numbered
WHERE {{ condition }}
LIMIT 1
