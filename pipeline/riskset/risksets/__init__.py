"""From a plan to spells, and from spells to batches of arrays."""
