"""What each variable holds, over the rows of all batches."""

from typing import NamedTuple

import numpy as np

from riskset.model.batch import Array, Batch, Batches
from riskset.model.compiled import compiled

ROWS, MEAN, SQUARES, LOWEST, HIGHEST, FRACTIONS, NOT_FINITE = range(7)


class Profile(NamedTuple):
    mean: float
    spread: float
    lowest: float
    highest: float
    is_zero_or_one: bool
    complete: bool

    @property
    def binary(self) -> bool:
        return self.is_zero_or_one and self.lowest < self.highest


def profiles(batches: Batches) -> list[Profile]:
    found = []
    for own in np.array(batches.total(_of_batch)).transpose(1, 2, 0):
        lowest, highest = own[LOWEST].min(), own[HIGHEST].max()
        shares = own[ROWS] / max(own[ROWS].sum(), 1)
        mean = lowest if lowest == highest else shares @ own[MEAN]
        variance = 0 if lowest == highest else shares @ (own[SQUARES] + (own[MEAN] - mean) ** 2)
        zero_or_one = not own[FRACTIONS].any()
        found.append(
            Profile(float(mean), float(variance**0.5), lowest, highest, zero_or_one, not own[NOT_FINITE].any())
        )
    return found


def _of_batch(batch: Batch) -> list[Array]:
    summary = np.zeros((len(batch.values), 7))
    _summarise(batch.values, batch.count * np.diff(batch.start), summary)
    return [summary]


@compiled
def _summarise(values: Array, rows: Array, summary: Array) -> None:
    for variable in range(len(values)):
        n = total = squares = shift = 0.0
        lowest, highest, fractions, not_finite = np.inf, -np.inf, False, False
        for s in range(len(rows)):
            value = values[variable, s]
            if not abs(value) < np.inf:
                not_finite = True
                continue
            if n == 0:
                shift = value  # sums about a value of the variable's own lose no digits
            n += rows[s]
            total += rows[s] * (value - shift)
            squares += rows[s] * (value - shift) * (value - shift)
            lowest, highest = min(lowest, value), max(highest, value)
            fractions |= (value != 0) & (value != 1)
        own = summary[variable]
        own[ROWS], own[LOWEST], own[HIGHEST], own[FRACTIONS], own[NOT_FINITE] = (
            n,
            lowest,
            highest,
            fractions,
            not_finite,
        )
        if n > 0:
            own[MEAN], own[SQUARES] = shift + total / n, max(squares / n - (total / n) ** 2, 0.0)
