"""The `riskset` command."""
