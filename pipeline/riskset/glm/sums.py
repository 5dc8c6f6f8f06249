"""The pass: one batch's share of the log-likelihood, score and information, and of the sandwich."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums, add_scaled
from riskset.glm.compiled import compiled
from riskset.glm.design import Design
from riskset.glm.links import likelihood
from riskset.glm.predictor import Block, Predictor
from riskset.glm.variance import Sandwich, SandwichSums, row_variances


class Sums(NamedTuple):
    """Sums by interval and by place (a column, or a coded cell). `derivatives` turns them into parameters'."""

    log_likelihood: float
    score_by_interval: Array  # [varying column, t]
    information_by_interval: Array  # [t, varying column, place]
    score: Array  # [place]
    information: Array  # [place, place]; of the coded places, only the rows
    sandwich: SandwichSums | None


def sums(batch: Batch, predictor: Predictor, final: bool = False, firth: Array | None = None) -> Sums:
    """The `final` pass has the expected information and the sandwich.

    With `firth`, the inverse information, the score and information are those of Firth's augmented data.
    """
    design, rows = predictor.design, predictor.scope.rows(batch)
    intervals, varying, dense = len(predictor.lengths), design.varying, len(design.columns)
    score_by_interval = np.zeros((varying, intervals))
    information_by_interval = IntervalSums(intervals, varying, design.width)
    score, information = np.zeros(design.width), np.zeros((design.width, design.width))
    sandwich = Sandwich(batch, design) if final else None
    exposure = batch.weight if batch.exposure is None else batch.exposure  # read only under `exponential`
    log_likelihood = 0.0

    for block in predictor.blocks(batch, rows, len(design) if final or firth is not None else 0):
        spells, layout = block.spells, (block.first, block.start, block.fitted)
        row_score, row_information = (
            np.zeros((2, len(block.odds))) if firth is not None else np.empty((2, len(block.odds)))
        )
        observed = rows.censored[spells], batch.weight[spells], exposure[spells], predictor.lengths
        log_likelihood += likelihood(predictor.link, final, *layout, *observed, block.odds, row_score, row_information)
        if firth is not None:
            _augment(block, design, firth, row_score, row_information)

        information_by_interval.add(*layout, row_information, block.x, block.places)
        spell_score, weighted = np.empty(len(block.x)), np.empty_like(block.x)
        by_row, by_spell = (row_score, row_information), (block.x, block.places, spell_score, weighted)
        _sum_by_spell(*layout, *by_row, *by_spell, score_by_interval, score, information)
        score[:dense] += spell_score @ block.x
        information[:dense, :dense] += weighted.T @ weighted
        if sandwich:
            sandwich.add(block, row_score, spell_score)

    totals = score_by_interval, information_by_interval.total, score, information
    return Sums(log_likelihood, *totals, sandwich.sums() if sandwich else None)


def derivatives(design: Design, total: Sums) -> tuple[Array, Array]:
    """The score and information of the standardised parameters."""
    timed, varying, dense = design.timed, design.varying, len(design.columns)
    parameter, column, value = design.time_parameter, design.time_column, design.time_value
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
    """Firth's penalty adds to each row half a censoring and half a survivor, weighted by its leverage."""
    hazard = block.odds / (1 + block.odds)
    leverage = information * row_variances(block, design, inverse)
    score += leverage * (0.5 - hazard)
    information += leverage * hazard * (1 - hazard)


@compiled
def _sum_by_spell(
    first: Array,
    start: Array,
    fitted: Array,
    row_score: Array,
    row_information: Array,
    x: Array,
    places: Array,
    spell_score: Array,
    weighted: Array,
    score_by_interval: Array,
    score: Array,
    information: Array,
) -> None:
    """Each spell's total score, and its columns times the root of its total information. Coded places are summed."""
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
