"""Variances: the sandwich's filling, and the variance of a row's linear predictor or of a sum along a path."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.design import Design
from riskset.glm.predictor import Block

ENOUGH_UNITS = 1_000


class SandwichSums(NamedTuple):
    meat: Array
    units: float  # that have a row which is not at a limit


class Sandwich:
    """Sums the outer products of the units' scores, block by block. A unit may straddle blocks."""

    def __init__(self, batch: Batch, design: Design) -> None:
        self.batch, self.design = batch, design
        self.meat, self.units = np.zeros((len(design), len(design))), 0.0
        self.open_unit, self.open_score, self.open_count = -1, np.zeros(len(design)), 0.0
        self.waiting: list[Array] = []

    def add(self, block: Block, row_score: Array, spell_score: Array) -> None:
        design, unit = self.design, self.batch.unit[block.spells]
        line = np.cumsum(np.diff(unit, prepend=self.open_unit) != 0)
        scores, counts = np.zeros((line[-1] + 1, len(design))), np.zeros(line[-1] + 1)
        scores[0], counts[0] = self.open_score, self.open_count
        layout = block.first, block.start, block.fitted, block.x, block.places, *_time_layout(design)
        _unit_scores(*layout, line, self.batch.count[block.spells], block.odds, row_score, spell_score, scores, counts)
        self.waiting.append(scores[:-1])
        # A product of few rows would spend its time writing the result.
        if sum(map(len, self.waiting)) >= min(len(design), ENOUGH_UNITS):
            self._multiply()
        self.units += counts[:-1].sum()
        self.open_unit, self.open_score, self.open_count = unit[-1], scores[-1], counts[-1]

    def sums(self) -> SandwichSums:
        self.waiting.append(self.open_score[None])
        self._multiply()
        return SandwichSums(self.meat, self.units + self.open_count)

    def _multiply(self) -> None:
        scores = np.concatenate(self.waiting) if self.waiting[1:] else self.waiting[0]
        self.meat += scores.T @ scores
        self.waiting = []


def clustered_covariance(inverse: Array, sums: SandwichSums) -> Array:
    correction = sums.units / (sums.units - 1) if sums.units > 1 else np.nan
    return inverse @ sums.meat @ inverse * correction


def row_variances(block: Block, design: Design, covariance: Array) -> Array:
    """x' C x for each row."""
    variances = np.zeros(len(block.odds))
    layout = block.first, block.start, block.fitted, block.x, block.places, *_time_layout(design)
    _row_variances(*layout, covariance, _static_products(block, design, covariance), variances)
    return variances


def path_variances(
    block: Block, design: Design, covariance: Array, opens: Array, slopes: Array, own: Array, running: Array
) -> Array:
    """The variance of the sum of `slopes` times the linear predictor, over a person's rows so far.

    `own` is the rows' own variance. `running` carries C g, then the variance, from block to block.
    """
    variances = np.zeros(len(block.odds))
    layout = block.first, block.start, block.fitted, block.x, block.places, *_time_layout(design)
    products = _static_products(block, design, covariance)
    _path_variances(*layout, covariance, products, opens, slopes, own, running, variances)
    return variances


def _time_layout(design: Design) -> tuple[int, int, Array, Array, Array]:
    """A static or coded place's parameter is the place plus the second of these."""
    return design.varying, design.timed - design.varying, design.time_parameter, design.time_column, design.time_value


def _static_products(block: Block, design: Design, covariance: Array) -> Array:
    """C x for the part of x that is the same in all of a spell's rows."""
    products = block.x[:, design.varying :] @ covariance[design.static]
    for places in block.places.T:
        products[places >= 0] += covariance[places[places >= 0] + design.timed - design.varying]
    return products


@compiled
def _unit_scores(
    first: Array,
    start: Array,
    fitted: Array,
    x: Array,
    places: Array,
    varying: int,
    shift: int,
    parameter: Array,
    column: Array,
    value: Array,
    line: Array,
    count: Array,
    odds: Array,
    row_score: Array,
    spell_score: Array,
    scores: Array,
    counts: Array,
) -> None:
    for s in range(len(first)):
        # n people on one path have n times the score, but only n times its square.
        share, into = 1 / sqrt(count[s]), scores[line[s]]
        for k in range(fitted[s]):
            row, t = start[s] + k, first[s] + k
            if 0 < odds[row] < np.inf:
                counts[line[s]] = count[s]
                for slot in range(value.shape[1]):
                    into[parameter[t, slot]] += share * row_score[row] * value[t, slot] * x[s, column[t, slot]]
        for j in range(varying, x.shape[1]):
            into[j + shift] += share * spell_score[s] * x[s, j]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                into[places[s, m] + shift] += share * spell_score[s]


@compiled
def _row_variances(
    first: Array,
    start: Array,
    fitted: Array,
    x: Array,
    places: Array,
    varying: int,
    shift: int,
    parameter: Array,
    column: Array,
    value: Array,
    covariance: Array,
    products: Array,
    variances: Array,
) -> None:
    for s in range(len(first)):
        static = 0.0
        for j in range(varying, x.shape[1]):
            static += x[s, j] * products[s, j + shift]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                static += products[s, places[s, m] + shift]
        for k in range(fitted[s]):
            t, variance = first[s] + k, static
            for a in range(value.shape[1]):
                partner = 2 * products[s, parameter[t, a]]
                for b in range(value.shape[1]):
                    partner += covariance[parameter[t, a], parameter[t, b]] * value[t, b] * x[s, column[t, b]]
                variance += partner * value[t, a] * x[s, column[t, a]]
            variances[start[s] + k] = variance


@compiled
def _path_variances(
    first: Array,
    start: Array,
    fitted: Array,
    x: Array,
    places: Array,
    varying: int,
    shift: int,
    parameter: Array,
    column: Array,
    value: Array,
    covariance: Array,
    products: Array,
    opens: Array,
    slopes: Array,
    own: Array,
    running: Array,
    variances: Array,
) -> None:
    size = len(covariance)
    for s in range(len(first)):
        if opens[s]:
            for i in range(size + 1):
                running[i] = 0
        for k in range(start[s + 1] - start[s]):
            row, t = start[s] + k, first[s] + k
            if k < fitted[s] and slopes[row] != 0:
                shared = 0.0
                for j in range(varying, x.shape[1]):
                    shared += x[s, j] * running[j + shift]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        shared += running[places[s, m] + shift]
                for a in range(value.shape[1]):
                    shared += value[t, a] * x[s, column[t, a]] * running[parameter[t, a]]
                running[size] += slopes[row] * (2 * shared + slopes[row] * own[row])
                for i in range(size):
                    running[i] += slopes[row] * products[s, i]
                for a in range(value.shape[1]):
                    weight, partner = slopes[row] * value[t, a] * x[s, column[t, a]], covariance[parameter[t, a]]
                    for i in range(size):
                        running[i] += weight * partner[i]
            variances[row] = running[size]
