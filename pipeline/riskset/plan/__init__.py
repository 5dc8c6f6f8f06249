"""From a config and its sources' headers to a plan."""
