-- Opens a database file. A new one gets the storage version of DuckDB 1.4, so that 1.x clients read it too;
-- older versions are slower to write.
ATTACH {{ path | literal }} AS {{ alias | identifier }} (
    TYPE duckdb{{ ", READ_ONLY" if read_only else ", STORAGE_VERSION 'v1.4.0'" if is_new }}
)
