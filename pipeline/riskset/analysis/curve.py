"""The weighted Aalen-Johansen estimate on exact times, as sums that add up across parts.

A share f into an interval, a person's weight is level * exp(slope * f): the censoring hazard acts all through the
interval. Its power series in f is summed over the people at risk, so that no event time needs a pass over them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import exp
from typing import NamedTuple

import numpy as np

from riskset.analysis.resampling import Draw
from riskset.analysis.weights import Weighting
from riskset.engine.parts import Part
from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled

MOST_TERMS, STEEPEST, ROUNDING = 80, 20.0, 1e-17
SLOT, LEVEL, SLOPE, EVENT = range(4)


class Timing(Enum):
    """When, within an interval, a cause censors."""

    START = "start"
    THROUGHOUT = "throughout"
    END = "end"


class Slots(NamedTuple):
    """The distinct event times in some cells (a cell is a group's interval): cell c has ends[c] to ends[c + 1]."""

    ends: Array
    shares: Array


@dataclass(frozen=True)
class Method:
    intervals: int
    events: int
    groups: int  # 0 for the curve of everyone
    timings: Sequence[Timing]
    censored_leave_first: Sequence[int]  # causes whose exits are dated at the interval's end, but come first in it

    @property
    def cells(self) -> int:
        return self.intervals * max(self.groups, 1)

    def cell(self, stretches: Stretches) -> Array:
        """Of each stretch's interval 0; negative for people in no group."""
        return stretches.group * self.intervals if self.groups else np.zeros(len(stretches.group), np.int32)


def event_times(batch: Batch, method: Method, cells: range) -> list[Array]:
    """As complex numbers, cell + share * i, which sort by cell and then by share."""
    own = batch.stretches
    assert own is not None
    cell = method.cell(own) + own.exit
    chosen = (own.outcome < 0) & (cell >= cells.start) & (cell < cells.stop)
    return [np.unique(cell[chosen] + 1j * own.exit_share[chosen])]


def slots_of(times: Sequence[Array], method: Method) -> Slots:
    distinct = np.unique(np.concatenate(times))
    return Slots(distinct.real.searchsorted(np.arange(method.cells + 1)), distinct.imag.copy())


def risk_sums(part: Part, method: Method, slots: Slots, weighting: Weighting | None, draw: Draw | None) -> Array:
    """For each slot, the weight at risk and then the weight of each event."""
    whole, pieces = np.zeros((method.cells, MOST_TERMS)), []
    for own_whole, own_pieces in part.each(_pieces, method, slots, weighting, draw):
        whole[:, : own_whole.shape[1]] += own_whole
        pieces.append(own_pieces)
    found = np.concatenate(pieces)
    order = np.argsort(found[:, SLOT])
    sums = np.zeros((len(slots.shares), 1 + method.events))
    _sweep(slots.ends, slots.shares, whole, found, order, _reciprocals(found[:, SLOPE]), sums)
    return sums


def _pieces(
    batch: Batch, method: Method, slots: Slots, weighting: Weighting | None, draw: Draw | None
) -> tuple[Array, Array]:
    batch = batch.reweighted(draw) if draw else batch
    own = batch.stretches
    assert own is not None
    early = np.isin(own.outcome, method.censored_leave_first)
    # For each row: the factor that it passes on, the factor at its start, and the slope within it.
    steps, typical = np.zeros((3, batch.start[-1] if weighting else 0)), np.zeros(method.intervals)
    steps[:2] = 1
    if weighting:
        t = batch.intervals
        for predictor, mean, timing in zip(weighting.causes, weighting.means, method.timings, strict=True):
            # Until it ends, a row that is outside the model's risk set has its history's hazard like any other.
            factors = links.staying(predictor.link, predictor.odds(batch, predictor.scope.rows(batch)))
            # A row without a hazard, and one whose censoring is certain, move as the average does.
            usual = (1 - mean)[t]
            factors = np.where((factors > 0) & predictor.design.live[t], factors, usual)
            steps[0] *= usual / factors
            if timing is Timing.START:
                steps[1] *= usual / factors
            elif timing is Timing.THROUGHOUT:
                steps[2] -= np.log(factors)
                typical -= np.log1p(-mean)
    spells = batch.person if weighting else batch.person[:0], batch.first, batch.start
    extent = own.entry, own.entry_share, own.exit - early, own.exit_share, own.outcome, own.weight
    reciprocals = max(_reciprocals(steps[2]), _reciprocals(typical), key=len)
    whole, pieces = np.zeros((method.cells, len(reciprocals))), np.empty((3 * len(own.person), 4))
    weights, stretches = (steps, typical, reciprocals), (own.person, method.cell(own), *extent)
    count = _follow(*spells, *weights, *stretches, *slots, not method.censored_leave_first, whole, pieces)
    return whole, pieces[: int(count)].copy()


def cumulative_risks(method: Method, cells: Array) -> Array:
    """[group, interval, event], from each cell's chance of each event given survival to its start."""
    cells = cells.reshape(max(method.groups, 1), method.intervals, method.events)
    through = np.cumprod((1 - cells.sum(axis=2)).clip(0), axis=1)
    before = np.hstack([np.ones((len(cells), 1)), through[:, :-1]])
    return np.cumsum(cells * before[..., None], axis=1)


def cell_risks(method: Method, slots: Slots, sums: Array) -> Array:
    risks = np.zeros((method.cells, method.events))
    _limit_products(slots.ends, sums, risks)
    return risks


def _reciprocals(slopes: Array) -> Array:
    """1/1, 1/2, ... for as many terms as the steepest slope's series has above rounding."""
    reciprocals = 1 / np.arange(1, MOST_TERMS + 1)
    terms = np.cumprod(min(slopes.max(initial=0), STEEPEST) * reciprocals)
    return reciprocals[: 1 + (terms > ROUNDING).sum()]


@compiled
def _add_series(series: Array, level: float, slope: float, reciprocals: Array) -> None:
    """Adds the coefficients of level * exp(slope * f)."""
    for k in range(len(reciprocals)):
        series[k] += level
        level *= slope * reciprocals[k]


@compiled
def _follow(
    person: Array,
    first: Array,
    start: Array,
    steps: Array,
    typical: Array,
    reciprocals: Array,
    owner: Array,
    cell: Array,
    entry: Array,
    entry_share: Array,
    exit: Array,
    exit_share: Array,
    outcome: Array,
    weight: Array,
    ends: Array,
    shares: Array,
    events_come_first: bool,
    whole: Array,
    pieces: Array,
) -> int:
    """Walks each stretch along its person's rows. Intervals observed to their end go into `whole`.

    An exit within an interval, or an entry with its level negated, is a piece that counts up to a slot.
    """
    count = s = k = 0
    carried = 1.0
    for i in range(len(owner)):
        if i == 0 or owner[i] != owner[i - 1]:
            while s < len(person) and person[s] < owner[i]:
                s, k = s + 1, 0
            carried = 1.0
        for t in range(entry[i], exit[i] + 1):
            while s < len(person) and person[s] == owner[i] and first[s] + k < t:
                carried *= steps[0, start[s] + k]
                s, k = (s + 1, 0) if start[s] + k + 1 == start[s + 1] else (s, k + 1)
            own = cell[i] + t
            if cell[i] < 0 or weight[i] == 0 or ends[own] == ends[own + 1]:
                continue
            level, slope = weight[i] * carried, typical[t]
            if s < len(person) and person[s] == owner[i] and first[s] + k == t:
                level, slope = level * steps[1, start[s] + k], steps[2, start[s] + k]
            slope = min(slope, STEEPEST)
            if shares[ends[own]] == 0 and entry_share[i] < 0 and events_come_first:
                # An event at time 0 comes before any censoring has acted, so every weight is still the person's own.
                level = weight[i] if t == exit[i] and exit_share[i] == 0 else level
                piece = pieces[count]
                piece[SLOT], piece[LEVEL], piece[SLOPE], piece[EVENT] = ends[own], weight[i] - level, 0, 0
                count += 1
            for leaving in range(2):
                share = exit_share[i] if leaving else entry_share[i]
                if t != (exit[i] if leaving else entry[i]):
                    if leaving:
                        _add_series(whole[own], level, slope, reciprocals)
                    continue
                low, high = ends[own], ends[own + 1]
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if shares[middle] <= share else (low, middle)
                if low > ends[own]:
                    piece = pieces[count]
                    piece[SLOT], piece[LEVEL], piece[SLOPE] = low - 1, level if leaving else -level, slope
                    piece[EVENT] = -outcome[i] if leaving and outcome[i] < 0 else 0
                    count += 1
    return count


@compiled
def _sweep(
    ends: Array, shares: Array, whole: Array, pieces: Array, order: Array, reciprocals: Array, sums: Array
) -> None:
    """From each cell's last event time back to its first, taking in the pieces as they come to be at risk."""
    i = len(order) - 1
    for cell in range(len(whole) - 1, -1, -1):
        series, terms = whole[cell], MOST_TERMS
        while terms > len(reciprocals) and series[terms - 1] == 0:
            terms -= 1
        for slot in range(ends[cell + 1] - 1, ends[cell] - 1, -1):
            while i >= 0 and pieces[order[i], SLOT] == slot:
                piece = pieces[order[i]]
                _add_series(series, piece[LEVEL], piece[SLOPE], reciprocals)
                if piece[EVENT]:
                    sums[slot, int(piece[EVENT])] += piece[LEVEL] * exp(piece[SLOPE] * shares[slot])
                i -= 1
            at_risk = 0.0
            for k in range(terms - 1, -1, -1):
                at_risk = at_risk * shares[slot] + series[k]
            sums[slot, 0] = at_risk


@compiled
def _limit_products(ends: Array, sums: Array, risks: Array) -> None:
    for cell in range(len(risks)):
        surviving = 1.0
        for slot in range(ends[cell], ends[cell + 1]):
            events = 0.0
            for event in range(risks.shape[1]):
                events += sums[slot, 1 + event]
            if events > 0:
                at_risk = max(sums[slot, 0], events)
                for event in range(risks.shape[1]):
                    risks[cell, event] += surviving * sums[slot, 1 + event] / at_risk
                surviving *= 1 - events / at_risk
