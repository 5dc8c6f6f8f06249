"""Weighted sums of products of a block's columns, by interval."""

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, inlined

LONG_SPELL = 12


class IntervalSums:
    """total[t, j, k] is the sum of weight * x[j] * x[k] for j < depth; for a coded place k, of weight * x[j].

    The innermost loop should be the longest, so short spells and long ones are summed in two layouts.
    """

    def __init__(self, intervals: int, depth: int, width: int) -> None:
        self._short, self._long = np.zeros((intervals, depth, width)), np.zeros((depth, width, intervals))

    def add(self, first: Array, start: Array, fitted: Array, weights: Array, x: Array, places: Array) -> None:
        _add(first, start, fitted, weights, x, places, self._short, self._long)

    @property
    def total(self) -> Array:
        return self._short + self._long.transpose(2, 0, 1)


@compiled
def _add(
    first: Array, start: Array, fitted: Array, weights: Array, x: Array, places: Array, short: Array, long: Array
) -> None:
    for s in range(len(first)):
        own, spell = x[s], weights[start[s] : start[s] + fitted[s]]
        for j in range(len(long)):
            if own[j] == 0:
                continue
            if len(spell) < max(LONG_SPELL, len(own)):
                for k in range(len(spell)):
                    add_scaled(short[first[s] + k, j], spell[k] * own[j], own)
            else:
                for column in range(len(own)):
                    add_scaled(long[j, column, first[s] :], own[j] * own[column], spell)
            for m in range(places.shape[1]):
                if places[s, m] >= 0:
                    add_scaled(long[j, places[s, m], first[s] :], own[j], spell)


@inlined
def add_scaled(into: Array, scale: float, values: Array) -> None:
    for k in range(len(values)):
        into[k] += scale * values[k]
