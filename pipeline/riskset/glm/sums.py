"""The pass: one batch's share of the log-likelihood, score and information, and of the sandwich."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design
from riskset.glm.links import Observed, likelihood
from riskset.glm.predictor import Block, Predictor
from riskset.glm.response import Rows
from riskset.glm.scores import Meat, UnitScores, unit_runs
from riskset.glm.variance import row_variances

Pair = tuple[Array, Array]
NOTHING = np.empty(0)
NARROW, TILE = 24, 256  # BLAS is slow for fewer columns; and so many spells of those fit the fastest cache


class Sums(NamedTuple):
    """Sums by interval and by place (a column, or a coded cell). `derivatives` turns them into parameters'."""

    log_likelihood: float
    score_by_interval: Array  # [varying column, t]
    information_by_interval: Array  # [t, varying column, place]
    score: Array  # [place]
    information: Array  # [place, place]; of the coded places, only the rows
    meat: Meat | None


def sums(batch: Batch, predictor: Predictor, final: bool = False, firth: Array | None = None) -> Sums:
    """The `final` pass has the expected information and the sandwich.

    With `firth`, the inverse information, the score and information are those of Firth's augmented data.
    """
    design, rows = predictor.design, predictor.response.rows(batch)
    intervals, dense = len(predictor.lengths), len(design.columns)
    score_by_interval = np.zeros((design.varying, intervals))
    by_interval = IntervalSums(intervals, design.varying, design.width)
    score, information = np.zeros(design.width), np.zeros((design.width, design.width))
    log_likelihood, meat = 0.0, Meat(np.zeros((len(design), len(design))), 0.0, {}) if final else None
    for run in unit_runs(batch, len(design)) if final else [slice(None)]:
        units = UnitScores(batch, run, design) if final else None
        for block in predictor.blocks(batch, rows, 0 if firth is None else len(design), run):
            own, row_score, row_information = _row_derivatives(batch, predictor, rows, block, final)
            log_likelihood += own
            if firth is not None:
                _augment(block, design, firth, row_score, row_information)
            by_interval.add(block.first, block.start, block.fitted, row_information, block.x, block.places)
            by_spell = np.empty((2, len(block.first)))
            _sum_by_spell(block, (row_score, row_information), by_spell, score_by_interval, score, information)
            if dense <= NARROW:
                _add_products(block.x, by_spell, score, information)
            else:
                weighted = block.x * np.sqrt(by_spell[1])
                score[:dense] += block.x @ by_spell[0]
                information[:dense, :dense] += weighted @ weighted.T
            if units:
                units.add(block, row_score)
        meat = units.added_to(meat) if units and meat else None
    return Sums(log_likelihood, score_by_interval, by_interval.total, score, information, meat)


def scores_of(batch: Batch, predictor: Predictor) -> tuple[Array, Array]:
    """Each unit's share of the score, as a line; and each row's, with respect to its linear predictor."""
    rows, units = predictor.response.rows(batch), UnitScores(batch, slice(0, len(batch)), predictor.design)
    by_row = np.empty(batch.start[-1])
    for block in predictor.blocks(batch, rows):
        by_row[block.rows] = _row_derivatives(batch, predictor, rows, block, True)[1]
        units.add(block, by_row[block.rows])
    return units.scores, by_row


def _row_derivatives(
    batch: Batch, predictor: Predictor, rows: Rows, block: Block, expected: bool
) -> tuple[float, Array, Array]:
    """A block's log-likelihood, and each row's score and information with respect to its linear predictor."""
    spells = block.spells
    exposure = batch.weight if batch.exposure is None else batch.exposure  # read only under `exponential`
    weights = NOTHING if batch.row_weights is None else batch.row_weights[block.rows]
    by_spell = block.first, block.start, block.fitted, rows.ones[spells], batch.weight[spells], exposure[spells]
    observed, (score, information) = Observed(*by_spell, weights), np.zeros((2, len(block.odds)))
    total = likelihood(predictor.link, expected, observed, predictor.lengths, block.odds, score, information)
    return total, score, information


def derivatives(design: Design, total: Sums) -> tuple[Array, Array]:
    """The score and information of the standardised parameters."""
    timed, varying, dense = design.timed, design.varying, len(design.columns)
    _, _, parameter, column, value = design.positions
    t = np.arange(len(value))[:, None]
    score, information = np.zeros(len(design)), np.zeros((len(design), len(design)))

    np.add.at(score, parameter, value * total.score_by_interval[column, t])
    score[timed:] = total.score[varying:]
    for slot in range(value.shape[1]):
        rows = value[:, slot, None] * total.information_by_interval[t[:, 0], column[:, slot]]
        np.add.at(information, (parameter[:, slot, None], parameter), rows[t, column] * value)
        np.add.at(information[:, timed:], parameter[:, slot], rows[:, varying:])
    information[timed:, :timed] = information[:timed, timed:].T
    static = total.information.copy()
    static[:dense, dense:] = static[dense:, :dense].T
    information[timed:, timed:] = static[varying:, varying:]
    return score, information


def _augment(block: Block, design: Design, inverse: Array, score: Array, information: Array) -> None:
    """Firth's penalty adds to each row half a 1 and half a 0, weighted by its leverage."""
    hazard = block.odds / (1 + block.odds)
    leverage = information * row_variances(block, design, inverse)
    score += leverage * (0.5 - hazard)
    information += leverage * hazard * (1 - hazard)


@compiled
def _sum_by_spell(
    block: Block, by_row: Pair, by_spell: Array, score_by_interval: Array, score: Array, information: Array
) -> None:
    """Each spell's total score and information. Coded places are summed."""
    (_, _, first, start, fitted, x, places, _), (row_score, row_information) = block, by_row
    is_flat = len(row_score) == len(first)
    for j in range(len(score_by_interval) if is_flat else 0):
        for s in range(len(first)):
            score_by_interval[j, unsigned(first[s])] += x[j, s] * row_score[s]
    for s in range(len(first) if is_flat else 0):
        by_spell[0, s], by_spell[1, s] = row_score[s], row_information[s]
    for s in range(0 if is_flat else len(first)):
        t, row, length = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s])
        own_score = own_information = 0.0
        for k in range(length):
            own_score += row_score[row + k]
            own_information += row_information[row + k]
            score_by_interval[0, t + k] += row_score[row + k]
        by_spell[0, s], by_spell[1, s] = own_score, own_information
        for j in range(1, len(score_by_interval)):
            own = x[j, s]
            for k in range(length):
                score_by_interval[j, t + k] += own * row_score[row + k]
    for s in range(len(first) if places.size else 0):
        own_score, own_information = by_spell[0, s], by_spell[1, s]
        for m in range(places.shape[1]):
            place = places[s, m]
            if place < 0:
                continue
            score[place] += own_score
            for j in range(len(x)):
                information[place, j] += own_information * x[j, s]
            for other in range(places.shape[1]):
                if places[s, other] >= 0:
                    information[place, places[s, other]] += own_information


@compiled
def _add_products(x: Array, by_spell: Array, score: Array, information: Array) -> None:
    weighted = np.empty(TILE)
    for begin in range(unsigned(0), unsigned(x.shape[1]), unsigned(TILE)):
        size = unsigned(min(TILE, x.shape[1] - np.int64(begin)))
        for j in range(len(x)):
            total = 0.0
            for s in range(size):
                weighted[s] = by_spell[1, begin + s] * x[j, begin + s]
                total += by_spell[0, begin + s] * x[j, begin + s]
            score[j] += total
            for other in range(j + 1):
                total = 0.0
                for s in range(size):
                    total += weighted[s] * x[other, begin + s]
                information[j, other] += total
                information[other, j] = information[j, other]
