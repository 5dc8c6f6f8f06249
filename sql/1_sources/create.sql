-- One row per row of the source, with the columns that the study needs.
CREATE OR REPLACE {{ kind }} memory.main.{{ name | identifier }} AS
SELECT
    {{ columns | columns }}
FROM {{ relation }};
