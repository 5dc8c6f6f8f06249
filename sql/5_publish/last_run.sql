-- The run that made the present results.
SELECT * EXCLUDE (coefficients)
FROM query_table($runs)
ORDER BY run DESC
LIMIT 1
