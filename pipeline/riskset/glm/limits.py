"""Exact limits: cells with an indicator of their own in which no row, or every row, is a 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.cells import Cells
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.response import Response, Rows
from riskset.glm.terms import INTERVAL, Factor, Space, Term, spanned

NO_LIMIT = np.iinfo(np.int32).max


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

    def apply(self, batch: Batch, spells: slice, start: Array, odds: Array) -> None:
        if self.limits:
            cells = self.cells.of_spells(batch.values, spells)
            _apply_limits(batch.first[spells], start, cells, self.cells.of_time, self.verdicts, odds)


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
    spells, odds = slice(0, len(batch)), np.ones(batch.start[-1] if limits.limits else 0)
    limits.apply(batch, spells, batch.start, odds)
    live = (odds == 1).astype(float)
    if batch.row_weights is not None:
        live = batch.row_weights * (live if limits.limits else 1)
    rows, counts = response.rows(batch), np.zeros((2, len(cells)))
    placed = cells.of_spells(batch.values, spells), cells.of_time, cells.timed
    _count_cells(batch.first, batch.start, rows, batch.weight, live, placed, counts)
    return counts.T


@compiled
def _apply_limits(first: Array, start: Array, cells: Array, of_time: Array, verdicts: Array, odds: Array) -> None:
    for s in range(len(first)):
        for k in range(start[s + 1] - start[s]):
            verdict = NO_LIMIT
            for m in range(cells.shape[1]):
                verdict = min(verdict, verdicts[cells[s, m] + of_time[m, first[s] + k]])
            if verdict != NO_LIMIT:
                odds[start[s] + k] = np.inf if verdict % 2 else 0.0


@compiled
def _count_cells(
    first: Array,
    start: Array,
    rows: Rows,
    weight: Array,
    live: Array,
    placed: tuple[Array, Array, Array],
    counts: Array,
) -> None:
    """The weight of the 0s and of the 1s in each cell. `live` multiplies each row's, unless it is empty."""
    (cells, of_time, timed), fitted, ones = placed, rows.fitted, rows.ones
    for s in range(len(first)):
        row, t, is_one = unsigned(start[s]), unsigned(first[s]), ones[s] and fitted[s] > 0
        w, last, zeros = weight[s], unsigned(fitted[s] - is_one), 0.0
        one = w * (live[row + last] if len(live) else 1) if is_one else 0.0
        for m in range(len(timed)):
            if timed[m]:
                cell, zeros = cells[s, m], 0.0
                for k in range(last):
                    own = w * live[row + k] if len(live) else w
                    counts[0, unsigned(cell + of_time[m, t + k])] += own
                    zeros += own
                if is_one:
                    counts[1, cell + of_time[m, t + last]] += one
        for m in range(len(timed)):
            if not timed[m]:
                counts[0, unsigned(cells[s, m])] += zeros
                counts[1, unsigned(cells[s, m])] += one
