"""Stored tables to plots and HTML."""
