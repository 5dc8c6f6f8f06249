-- One row: aggregates of a relation's first rows, or of all.
SELECT
    {{ columns }}
FROM (
    FROM {{ given | identifier }}
    LIMIT {{ rows | literal }}
)
