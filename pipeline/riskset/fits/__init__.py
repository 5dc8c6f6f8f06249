"""Models fitted to a cohort, and the tables of their estimates."""
