-- One row. A sum, so that the order of the rows does not matter.
SELECT
    count(*),
    sum(hashtextextended(ROW(source.*)::text, 0))::text
FROM {{ relation }} AS source
