-- In an interactive session, DuckDB would draw a bar for every long query.
SET enable_progress_bar = false
