"""A model at given coefficients, evaluated on a batch in blocks that fit the processor's cache."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.cells import CellRecipe
from riskset.glm.columns import columns_in
from riskset.glm.compiled import compiled, copy_into, subroutine, unsigned
from riskset.glm.design import Design, Recipe, places_in
from riskset.glm.elementary import LARGEST_EXPONENT, exponentiate
from riskset.glm.limits import LimitTable, apply_limits
from riskset.glm.links import EXPONENTIAL
from riskset.glm.response import Response, Rows
from riskset.glm.values import Values

BLOCK_ROWS, BLOCK_VALUES, BLOCK_SPELLS = 1 << 14, 1 << 14, 256
WORTH_A_CALL = 8  # blocks, where Python goes from one to the next


class Equation(NamedTuple):
    """A predictor, as the compiled loops read it."""

    recipe: Recipe
    slopes: Array
    effects: Array
    baseline_odds: Array  # empty unless a row's odds are these times its spell's
    limit_cells: CellRecipe
    verdicts: Array


class Spells(NamedTuple):
    first: Array
    start: Array
    fitted: Array
    values: Values

    @classmethod
    def of(cls, batch: Batch, rows: Rows) -> "Spells":
        return cls(batch.first, batch.start, rows.fitted, batch.values)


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


def block_size(width: int, blocks: int = 1) -> tuple[int, int]:
    """The most spells, where each has `width` numbers, and about the most rows."""
    return max(blocks * BLOCK_VALUES // max(width, 1), BLOCK_SPELLS), blocks * BLOCK_ROWS


@subroutine
def block_end(start: Array, begin: int, last: int, size: tuple[int, int]) -> int:
    end, most = min(begin + size[0], last), start[begin] + size[1]
    while start[end - 1] >= most:
        end -= 1 + (start[end - 1] - most) * (end - begin - 1) // (start[end] - start[begin])
    return end


@subroutine
def starts_within(start: Array, begin: int, end: int) -> Array:
    """Counted from the first row of these spells."""
    own, first_row = np.empty(end - begin + 1, np.int64), start[begin]
    for s in range(unsigned(len(own))):
        own[s] = start[unsigned(begin) + s] - first_row
    return own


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

    def moved(self, change: Array) -> "Predictor":
        return replace(self, beta=self.beta + change)

    @cached_property
    def equation(self) -> Equation:
        # exp(a + b) is exp(a) * exp(b), so without time interactions no row needs an exp of its own.
        separable = self.design.varying == 1 and np.abs(self.effects).max(initial=0) < LARGEST_EXPONENT / 2
        baseline_odds = np.exp(self.effects[:, 0]) if separable else np.empty(0)
        limits = self.limits.cells.recipe, self.limits.verdicts
        return Equation(self.design.recipe, self.slopes, self.effects, baseline_odds, *limits)

    @property
    def block_size(self) -> tuple[int, int]:
        return block_size(len(self.design.columns) + len(self.design.cells.terms))

    def blocks(self, batch: Batch, rows: Rows) -> Iterator[Block]:
        """With room for a number for each spell and parameter."""
        spells, size, begin = Spells.of(batch, rows), block_size(len(self.design), WORTH_A_CALL), 0
        while begin < len(batch):
            yield (block := block_at(self.equation, spells, begin, len(batch), size))
            begin = block.spells.stop

    def odds(self, batch: Batch, rows: Rows) -> Array:
        """For every row of the batch: 0 where it cannot be a 1, NaN where a value is missing.

        Under `exponential` it is the rate times the interval's length, so that the link is cloglog's.
        """
        odds = np.empty(batch.start[-1])
        _gather_odds(self.equation, Spells.of(batch, rows), self.block_size, odds)
        if self.link == EXPONENTIAL:
            odds *= self.row_lengths(batch)
        for spells, value in (rows.ineligible, 0), (rows.incomplete, np.nan):
            if spells.any():
                odds[batch.by_row(spells)] = value
        return odds

    def row_lengths(self, batch: Batch) -> Array:
        return self.lengths[batch.intervals] if batch.length is None else batch.by_row(batch.length)


@compiled
def block_at(equation: Equation, spells: Spells, begin: int, last: int, size: tuple[int, int]) -> Block:
    """The next block of the spells from `begin` to before `last`."""
    (first, all_starts, fitted, values), recipe = spells, equation.recipe
    end, first_row = block_end(all_starts, begin, last, size), all_starts[begin]
    start = starts_within(all_starts, begin, end)
    x, places = columns_in(recipe.columns, values, begin, end), places_in(recipe, values, begin, end)
    block = Block(begin, first_row, first[begin:end], start, fitted[begin:end], x, places, np.empty(start[-1]))
    _fill_odds(block, equation.slopes, equation.effects, equation.baseline_odds)
    if len(equation.verdicts):
        apply_limits(equation.limit_cells, equation.verdicts, values, begin, block.first, start, block.odds)
    return block


@compiled
def _gather_odds(equation: Equation, spells: Spells, size: tuple[int, int], odds: Array) -> None:
    begin = np.int64(0)
    while begin < len(spells.first):
        block = block_at(equation, spells, begin, len(spells.first), size)
        copy_into(odds, block.first_row, block.odds)
        begin += len(block.first)


@subroutine
def _fill_odds(block: Block, slopes: Array, effects: Array, baseline_odds: Array) -> None:
    _, _, first, start, _, x, places, odds = block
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
