"""How much memory and how many threads a run may use."""

import os
from dataclasses import dataclass

import psutil

from riskset.config.schema import Resources


@dataclass(frozen=True)
class Budget:
    memory: int
    threads: int


def local_budget(resources: Resources) -> Budget:
    return Budget(
        int(resources.memory_limit or 0.75 * psutil.virtual_memory().total), resources.threads or os.cpu_count() or 1
    )
