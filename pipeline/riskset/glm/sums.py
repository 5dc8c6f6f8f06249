"""The pass: one batch's share of the log-likelihood, score and information, and of the sandwich."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums, add_by_interval
from riskset.glm.compiled import compiled, copy_into, subroutine, unsigned
from riskset.glm.design import Design
from riskset.glm.links import Observed, likelihood
from riskset.glm.predictor import Block, Equation, Predictor, Spells, block_at
from riskset.glm.response import Rows
from riskset.glm.scores import Meat, UnitScores, add_scores, unit_runs
from riskset.glm.variance import row_variances

NOTHING = np.empty(0)
NARROW, PANEL = 24, 32  # BLAS is slow for fewer columns, and is given so many at a time to spare it half the products


class Sums(NamedTuple):
    """Sums by interval and by place (a column, or a coded cell). `derivatives` turns them into parameters'."""

    log_likelihood: float
    score_by_interval: Array  # [varying column, t]
    information_by_interval: Array  # [t, varying column, place]
    score: Array  # [place]
    information: Array  # [place, place], on and below the diagonal
    meat: Meat | None


class _Model(NamedTuple):
    equation: Equation
    link: int
    lengths: Array
    block_size: tuple[int, int]


class _Data(NamedTuple):
    spells: Spells
    ones: Array
    weight: Array
    exposure: Array  # read only under `exponential`
    row_weights: Array
    variances: Array  # of the rows' linear predictors, under Firth's penalty


class _Totals(NamedTuple):
    score_by_interval: Array
    by_interval: IntervalSums
    score: Array
    information: Array

    @classmethod
    def empty(cls, intervals: int, varying: int, width: int) -> "_Totals":
        by_interval = np.zeros((varying, intervals)), IntervalSums.empty(intervals, varying, width)
        return cls(*by_interval, np.zeros(width), np.zeros((width, width)))


def sums(batch: Batch, predictor: Predictor, final: bool = False, firth: Array | None = None) -> Sums:
    """The `final` pass has the expected information and the sandwich.

    With `firth`, the inverse information, the score and information are those of Firth's augmented data.
    """
    design, rows = predictor.design, predictor.response.rows(batch)
    variances = [] if firth is None else [row_variances(own, design, firth) for own in predictor.blocks(batch, rows)]
    given = _given(batch, predictor, rows, np.concatenate([NOTHING, *variances]))
    totals = _Totals.empty(len(predictor.lengths), design.varying, design.width)
    log_likelihood, meat = 0.0, Meat(np.zeros((len(design), len(design))), 0.0, {}) if final else None
    for run in unit_runs(batch, len(design)) if final else [slice(0, len(batch))]:
        units = UnitScores.of(batch, run if final else slice(0), design)
        log_likelihood += _pass(*given, run.start, run.stop, final, totals, units, NOTHING)
        meat = meat and units.added_to(meat, batch, run)
    return Sums(log_likelihood, totals.score_by_interval, totals.by_interval.total, *totals[2:], meat)


def scores_of(batch: Batch, predictor: Predictor, by_row: Array = NOTHING) -> Array:
    """Each unit's share of the score, as a line. `by_row` gets each row's, with respect to its linear predictor."""
    given = _given(batch, predictor, predictor.response.rows(batch), NOTHING)
    units = UnitScores.of(batch, slice(None), predictor.design)
    _pass(*given, 0, len(batch), True, _Totals.empty(0, 0, 0), units, by_row)
    return units.scores


def _given(batch: Batch, predictor: Predictor, rows: Rows, variances: Array) -> tuple[_Model, _Data]:
    exposure = batch.weight if batch.exposure is None else batch.exposure
    row_weights = NOTHING if batch.row_weights is None else batch.row_weights
    return (
        _Model(predictor.equation, predictor.link, predictor.lengths, predictor.block_size),
        _Data(Spells.of(batch, rows), rows.ones, batch.weight, exposure, row_weights, variances),
    )


@compiled
def _pass(
    model: _Model, data: _Data, begin: int, last: int, expected: bool, totals: _Totals, units: UnitScores, by_row: Array
) -> float:
    """The log-likelihood of these spells. Of the last three arguments, those that are not empty are filled."""
    log_likelihood, at = 0.0, begin
    while at < last:
        block = block_at(model.equation, data.spells, at, last, model.block_size)
        _, row, first, start, fitted, x, places, odds = block
        spells, rows = slice(at, at + len(first)), slice(row, row + len(odds))
        ones, weight, exposure = data.ones[spells], data.weight[spells], data.exposure[spells]
        observed = Observed(first, start, fitted, ones, weight, exposure, data.row_weights[rows])
        score, information = np.empty(len(odds)), np.empty(len(odds))
        log_likelihood += likelihood(model.link, expected, observed, model.lengths, odds, score, information)
        _augment(odds, data.variances[rows], score, information)
        if len(totals.score):
            add_by_interval(totals.by_interval, first, start, fitted, information, x, places)
            own_score, own_information = _sum_by_spell(block, score, information, totals.score_by_interval)
            _add_columns(x, own_score, own_information, totals.score, totals.information)
            _add_places(x, places, own_score, own_information, totals.score, totals.information)
        if len(units.counts):
            add_scores(units, at - begin, block, score)
        if len(by_row):
            copy_into(by_row, row, score)
        at += len(first)
    return log_likelihood


def derivatives(design: Design, total: Sums) -> tuple[Array, Array]:
    """The score and information of the standardised parameters."""
    timed, varying = design.timed, design.varying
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
    static = total.information[varying:, varying:]
    information[timed:, timed:] = np.where(np.tri(len(static), dtype=bool), static, static.T)
    return score, information


@subroutine
def _augment(odds: Array, variances: Array, score: Array, information: Array) -> None:
    """Firth's penalty adds to each row half a 1 and half a 0, weighted by its leverage."""
    for row in range(len(variances)):
        hazard, leverage = odds[row] / (1 + odds[row]), information[row] * variances[row]
        score[row] += leverage * (0.5 - hazard)
        information[row] += leverage * hazard * (1 - hazard)


@subroutine
def _sum_by_spell(block: Block, score: Array, information: Array, by_interval: Array) -> tuple[Array, Array]:
    """Each spell's score and information. Adds to the varying columns' scores by interval."""
    _, _, first, start, fitted, x, _, _ = block
    if len(score) == len(first):
        for j in range(len(by_interval)):
            for s in range(len(first)):
                by_interval[j, unsigned(first[s])] += x[j, s] * score[s]
        return score, information
    scores, informations = np.empty(len(first)), np.empty(len(first))
    for s in range(len(first)):
        t, row, length = unsigned(first[s]), unsigned(start[s]), unsigned(fitted[s])
        own_score = own_information = 0.0
        for k in range(length):
            own_score += score[row + k]
            own_information += information[row + k]
            by_interval[0, t + k] += score[row + k]
        scores[s], informations[s] = own_score, own_information
        for j in range(1, len(by_interval)):
            own = x[j, s]
            for k in range(length):
                by_interval[j, t + k] += own * score[row + k]
    return scores, informations


@subroutine
def _add_columns(x: Array, scores: Array, informations: Array, score: Array, information: Array) -> None:
    weighted = np.empty((PANEL, x.shape[1]))
    for begin in range(0, len(x), PANEL):
        end = min(begin + PANEL, len(x))
        for j in range(begin, end):
            total = 0.0
            for s in range(x.shape[1]):
                weighted[j - begin, s] = informations[s] * x[j, s]
                total += scores[s] * x[j, s]
            score[j] += total
        if len(x) > NARROW:
            products = np.dot(weighted[: end - begin], x[:end].T)
            for j in range(begin, end):
                for other in range(j + 1):
                    information[j, other] += products[j - begin, other]
            continue
        # Two rows by two, which halves what is read. What falls above the diagonal is never used.
        for j in range(0, end, 2):
            for k in range(0, j + 1, 2):
                next_j, next_k, a, b, c, d = min(j + 1, end - 1), min(k + 1, end - 1), 0.0, 0.0, 0.0, 0.0
                for s in range(x.shape[1]):
                    a, b = a + weighted[j, s] * x[k, s], b + weighted[j, s] * x[next_k, s]
                    c, d = c + weighted[next_j, s] * x[k, s], d + weighted[next_j, s] * x[next_k, s]
                information[j, k] += a
                information[j, next_k] += b * (next_k > k)
                information[next_j, k] += c * (next_j > j)
                information[next_j, next_k] += d * (next_j > j and next_k > k)


@subroutine
def _add_places(x: Array, places: Array, scores: Array, informations: Array, score: Array, information: Array) -> None:
    for s in range(len(places) if places.size else 0):
        own_score, own_information = scores[s], informations[s]
        for m in range(places.shape[1]):
            if places[s, m] < 0:
                break
            place = unsigned(places[s, m])
            score[place] += own_score
            for j in range(len(x)):
                information[place, j] += own_information * x[j, s]
            for other in range(m + 1):
                information[place, unsigned(places[s, other])] += own_information
