"""Exact limits: cells with an indicator of their own in which no row, or every row, is a 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.cells import CellRecipe, Cells, cells_in
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.response import Response, Rows
from riskset.glm.terms import INTERVAL, Factor, Space, Term, spanned
from riskset.glm.values import Values

NO_LIMIT = np.iinfo(np.int32).max
SPELLS_AT_A_TIME, FEW_CELLS = 512, 4


class Limit(NamedTuple):
    term: int
    levels: tuple[int, ...]
    hazard: int


class LimitTable:
    """Each cell's verdict: twice its limit's rank, plus the hazard. Where limits meet, the earliest holds."""

    def __init__(self, limits: Sequence[Limit], terms: Sequence[Term], space: Space) -> None:
        self.limits = list(limits)
        numbers = sorted({limit.term for limit in limits})
        self.cells = Cells([terms[number] for number in numbers], space)
        self.verdicts = np.full(len(self.cells), NO_LIMIT, np.int32)
        for rank, limit in enumerate(limits):
            self.verdicts[self.cells.number(numbers.index(limit.term), limit.levels)] = 2 * rank + limit.hazard


@dataclass(frozen=True)
class Survey:
    """What the rows hold before limits (`present`) and after them (`live`)."""

    limits: list[Limit]
    present: dict[str, Array]  # by categorical variable: whether each level occurs
    live: dict[str, Array]
    ones: Array  # summed weights of the live rows, by interval
    zeros: Array


def survey(batches: Batches, response: Response, terms: Sequence[Term], space: Space, hazards: Sequence[int]) -> Survey:
    """Take limits at the given `hazards` until none is new. Limits of a term come before its interactions'."""
    cellular = [number for number, term in enumerate(terms) if all(factor.level_count for factor in term)]
    categories = {f.variables[0]: f for term in terms for f in term if f.levels is not None}
    categories.setdefault(INTERVAL, Factor("t", (INTERVAL,), True, ("",) * len(space.lengths)))
    tabulated = list(dict.fromkeys([*(terms[number] for number in cellular), *((f,) for f in categories.values())]))
    cells = Cells(tabulated, space)

    def counts_of(term: Term) -> Array:
        return counts[cells.of_term(tabulated.index(term))]

    limits: list[Limit] = []
    present = None
    while True:
        counts = batches.total(_tabulate, response, cells, LimitTable(limits, terms, space))
        live = {variable: counts_of((factor,)).sum(axis=1) > 0 for variable, factor in categories.items()}
        present = present or live
        zeros, ones = counts_of((categories[INTERVAL],)).T
        if not limits and not ones.any():
            new = list(_limits(0, terms, counts_of(terms[0]), [0]))
        else:
            new = [limit for number in cellular for limit in _limits(number, terms, counts_of(terms[number]), hazards)]
        if not new:
            return Survey(limits, present, live, ones, zeros)
        lowest = min(len(limit.levels) for limit in new)
        limits += [limit for limit in new if len(limit.levels) == lowest]


def _limits(number: int, terms: Sequence[Term], counts: Array, hazards: Sequence[int]) -> Iterator[Limit]:
    term = terms[number]
    for hazard in hazards:
        for cell in ((counts[:, hazard] > 0) & (counts[:, 1 - hazard] == 0)).nonzero()[0]:
            levels = tuple(map(int, np.unravel_index(cell, [f.level_count for f in term]))) if term else ()
            if _has_indicator(term, levels, terms):
                yield Limit(number, levels, hazard)


def _has_indicator(term: Term, levels: Sequence[int], terms: Sequence[Term]) -> bool:
    """The rows where a 0/1 column x is 0 are 1 - x, so they need the term without x as well."""
    zeros = [factor for factor, level in zip(term, levels, strict=True) if factor.levels is None and level == 0]
    return all(
        spanned([factor for factor in term if factor not in removed], terms)
        for size in range(1, len(zeros) + 1)
        for removed in combinations(zeros, size)
    )


def _tabulate(batch: Batch, response: Response, cells: Cells, limits: LimitTable) -> Array:
    live = np.empty(0) if batch.row_weights is None else batch.row_weights
    if limits.limits:
        odds = np.ones(batch.start[-1])
        apply_limits(limits.cells.recipe, limits.verdicts, batch.values, 0, batch.first, batch.start, odds)
        live = (odds == 1) * (1.0 if batch.row_weights is None else live)
    counts, spells = np.zeros((2, len(cells))), (batch.first, batch.start, batch.weight)
    _count_cells(spells, batch.values, response.rows(batch), live, cells.recipe, cells.timed, counts)
    return counts.T


@compiled
def apply_limits(
    recipe: CellRecipe, verdicts: Array, values: Values, begin: int, first: Array, start: Array, odds: Array
) -> None:
    """To the spells from `begin` on."""
    cells, of_time = cells_in(recipe, values, begin, begin + len(first)), recipe.of_time
    for s in range(len(first)):
        for k in range(start[s + 1] - start[s]):
            verdict = NO_LIMIT
            for m in range(len(cells)):
                verdict = min(verdict, verdicts[cells[m, s] + of_time[m, first[s] + k]])
            if verdict != NO_LIMIT:
                odds[start[s] + k] = np.inf if verdict % 2 else 0.0


@compiled
def _count_cells(
    spells: tuple[Array, Array, Array],
    values: Values,
    rows: Rows,
    live: Array,
    recipe: CellRecipe,
    timed: Array,
    counts: Array,
) -> None:
    """The weight of the 0s and of the 1s in each cell. `live` multiplies each row's, unless it is empty."""
    (first, start, weight), (offsets, _, of_time), fitted, is_one = spells, recipe, rows.fitted, rows.ones
    by_spell = np.empty((2, SPELLS_AT_A_TIME))
    for begin in range(0, len(first), SPELLS_AT_A_TIME):
        cells = cells_in(recipe, values, begin, min(begin + SPELLS_AT_A_TIME, len(first)))
        size = unsigned(cells.shape[1])
        for m in timed.nonzero()[0]:
            for i in range(size):
                s = unsigned(begin) + i
                row, t, ones = unsigned(start[s]), unsigned(first[s]), is_one[s] and fitted[s] > 0
                w, last, cell, zeros = weight[s], unsigned(fitted[s] - ones), cells[m, i], 0.0
                for k in range(last):
                    own = w * live[row + k] if len(live) else w
                    counts[0, unsigned(cell + of_time[m, t + k])] += own
                    zeros += own
                by_spell[0, i], by_spell[1, i] = zeros, 0.0
                if ones:
                    by_spell[1, i] = w * live[row + last] if len(live) else w
                    counts[1, cell + of_time[m, t + last]] += by_spell[1, i]
        for m in (~timed).nonzero()[0]:
            # With few cells, each addition would wait for the one before.
            few = offsets[m + 1] - offsets[m] <= FEW_CELLS
            for cell in range(offsets[m], offsets[m + 1] if few else 0):
                zeros = one = 0.0
                for i in range(size):
                    is_in = np.float64(cells[m, i] == cell)
                    zeros, one = zeros + is_in * by_spell[0, i], one + is_in * by_spell[1, i]
                counts[0, cell] += zeros
                counts[1, cell] += one
            for i in range(unsigned(0) if few else size):
                counts[0, unsigned(cells[m, i])] += by_spell[0, i]
                counts[1, unsigned(cells[m, i])] += by_spell[1, i]
