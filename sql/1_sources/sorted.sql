-- The same rows, in an order that is the same on every run.
CREATE OR REPLACE TABLE {{ name | identifier }} AS
FROM {{ given | identifier }}
ORDER BY ALL;
