-- The number of rows.
SELECT count(*) AS n_rows
FROM {{ relation }}
