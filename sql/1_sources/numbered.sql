-- The same rows, each with its number. No user's column starts with a space.
CREATE OR REPLACE VIEW {{ name | identifier }} AS
SELECT
    *,
    row_number() OVER () AS " row"
FROM {{ given | identifier }};
