-- One row per table or view of the attached source, but for riskset's own.
SELECT table_schema AS schema, table_name AS name
FROM information_schema.tables
WHERE table_catalog = current_database() AND NOT starts_with(table_schema, '_riskset')
ORDER BY ALL
