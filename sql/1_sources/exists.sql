-- One row if there is such a table. DuckDB makes that of rejected lines only when it scans a file.
SELECT table_name
FROM duckdb_tables()
WHERE table_name = {{ name | literal }}
