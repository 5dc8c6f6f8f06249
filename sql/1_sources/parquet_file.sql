-- One row per row of one Parquet file.
SELECT {{ columns }}
FROM read_parquet(
    {{ file | pattern | literal }},
    hive_partitioning = false
)
