"""How much memory and how many threads a run may use."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from riskset.config.schema import Resources

DEFAULT_SHARE_OF_MEMORY = 0.75
PROGRAM = 330_000_000  # what Python and the libraries take before any work
SHARE_IN_USE = 0.7  # of a budget, at the most
LARGEST_BLOCK, ROOM_A_THREAD = 31 << 20, 1_000_000_000

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIPS = Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Budget:
    memory: int
    threads: int


def local_budget(resources: Resources) -> Budget:
    """What the config asks for, or else what the machine and the container's quotas allow."""
    limit = resources.memory_limit or DEFAULT_SHARE_OF_MEMORY * _usable_memory()
    memory = min(limit, max(limit - PROGRAM, PROGRAM / 3) / SHARE_IN_USE)
    return Budget(int(memory), resources.threads or _usable_cores())


def keep_freed_memory(budget: Budget) -> None:
    """Passes make and drop arrays of some megabytes, and memory that comes anew from the system is slow to touch.

    glibc keeps freed memory up to twice the largest block that it has seen freed, if that was under 32 MiB.
    """
    if budget.memory > ROOM_A_THREAD * (budget.threads + 1):
        np.empty(LARGEST_BLOCK, np.uint8)


def _usable_memory() -> int:
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    quotas = [quota for group in _groups("memory") for file in files for quota in _numbers(group / file)]
    return min([psutil.virtual_memory().total, *quotas])


def _usable_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of version 1 or 2, and those above them, whose quotas bind it too."""
    for line in _text(MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            mount = CGROUPS / controller if controllers else CGROUPS
            yield from (mount / folder for folder in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """No quota is spelled "max" or -1."""
    return [int(word) for file in files for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
