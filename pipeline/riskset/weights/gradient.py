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
    effects: Array  # [number, channel, line]; like the next two, it is empty where no parameter needs it
    static: Array  # the same, for each unit of a static column
    passed_on: Array  # [number, interval], for the intervals' intercepts
    in_own_row: Array  # [channel, line]: what those intercepts move in their own interval

    @classmethod
    def of(cls, items: Items, design: Design, channels: int) -> "_Dense":
        lengths, line = np.diff(items.start), int(items.line.min())
        lines = int((items.line + lengths).max()) - line
        chosen = items.has_rows * (lengths >= max(FEW_ROWS, DENSE_SHARE * lines))
        size, intervals = int(chosen.sum()), len(design.live) * has_interval_intercepts(design.terms)
        effects, static = (
            np.zeros((size * used, channels, lines)) for used in (intervals > 0, design.timed < len(design))
        )
        empty = np.zeros(size, np.int64), effects, static, np.zeros((size, intervals)), np.zeros((channels, lines))
        return cls(np.cumsum(chosen) * chosen - 1, line, *empty)

    def add_to(self, gradient: Array, design: Design, x: Array, places: Array) -> None:
        lines, size = self.line + np.arange(self.in_own_row.shape[1]), len(self.spell)
        into, (live,) = gradient[..., lines[0] : lines[-1] + 1], design.live.nonzero()
        if len(self.static):
            spells = x.take(self.spell, axis=1), places[self.spell]
            into += static_products(design, *spells, self.static.reshape(size, -1)).reshape(into.shape)
        if self.passed_on.size:
            later, intercepts = lines % len(design.live) - live[:, None, None], into[: len(live)]
            products = (self.passed_on.T @ self.effects.reshape(size, -1))[live].reshape(intercepts.shape)
            np.add(intercepts, products, out=intercepts, where=later > 0)
            np.add(intercepts, self.in_own_row, out=intercepts, where=later == 0)


class _Given(NamedTuple):
    first: Array
    start: Array
    x: Array
    places: Array
    positions: Positions
    passed_on: Array
    moving: Array  # the slopes of the rows' own factors
    effects: Array
    in_own_row: Array


class _Item(NamedTuple):
    """Unsigned, so that loops from these places are vectorised."""

    spell: int
    t: int
    row: int
    rows: int  # of its own, which may be none
    at: int  # among the effects
    length: int
    line: int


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
    if not (len(design) and len(batch) and effects.size):
        return
    x, places = design.of_spells(batch.values)
    items = Items(*(own.astype(np.int64, copy=False) for own in items))  # so that the loop is compiled once
    # The innermost loop should be the longest, so items of a few rows are summed the other way round.
    long, dense = gradient.reshape(len(design), len(effects), -1), _Dense.of(items, design, len(effects))
    short, by_row = np.zeros(long.shape[::-1]), (slopes.passed_on, slopes.own, effects, in_own_row)
    _add(_Given(batch.first, batch.start, x, places, design.positions, *by_row), items, dense, long, short, totals)
    long += short.T
    if len(dense.spell):
        dense.add_to(long, design, x, places)


@compiled
def _add(given: _Given, items: Items, dense: _Dense, long: Array, short: Array, totals: Array) -> None:
    """`so_far` is the gradient of the log weight over a path's rows before `row`, which lies in spell s.

    `static` is what a static column's sums move by in an item's rows, for each unit of that column.
    """
    start, (varying, shift, _, _, value), size = given.start, given.positions, len(long)
    so_far, columns = np.zeros(size), np.zeros(size)
    static, before = np.empty((len(given.effects), len(value))), np.empty(len(value))
    origin, s, row = -1, 0, 0
    for i in range(len(items.row)):
        if items.origin[i] != origin or items.row[i] < row:
            so_far[:] = 0
            origin, s, row = items.origin[i], items.origin[i], start[items.origin[i]]
        while row < items.row[i]:
            until = min(items.row[i], start[s + 1])
            _pass_on(given, s, row, until, so_far)
            row, s = until, s + (until == start[s + 1])

        length, t = items.start[i + 1] - items.start[i], given.first[s] + row - start[s] if items.has_rows[i] else 0
        rows, at, line = unsigned(length * items.has_rows[i]), unsigned(items.start[i]), unsigned(items.line[i])
        item = _Item(unsigned(s), unsigned(t), unsigned(row), rows, at, unsigned(length), line)
        if rows:
            _add_static(given.x, given.places, s, varying, shift, 1.0, columns)
        moves, is_dense = _fill_static(given, item, before, static), dense.number[i] >= 0
        if is_dense:
            _lay_out(given, item, static, unsigned(dense.number[i]), dense)
        if length < FEW_ROWS:
            _add_short(given, item, static, so_far, columns, short)
        elif row > start[origin] or not is_dense:
            _add_long(given, item, static, so_far, columns, not is_dense, long)
        for slot in range(int(is_dense and dense.passed_on.size > 0), value.shape[1]):
            _add_timed(given, item, moves, slot, long)
        if len(totals):
            _fill_totals(given, item, moves, static, so_far, columns, totals, i)
        for j in range(varying + shift, size):
            columns[j] = 0


@inlined
def _pass_on(given: _Given, s: int, row: int, until: int, so_far: Array) -> None:
    (varying, shift, parameter, column, value), passed_on, x = given.positions, given.passed_on, given.x
    total, is_moved, offset = 0.0, False, given.first[s] - given.start[s]
    for earlier in range(unsigned(row), unsigned(until)):
        total, is_moved = total + passed_on[earlier], is_moved | (passed_on[earlier] != 0)
    for slot in range(value.shape[1] if is_moved else 0):
        for earlier in range(row, until):
            t, slope = unsigned(earlier + offset), passed_on[unsigned(earlier)]
            if slope != 0:
                so_far[unsigned(parameter[t, slot])] += slope * value[t, slot] * x[unsigned(column[t, slot]), s]
    if is_moved:
        _add_static(x, given.places, s, varying, shift, total, so_far)


@inlined
def _fill_static(given: _Given, item: _Item, before: Array, static: Array) -> int:
    """Returns the number of rows up to the last that has a factor."""
    (_, _, row, rows, at, length, _), passed_on, moving, total = item, given.passed_on, given.moving, 0.0
    moves = rows
    while moves and passed_on[row + moves - unsigned(1)] == 0 and moving[row + moves - unsigned(1)] == 0:
        moves -= unsigned(1)
    for k in range(moves):
        before[k] = total
        total += passed_on[row + k]
    for channel in range(len(static)):
        for k in range(moves):
            own = given.in_own_row[channel, at + k] * moving[row + k]
            static[channel, k] = given.effects[channel, at + k] * before[k] + own
        for k in range(moves, length):
            static[channel, k] = given.effects[channel, at + k] * total
    return moves


@inlined
def _lay_out(given: _Given, item: _Item, static: Array, number: int, dense: _Dense) -> None:
    spell, t, row, rows, at, _, line = item
    begin, timed, dense.spell[number] = line - unsigned(dense.line), rows * unsigned(dense.passed_on.size > 0), spell
    for k in range(timed):
        dense.passed_on[number, t + k] = given.passed_on[row + k]
    for channel in range(len(static)):
        for k in range(rows * unsigned(len(dense.static) > 0)):
            dense.static[number, channel, begin + k] = static[channel, k]
        for k in range(timed):
            dense.effects[number, channel, begin + k] = given.effects[channel, at + k]
            dense.in_own_row[channel, begin + k] += given.in_own_row[channel, at + k] * given.moving[row + k]


@inlined
def _add_short(given: _Given, item: _Item, static: Array, so_far: Array, columns: Array, short: Array) -> None:
    for k in range(item.length):
        for channel in range(len(static)):
            earlier_part, own_part = given.effects[channel, item.at + k], static[channel, k]
            for j in range(len(so_far)):
                short[item.line + k, channel, j] += so_far[j] * earlier_part + columns[j] * own_part


@inlined
def _add_long(
    given: _Given, item: _Item, static: Array, so_far: Array, columns: Array, with_columns: bool, long: Array
) -> None:
    for j in range(len(so_far)):
        earlier_part, own_part = so_far[j], columns[j] if with_columns else 0.0
        for channel in range(len(static) if earlier_part != 0 or own_part != 0 else 0):
            for k in range(item.length):
                own = earlier_part * given.effects[channel, item.at + k] + own_part * static[channel, k]
                long[j, channel, item.line + k] += own


@inlined
def _add_timed(given: _Given, item: _Item, moves: int, slot: int, long: Array) -> None:
    """A parameter of time is built up while it stays the same, and then reaches all the later rows at once."""
    (s, t, row, _, at, length, line), (_, _, parameter, column, value), built = item, given.positions, 0.0
    for k in range(moves):
        into, after = unsigned(parameter[t + k, slot]), k + unsigned(1)
        times = value[t + k, slot] * given.x[unsigned(column[t + k, slot]), s]
        for channel in range(long.shape[1]):
            in_row = times * given.in_own_row[channel, at + k] * given.moving[row + k]
            long[into, channel, line + k] += built * given.effects[channel, at + k] + in_row
        built += times * given.passed_on[row + k]
        if after == moves or parameter[t + after, slot] != parameter[t + k, slot]:
            for channel in range(long.shape[1]):
                for later in range(after, length):
                    long[into, channel, line + later] += built * given.effects[channel, at + later]
            built = 0.0


@inlined
def _fill_totals(
    given: _Given, item: _Item, moves: int, static: Array, so_far: Array, columns: Array, totals: Array, i: int
) -> None:
    (s, t, row, _, at, length, _), (_, _, parameter, column, value) = item, given.positions
    summed = static_sum = 0.0
    for k in range(length):
        summed, static_sum = summed + given.effects[0, at + k], static_sum + static[0, k]
    for j in range(len(so_far)):
        totals[i, j] = so_far[j] * summed + columns[j] * static_sum
    for k in range(moves):
        summed -= given.effects[0, at + k]
        part = summed * given.passed_on[row + k] + given.in_own_row[0, at + k] * given.moving[row + k]
        for slot in range(value.shape[1]):
            into, j = unsigned(parameter[t + k, slot]), unsigned(column[t + k, slot])
            totals[i, into] += part * value[t + k, slot] * given.x[j, s]


@inlined
def _add_static(x: Array, places: Array, s: int, varying: int, shift: int, times: float, into: Array) -> None:
    for j in range(varying, len(x)):
        into[unsigned(j + shift)] += times * x[unsigned(j), unsigned(s)]
    for m in range(places.shape[1]):
        if places[s, m] >= 0:
            into[places[s, m] + shift] += times
