"""How sums of weighted items move with the coefficients of a model that their weights are made of."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.design import Design, Positions

NO_TOTALS = np.empty((0, 0))


class Slopes(NamedTuple):
    """By row: the derivative of the log of one model's factor by its linear predictor."""

    name: str
    design: Design
    passed_on: Array  # to later rows
    own: Array


class Items(NamedTuple):
    """Things with a weight, in order along their paths. Each is some rows of one spell, or lies before a row."""

    origin: Array  # the spell at which its path starts
    row: Array  # its first, or the one that it lies before
    has_rows: Array
    line: Array  # of the sums that its first row counts in; those of its others follow
    start: Array  # of its rows among the effects


def add_gradient(
    batch: Batch,
    slopes: Slopes,
    items: Items,
    effects: Array,
    in_own_row: Array,
    gradient: Array,
    totals: Array = NO_TOTALS,
) -> None:
    """To [standardised parameter, channel, line], and for each item's first channel to `totals` as [item, parameter].

    `effects` are the sums' derivatives by the log of a row's weight, as [channel, row], and `in_own_row` those by the
    log of the factor that it has from itself.
    """
    design = slopes.design
    if len(design) and len(batch) and len(effects):
        spells = batch.first, batch.start, *design.of_spells(batch.values, slice(0, len(batch)))
        items = Items(*(own.astype(np.int64, copy=False) for own in items))  # so that the loop is compiled once
        sums = gradient.reshape(len(design), len(effects), -1), totals
        _add(spells, design.positions, (slopes.passed_on, slopes.own), items, (effects, in_own_row), sums)


@compiled
def _add(
    spells: tuple[Array, Array, Array, Array],
    positions: Positions,
    slopes: tuple[Array, Array],
    items: Items,
    by_row: tuple[Array, Array],
    sums: tuple[Array, Array],
) -> None:
    """`so_far` is the gradient of the log weight over a path's rows before `row`, which lies in spell s."""
    (first, start, x, places), (varying, shift, parameter, column, value) = spells, positions
    (passed_on, moving), (effects, in_own_row), (gradient, totals) = slopes, by_row, sums
    size, timed = len(gradient), varying + shift
    so_far, columns, static = np.zeros(size), np.zeros(size), np.empty(len(value))
    origin, s, row = -1, 0, 0
    for i in range(len(items.row)):
        if items.origin[i] != origin or items.row[i] < row:
            for j in range(size):
                so_far[j] = 0
            origin, s, row = items.origin[i], items.origin[i], start[items.origin[i]]
        while row < items.row[i]:
            until, total, offset = min(items.row[i], start[s + 1]), 0.0, first[s] - start[s]
            for earlier in range(row, until):
                if passed_on[earlier] != 0:
                    t, total = unsigned(earlier + offset), total + passed_on[earlier]
                    for slot in range(value.shape[1]):
                        so_far[parameter[t, slot]] += passed_on[earlier] * value[t, slot] * x[column[t, slot], s]
            if total != 0:
                _add_static(x, places, s, varying, shift, total, so_far)
            row, s = until, s + (until == start[s + 1])

        at, line, length = (
            unsigned(items.start[i]),
            unsigned(items.line[i]),
            unsigned(items.start[i + 1] - items.start[i]),
        )
        own, t, rows = unsigned(row), unsigned(0), length if items.has_rows[i] else unsigned(0)
        if rows:
            t = unsigned(first[s] + row - start[s])
            _add_static(x, places, s, varying, shift, 1.0, columns)
        for channel in range(len(effects)):
            # `static` is what a static column's sums move by, for each unit of it.
            total = summed = static_sum = 0.0
            for k in range(length):
                effect = effects[channel, at + k]
                static[k] = effect * total + in_own_row[channel, at + k] * moving[own + k] if rows else 0.0
                total += passed_on[own + k] if rows else 0.0
                summed, static_sum = summed + effect, static_sum + static[k]
            for j in range(size):
                if so_far[j] == 0 and columns[j] == 0:
                    continue
                if length == 1:
                    gradient[j, channel, line] += so_far[j] * summed + columns[j] * static_sum
                    continue
                earlier_part, own_part = so_far[j], columns[j]
                for k in range(length):
                    gradient[j, channel, line + k] += earlier_part * effects[channel, at + k] + own_part * static[k]
            for slot in range(value.shape[1] if rows and (total != 0 or static_sum != 0) else 0):
                # A parameter of time is built up while it stays the same, and then reaches all the later rows at once.
                into, built = parameter[t, slot], 0.0
                for k in range(rows):
                    if parameter[t + k, slot] != into:
                        for later in range(k, rows if built != 0 else k):
                            gradient[into, channel, line + later] += built * effects[channel, at + later]
                        into, built = parameter[t + k, slot], 0.0
                    times = value[t + k, slot] * x[unsigned(column[t + k, slot]), s]
                    gradient[into, channel, line + k] += (
                        built * effects[channel, at + k] + times * in_own_row[channel, at + k] * moving[own + k]
                    )
                    built += times * passed_on[own + k]
            if len(totals) and channel == 0:
                for j in range(size):
                    totals[i, j] = so_far[j] * summed + columns[j] * static_sum
                for k in range(rows):
                    summed -= effects[0, at + k]
                    part = summed * passed_on[own + k] + in_own_row[0, at + k] * moving[own + k]
                    for slot in range(value.shape[1] if part != 0 else 0):
                        totals[i, parameter[t + k, slot]] += part * value[t + k, slot] * x[column[t + k, slot], s]
        for j in range(timed, size):
            columns[j] = 0


@inlined
def _add_static(x: Array, places: Array, s: int, varying: int, shift: int, times: float, into: Array) -> None:
    for j in range(varying, len(x)):
        into[j + shift] += times * x[j, s]
    for m in range(places.shape[1]):
        if places[s, m] >= 0:
            into[places[s, m] + shift] += times
