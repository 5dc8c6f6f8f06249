"""DuckDB: running scripts, reading sources, publishing results."""
