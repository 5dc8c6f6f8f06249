"""Each independent unit's share of a fit's score. Squared, they fill the sandwich."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.glm.batch import Batch, opening
from riskset.glm.compiled import compiled, subroutine, unsigned
from riskset.glm.design import Design, Positions
from riskset.glm.predictor import Block

VALUES_IN_A_RUN = 1 << 17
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
    most = max(VALUES_IN_A_RUN // max(width, 1), min(width, ENOUGH_UNITS))
    return (slice(*ends) for ends in pairwise([*opens[::most].tolist(), len(batch)]))


class UnitScores(NamedTuple):
    """A line for each unit of a run. n people on one path have n times the score, but only n times its square, so
    their line is their sum over the root of n."""

    positions: Positions
    lines: Array  # of each of the run's spells,
    people: Array  # and how many share it
    scores: Array
    counts: Array

    @classmethod
    def of(cls, batch: Batch, run: slice, design: Design) -> "UnitScores":
        lines = _numbered(batch.unit[run])
        size = lines[-1] + 1 if len(lines) else 0
        return cls(design.positions, lines, batch.count[run], np.zeros((size, len(design))), np.zeros(size))

    def added_to(self, meat: Meat, batch: Batch, run: slice) -> Meat:
        if not batch.is_spread:
            add_squares(self.scores, meat.products)
            return meat._replace(units=meat.units + self.counts.sum())
        keys = batch.keys[run][opening(self.lines)].tolist()
        meat.spread.update(zip(keys, zip(self.scores, map(Largest, self.counts), strict=True), strict=True))
        return meat


@compiled
def _numbered(keys: Array) -> Array:
    numbers, number = np.empty(len(keys), np.int64), 0
    for s in range(len(keys)):
        numbers[s] = number = number + (s > 0 and keys[s] != keys[s - 1])
    return numbers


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


@subroutine
def add_scores(units: UnitScores, skipped: int, block: Block, row_score: Array) -> None:
    """The block comes after `skipped` of the run's spells."""
    _, _, first, start, fitted, x, places, odds = block
    (varying, shift, _, _, _), scores, counts = units.positions, units.scores, units.counts
    lines, people, begin = units.lines[skipped:], units.people[skipped:], 0
    totals = _add_in_time(units.positions, lines, people, block, row_score, scores)
    for end in range(1, len(first) + 1):
        if end < len(first) and lines[end] == lines[begin]:
            continue
        line, low, high, begin = unsigned(lines[begin]), unsigned(begin), unsigned(end), end
        for j in range(varying, len(x)):
            total = totals[low] * x[j, low]
            for s in range(low + unsigned(1), high):
                total += totals[s] * x[j, s]
            scores[line, unsigned(j + shift)] += total
        for s in range(low, high if places.size else low):
            for m in range(places.shape[1]):
                if places[s, m] < 0:
                    break
                scores[line, unsigned(places[s, m] + shift)] += totals[s]
        for s in range(low, high):
            if counts[line]:
                break
            for row in range(start[s], start[s] + fitted[s]):
                if 0 < odds[row] < np.inf:
                    counts[line] = people[s]
                    break


@subroutine
def _add_in_time(
    positions: Positions, lines: Array, people: Array, block: Block, row_score: Array, scores: Array
) -> Array:
    """Adds to the parameters of time, and returns each spell's whole score."""
    (_, _, first, start, fitted, x, _, _), (_, _, parameter, column, value) = block, positions
    totals, shares = np.empty(len(first)), np.empty(len(first))
    for s in range(len(first)):
        shares[s] = 1 / sqrt(people[s])
    if len(row_score) == len(first):
        for s in range(len(first)):
            totals[s] = shares[s] * row_score[s]
        for s in range(len(first)):
            t, line, total = unsigned(first[s]), unsigned(lines[s]), totals[s]
            for slot in range(value.shape[1] if total != 0 else 0):
                scores[line, unsigned(parameter[t, slot])] += total * value[t, slot] * x[unsigned(column[t, slot]), s]
        return totals
    for s in range(len(first)):
        t, row, length, line = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s]), unsigned(lines[s])
        total = 0.0
        for k in range(length):
            total += row_score[row + k]
        totals[s] = shares[s] * total
        for slot in range(value.shape[1] if length else 0):
            # A smooth baseline's parameter is the same in every row, and its sum then stays in a register.
            into, j, own = parameter[t, slot], column[t, slot], 0.0
            for k in range(length):
                if parameter[t + k, slot] != into:
                    scores[line, unsigned(into)] += shares[s] * own * x[unsigned(j), s]
                    into, j, own = parameter[t + k, slot], column[t + k, slot], 0.0
                own += row_score[row + k] * value[t + k, slot]
            scores[line, unsigned(into)] += shares[s] * own * x[unsigned(j), s]
    return totals
