-- One row per row of Parquet files. DuckDB's own partitions would replace stored columns.
SELECT *
FROM read_parquet(
    {{ files | map('pattern') | list | literal }},
    union_by_name = {{ by_name | literal }},
    hive_partitioning = false,
    filename = ' file'
)
