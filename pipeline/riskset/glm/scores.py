"""Each independent unit's share of a fit's score. Squared, they fill the sandwich."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.design import Design, Positions
from riskset.glm.predictor import BLOCK_VALUES, Block

ENOUGH_UNITS = 1_000  # A product of few rows would spend its time writing the result.


class Meat(NamedTuple):
    products: Array
    units: float  # that have a row which is not at a limit

    def covariance(self, inverse: Array) -> Array:
        return inverse @ self.products @ inverse * (self.units / (self.units - 1) if self.units > 1 else np.nan)


def unit_runs(batch: Batch, width: int) -> Iterator[slice]:
    """The spells, in runs of as many whole units as can each have `width` numbers at hand."""
    opens = np.diff(batch.unit, prepend=-1).nonzero()[0]
    most = max(BLOCK_VALUES // max(width, 1), min(width, ENOUGH_UNITS))
    return (slice(*ends) for ends in pairwise([*opens[::most].tolist(), len(batch)]))


class UnitScores:
    """A line for each unit of a run. n people on one path have n times the score, but only n times its square, so
    their line is their sum over the root of n."""

    def __init__(self, batch: Batch, run: slice, design: Design) -> None:
        self.batch, self.run, self.positions = batch, run, design.positions
        self.lines = np.cumsum(np.diff(batch.unit[run], prepend=-1) != 0) - 1
        self.counts = np.zeros(self.lines.max(initial=-1) + 1)
        self.scores = np.zeros((len(self.counts), len(design)))

    def add(self, block: Block, row_score: Array) -> None:
        lines = self.lines[block.begin - self.run.start :]
        _add(block, self.positions, lines, self.batch.count[block.spells], row_score, self.scores, self.counts)

    @property
    def meat(self) -> Meat:
        return Meat(self.scores.T @ self.scores, self.counts.sum())


@compiled
def _add(
    block: Block, positions: Positions, lines: Array, count: Array, row_score: Array, scores: Array, counts: Array
) -> None:
    first, start, fitted, x, places, odds = block.first, block.start, block.fitted, block.x, block.places, block.odds
    varying, shift, parameter, column, value = positions
    for s in range(len(first)):
        share, line, total = 1 / sqrt(count[s]), lines[s], 0.0
        for k in range(fitted[s]):
            row, t = start[s] + k, first[s] + k
            if 0 < odds[row] < np.inf:
                counts[line], own = count[s], share * row_score[row]
                total += own
                for slot in range(value.shape[1]):
                    scores[line, parameter[t, slot]] += own * value[t, slot] * x[s, column[t, slot]]
        for j in range(varying, x.shape[1]):
            scores[line, j + shift] += total * x[s, j]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                scores[line, places[s, m] + shift] += total


def static_products(design: Design, x: Array, places: Array, lines: Array) -> Array:
    """For each parameter, the sum over spells of its column times the spell's line; 0 for the parameters of time."""
    products = np.zeros((len(design), lines.shape[1]))
    products[design.static] = x[:, design.varying :].T @ lines
    if places.size:
        _add_by_place(places, design.positions.shift, np.ascontiguousarray(lines), products)
    return products


@compiled
def _add_by_place(places: Array, shift: int, lines: Array, products: Array) -> None:
    for s in range(len(places)):
        for m in range(places.shape[1]):
            for k in range(lines.shape[1] if places[s, m] >= 0 else 0):
                products[places[s, m] + shift, k] += lines[s, k]
