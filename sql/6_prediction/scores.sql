-- One row per path and interval.

SELECT * REPLACE (t::INTEGER AS t, outside_support::BOOLEAN AS outside_support)
FROM read_parquet({{ files | map("pattern") | list | literal }}, hive_partitioning = false)
