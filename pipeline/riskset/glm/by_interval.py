"""Weighted sums of products of a block's columns, by interval."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import subroutine, unsigned

LONG_SPELL, FEW_COLUMNS = 12, 2
# BLAS on a whole grid is faster than a loop from so many spells and columns, which fill this share of it.
MANY_SPELLS, MANY_COLUMNS, DENSE_SHARE = 64, 10, 0.3


class IntervalSums(NamedTuple):
    """total[t, j, k] is the sum of weight * x[j] * x[k] for j < depth; for a coded place k, of weight * x[j].

    The innermost loop should be the longest, so short spells and long ones are summed in two layouts.
    """

    short: Array
    long: Array

    @classmethod
    def empty(cls, intervals: int, depth: int, width: int) -> "IntervalSums":
        return cls(np.zeros((intervals, depth, width)), np.zeros((depth, width, intervals)))

    @property
    def total(self) -> Array:
        total, (j, k) = self.short + self.long.transpose(2, 0, 1), np.tril_indices(len(self.long), -1)
        total[:, j, k] = total[:, k, j]  # which alone were summed
        return total


@subroutine
def add_by_interval(
    sums: IntervalSums, first: Array, start: Array, fitted: Array, weights: Array, x: Array, places: Array
) -> None:
    short, long = sums
    if start[-1] == len(first) and len(long) <= FEW_COLUMNS:
        _add_single_rows(first, fitted, weights, x, long)
    elif len(first) >= MANY_SPELLS and len(x) >= MANY_COLUMNS and fitted.sum() > DENSE_SHARE * len(first) * len(short):
        _add_grid(first, start, fitted, weights, x, long)
    else:
        _add_spells(first, start, fitted, weights, x, short, long)
    for s in range(len(first) if places.size else 0):
        t, row, length = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s])
        for j in range(len(long)):
            own = x[j, s]
            for m in range(places.shape[1] if own != 0 else 0):
                if places[s, m] < 0:
                    break
                place = unsigned(places[s, m])
                if length == 1:
                    short[t, j, place] += own * weights[row]
                else:
                    for k in range(length):
                        long[j, place, t + k] += own * weights[row + k]


@subroutine
def _add_single_rows(first: Array, fitted: Array, weights: Array, x: Array, long: Array) -> None:
    weighted = np.empty(len(first))
    for j in range(len(long)):
        for s in range(len(first)):
            weighted[s] = weights[s] * x[j, s] if fitted[s] else 0.0
        for column in range(j, len(x)):
            for s in range(len(first)):
                long[j, column, unsigned(first[s])] += weighted[s] * x[column, s]


@subroutine
def _add_grid(first: Array, start: Array, fitted: Array, weights: Array, x: Array, long: Array) -> None:
    grid, scaled = np.zeros((len(first), long.shape[2])), np.empty(x.shape)
    for s in range(len(first)):
        t, row = unsigned(first[s]), unsigned(start[s])
        for k in range(unsigned(fitted[s])):
            grid[s, t + k] = weights[row + k]
    for j in range(len(long)):
        for column in range(j, len(x)):
            for s in range(len(first)):
                scaled[column, s] = x[column, s] * x[j, s]
        products = np.dot(scaled[j:], grid)
        for column in range(len(products)):
            for t in range(long.shape[2]):
                long[j, j + column, t] += products[column, t]


@subroutine
def _add_spells(first: Array, start: Array, fitted: Array, weights: Array, x: Array, short: Array, long: Array) -> None:
    spell = np.empty(len(x))
    for s in range(len(first)):
        t, row, length = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s])
        for column in range(len(x) if length else 0):
            spell[column] = x[column, s]
        for j in range(len(long) if length else 0):
            if x[j, s] == 0:
                continue
            if length < max(LONG_SPELL, len(x) - j):
                for k in range(length):
                    own = weights[row + k] * x[j, s]
                    for column in range(unsigned(j), unsigned(len(x))):
                        short[t + k, j, column] += own * spell[column]
            else:
                for column in range(unsigned(j), unsigned(len(x))):
                    own = x[j, s] * spell[column]
                    for k in range(length):
                        long[j, column, t + k] += own * weights[row + k]
