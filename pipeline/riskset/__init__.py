"""Pooled logistic regression for discrete-time censoring hazards, as a DuckDB pipeline."""
