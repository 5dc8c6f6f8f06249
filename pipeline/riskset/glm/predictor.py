"""A model at given coefficients, evaluated on a batch in blocks that fit the processor's cache."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design
from riskset.glm.elementary import LARGEST_EXPONENT, exponentiate
from riskset.glm.limits import LimitTable
from riskset.glm.links import EXPONENTIAL
from riskset.glm.response import Response, Rows

BLOCK_ROWS, BLOCK_VALUES, BLOCK_SPELLS = 1 << 17, 1 << 17, 512


class Block(NamedTuple):
    """Consecutive spells. `start` counts rows from the block's first."""

    begin: int
    first_row: int
    first: Array
    start: Array
    fitted: Array
    x: Array  # [column, spell]
    places: Array
    odds: Array

    @property
    def spells(self) -> slice:
        return slice(self.begin, self.begin + len(self.first))

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.odds))


def block_edges(batch: Batch, width: int, run: slice = slice(None)) -> Iterator[slice]:
    most_spells, (begin, last, _) = max(BLOCK_VALUES // max(width, 1), BLOCK_SPELLS), run.indices(len(batch))
    while begin < last:
        by_rows = int(batch.start.searchsorted(batch.start[begin] + BLOCK_ROWS))
        end = min(begin + most_spells, by_rows, last)
        yield slice(begin, end)
        begin = end


@dataclass(frozen=True)
class Predictor:
    response: Response
    link: int
    design: Design
    limits: LimitTable
    lengths: Array
    beta: Array

    @cached_property
    def effects(self) -> Array:
        return self.design.effects(self.beta)

    @cached_property
    def slopes(self) -> Array:
        """By place: 0 for the varying columns, then the static and coded parameters, and 0 for a reference at -1."""
        return np.concatenate([np.zeros(self.design.varying), self.beta[self.design.timed :], [0]])

    def moved(self, step: Array) -> "Predictor":
        return replace(self, beta=self.beta + step)

    def blocks(
        self, batch: Batch, rows: Rows, width: int = 0, run: slice = slice(None), into: Array | None = None
    ) -> Iterator[Block]:
        """`width` is how many numbers per spell the caller will hold, and `into` is for the odds of all the rows."""
        design, effects, slopes = self.design, self.effects, self.slopes
        # exp(a + b) is exp(a) * exp(b), so without time interactions no row needs an exp of its own.
        separable = design.varying == 1 and np.abs(effects).max(initial=0) < LARGEST_EXPONENT / 2
        baseline_odds = np.exp(effects[:, 0]) if separable else np.empty(0)
        for spells in block_edges(batch, max(width, len(design.columns)), run):
            span = slice(batch.start[spells.start], batch.start[spells.stop])
            first, start = batch.first[spells], batch.start[spells.start : spells.stop + 1] - span.start
            x, places = design.of_spells(batch.values, spells)
            odds = np.empty(start[-1]) if into is None else into[span]
            _fill_odds(first, start, x, places, slopes, effects, baseline_odds, odds)
            self.limits.apply(batch, spells, start, odds)
            yield Block(spells.start, int(span.start), first, start, rows.fitted[spells], x, places, odds)

    def fill(self, batch: Batch, rows: Rows, odds: Array) -> None:
        deque(self.blocks(batch, rows, into=odds), maxlen=0)

    def odds(self, batch: Batch, rows: Rows) -> Array:
        """For every row of the batch: 0 where it cannot be a 1, NaN where a value is missing.

        Under `exponential` it is the rate times the interval's length, so that the link is cloglog's.
        """
        odds = np.empty(batch.start[-1])
        self.fill(batch, rows, odds)
        if self.link == EXPONENTIAL:
            odds *= self.row_lengths(batch)
        for spells, value in (rows.ineligible, 0), (rows.incomplete, np.nan):
            if spells.any():
                odds[batch.by_row(spells)] = value
        return odds

    def row_lengths(self, batch: Batch) -> Array:
        return self.lengths[batch.intervals] if batch.length is None else batch.by_row(batch.length)


@compiled
def _fill_odds(
    first: Array,
    start: Array,
    x: Array,
    places: Array,
    slopes: Array,
    effects: Array,
    baseline_odds: Array,
    odds: Array,
) -> None:
    spells, varying = unsigned(len(first)), effects.shape[1]
    is_flat, outliers = len(odds) == len(first), 0
    static = odds if is_flat else np.empty(len(first))
    static[:] = 0
    for j in range(varying, len(x)):
        for s in range(spells):
            static[s] += slopes[j] * x[j, s]
    for m in range(places.shape[1]):
        for s in range(spells):
            static[s] += slopes[places[s, m]]
    if is_flat:
        for j in range(varying):
            for s in range(spells):
                odds[s] += x[j, s] * effects[unsigned(first[s]), j]
        exponentiate(odds)
        return
    for s in range(spells):
        outliers += abs(static[s]) > LARGEST_EXPONENT / 2
    is_separable = len(baseline_odds) > 0 and outliers == 0
    if is_separable:
        exponentiate(static)
    for s in range(spells):
        row, t, length, own = (
            unsigned(start[s]),
            unsigned(first[s]),
            unsigned(start[s + unsigned(1)] - start[s]),
            static[s],
        )
        for k in range(length):
            odds[row + k] = own * baseline_odds[t + k] if is_separable else own
        for j in range(0 if is_separable else varying):
            for k in range(length):
                odds[row + k] += x[j, s] * effects[t + k, j]
    if not is_separable:
        exponentiate(odds)
