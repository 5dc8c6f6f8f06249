-- A query's rows, streamed to a Parquet file.
COPY (
    {{ select }}
) TO $file (FORMAT parquet)
