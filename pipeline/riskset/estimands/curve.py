"""The weighted Aalen-Johansen estimate on exact times, as sums that add up across parts.

A share f into an interval, a person's weight is level * exp(slope * f). Its power series in f is summed over the
people at risk, so that no event time needs a pass over them all.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import exp
from operator import add
from typing import NamedTuple

import numpy as np

from riskset.engine.parts import Part
from riskset.engine.totals import Array, Largest
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Path, Paths, Weighting, along_spells
from riskset.weights.sojourns import NO_PATH, Sojourns, Weights, sojourns, weights_of
from riskset.weights.treatment import following

MOST_TERMS, ROUNDING = 80, 1e-17
BYTES_PER_SLOT = 600
FIRST_OF_ALL = -0.5  # the share of an interval at which those leave who go before anything else can happen in it
SLOT, LEVEL, SLOPE, EVENT = range(4)

Reweight = Callable[[Batch], Batch]


class Slots(NamedTuple):
    """The distinct event times of each stratum (a curve's interval): stratum c has ends[c] to ends[c + 1]."""

    ends: Array
    shares: Array


class Side(NamedTuple):
    """A batch's stretches as they count for everyone, for their groups, or for one strategy."""

    stretches: Stretches
    strategy: int | None = None


class Truncation(NamedTuple):
    bounds: tuple[float, float]  # of the stabilised censoring weights,
    combined: tuple[float, float] | None  # and of those times the treatment's, for the strategies
    has_own_factors: bool  # whether the latter are each strategy's own

    def paths(self, paths: Paths) -> Callable[[Side, Array], Path]:
        """The truncated path of a side that has these factors by spell. Sides that share one have it made once."""

        @cache
        def shared(is_combined: bool) -> Path:
            if is_combined and self.combined:
                return paths.truncated(self.combined, along_spells(paths.batch, paths.assignment.factors(True)))
            return paths.truncated(self.bounds, np.ones(len(paths.batch)))

        def of_side(side: Side, factors: Array) -> Path:
            if side.strategy is not None and self.combined and self.has_own_factors:
                return paths.truncated(self.combined, factors)
            return shared(side.strategy is not None and self.combined is not None)

        return of_side


@dataclass(frozen=True)
class Strata:
    """Curve 0 is everyone's, and curve g + 1 that of group or strategy g."""

    curves: int
    intervals: int
    events: int
    moved: Mapping[int, str]  # causes whose exits are dated at one end of their interval, but count at this one
    treatment_changes: bool | None  # None without strategies
    censoring_competes: bool = False  # as the last event
    parts_time_zero: bool = False

    def __len__(self) -> int:
        return self.curves * self.intervals

    def sides(self, batch: Batch) -> Iterator[Side]:
        own = batch.stretches
        assert own is not None
        exit, share = own.exit.copy(), own.exit_share.copy()
        for cause, end in self.moved.items():
            chosen = own.outcome == cause
            exit[chosen & (share == 1) & (exit + 1 < self.intervals)] += end == "end"
            share[chosen] = 1 if end == "end" else FIRST_OF_ALL
        outcome = np.where(own.outcome > 0, np.int16(-self.events * self.censoring_competes), own.outcome)
        own = own._replace(exit=exit, exit_share=share, outcome=outcome)
        yield Side(own._replace(curve=np.zeros_like(own.curve)))
        if self.treatment_changes is not None:
            people = np.append(batch.person[batch.opens], -1)
            owners = people[:-1].searchsorted(own.person)
            owners[people[owners] != own.person] = -1  # who have no row
            yield from (Side(self._of_followers(batch, own, owners, k), k) for k in range(self.curves - 1))
        elif self.curves > 1:
            yield Side(own.where(own.curve > 0))

    def _of_followers(self, batch: Batch, own: Stretches, owners: Array, strategy: int) -> Stretches:
        """From a person's first row, where a strategy first has a say, until they leave it."""
        opens, leaves = batch.opens, following(batch, strategy, bool(self.treatment_changes)).leaves.nonzero()[0]
        first, until = np.append(batch.first[opens], np.int32(0)), np.full(opens.sum() + 1, self.intervals, np.int32)
        until[(np.cumsum(opens) - 1)[leaves]], until[-1] = batch.first[leaves], 0
        follows = (until > first)[owners]
        own, at = own.where(follows), owners.take(follows.nonzero()[0])
        first, until = first.take(at), until.take(at)
        is_early, is_cut = own.entry < first, own.exit >= until
        own = own._replace(
            curve=np.full_like(own.curve, 1 + strategy),
            entry=np.maximum(own.entry, first),
            entry_share=np.where(is_early, -1.0, own.entry_share),
            exit=np.minimum(own.exit, until - 1),
            exit_share=np.where(is_cut, 1.0, own.exit_share),
            outcome=own.outcome * ~is_cut,
        )
        return own.where(own.entry <= own.exit)

    def sojourns(self, paths: Paths) -> Iterator[tuple[Side, Sojourns, Weights]]:
        batch, weighting, assignment = paths.batch, paths.weighting, paths.assignment
        usual, path = weighting.usual_slope + np.zeros(self.intervals), paths.path if weighting.causes else NO_PATH
        for side in self.sides(batch):
            is_plain = side.strategy is None
            factors = np.ones(len(batch)) if is_plain else along_spells(batch, assignment.factors(False, side.strategy))
            own = sojourns(batch, side.stretches, self.intervals, self.parts_time_zero)
            yield side, own, Weights(side.stretches.weight, factors, path, usual)


class Steps(NamedTuple):
    """A curve at each of its event times, and at the intervals' ends."""

    sums: Array  # [slot]: the weight at risk, and then that of each event
    risks: Array  # [curve, interval, event]
    time_lost: Array  # the area under those
    terms: int  # that the steepest weight's series needs
    truncated: Array | None  # the risks with truncated weights


class Curve:
    def __init__(self, cohort: Cohort, censoring_competes: bool = False) -> None:
        self.cohort, order, plan = cohort, cohort.order, cohort.plan
        moved = {own.cause: order.acts(own) for own in plan.causes if order.acts(own) != order.timing(own)}
        size = 1 + len(cohort.risk_sets.levels), len(cohort.intervals), len(plan.statuses.events) + censoring_competes
        changes = plan.treatment.changes if plan.treatment else None
        self.strata = Strata(*size, moved, changes, censoring_competes, censoring_competes)
        self.edges = cohort.plan.grid.ends(np.append(cohort.t[0] - 1, cohort.t))
        # Runs of strata whose event times fit in memory together.
        events = cohort.batches.total(_count_events, self.strata)
        run = (np.cumsum(events) - events) // (cohort.parts.executor.budget.memory // BYTES_PER_SLOT)
        self.windows = list(pairwise([0, *(np.diff(run).nonzero()[0] + 1).tolist(), len(events)]))
        counts, shares = np.zeros(len(events), np.int64), []
        for window in self.windows:
            times = np.unique(np.concatenate(cohort.batches.total(_event_times, self.strata, range(*window))))
            counts += np.bincount(times.real.astype(int), minlength=len(events))
            shares.append(times.imag.copy())
        self.slots = Slots(np.append(0, np.cumsum(counts)), np.concatenate(shares))
        is_at_zero = bool((self.slots.shares[: counts[0]] == 0).any())
        self.strata = replace(self.strata, parts_time_zero=is_at_zero and "start" not in moved.values())

    def steps(
        self, weighting: Weighting, truncation: Truncation | None = None, reweight: Reweight | None = None
    ) -> Steps:
        (ends, shares), strata, found = self.slots, self.strata, []
        for begin, end in self.windows:
            slots = Slots(ends.clip(ends[begin], ends[end]) - ends[begin], shares[ends[begin] : ends[end]])
            found.append(self.cohort.parts.total(_sums, strata, slots, weighting, truncation, reweight))
        sums = np.concatenate([own for own, _ in found], axis=1)
        risks, time_lost = np.zeros((2, len(sums), strata.curves, strata.intervals, strata.events))
        for own, *into in zip(sums, risks, time_lost, strict=True):
            limit_products(self.slots, own, self.edges - self.edges[0], *into, np.empty((0, 0, 0)))
        terms = max(int(terms.value) for _, terms in found)
        return Steps(sums[0], risks[0], time_lost[0], terms, risks[1] if truncation else None)

    def first_without_weight(self, weighting: Weighting) -> tuple[Array, Array]:
        """By curve: the first interval in which somebody's hazard is unknown or 1, and the first in which its strategy
        prescribes what cannot happen."""
        if not weighting.may_lack_weights:
            return (np.full(self.strata.curves, self.strata.intervals),) * 2
        censoring, treatment = -self.cohort.batches.total(_first_without_weight, self.strata, weighting).value
        return censoring, treatment


def from_on(first: Array, intervals: int) -> Array:
    """By [curve, interval]."""
    return first[:, None] <= np.arange(intervals)


def _events(batch: Batch, strata: Strata) -> tuple[Array, Array]:
    """Each event's strata, with its share of the interval."""
    found = [own.where(own.outcome < 0) for own, _ in strata.sides(batch)]
    strata_of = [own.curve * strata.intervals + own.exit for own in found]
    return np.concatenate(strata_of), np.concatenate([own.exit_share for own in found])


def _count_events(batch: Batch, strata: Strata) -> Array:
    return np.bincount(_events(batch, strata)[0], minlength=len(strata))


def _event_times(batch: Batch, strata: Strata, window: range) -> list[Array]:
    """As complex numbers, stratum + share * i, which sort by stratum and then by share."""
    stratum, share = _events(batch, strata)
    return [np.unique((stratum + 1j * share)[(stratum >= window.start) & (stratum < window.stop)])]


def _first_without_weight(batch: Batch, strata: Strata, weighting: Weighting) -> Largest:
    """Negated."""
    assert batch.stretches is not None
    paths, first = Paths(batch, weighting), np.full((2, strata.curves), strata.intervals)
    rows = (~np.isfinite(paths.path.through)).nonzero()[0]
    spells = batch.start.searchsorted(rows, side="right") - 1
    t = batch.first[spells] + rows - batch.start[spells]
    groups = np.append(batch.stretches.curve, 0)[batch.stretches.person.searchsorted(batch.person[spells])]
    np.minimum.at(first[0], groups, t)
    first[0, 0] = first[0].min()
    for strategy in range(strata.curves - 1 if weighting.treatment.models else 0):
        follows, leaves = following(batch, strategy, bool(strata.treatment_changes))
        impossible = (follows | leaves) & paths.assignment.is_impossible(strategy)
        first[:, 1 + strategy] = [
            own.min(initial=strata.intervals) for own in (t[follows[spells]], batch.first[impossible])
        ]
    return Largest(-first)


def _sums(
    part: Part,
    strata: Strata,
    slots: Slots,
    weighting: Weighting,
    truncation: Truncation | None,
    reweight: Reweight | None,
) -> tuple[Array, Largest]:
    """For the weights as they are, and then truncated."""
    kinds, terms = 1 + bool(truncation), 1
    whole, pieces = np.zeros((kinds, len(strata), MOST_TERMS)), [[np.empty((0, 4))] for _ in range(kinds)]
    for own_whole, own_pieces, own_terms in part.each(_series, strata, slots, weighting, truncation, reweight):
        whole[..., :own_terms] += own_whole
        pieces, terms = [*map(add, pieces, own_pieces)], max(terms, own_terms)
    sums = np.zeros((kinds, len(slots.shares), 1 + strata.events))
    for kind in range(kinds):
        found, pieces[kind] = np.concatenate(pieces[kind]), []
        _sweep(slots, whole[kind], found, np.argsort(found[:, SLOT].astype(np.int32)), reciprocals(terms), sums[kind])
    return sums, Largest(terms)


def _series(
    batch: Batch,
    strata: Strata,
    slots: Slots,
    weighting: Weighting,
    truncation: Truncation | None,
    reweight: Reweight | None,
) -> tuple[Array, list[list[Array]], int]:
    whole, most = np.zeros((1 + bool(truncation), MOST_TERMS, len(strata))), 1
    batch, pieces = reweight(batch) if reweight else batch, [list[Array]() for _ in whole]
    for piece in batch.pieces() if weighting.causes else [batch]:
        paths = Paths(piece, weighting)
        truncated_for = truncation and truncation.paths(paths)
        for side, own, weights in strata.sojourns(paths):
            truncated = truncated_for(side, weights.of_spells) if truncated_for else NO_PATH
            room = np.empty((np.count_nonzero(own.begin >= 0) + np.count_nonzero((own.end < 1) | (own.outcome < 0)), 4))
            for kind, into, found in zip((weights, weights._replace(path=truncated)), whole, pieces, strict=False):
                most = max(most, terms := series_length(kind))
                found.append(room[: _add_sojourns(own, kind, slots, reciprocals(terms), into, room)].copy())
    return whole[:, :most].transpose(0, 2, 1), pieces, most


def reciprocals(terms: int) -> Array:
    return 1 / np.arange(1, terms + 1)


def series_length(weights: Weights) -> int:
    """How many terms the steepest slope's series has above rounding."""
    slopes = weights.path.slope
    steepest = max(slopes.max(initial=0), -slopes.min(initial=0), weights.usual_slope.max())
    return 1 + int((np.cumprod(steepest * reciprocals(MOST_TERMS - 1)) > ROUNDING).sum())


@inlined
def slots_until(ends: Array, shares: Array, stratum: int, share: float) -> int:
    """The slot after the last one of a stratum that lies at or before a share."""
    low, high = ends[stratum], ends[stratum + 1]
    if share <= -1 or share >= 1:
        return low if share < 0 else high
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if shares[middle] <= share else (low, middle)
    return low


@inlined
def _add_series(series: Array, line: int, level: float, slope: float, reciprocals: Array) -> None:
    """Adds the coefficients of level * exp(slope * f)."""
    for k in range(len(reciprocals)):
        series[line, k] += level
        level *= slope * reciprocals[k]


@inlined
def _add_piece(pieces: Array, n: int, slot: int, level: float, slope: float, event: int) -> int:
    pieces[n, SLOT], pieces[n, LEVEL], pieces[n, SLOPE], pieces[n, EVENT] = slot, level, slope, event
    return n + 1


@compiled
def _add_sojourns(
    own: Sojourns, weights: Weights, slots: Slots, reciprocals: Array, whole: Array, pieces: Array
) -> int:
    """Those at risk to a stratum's last slot go into `whole`. Any other end, or a late start with its level negated,
    is a piece that counts up to a slot."""
    (ends, shares), (_, _, levels, slopes), terms, n = slots, weights.path, np.empty(len(weights.usual_slope)), 0
    by_stratum = whole.T
    own_levels, own_slopes, are_by_row = weights_of(own, weights)
    for i, stratum in enumerate(own.stratum):
        level, slope, by_row = own_levels[i], own_slopes[i], are_by_row[i]
        row, length = unsigned(own.row[i]), unsigned(own.length[i])
        if length > 1:
            for k in range(length):
                terms[k] = level * levels[row + k] if by_row else level
            for term in range(len(reciprocals) if by_row else 1):
                for k in range(length):
                    whole[term, unsigned(stratum) + k] += terms[k]
                    terms[k] *= slopes[row + k] * reciprocals[term] if by_row else 0.0
            continue
        level, slope = (level * levels[row], slopes[row]) if by_row else (level, slope)
        low, high = slots_until(ends, shares, stratum, own.begin[i]), slots_until(ends, shares, stratum, own.end[i])
        if low == high:
            continue
        if low > ends[stratum]:
            n = _add_piece(pieces, n, low - 1, -level, slope, 0)
        if high < ends[stratum + 1] or own.outcome[i] < 0:
            n = _add_piece(pieces, n, high - 1, level, slope, -own.outcome[i])
        else:
            _add_series(by_stratum, stratum, level, slope, reciprocals)
    return n


@compiled
def _sweep(slots: Slots, whole: Array, pieces: Array, order: Array, reciprocals: Array, sums: Array) -> None:
    """From each stratum's last event time back to its first, taking in the pieces as they come to be at risk."""
    (ends, shares), i = slots, len(order) - 1
    for stratum in range(len(whole) - 1, -1, -1):
        for slot in range(ends[stratum + 1] - 1, ends[stratum] - 1, -1):
            while i >= 0 and pieces[order[i], SLOT] == slot:
                level, slope, event = pieces[order[i], LEVEL], pieces[order[i], SLOPE], int(pieces[order[i], EVENT])
                _add_series(whole, stratum, level, slope, reciprocals)
                if event:
                    sums[slot, event] += level * exp(slope * shares[slot])
                i -= 1
            for k in range(len(reciprocals) - 1, -1, -1):
                sums[slot, 0] = sums[slot, 0] * shares[slot] + whole[stratum, k]


@compiled
def limit_products(slots: Slots, sums: Array, edges: Array, risks: Array, time_lost: Array, slopes: Array) -> None:
    """Fills in the risks and the areas under them, and `slopes` too unless it is empty.

    Those are, by [slot, at risk or event, channel], what a unit of weight adds there to the channels that
    `RiskInfluence` describes.
    """
    (ends, shares), (curves, intervals, events) = slots, risks.shape
    for curve in range(curves):
        surviving, risk, moment = 1.0, np.zeros(events), np.zeros(events)  # moment: the risk's steps times their times
        for t in range(intervals):
            for slot in range(ends[curve * intervals + t], ends[curve * intervals + t + 1]):
                ending, time = sums[slot, 1:].sum(), edges[t] + max(shares[slot], 0) * (edges[t + 1] - edges[t])
                if not ending > 0:
                    continue
                at_risk = max(sums[slot, 0], ending)
                left = 1 - ending / at_risk
                for e in range(events):
                    risk[e] += surviving * sums[slot, 1 + e] / at_risk
                    moment[e] += surviving * sums[slot, 1 + e] / at_risk * time
                for e in range(events if len(slopes) else 0):
                    for other in range(events):
                        # Where all at risk have an event, no weight can change that.
                        b = 1 / left if left > 1e-12 else 0.0
                        a = surviving * (e == other) + risk[e] * b
                        for channel, own in (e, a), (events + e, b * (risk[e] * time - moment[e]) - a * time):
                            slopes[slot, 1 + other, channel] = own / at_risk
                            slopes[slot, 0, channel] -= own / at_risk * sums[slot, 1 + other] / at_risk
                surviving *= left
            for e in range(events):
                risks[curve, t, e], time_lost[curve, t, e] = risk[e], risk[e] * edges[t + 1] - moment[e]
