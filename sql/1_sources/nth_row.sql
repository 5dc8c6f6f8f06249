-- The number in the source of the n-th row that was kept.
SELECT " row" AS row
FROM {{ kept | identifier }}
ORDER BY " row"
LIMIT 1 OFFSET {{ n - 1 }}
