"""The pass: one batch's share of the log-likelihood, score and information, and of the sandwich."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, added
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums, add_scaled
from riskset.glm.compiled import compiled
from riskset.glm.design import Design
from riskset.glm.links import LOGIT, Observed, likelihood
from riskset.glm.predictor import Block, Predictor
from riskset.glm.response import Rows
from riskset.glm.scores import Meat, UnitScores, unit_runs
from riskset.glm.variance import row_variances

Pair = tuple[Array, Array]
NOTHING = np.empty(0)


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
    log_likelihood, meat = 0.0, None
    for run in unit_runs(batch, len(design)) if final else [slice(None)]:
        units = UnitScores(batch, run, design) if final else None
        for block in predictor.blocks(batch, rows, 0 if firth is None else len(design), run):
            own, row_score, row_information = _row_derivatives(batch, predictor, rows, block, final)
            log_likelihood += own
            if firth is not None:
                _augment(block, design, firth, row_score, row_information)
            by_interval.add(block.first, block.start, block.fitted, row_information, block.x, block.places)
            spell_score, weighted = by_spell = np.empty(len(block.x)), np.empty_like(block.x)
            _sum_by_spell(block, (row_score, row_information), by_spell, score_by_interval, score, information)
            score[:dense] += spell_score @ block.x
            information[:dense, :dense] += weighted.T @ weighted
            if units:
                units.add(block, row_score)
        meat = added(meat, units and units.meat)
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
    logs = np.log(1 + block.odds) if len(weights) and predictor.link == LOGIT else NOTHING  # NumPy's is vectorised
    by_spell = block.first, block.start, block.fitted, rows.ones[spells], batch.weight[spells], exposure[spells]
    observed, (score, information) = Observed(*by_spell, weights, logs), np.zeros((2, len(block.odds)))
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
    block: Block, by_row: Pair, by_spell: Pair, score_by_interval: Array, score: Array, information: Array
) -> None:
    """Each spell's total score, and its columns times the root of its total information. Coded places are summed."""
    _, _, first, start, fitted, x, places, _ = block
    (row_score, row_information), (spell_score, weighted) = by_row, by_spell
    for s in range(len(fitted)):
        scores, informations = row_score[start[s] : start[s] + fitted[s]], row_information[start[s] :]
        own_score = own_information = 0.0
        for k in range(len(scores)):
            own_score += scores[k]
            own_information += informations[k]
        for j in range(len(score_by_interval)):
            add_scaled(score_by_interval[j, first[s] :], x[s, j], scores)
        spell_score[s], root = own_score, sqrt(own_information)
        for j in range(x.shape[1]):
            weighted[s, j] = root * x[s, j]
        for m in range(places.shape[1]):
            place = places[s, m]
            if place < 0:
                continue
            score[place] += own_score
            add_scaled(information[place], own_information, x[s])
            for other in range(places.shape[1]):
                if places[s, other] >= 0:
                    information[place, places[s, other]] += own_information
