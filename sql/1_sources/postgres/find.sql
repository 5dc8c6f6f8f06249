-- A table's quoted name, as it is written or else in lower case, and the columns that the user may read.
WITH found AS (
    SELECT coalesce(to_regclass({{ name | literal }}), to_regclass({{ name | lower | literal }})) AS relation
)

SELECT
    relation::text,
    string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE is_granted),
    bool_and(is_granted)
FROM found
JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped
CROSS JOIN has_column_privilege(attrelid, attnum, 'SELECT') AS is_granted
GROUP BY relation
