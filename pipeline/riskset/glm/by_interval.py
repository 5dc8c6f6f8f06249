"""Weighted sums of products of a block's columns, by interval."""

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, unsigned

LONG_SPELL, FEW_COLUMNS = 12, 2
DENSE_SHARE = 0.2  # of a matrix, from which BLAS on all of it is faster than a loop over that share


class IntervalSums:
    """total[t, j, k] is the sum of weight * x[j] * x[k] for j < depth; for a coded place k, of weight * x[j].

    The innermost loop should be the longest, so short spells and long ones are summed in two layouts.
    """

    def __init__(self, intervals: int, depth: int, width: int) -> None:
        self._short, self._long = np.zeros((intervals, depth, width)), np.zeros((depth, width, intervals))

    def add(self, first: Array, start: Array, fitted: Array, weights: Array, x: Array, places: Array) -> None:
        begin, end = first.min(), (first + fitted).max()
        is_dense = len(x) > FEW_COLUMNS and fitted.sum() > DENSE_SHARE * len(first) * (end - begin)
        if is_dense:
            by_spell = np.zeros((len(first), end - begin))
            _lay_out(first - begin, start, fitted, weights, by_spell)
            for own, into in zip(x, self._long, strict=False):
                into[: len(x), begin:end] += (x * own) @ by_spell
        _add(first, start, fitted, weights, x, places, 0 if is_dense else len(x), (self._short, self._long))

    @property
    def total(self) -> Array:
        return self._short + self._long.transpose(2, 0, 1)


@compiled
def _lay_out(first: Array, start: Array, fitted: Array, weights: Array, by_spell: Array) -> None:
    for s in range(len(first)):
        t, row = unsigned(first[s]), unsigned(start[s])
        for k in range(unsigned(fitted[s])):
            by_spell[s, t + k] = weights[row + k]


@compiled
def _add(
    first: Array,
    start: Array,
    fitted: Array,
    weights: Array,
    x: Array,
    places: Array,
    dense: int,
    sums: tuple[Array, Array],
) -> None:
    """Of the coded places, and the first `dense` columns."""
    (short, long), depth, spell = sums, len(sums[1]), np.empty(len(x))
    if start[-1] - start[0] == len(first) and depth <= FEW_COLUMNS:  # With one row each, the spells are the longest.
        row, weighted = unsigned(start[0]), np.empty(len(first))
        for j in range(depth):
            for s in range(unsigned(len(first))):
                weighted[s] = weights[row + s] * x[j, s] if fitted[s] else 0.0
            for column in range(dense):
                for s in range(len(first)):
                    long[j, column, unsigned(first[s])] += weighted[s] * x[column, s]
        dense = 0
    for s in range(len(first) if dense or places.size else 0):
        t, row, length = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s])
        for column in range(dense if length else 0):
            spell[column] = x[column, s]
        for j in range(depth):
            if x[j, s] == 0:
                continue
            if length < max(LONG_SPELL, dense):
                for k in range(length):
                    own = weights[row + k] * x[j, s]
                    for column in range(dense):
                        short[t + k, j, column] += own * spell[column]
            else:
                for column in range(dense):
                    own = x[j, s] * x[column, s]
                    for k in range(length):
                        long[j, column, t + k] += own * weights[row + k]
            for m in range(places.shape[1]):
                place, own = places[s, m], x[j, s]
                for k in range(length if place >= 0 else unsigned(0)):
                    long[j, unsigned(place), t + k] += own * weights[row + k]
