"""What each variable holds, over the rows of all batches."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled
from riskset.glm.terms import Scale

ROWS, MEAN, SQUARES, LOWEST, HIGHEST, FRACTIONS, NOT_FINITE = range(7)
FAR, DECISIVE = 6, 3  # standard deviations, and the factor by which values that far must have widened the spread


class Profile(NamedTuple):
    mean: float
    spread: float
    lowest: float
    highest: float
    is_zero_or_one: bool
    complete: bool

    @property
    def scale(self) -> Scale:
        return Scale(self.mean, self.spread, max(self.highest - self.mean, self.mean - self.lowest, 0))

    @property
    def binary(self) -> bool:
        return self.is_zero_or_one and self.lowest < self.highest


def profiles(batches: Batches, variables: int) -> list[Profile]:
    """The mean and spread are those of the bulk, where a few far values would otherwise decide them."""
    bounds = np.tile([-np.inf, np.inf], (variables, 1))
    found = _within(batches, bounds)
    suspects = {k for k, own in enumerate(found) if not own.is_zero_or_one and own.scale.reach > FAR * own.spread}
    while suspects:
        bounds[:] = 0
        for k in suspects:
            bounds[k] = found[k].mean + FAR * found[k].spread * np.array([-1, 1])
        bulk = _within(batches, bounds)
        suspects = {k for k in suspects if 0 < bulk[k].spread < found[k].spread / DECISIVE}
        for k in suspects:
            found[k] = found[k]._replace(mean=bulk[k].mean, spread=bulk[k].spread)
    return found


def _within(batches: Batches, bounds: Array) -> list[Profile]:
    found = []
    for own in np.array(batches.total(_of_batch, bounds)).transpose(1, 2, 0):
        lowest, highest = float(own[LOWEST].min()), float(own[HIGHEST].max())
        shares = own[ROWS] / max(own[ROWS].sum(), 1)
        mean = lowest if lowest == highest else float(shares @ own[MEAN])
        spread = 0.0 if lowest == highest else float(shares @ (own[SQUARES] + (own[MEAN] - mean) ** 2)) ** 0.5
        found.append(Profile(mean, spread, lowest, highest, not own[FRACTIONS].any(), not own[NOT_FINITE].any()))
    return found


def _of_batch(batch: Batch, bounds: Array) -> list[Array]:
    summary = np.zeros((len(batch.values), 7))
    _summarise(batch.values, batch.count * batch.lengths, bounds, summary)
    return [summary]


@compiled
def _summarise(values: Array, rows: Array, bounds: Array, summary: Array) -> None:
    for variable in range(len(values)):
        n = total = squares = shift = 0.0
        lowest, highest, fractions, not_finite = np.inf, -np.inf, False, False
        for s in range(len(rows) if bounds[variable, 0] < bounds[variable, 1] else 0):
            value = values[variable, s]
            if not bounds[variable, 0] < value < bounds[variable, 1]:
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
