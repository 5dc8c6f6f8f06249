"""Loops that NumPy cannot express, which Numba compiles once and then loads from its cache."""

from collections.abc import Callable
from typing import Any

import numba
import scipy.special

# Division follows IEEE instead of raising, and sums may be regrouped into vector instructions.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(loop, cache=True, **OPTIONS)
    except RuntimeError:  # There is no folder that the cache could be written to, so every run compiles.
        return numba.njit(loop, **OPTIONS)


def inlined(step: Callable[..., Any]) -> Callable[..., Any]:
    """For a step of a compiled loop."""
    return numba.njit(step, forceinline=True, **OPTIONS)


@compiled
def _nothing() -> None:
    pass


def start() -> None:
    """Numba sets itself up when the first loop is called, and SciPy when its first function is."""
    _nothing()
    scipy.special.ndtr(0)
