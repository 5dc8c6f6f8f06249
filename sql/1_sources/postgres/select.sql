-- One row per row of the source.
SELECT
    {{ columns }}
FROM {{ relation }} AS source
