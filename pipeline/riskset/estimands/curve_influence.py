"""How the curve, and the area under it, move with the weight of one sojourn.

A change dh[e] in the hazards at an event time moves the risk F[e] at any later time by a[e] - F[e] * b, where
b = sum(dh) / (1 - sum(h)) and a[e] = S * dh[e] + F[e] * b at that event time. The a[e] add up to b. So two channels
for each event carry all that later times need: a[e], and what it and b take off the area for coming late.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from riskset.engine.spill import SpilledBatch, spill
from riskset.engine.totals import Array
from riskset.estimands.curve import Curve, Slots, Steps, Strata, limit_products, reciprocals, series_length, slots_until
from riskset.estimands.influence import Direct
from riskset.glm.compiled import compiled, inlined
from riskset.weights.gradient import Items, add_gradient
from riskset.weights.paths import Paths
from riskset.weights.sojourns import Sojourns

STRIDE = 8


class _Tables(NamedTuple):
    """With the sums of slopes[slot, at risk] * share**k over a stratum's slots, as [..., channel, k]."""

    slots: Slots
    slopes: Array
    whole: Array  # by stratum
    before: Array  # up to every STRIDE-th slot


@dataclass(frozen=True)
class RiskInfluence:
    """Its outputs are the risks by interval and event, and then the areas under them at some intervals' ends."""

    strata: Strata
    risks: Array
    time_lost: Array
    times: Array
    areas_at: Array
    tables: SpilledBatch  # They have a line for each event time, so each task maps them instead of being sent them.

    @classmethod
    def of(cls, curve: Curve, steps: Steps, areas_at: Sequence[int]) -> "RiskInfluence":
        strata, edges = curve.strata, curve.edges - curve.edges[0]
        slopes = np.zeros((len(steps.sums), 1 + strata.events, 2 * strata.events))
        risks, time_lost = np.zeros((2, *steps.risks.shape))
        limit_products(curve.slots, steps.sums, edges, risks, time_lost, slopes)
        moments = [
            np.zeros((size, slopes.shape[2], steps.terms + 1)) for size in (len(strata), len(slopes) // STRIDE + 1)
        ]
        _add_moments(tables := _Tables(curve.slots, slopes, *moments))
        file = curve.cohort.parts.parts[0].folder.with_name(f"{uuid4().hex}.slots")
        return cls(strata, risks, time_lost, edges[1:], np.array(areas_at, np.int64), spill(tables, file))

    @property
    def shape(self) -> tuple[int, int]:
        return self.strata.curves, (self.strata.intervals + len(self.areas_at)) * self.strata.events

    @property
    def lines(self) -> int:
        return len(self.strata) * 2 * self.strata.events

    def add(self, paths: Paths, gradients: Mapping[str, Array]) -> Iterator[Direct]:
        strata, batch, tables, channels = self.strata, paths.batch, self.tables.load(), 2 * self.strata.events
        of_causes = [(cause.acts, paths.path_slopes(cause)) for cause in paths.weighting.causes]
        for (stretches, strategy), own in strata.sojourns(paths):
            # A line is a unit in a curve, and they are in order of curve.
            keys, lines = np.unique(stretches.curve.astype(np.int64) << 40 | stretches.unit, return_inverse=True)
            curves, changes = keys >> 40, np.zeros((len(keys), strata.intervals, channels))
            of_level, of_slope = effects = np.empty((2, len(own.row), channels))
            terms = min(series_length(own.slope), tables.whole.shape[2] - 1)
            _fill_effects(
                own,
                tables,
                reciprocals(terms),
                lines - stretches.curve,
                effects,
                changes.reshape(-1, channels),
                strata.intervals,
            )
            items = Items(own.origin, own.row, own.stratum * np.int32(channels), own.row[:0])
            for acts, slopes in of_causes:
                in_own_row = (
                    of_slope
                    if acts != "start"
                    else of_level * (own.end > 0)[:, None]
                    if strata.parts_time_zero
                    else of_level
                )
                add_gradient(batch, slopes, items, of_level, in_own_row, gradients[slopes.name])
            for slopes in () if strategy is None else paths.assignment.slopes(strategy=strategy):
                add_gradient(batch, slopes, items, of_level, of_level, gradients[slopes.name])
            direct = self._outputs(curves, changes)
            for curve in np.unique(curves):
                its = slice(*curves.searchsorted([curve, curve + 1]))
                yield Direct(curve, keys[its] - (curve << 40), direct[its])

    def outputs(self, curve: int, gradient: Array) -> Array:
        own = gradient.reshape(self.strata.curves, self.strata.intervals, 2 * self.strata.events, gradient.shape[1])[
            curve
        ]
        return self._outputs(np.full(gradient.shape[1], curve), own.transpose(2, 0, 1).copy()).T

    def _outputs(self, curves: Array, changes: Array) -> Array:
        """From [line, interval, channel] to the change in each output, where each line is of one curve."""
        return _outputs(curves, changes, self.risks, self.time_lost, self.times, self.areas_at)


@compiled
def _add_moments(tables: _Tables) -> None:
    (ends, shares), slopes, whole, before = tables
    for stratum in range(len(whole)):
        for slot in range(ends[stratum], ends[stratum + 1]):
            for channel in range(whole.shape[1]):
                term = slopes[slot, 0, channel]
                for k in range(whole.shape[2]):
                    if slot % STRIDE == 0:
                        before[slot // STRIDE, channel, k] = whole[stratum, channel, k]
                    whole[stratum, channel, k] += term
                    term *= shares[slot]


@inlined
def _series(moments: Array, line: int, channel: int, slope: float, reciprocals: Array) -> tuple[float, float]:
    """The sums of q * exp(slope * f) and of q * f * exp(slope * f), from those of q * f**k."""
    plain = by_share = 0.0
    for k in range(len(reciprocals) - 1, -1, -1):
        plain = plain * (slope * reciprocals[k]) + moments[line, channel, k]
        by_share = by_share * (slope * reciprocals[k]) + moments[line, channel, k + 1]
    return plain, by_share


@compiled
def _fill_effects(
    own: Sojourns, tables: _Tables, reciprocals: Array, shifts: Array, effects: Array, changes: Array, intervals: int
) -> None:
    """The channels' derivatives by each sojourn's log level and by its slope. A unit's weight multiplies its sojourns',
    so the former add up to its `changes`, which lie as many curves further on as its stretch's `shifts` say."""
    (stretch, strata, begin, end, outcome, _, _, level, slope), ((ends, shares), slopes, whole, before) = own, tables
    for i, stratum in enumerate(strata):
        low, high = slots_until(ends, shares, stratum, begin[i]), slots_until(ends, shares, stratum, end[i])
        for channel in range(slopes.shape[2]):
            plain = by_share = 0.0
            for side in range(2 if low < high else 0):
                until, sign = (low, -1.0) if side else (high, 1.0)
                if until == ends[stratum]:
                    continue
                done = until if until == ends[stratum + 1] else max(until - until % STRIDE, ends[stratum])
                if done == ends[stratum + 1]:
                    one, other = _series(whole, stratum, channel, slope[i], reciprocals)
                elif done > ends[stratum]:
                    one, other = _series(before, done // STRIDE, channel, slope[i], reciprocals)
                else:
                    one = other = 0.0
                for slot in range(done, until):
                    term = slopes[slot, 0, channel] * exp(slope[i] * shares[slot])
                    one, other = one + term, other + term * shares[slot]
                plain, by_share = plain + sign * one, by_share + sign * other
            if outcome[i] < 0 and low < high:
                term = slopes[high - 1, -outcome[i], channel] * exp(slope[i] * end[i])
                plain, by_share = plain + term, by_share + term * end[i]
            effects[0, i, channel], effects[1, i, channel] = level[i] * plain, level[i] * by_share
            changes[shifts[stretch[i]] * intervals + stratum, channel] += level[i] * plain


@compiled
def _outputs(curves: Array, changes: Array, risks: Array, time_lost: Array, times: Array, areas_at: Array) -> Array:
    _, intervals, events = risks.shape
    outputs, so_far = np.empty((len(curves), (intervals + len(areas_at)) * events)), np.zeros(2 * events)
    for line in range(len(curves)):
        so_far[:], curve, area = 0, curves[line], 0
        for t in range(intervals):
            b = 0.0
            for e in range(events):
                so_far[e] += changes[line, t, e]
                so_far[events + e] += changes[line, t, events + e]
                b += so_far[e]
            for e in range(events):
                outputs[line, t * events + e] = so_far[e] - risks[curve, t, e] * b
            if area < len(areas_at) and areas_at[area] == t:
                for e in range(events):
                    own = times[t] * so_far[e] - time_lost[curve, t, e] * b + so_far[events + e]
                    outputs[line, (intervals + area) * events + e] = own
                area += 1
    return outputs
