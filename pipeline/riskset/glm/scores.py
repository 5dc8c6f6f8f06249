"""Each independent unit's share of a fit's score. Squared, they fill the sandwich."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.glm.batch import Batch, opening
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design, Positions
from riskset.glm.predictor import BLOCK_VALUES, Block

ENOUGH_UNITS = 1_000  # A product of few rows would spend its time writing the result.
WIDE, SPEED_OF_BLAS = 300, 36  # parameters; and how many of its products take the time of one in a loop


class Meat(NamedTuple):
    products: Array
    units: float  # that have a row which is not at a limit
    spread: dict[
        int, tuple[Array, Largest]
    ]  # by key: the score so far of a unit that is in several batches, and if it counts

    def closed(self) -> "Meat":
        """Once every batch has been added."""
        lines = np.reshape([line for line, _ in self.spread.values()], (len(self.spread), len(self.products)))
        return Meat(self.products + lines.T @ lines, self.units + sum(own.value for _, own in self.spread.values()), {})

    def covariance(self, inverse: Array) -> Array:
        return inverse @ self.products @ inverse * (self.units / (self.units - 1) if self.units > 1 else np.nan)


def unit_runs(batch: Batch, width: int) -> Iterator[slice]:
    """The spells, in runs of as many whole units as can each have `width` numbers at hand."""
    opens = opening(batch.unit).nonzero()[0]
    most = max(BLOCK_VALUES // max(width, 1), min(width, ENOUGH_UNITS))
    return (slice(*ends) for ends in pairwise([*opens[::most].tolist(), len(batch)]))


class UnitScores:
    """A line for each unit of a run. n people on one path have n times the score, but only n times its square, so
    their line is their sum over the root of n."""

    def __init__(self, batch: Batch, run: slice, design: Design) -> None:
        self.batch, self.run, self.positions = batch, run, design.positions
        self.lines = np.cumsum(opening(batch.unit[run])) - 1
        self.counts = np.zeros(self.lines.max(initial=-1) + 1)
        self.scores = np.zeros((len(self.counts), len(design)))

    def add(self, block: Block, row_score: Array) -> None:
        lines = self.lines[block.begin - self.run.start :]
        _add(block, self.positions, lines, self.batch.count[block.spells], row_score, self.scores, self.counts)

    def added_to(self, meat: Meat) -> Meat:
        if not self.batch.is_spread:
            add_squares(self.scores, meat.products)
            return meat._replace(units=meat.units + self.counts.sum())
        keys = self.batch.keys[self.run][opening(self.lines)].tolist()
        meat.spread.update(zip(keys, zip(self.scores, map(Largest, self.counts), strict=True), strict=True))
        return meat


def add_squares(lines: Array, products: Array) -> None:
    """lines.T @ lines. A unit has few of a large category's levels, and then only those are multiplied."""
    if len(products) > WIDE and np.count_nonzero(lines) * SPEED_OF_BLAS**0.5 < lines.size:
        _add_sparse_squares(lines, products)
    else:
        products += lines.T @ lines


@compiled
def _add_sparse_squares(lines: Array, products: Array) -> None:
    for line in lines:
        used = line.nonzero()[0]
        for j in used:
            for k in used:
                products[unsigned(j), unsigned(k)] += line[unsigned(j)] * line[unsigned(k)]


@compiled
def _add(
    block: Block, positions: Positions, lines: Array, count: Array, row_score: Array, scores: Array, counts: Array
) -> None:
    first, start, fitted, x, places, odds = block.first, block.start, block.fitted, block.x, block.places, block.odds
    varying, shift, parameter, column, value = positions
    for s in range(len(first)):
        t, row, length, line = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s]), unsigned(lines[s])
        if length == 0:
            continue
        for k in range(length if counts[line] == 0 else unsigned(0)):
            if 0 < odds[row + k] < np.inf:
                counts[line] = count[s]
                break
        share, total = 1.0 if count[s] == 1 else 1 / sqrt(count[s]), row_score[row]
        for k in range(unsigned(1), length):
            total += row_score[row + k]
        total *= share
        for slot in range(value.shape[1] if length == 1 else 0):
            scores[line, unsigned(parameter[t, slot])] += total * value[t, slot] * x[unsigned(column[t, slot]), s]
        for slot in range(value.shape[1] if length > 1 else 0):
            # A smooth baseline's parameter is the same in every row, and its sum then stays in a register.
            into, j, own = parameter[t, slot], column[t, slot], 0.0
            for k in range(length):
                if parameter[t + k, slot] != into:
                    scores[line, unsigned(into)] += share * own * x[unsigned(j), s]
                    into, j, own = parameter[t + k, slot], column[t + k, slot], 0.0
                own += row_score[row + k] * value[t + k, slot]
            scores[line, unsigned(into)] += share * own * x[unsigned(j), s]
        for j in range(varying, len(x)):
            scores[line, unsigned(j + shift)] += total * x[j, s]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                scores[line, places[s, m] + shift] += total


def static_products(design: Design, x: Array, places: Array, lines: Array) -> Array:
    """For each parameter, the sum over spells of its column times the spell's line; 0 for the parameters of time."""
    products = np.zeros((len(design), lines.shape[1]))
    products[design.static] = x[design.varying :] @ lines
    if places.size:
        _add_by_place(places, design.positions.shift, np.ascontiguousarray(lines), products)
    return products


def row_products(batch: Batch, design: Design, weights: Array, sums: Array) -> Array:
    """Where each spell is one row: for each parameter, the weighted sum of its column times each line of `sums`."""
    x, places = design.of_spells(batch.values, slice(0, len(batch)))
    if places.size:
        sums = sums * weights
    else:
        x *= weights
    products = static_products(design, x, places, sums.T)
    _add_by_interval(batch.first, x, design.positions, sums, products)
    return products


@compiled
def _add_by_interval(first: Array, x: Array, positions: Positions, sums: Array, products: Array) -> None:
    varying, _, parameter, column, value = positions
    by_interval = np.zeros((varying, len(sums), len(value)))
    for j in range(varying if value.size else 0):
        for k in range(len(sums)):
            for s in range(len(first)):
                by_interval[j, k, unsigned(first[s])] += x[j, s] * sums[k, s]
    for t in range(len(value)):
        for slot in range(value.shape[1]):
            for k in range(len(sums)):
                products[parameter[t, slot], k] += value[t, slot] * by_interval[column[t, slot], k, t]


@compiled
def _add_by_place(places: Array, shift: int, lines: Array, products: Array) -> None:
    for s in range(len(places)):
        for m in range(places.shape[1]):
            for k in range(lines.shape[1] if places[s, m] >= 0 else 0):
                products[places[s, m] + shift, k] += lines[s, k]
