-- One row of NULLs, whose names and types are the source's.
SELECT {{ columns }}
FROM (SELECT) AS one_row
LEFT JOIN (
    SELECT * FROM {{ relation }} AS source LIMIT 0
) AS no_rows ON true
