"""The SQL scripts, shipped as package data."""
