-- A copy, so that a query runs once.
CREATE OR REPLACE TABLE memory.main.{{ name | identifier }} AS
FROM {{ relation }};
