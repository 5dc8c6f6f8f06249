"""How sums of weighted items move with the coefficients of a model that their weights are made of."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.design import Design, Positions
from riskset.glm.products import static_products
from riskset.glm.terms import has_interval_intercepts

NO_TOTALS = np.empty((0, 0))
FEW_ROWS = 4
DENSE_SHARE = 0.2  # of a matrix, from which BLAS on all of it is faster than a loop over that share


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


class _Dense(NamedTuple):
    """Items that fill much of the lines from the first item's to the last one's, as matrices for BLAS to multiply."""

    number: Array  # by item: its place among these, or -1
    line: int
    spell: Array
    effects: Array  # [number, line and channel]; like the next two, it is empty where no parameter needs it
    static: Array  # the same, for each unit of a static column
    passed_on: Array  # [number, interval], for the intervals' intercepts
    in_own_row: Array  # by line and channel: what those intercepts move in their own interval

    @classmethod
    def of(cls, items: Items, design: Design, channels: int) -> "_Dense":
        lengths, line = np.diff(items.start), int(items.line.min())
        lines = int((items.line + lengths).max()) - line
        chosen = items.has_rows * (lengths >= max(FEW_ROWS, DENSE_SHARE * lines))
        size, intervals = int(chosen.sum()), len(design.live) * has_interval_intercepts(design.terms)
        effects, static = (
            np.zeros((size * used, lines * channels)) for used in (intervals > 0, design.timed < len(design))
        )
        empty = np.zeros(size, np.int64), effects, static, np.zeros((size, intervals)), np.zeros(lines * channels)
        return cls(np.cumsum(chosen) * chosen - 1, line, *empty)

    def add_to(self, gradient: Array, design: Design, x: Array, places: Array, channels: int) -> None:
        columns = self.line * channels + np.arange(len(self.in_own_row))
        into, (live,) = gradient[:, columns[0] : columns[-1] + 1], design.live.nonzero()
        if len(self.static):
            into += static_products(design, x.take(self.spell, axis=1), places[self.spell], self.static)
        if self.passed_on.size:
            t, intercepts = columns // channels % len(design.live), into[: len(live)]
            np.add(intercepts, (self.passed_on.T @ self.effects)[live], out=intercepts, where=t > live[:, None])
            np.add(intercepts, self.in_own_row, out=intercepts, where=t == live[:, None])


def add_gradient(
    batch: Batch,
    slopes: Slopes,
    items: Items,
    effects: Array,
    in_own_row: Array,
    gradient: Array,
    totals: Array = NO_TOTALS,
) -> None:
    """To [standardised parameter, line, channel], and for each item's first channel to `totals` as [item, parameter].

    `effects` are the sums' derivatives by the log of a row's weight, as [channel, row], and `in_own_row` those by the
    log of the factor that it has from itself.
    """
    design = slopes.design
    if not (len(design) and len(batch) and effects.size):
        return
    x, places = design.of_spells(batch.values)
    items = Items(*(own.astype(np.int64, copy=False) for own in items))  # so that the loop is compiled once
    # The innermost loop should be the longest, so items of a few rows are summed the other way round.
    long, dense = gradient.reshape(len(design), -1), _Dense.of(items, design, len(effects))
    short, by_row = np.zeros(long.shape[::-1]), (slopes.passed_on, slopes.own, effects, in_own_row)
    _add((batch.first, batch.start, x, places), design.positions, by_row, items, dense, (long, short, totals))
    long += short.T
    if len(dense.spell):
        dense.add_to(long, design, x, places, len(effects))


@compiled
def _add(
    spells: tuple[Array, Array, Array, Array],
    positions: Positions,
    by_row: tuple[Array, Array, Array, Array],
    items: Items,
    dense: _Dense,
    sums: tuple[Array, Array, Array],
) -> None:
    """`so_far` is the gradient of the log weight over a path's rows before `row`, which lies in spell s."""
    (first, start, x, places), (varying, shift, parameter, column, value) = spells, positions
    (passed_on, moving, effects, in_own_row), (long, short, totals) = by_row, sums
    size, timed, channels = len(long), varying + shift, unsigned(len(effects))
    so_far, columns = np.zeros(size), np.zeros(size)
    # By an item's row and channel: its effect, and what a static column's sums move by, for each unit of that column.
    effect, static = np.empty(len(value) * len(effects)), np.empty(len(value) * len(effects))
    origin, s, row = -1, 0, 0
    for i in range(len(items.row)):
        if items.origin[i] != origin or items.row[i] < row:
            so_far[:] = 0
            origin, s, row = items.origin[i], items.origin[i], start[items.origin[i]]
        while row < items.row[i]:
            until, offset = min(items.row[i], start[s + 1]), first[s] - start[s]
            total, is_moved = 0.0, False
            for earlier in range(unsigned(row), unsigned(until)):
                total, is_moved = total + passed_on[earlier], is_moved | (passed_on[earlier] != 0)
            for slot in range(value.shape[1] if is_moved else 0):
                for earlier in range(row, until):
                    t, slope = unsigned(earlier + offset), passed_on[unsigned(earlier)]
                    if slope != 0:
                        so_far[unsigned(parameter[t, slot])] += slope * value[t, slot] * x[unsigned(column[t, slot]), s]
            if is_moved:
                _add_static(x, places, s, varying, shift, total, so_far)
            row, s = until, s + (until == start[s + 1])

        at, length = unsigned(items.start[i]), unsigned(items.start[i + 1] - items.start[i])
        own, t, rows = unsigned(row), unsigned(0), length if items.has_rows[i] else unsigned(0)
        line, width, moves = unsigned(items.line[i]) * channels, length * channels, unsigned(0)
        if rows:
            t = unsigned(first[s] + row - start[s])
            _add_static(x, places, s, varying, shift, 1.0, columns)
        for channel in range(channels):
            total = 0.0
            for k in range(length):
                place = k * channels + channel
                effect[place], static[place] = effects[channel, at + k], 0.0
                if rows:
                    static[place] = effect[place] * total + in_own_row[channel, at + k] * moving[own + k]
                    total += passed_on[own + k]
                    moves = k + unsigned(1) if passed_on[own + k] != 0 or moving[own + k] != 0 else moves
        is_dense, first_slot = dense.number[i] >= 0, 0
        if is_dense:
            number, begin = unsigned(dense.number[i]), line - unsigned(dense.line) * channels
            dense.spell[number], first_slot = s, int(dense.passed_on.size > 0)
            for k in range(width if len(dense.static) else unsigned(0)):
                dense.static[number, begin + k] = static[k]
            for k in range(width if first_slot else unsigned(0)):
                dense.effects[number, begin + k] = effect[k]
            for k in range(rows if first_slot else unsigned(0)):
                dense.passed_on[number, t + k] = passed_on[own + k]
            for channel in range(channels if first_slot else unsigned(0)):
                for k in range(rows):
                    dense.in_own_row[begin + k * channels + channel] += in_own_row[channel, at + k] * moving[own + k]
        for k in range(width if length < FEW_ROWS else unsigned(0)):
            earlier_part, own_part = effect[k], static[k]
            for j in range(size):
                short[line + k, j] += so_far[j] * earlier_part + columns[j] * own_part
        for j in range(0 if length < FEW_ROWS or (is_dense and row == start[origin]) else size):
            earlier_part, own_part = so_far[j], 0.0 if is_dense else columns[j]
            for k in range(width if earlier_part != 0 or own_part != 0 else unsigned(0)):
                long[j, line + k] += earlier_part * effect[k] + own_part * static[k]
        for slot in range(first_slot, value.shape[1]):
            # A parameter of time is built up while it stays the same, and then reaches all the later rows at once.
            built = 0.0
            for k in range(moves):
                into, here = unsigned(parameter[t + k, slot]), k * channels
                times = value[t + k, slot] * x[unsigned(column[t + k, slot]), s]
                for channel in range(channels):
                    in_row = times * in_own_row[channel, at + k] * moving[own + k]
                    long[into, line + here + channel] += built * effect[here + channel] + in_row
                built += times * passed_on[own + k]
                if k + unsigned(1) == moves or parameter[t + k + unsigned(1), slot] != parameter[t + k, slot]:
                    for later in range(here + channels, width):
                        long[into, line + later] += built * effect[later]
                    built = 0.0
        if len(totals):
            summed = static_sum = 0.0
            for k in range(length):
                summed, static_sum = summed + effect[k * channels], static_sum + static[k * channels]
            for j in range(size):
                totals[i, j] = so_far[j] * summed + columns[j] * static_sum
            for k in range(moves):
                summed -= effect[k * channels]
                part = summed * passed_on[own + k] + in_own_row[0, at + k] * moving[own + k]
                for slot in range(value.shape[1]):
                    into, j = unsigned(parameter[t + k, slot]), unsigned(column[t + k, slot])
                    totals[i, into] += part * value[t + k, slot] * x[j, s]
        for j in range(timed, size):
            columns[j] = 0


@inlined
def _add_static(x: Array, places: Array, s: int, varying: int, shift: int, times: float, into: Array) -> None:
    for j in range(varying, len(x)):
        into[unsigned(j + shift)] += times * x[unsigned(j), unsigned(s)]
    for m in range(places.shape[1]):
        if places[s, m] >= 0:
            into[places[s, m] + shift] += times
