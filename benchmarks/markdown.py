"""Tables that can be pasted into the docs, printed a row at a time."""

import os
import platform
from importlib.metadata import version

import psutil


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def machine(*packages: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("riskset", "duckdb", *packages))
    hardware = f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 1e9:.0f} GB"
    print(f"{hardware}; Python {platform.python_version()}, {versions}")
