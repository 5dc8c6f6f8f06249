"""Cells: the rows that share their levels of some categorical or 0/1 factors."""

from collections.abc import Sequence
from math import prod

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled
from riskset.glm.terms import Space, Term


class Cells:
    """Numbers the cells of several terms, one term after another.

    A row's cell in term m is `of_spells(...)[s, m] + of_time[m, t]`.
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
        self._strides = np.array(self.strides, np.int64).reshape(-1, 3)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def of_term(self, number: int) -> slice:
        return slice(self.offsets[number], self.offsets[number + 1])

    def number(self, term: int, levels: Sequence[int]) -> int:
        return int(self.offsets[term] + (np.ravel_multi_index(tuple(levels), self.shapes[term]) if levels else 0))

    def of_spells(self, values: Array, spells: slice) -> Array:
        cells = np.empty((spells.stop - spells.start, len(self.terms)), np.int32)
        if self.terms:
            _number_cells(values, spells.start, self.offsets, self._strides, cells)
        return cells


@compiled
def _number_cells(values: Array, first_spell: int, offsets: Array, strides: Array, cells: Array) -> None:
    for s in range(len(cells)):
        for term in range(cells.shape[1]):
            cells[s, term] = offsets[term]
    for k in range(len(strides)):
        term, stride = strides[k, 0], strides[k, 2]
        levels = values[strides[k, 1], first_spell:]
        for s in range(len(cells)):
            if 0 < levels[s] < np.inf:
                cells[s, term] += stride * int(levels[s])
