"""From a config to spells, and from spells to batches of arrays."""
