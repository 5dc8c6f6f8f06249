"""How a sum of row weights moves with the coefficients of a model that they are made of."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.design import Positions
from riskset.glm.predictor import Block
from riskset.weights.paths import Denominator, staying, within_risk_sets
from riskset.weights.sojourns import Sojourns

SO_FAR, ROW = range(2)


class Effects(NamedTuple):
    """The derivatives of some sums by each sojourn's log level and by its slope, as [sojourn, side, channel].

    A sojourn counts on two sides: for everyone, and for its own group.
    """

    curves: Array  # [sojourn, side]: which curve that is, or -1
    of_level: Array
    of_slope: Array


def add_gradient(batch: Batch, cause: Denominator, own: Sojourns, effects: Effects, gradient: Array) -> None:
    """To [curve, interval, channel, standardised parameter]."""
    predictor = cause.predictor
    chance = staying(batch, predictor)
    chance[~(chance > 0)] = 1  # Such a row's factor is held fixed.
    moving = links.log_staying_slope(predictor.link, chance)
    passed_on = links.log_staying_slope(predictor.link, within_risk_sets(batch, predictor, chance))
    in_own_row = effects.of_level if cause.acts == "start" else effects.of_slope
    by_row = np.diff(batch.person, prepend=-1) != 0, passed_on, moving * (cause.acts != "end")
    placed, running = (own.row >= 0).nonzero()[0], np.zeros((2, gradient.shape[-1]))
    for block in predictor.blocks(batch, predictor.response.rows(batch)):
        rest = placed[own.row[placed].searchsorted(2 * block.first_row) :]
        _add(block, predictor.design.positions, by_row, (rest, own.row, own.t), effects, in_own_row, running, gradient)


@compiled
def _add(
    block: Block,
    positions: Positions,
    by_row: tuple[Array, Array, Array],
    sojourns: tuple[Array, Array, Array],
    effects: Effects,
    in_own_row: Array,
    running: Array,
    gradient: Array,
) -> None:
    """`running` holds the gradient of the log of a person's weight so far, from block to block, and a row's columns."""
    (begin, first_row, first, start, _, x, places, _), (varying, shift, parameter, column, value) = block, positions
    (opens, passed_on, moving), (order, rows, intervals), (curves, of_level, _) = by_row, sojourns, effects
    timed, size = varying + shift, running.shape[1]
    n, reach = 0, timed  # Of the parameters of time, none past `reach` has been met.
    for s in range(len(first)):
        for j in range(0 if opens[begin + s] else timed, size):
            running[SO_FAR, j], running[ROW, j] = 0 if opens[begin + s] else running[SO_FAR, j], 0
        reach = 0 if opens[begin + s] else reach
        for j in range(varying, x.shape[1]):
            running[ROW, j + shift] = x[s, j]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                running[ROW, places[s, m] + shift] = 1
        for k in range(start[s + 1] - start[s]):
            row, t = first_row + start[s] + k, first[s] + k
            for slot in range(value.shape[1]):
                running[ROW, parameter[t, slot]] += value[t, slot] * x[s, column[t, slot]]
                reach = max(reach, parameter[t, slot] + 1)
            # The row's own sojourns, and then those after it that have no row.
            while n < len(order) and rows[order[n]] >> 1 == row:
                i, n = order[n], n + 1
                for side in range(2):
                    for channel in range(of_level.shape[2] if curves[i, side] >= 0 else 0):
                        place, level = (curves[i, side], intervals[i], channel), of_level[i, side, channel]
                        own = level * passed_on[row] if rows[i] & 1 else in_own_row[i, side, channel] * moving[row]
                        _add_both(gradient, place, level, own, running, 0, reach)
                        _add_both(gradient, place, level, own, running, timed, size)
            for slot in range(value.shape[1]):
                running[SO_FAR, parameter[t, slot]] += passed_on[row] * running[ROW, parameter[t, slot]]
                running[ROW, parameter[t, slot]] = 0
            for j in range(unsigned(timed), unsigned(size)):
                running[SO_FAR, j] += passed_on[row] * running[ROW, j]


@inlined
def _add_both(
    gradient: Array, place: tuple[int, int, int], a: float, b: float, running: Array, begin: int, end: int
) -> None:
    curve, t, channel = place
    for j in range(unsigned(begin), unsigned(end)):
        gradient[curve, t, channel, j] += a * running[SO_FAR, j] + b * running[ROW, j]
