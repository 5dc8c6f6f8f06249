-- Whether cleaning would change none of a text column's cells.
WITH cells AS (
    SELECT DISTINCT {{ column | identifier }} AS cell
    FROM {{ given | identifier }}
)

SELECT bool_and(cell IS NOT DISTINCT FROM {{ cleaned }}) AS is_clean
FROM cells
