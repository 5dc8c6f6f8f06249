"""Where work runs: DuckDB, memory, threads, scratch space, this machine or a cluster."""
