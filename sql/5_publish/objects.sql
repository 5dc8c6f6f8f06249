-- One row per table or view of the results file.
WITH objects AS (
    SELECT database_name, schema_name, table_name AS name, 'TABLE' AS kind, comment, column_count AS width
    FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name AS name, 'VIEW' AS kind, comment, NULL AS width
    FROM duckdb_views()
    WHERE NOT internal
)

-- Replacing an object erases its comment, and adding a column changes its width.
SELECT schema_name, name, kind, comment, md5(concat(kind, comment, width)) AS signature
FROM objects
WHERE database_name = 'riskset_results'
