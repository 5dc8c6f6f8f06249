"""Loops that NumPy cannot express, which Numba compiles once and then loads from its cache."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

import numba
import numpy as np
import scipy.linalg.cython_blas  # which the loops multiply matrices with: its threads can be limited once it is loaded
import scipy.special
from numba.extending import register_jitable

# Division follows IEEE instead of raising, and sums may be regrouped into vector instructions.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}

# For indices in inner loops. One that might be negative stops vectorising, and a slice would be counted as a reference.
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]


# Numba notices a change only in a loop's own file, but loops also rest on types, steps and constants from these.
_SHARED = [
    file for folder in ("glm", "weights", "estimands") for file in Path(__file__).parents[1].glob(f"{folder}/*.py")
]
_EDITION = f"{crc32(b''.join(map(Path.read_bytes, sorted(_SHARED)))):08x}"


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    loop.__qualname__ += f"_{_EDITION}"  # which names its files in the cache
    try:
        return numba.njit(loop, cache=True, **OPTIONS)
    except RuntimeError:  # There is no folder that the cache could be written to, so every run compiles.
        return numba.njit(loop, **OPTIONS)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what only compiled loops call. It needs no way in from Python, and so compiles faster."""
    return register_jitable(**OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a step of an inner loop."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


@inlined
def copy_into(whole: Any, begin: int, part: Any) -> None:
    """Assigning to a slice takes seconds to compile, and runs slower."""
    for k in range(unsigned(len(part))):
        whole[unsigned(begin) + k] = part[k]


@compiled
def _nothing() -> None:
    pass


def start() -> None:
    """Numba sets itself up when the first loop is called, and SciPy when its first function is."""
    _nothing()
    scipy.special.ndtr(0)
