-- One row per row that `where` keeps, with its cells still as given.
CREATE OR REPLACE VIEW {{ name | identifier }} AS

-- No user's column starts with a space, so the cells as given can stand beside the typed ones.
WITH typed AS (
    SELECT
        COLUMNS(*) AS ' \0',
        {{ columns | columns(8) }}
    FROM {{ given | identifier }}
)

SELECT COLUMNS('(?s)^ (.*)') AS '\1'
FROM typed
WHERE (
{{ condition }}
);
