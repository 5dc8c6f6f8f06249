"""Cells: the rows that share their levels of some categorical or 0/1 factors."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import subroutine, unsigned
from riskset.glm.terms import Space, Term
from riskset.glm.values import NO_CODE, Values


class CellRecipe(NamedTuple):
    offsets: Array
    strides: Array  # for each factor that is not of time: its term, its variable and its stride
    of_time: Array


class Cells:
    """Numbers the cells of several terms, one term after another.

    A row's cell in term m is `cells_in(...)[m, s] + of_time[m, t]`.
    """

    def __init__(self, terms: Sequence[Term], space: Space) -> None:
        self.terms = list(terms)
        self.shapes = [tuple(factor.level_count for factor in term) for term in terms]
        self.offsets = np.cumsum([0, *map(prod, self.shapes)])
        self.timed = np.array([any(factor.of_time for factor in term) for term in terms], bool)
        self.of_time = np.zeros((len(terms), len(space.lengths)), np.int32)
        self.strides: list[tuple[int, int, int]] = []
        for number, (term, shape) in enumerate(zip(terms, self.shapes, strict=True)):
            for position, factor in enumerate(term):
                stride = prod(shape[position + 1 :])
                if factor.of_time:
                    self.of_time[number] += stride * space.of_time[factor.variables[0]].astype(np.int32)
                else:
                    self.strides.append((number, space.index[factor.variables[0]], stride))
        self.recipe = CellRecipe(self.offsets, np.array(self.strides, np.int64).reshape(-1, 3), self.of_time)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def of_term(self, number: int) -> slice:
        return slice(self.offsets[number], self.offsets[number + 1])

    def number(self, term: int, levels: Sequence[int]) -> int:
        return int(self.offsets[term] + (np.ravel_multi_index(tuple(levels), self.shapes[term]) if levels else 0))


@subroutine
def cells_in(recipe: CellRecipe, values: Values, begin: int, end: int) -> Array:
    """By [term, spell]. A missing value counts as the first level."""
    (offsets, strides, _), (numbers, codes, rows), size = recipe, values, unsigned(end - begin)
    cells, first = np.empty((len(offsets) - 1, end - begin), np.int32), unsigned(begin)
    for term in range(len(cells)):
        offset = offsets[term]
        for s in range(size):
            cells[term, s] = offset
    for k in range(len(strides)):
        term, row, stride = strides[k, 0], rows[strides[k, 1]], np.int32(strides[k, 2])
        for s in range(size if row >= 0 else unsigned(0)):
            level = numbers[row, first + s]
            cells[term, s] += stride * np.int32(level if 0 < level < np.inf else 0.0)
        for s in range(size if row < 0 else unsigned(0)):
            code = codes[~row, first + s]
            cells[term, s] += stride * np.int32(code) * (code != NO_CODE)
    return cells
