"""Loops that NumPy cannot express, compiled by Numba."""

from collections.abc import Callable
from typing import Any


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    import numba

    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False)(loop)
