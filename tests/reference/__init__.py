"""The method in plain Python: a row per person and interval, dense matrices, and no code shared with riskset."""
