-- One row: aggregates of a relation's first rows, or of all.
SELECT
    {{ columns | columns }}
FROM (
    FROM {{ relation }}
    LIMIT {{ rows | literal }}
)
