"""What a study says: the keys of a config, and how they are read."""
