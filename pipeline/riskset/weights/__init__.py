"""Products of fitted factors along each person's path, and their distribution."""
