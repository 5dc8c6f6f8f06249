"""What each variable holds, over the rows of all batches."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled
from riskset.glm.terms import Scale
from riskset.glm.values import Values, numbers_in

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
    summary = np.zeros((len(bounds), 7))
    _summarise(batch.values, batch.count * batch.lengths, bounds, summary)
    return [summary]


@compiled
def _summarise(values: Values, rows: Array, bounds: Array, summary: Array) -> None:
    for variable in (bounds[:, 0] < bounds[:, 1]).nonzero()[0]:
        own, low, high = numbers_in(values, variable, 0, len(rows)), bounds[variable, 0], bounds[variable, 1]
        # Sums about a value of the variable's own lose no digits.
        shift = 0.0
        for s in range(len(own)):
            if low < own[s] < high:
                shift = own[s]
                break
        n = total = squares = 0.0
        fractions = outside = 0
        for s in range(len(own)):
            is_within = (low < own[s]) & (own[s] < high)
            weight, distance = rows[s] * is_within, own[s] - shift if is_within else 0.0
            n, total, squares = n + weight, total + weight * distance, squares + weight * distance * distance
            fractions, outside = fractions + (is_within & (own[s] != 0) & (own[s] != 1)), outside + (not is_within)
        lowest, highest = np.inf, -np.inf
        for value in own:
            if not lowest <= value <= highest and low < value < high:
                lowest, highest = min(lowest, value), max(highest, value)
        found = summary[variable]
        found[ROWS], found[LOWEST], found[HIGHEST] = n, lowest, highest
        found[FRACTIONS], found[NOT_FINITE] = fractions, outside
        if n > 0:
            found[MEAN], found[SQUARES] = shift + total / n, max(squares / n - (total / n) ** 2, 0.0)
