"""The weighted Aalen-Johansen estimate on exact times, as sums that add up across parts.

A share f into an interval, a person's weight is level * exp(slope * f): the censoring hazard acts all through the
interval. Its power series in f is summed over the people at risk, so that no event time needs a pass over them all.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import exp
from typing import NamedTuple

import numpy as np

from riskset.engine.parts import Part
from riskset.engine.totals import Array, Largest
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled, inlined
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Path, Weighting

MOST_TERMS, STEEPEST, ROUNDING = 80, 20.0, 1e-17
BYTES_PER_SLOT = 600
SLOT, LEVEL, SLOPE, EVENT = range(4)

Reweight = Callable[[Batch], Batch]


class Slots(NamedTuple):
    """The distinct event times in some strata (a group's intervals): stratum c has ends[c] to ends[c + 1]."""

    ends: Array
    shares: Array


@dataclass(frozen=True)
class Strata:
    intervals: int
    events: int
    groups: int  # 0 for the curve of everyone
    moved: Mapping[int, int]  # causes whose exits are dated at one end of their interval, but count at the other

    def __len__(self) -> int:
        return self.intervals * max(self.groups, 1)

    def first(self, stretches: Stretches) -> Array:
        """The stratum of each stretch's interval 0; negative for people in no group."""
        return stretches.group * self.intervals if self.groups else np.zeros(len(stretches.group), np.int32)

    def stretches(self, batch: Batch) -> Stretches:
        own = batch.stretches
        assert own is not None
        exit, share = own.exit.copy(), own.exit_share.copy()
        for cause, step in self.moved.items():
            chosen = own.outcome == cause
            exit[chosen & ((share == 1) | (step < 0))] += step
            share[chosen] = 1
        return own._replace(exit=exit.clip(max=self.intervals - 1), exit_share=share)


class Counts(NamedTuple):
    """By group, of which the last is no group, and interval."""

    events: Array
    exits: Array
    ungrouped: int  # people


class Curve:
    """Risks are by [group, interval, event], where group 0 is everyone."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort, order, groups = cohort, cohort.order, cohort.risk_sets.groups
        causes = [model for model in cohort.plan.causes if order.acts(model) != order.timing(model)]
        moved = {model.cause: -1 if order.acts(model) == "start" else 1 for model in causes}
        overall = Strata(len(cohort.intervals), len(cohort.plan.statuses.events), 0, moved)
        self.strata = replace(overall, groups=len(groups.levels or ()) if groups else 0)
        self.counts = cohort.batches.total(_counts, self.strata)
        self._windows = {0: list(self._cut(self.counts.events.sum(axis=0)))}
        self._windows |= (
            {self.strata.groups: list(self._cut(self.counts.events[:-1].ravel()))} if self.strata.groups else {}
        )
        self._only_slots = {groups: self._slots(groups, own[0]) for groups, own in self._windows.items() if not own[1:]}

    def risks(self, weighting: Weighting | None, reweight: Reweight | None = None) -> Array:
        found = []
        for groups, windows in self._windows.items():
            strata = replace(self.strata, groups=groups)
            chances: Array = np.zeros(
                (len(strata), strata.events)
            )  # of each event, given survival to the stratum's start
            for window in windows:
                slots = self._only_slots.get(groups) or self._slots(groups, window)
                _limit_products(slots.ends, self.cohort.parts.total(_sums, strata, slots, weighting, reweight), chances)
            chances = chances.reshape(max(groups, 1), strata.intervals, strata.events)
            through = np.cumprod((1 - chances.sum(axis=2)).clip(0), axis=1)
            found.append(
                np.cumsum(chances * np.hstack([np.ones((len(chances), 1)), through[:, :-1]])[..., None], axis=1)
            )
        return np.concatenate(found)

    def is_followed(self) -> Array:
        """[group, interval]: whether anyone is followed that long."""
        exits = np.vstack([self.counts.exits.sum(axis=0) + self.cohort.flow.at_risk, self.counts.exits[:-1]])
        return np.cumsum(exits[:, ::-1], axis=1)[:, ::-1] > 0

    def lacks_weights(self, weighting: Weighting) -> Array:
        """[group, interval]: whether somebody has had no weight by then, as their hazard was unknown or 1."""
        first = -self.cohort.batches.total(_first_without_weight, self.strata, weighting).value
        return np.append(first.min(), first[:-1])[:, None] <= np.arange(self.strata.intervals)

    def _cut(self, events: Array) -> Iterator[range]:
        """Runs of strata whose event times fit in memory together."""
        window = (np.cumsum(events) - events) // (self.cohort.parts.executor.budget.memory // BYTES_PER_SLOT)
        edges = [0, *(np.diff(window).nonzero()[0] + 1).tolist(), len(events)]
        return map(range, edges, edges[1:])

    def _slots(self, groups: int, window: range) -> Slots:
        strata = replace(self.strata, groups=groups)
        distinct = np.unique(np.concatenate(self.cohort.batches.total(_event_times, strata, window)))
        return Slots(distinct.real.searchsorted(np.arange(len(strata) + 1)), distinct.imag.copy())


def _counts(batch: Batch, strata: Strata) -> Counts:
    own, size = batch.stretches, (strata.groups + 1) * strata.intervals
    assert own is not None
    stratum = own.group % (strata.groups + 1) * strata.intervals + own.exit
    events, exits = (np.bincount(some, minlength=size) for some in (stratum[own.outcome < 0], stratum))
    ungrouped = len(np.unique(own.person[own.group < 0]))
    return Counts(events.reshape(-1, strata.intervals), exits.reshape(-1, strata.intervals), ungrouped)


def _first_without_weight(batch: Batch, strata: Strata, weighting: Weighting) -> Largest:
    """Negated, by group, of which the last is no group."""
    own, first = strata.stretches(batch), np.full(strata.groups + 1, strata.intervals)
    if len(rows := (~np.isfinite(weighting.path(batch).through)).nonzero()[0]):
        people = batch.person[batch.start.searchsorted(rows, side="right") - 1]
        np.minimum.at(first, np.append(own.group, -1)[own.person.searchsorted(people)], batch.intervals[rows])
    return Largest(-first)


def _event_times(batch: Batch, strata: Strata, window: range) -> list[Array]:
    """As complex numbers, stratum + share * i, which sort by stratum and then by share."""
    own = strata.stretches(batch)
    stratum = strata.first(own) + own.exit
    chosen = (own.outcome < 0) & (stratum >= window.start) & (stratum < window.stop)
    return [np.unique(stratum[chosen] + 1j * own.exit_share[chosen])]


def _sums(part: Part, strata: Strata, slots: Slots, weighting: Weighting | None, reweight: Reweight | None) -> Array:
    """For each slot, the weight at risk and then the weight of each event."""
    whole, pieces = np.zeros((len(strata), MOST_TERMS)), []
    for own_whole, own_pieces in part.each(_pieces, strata, slots, weighting, reweight):
        whole[:, : own_whole.shape[1]] += own_whole
        pieces.append(own_pieces)
    found, sums = np.concatenate(pieces), np.zeros((len(slots.shares), 1 + strata.events))
    _sweep(*slots, whole, found, np.argsort(found[:, SLOT]), _reciprocals(found[:, SLOPE]), sums)
    return sums


def _pieces(
    batch: Batch, strata: Strata, slots: Slots, weighting: Weighting | None, reweight: Reweight | None
) -> tuple[Array, Array]:
    batch = reweight(batch) if reweight else batch
    path = weighting.path(batch) if weighting else Path(*np.empty((4, 0)))
    usual, own = weighting.usual_slope if weighting else np.zeros(strata.intervals), strata.stretches(batch)
    spells = batch.person if weighting else batch.person[:0], batch.first, batch.start
    reciprocals = max(_reciprocals(path.slope), _reciprocals(usual), key=len)
    whole, events_first = np.zeros((len(strata), len(reciprocals))), -1 not in strata.moved.values()
    return whole, _follow(spells, path, usual, reciprocals, own, strata.first(own), slots, events_first, whole)


def _reciprocals(slopes: Array) -> Array:
    """1/1, 1/2, ... for as many terms as the steepest slope's series has above rounding."""
    reciprocals = 1 / np.arange(1, MOST_TERMS + 1)
    terms = np.cumprod(min(slopes.max(initial=0), STEEPEST) * reciprocals)
    return reciprocals[: 1 + (terms > ROUNDING).sum()]


@inlined
def _add_series(series: Array, level: float, slope: float, reciprocals: Array) -> None:
    """Adds the coefficients of level * exp(slope * f)."""
    for k in range(len(reciprocals)):
        series[k] += level
        level *= slope * reciprocals[k]


@compiled
def _follow(
    spells: tuple[Array, Array, Array],
    path: Path,
    usual: Array,
    reciprocals: Array,
    stretches: Stretches,
    strata: Array,
    slots: Slots,
    events_come_first: bool,
    whole: Array,
) -> Array:
    """Walks each stretch along its person's rows. Intervals observed to their end go into `whole`.

    An exit within an interval, or an entry with its level negated, is a piece that counts up to a slot.
    """
    (person, first, start), (ends, shares), (_, through, levels, slopes) = spells, slots, path
    owner, _, entry, entry_share, exit, exit_share, outcome, weight, _ = stretches
    pieces, count, s, k = np.empty((3 * len(owner), 4)), 0, 0, 0
    carried = 1.0
    for i in range(len(owner)):
        if i == 0 or owner[i] != owner[i - 1]:
            while s < len(person) and person[s] < owner[i]:
                s, k = s + 1, 0
            carried = 1.0
        for t in range(entry[i], exit[i] + 1):
            while s < len(person) and person[s] == owner[i] and first[s] + k < t:
                carried = through[start[s] + k]
                s, k = (s + 1, 0) if start[s] + k + 1 == start[s + 1] else (s, k + 1)
            own = strata[i] + t
            if strata[i] < 0 or weight[i] == 0 or ends[own] == ends[own + 1]:
                continue
            level, slope = weight[i] * carried, usual[t]
            if s < len(person) and person[s] == owner[i] and first[s] + k == t:
                level, slope = weight[i] * levels[start[s] + k], slopes[start[s] + k]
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
    return pieces[:count].copy()


@compiled
def _sweep(
    ends: Array, shares: Array, whole: Array, pieces: Array, order: Array, reciprocals: Array, sums: Array
) -> None:
    """From each stratum's last event time back to its first, taking in the pieces as they come to be at risk."""
    i = len(order) - 1
    for stratum in range(len(whole) - 1, -1, -1):
        series, terms = whole[stratum], MOST_TERMS
        while terms > len(reciprocals) and series[terms - 1] == 0:
            terms -= 1
        for slot in range(ends[stratum + 1] - 1, ends[stratum] - 1, -1):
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
    for stratum in range(len(risks)):
        surviving = 1.0
        for slot in range(ends[stratum], ends[stratum + 1]):
            events = 0.0
            for event in range(risks.shape[1]):
                events += sums[slot, 1 + event]
            if events > 0:
                at_risk = max(sums[slot, 0], events)
                for event in range(risks.shape[1]):
                    risks[stratum, event] += surviving * sums[slot, 1 + event] / at_risk
                surviving *= 1 - events / at_risk
