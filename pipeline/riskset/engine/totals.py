"""Results that add up, so that a cohort can be worked through piece by piece."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Largest:
    """A value that adds up to its maximum."""

    value: Any

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))


def added(one: Any, other: Any) -> Any:
    """Tuples and dicts add entry by entry, lists and sets join, and None is nothing."""
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, tuple):
        sums = map(added, one, other)
        return one._make(sums) if hasattr(one, "_make") else tuple(sums)
    if isinstance(one, dict):
        return {key: added(one.get(key), other.get(key)) for key in one | other}
    return one | other if isinstance(one, set) else one + other
