"""How sums of weighted items move with the coefficients of a model that their weights are made of."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design, Positions


class Slopes(NamedTuple):
    """By row: the derivative of the log of one model's factor by its linear predictor."""

    name: str
    design: Design
    passed_on: Array  # to later rows
    own: Array


class Items(NamedTuple):
    """Things with a weight, in order along their paths."""

    origin: Array  # the spell at which its path starts
    row: Array  # twice its own row; without one, twice the row before plus 1; or else -1
    line: Array  # of the sum that its first channel counts in; those of its others follow
    total: Array  # unless empty, the line of a further sum that its first channel counts in


def add_gradient(
    batch: Batch, slopes: Slopes, items: Items, effects: Array, in_own_row: Array, gradient: Array
) -> None:
    """To [line, standardised parameter]. `effects` are the sums' derivatives by the log of each item's
    weight, by channel, and `in_own_row` by the log of the factor that its own row gives it."""
    design = slopes.design
    if len(design) and len(batch):
        spells = batch.first, batch.start, *design.of_spells(batch.values, slice(0, len(batch)))
        by_row = slopes.passed_on, slopes.own
        _add(spells, design.positions, by_row, items, (effects, in_own_row), gradient)


@compiled
def _add(
    spells: tuple[Array, Array, Array, Array],
    positions: Positions,
    by_row: tuple[Array, Array],
    items: Items,
    by_item: tuple[Array, Array],
    gradient: Array,
) -> None:
    """`so_far` is the gradient of the log weight over a path's rows before `row`, which lies in spell s."""
    (first, start, x, places), (varying, shift, parameter, column, value) = spells, positions
    (passed_on, moving), (origins, rows, lines, total), (effects, in_own_row) = by_row, items, by_item
    size, channels, dense, timed = gradient.shape[1], effects.shape[1], unsigned(len(x) - varying), varying + shift
    so_far, static, begin = np.zeros(size), np.zeros(len(x) - varying), unsigned(timed)
    origin, s, held, row, reach, has_moved = -1, 0, -1, 0, 0, False  # No parameter of time past `reach` has been met.
    for i in range(len(rows)):
        is_idle = True
        for channel in range(channels):
            is_idle &= (effects[i, channel] == 0) & (in_own_row[i, channel] == 0)
        if is_idle or rows[i] < 0:
            continue
        until = (rows[i] + 1) >> 1
        if origins[i] != origin or until < row:
            for j in range(size if has_moved else 0):
                so_far[j] = 0
            origin, s, row, reach, has_moved = origins[i], origins[i], start[origins[i]], 0, False
        while True:
            slope = passed_on[row] if row < until else 0.0 if rows[i] & 1 else moving[row]
            if slope != 0 and held != s:
                for j in range(len(static)):
                    static[j] = x[varying + j, s]
                held = s
            if row == until:
                break
            if slope != 0:
                t, has_moved = first[s] + row - start[s], True
                for slot in range(value.shape[1]):
                    so_far[parameter[t, slot]] += slope * value[t, slot] * x[column[t, slot], s]
                    reach = max(reach, parameter[t, slot] + 1)
                for j in range(dense):
                    so_far[begin + j] += slope * static[j]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        so_far[places[s, m] + shift] += slope
            row += 1
            s += row == start[s + 1]
        for channel in range(channels + (len(total) > 0) if has_moved or slope != 0 else 0):
            line, own = (lines[i] + channel, channel) if channel < channels else (total[i], 0)
            a, b, into = effects[i, own], in_own_row[i, own] * slope, unsigned(line)
            for j in range(unsigned(reach)):
                gradient[into, j] += a * so_far[j]
            for j in range(dense):
                gradient[into, begin + j] += a * so_far[begin + j] + b * static[j]
            for j in range(begin + dense, unsigned(size)):
                gradient[into, j] += a * so_far[j]
            if b != 0:
                t = first[s] + row - start[s]
                for slot in range(value.shape[1]):
                    gradient[into, parameter[t, slot]] += b * value[t, slot] * x[column[t, slot], s]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        gradient[into, places[s, m] + shift] += b
