"""Benchmarks and validation by simulation. `python -m benchmarks --help` lists them."""
