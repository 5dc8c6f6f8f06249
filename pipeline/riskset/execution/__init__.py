"""Where work runs: memory, threads, scratch space, this machine or a cluster."""
