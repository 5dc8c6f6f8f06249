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
    skips_first: bool = False  # whether a path's first spell has no factor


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
        _add(spells, design.positions, by_row, slopes.skips_first, items, (effects, in_own_row), gradient)


@compiled
def _add(
    spells: tuple[Array, Array, Array, Array],
    positions: Positions,
    by_row: tuple[Array, Array],
    skips_first: bool,
    items: Items,
    by_item: tuple[Array, Array],
    gradient: Array,
) -> None:
    """`so_far` is the gradient of the log weight over a path's rows before `row`, which lies in spell s."""
    (first, start, x, places), (varying, shift, parameter, column, value) = spells, positions
    (passed_on, moving), (origins, rows, lines, total), (effects, in_own_row) = by_row, items, by_item
    size, channels, dense = gradient.shape[1], effects.shape[1], x.shape[1] - varying
    timed, so_far = varying + shift, np.zeros(size)
    origin, s, row, reach, has_moved = -1, 0, 0, 0, False  # Of the parameters of time, none past `reach` has been met.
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
        while row < until:
            slope = passed_on[row]
            if slope != 0 and not (skips_first and s == origin):
                t, has_moved = first[s] + row - start[s], True
                for slot in range(value.shape[1]):
                    so_far[parameter[t, slot]] += slope * value[t, slot] * x[s, column[t, slot]]
                    reach = max(reach, parameter[t, slot] + 1)
                for j in range(unsigned(dense)):
                    so_far[unsigned(timed) + j] += slope * x[s, unsigned(varying) + j]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        so_far[places[s, m] + shift] += slope
            row += 1
            s += row == start[s + 1]
        slope = 0.0 if rows[i] & 1 or (skips_first and s == origin) else moving[row]
        for channel in range(channels + (len(total) > 0) if has_moved or slope != 0 else 0):
            line, own = (lines[i] + channel, channel) if channel < channels else (total[i], 0)
            a, b = effects[i, own], in_own_row[i, own] * slope
            at = min(s, len(first) - 1)
            for j in range(unsigned(reach)):
                gradient[line, j] += a * so_far[j]
            for j in range(unsigned(dense)):
                gradient[line, unsigned(timed) + j] += (
                    a * so_far[unsigned(timed) + j] + b * x[at, unsigned(varying) + j]
                )
            for j in range(unsigned(timed + dense), unsigned(size)):
                gradient[line, j] += a * so_far[j]
            if b != 0:
                t = first[s] + row - start[s]
                for slot in range(value.shape[1]):
                    gradient[line, parameter[t, slot]] += b * value[t, slot] * x[s, column[t, slot]]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        gradient[line, places[s, m] + shift] += b
