-- One row per spell, where spells are kept as Parquet beside the results.
SELECT *
FROM read_parquet(
    {{ files | map("pattern") | list | literal }},
    hive_partitioning = false,
    union_by_name = true
)
