-- Every row and column of a table, a view or a query in parentheses.
SELECT * FROM {{ relation }}
