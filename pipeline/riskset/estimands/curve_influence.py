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
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.weights.gradient import Items, add_gradient
from riskset.weights.paths import Paths, Weighting
from riskset.weights.sojourns import OWN_ROWS, TIME_ZERO, Sojourns, Weights, weights_of

STRIDE = 8


class _Tables(NamedTuple):
    """With the sums of slopes[slot, at risk] * share**k over a stratum's slots, as [channel, k, ...]."""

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
            np.zeros((slopes.shape[2], steps.terms + 1, size)) for size in (len(strata), len(slopes) // STRIDE + 1)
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

    @property
    def everyone(self) -> int:
        return 0

    def models(self, weighting: Weighting) -> list[str]:
        return weighting.names(stabilised=False)

    def add(self, paths: Paths, gradients: Mapping[str, Array]) -> Iterator[Direct]:
        strata, batch, tables, channels = self.strata, paths.batch, self.tables.load(), 2 * self.strata.events
        of_causes = [(cause.acts, paths.path_slopes(cause)) for cause in paths.weighting.causes]
        for (stretches, strategy), own, weights in strata.sojourns(paths):
            # A line is a unit in a curve, and they are in order of curve.
            keys, lines = np.unique(stretches.curve.astype(np.int64) << 40 | stretches.unit, return_inverse=True)
            curves, changes = keys >> 40, np.zeros((channels, len(keys), strata.intervals))
            start = np.append(0, np.cumsum(own.length))
            of_level, of_slope = effects = np.empty((2, channels, start[-1]))
            terms = reciprocals(min(series_length(weights), tables.whole.shape[1] - 1))
            shifts = (lines - stretches.curve) * strata.intervals
            _fill_effects(own, weights, tables, terms, start, effects, shifts, changes.reshape(channels, -1))
            items = Items(own.origin, own.row, own.kind <= TIME_ZERO, own.stratum, start)
            for acts, slopes in of_causes:
                # No censoring has acted by time 0.
                of_cause = items._replace(has_rows=own.kind == OWN_ROWS)
                add_gradient(
                    batch, slopes, of_cause, of_level, of_level if acts == "start" else of_slope, gradients[slopes.name]
                )
            for slopes in () if strategy is None else paths.assignment.slopes(strategy=strategy):
                add_gradient(batch, slopes, items, of_level, of_level, gradients[slopes.name])
            direct = self._outputs(curves, changes)
            for curve in np.unique(curves):
                its = slice(*curves.searchsorted([curve, curve + 1]))
                yield Direct(curve, keys[its] - (curve << 40), direct[its])

    def outputs(self, curve: int, gradient: Array) -> Array:
        own = gradient.reshape(len(gradient), 2 * self.strata.events, self.strata.curves, self.strata.intervals)
        return self._outputs(np.full(len(gradient), curve), own[:, :, curve].transpose(1, 0, 2).copy()).T

    def _outputs(self, curves: Array, changes: Array) -> Array:
        """From [channel, line, interval] to the change in each output, where each line is of one curve."""
        return _outputs(curves, changes, self.risks, self.time_lost, self.times, self.areas_at)


@compiled
def _add_moments(tables: _Tables) -> None:
    (ends, shares), slopes, whole, before = tables
    for stratum in range(whole.shape[2]):
        for slot in range(ends[stratum], ends[stratum + 1]):
            for channel in range(len(whole)):
                term = slopes[slot, 0, channel]
                for k in range(whole.shape[1]):
                    if slot % STRIDE == 0:
                        before[channel, k, slot // STRIDE] = whole[channel, k, stratum]
                    whole[channel, k, stratum] += term
                    term *= shares[slot]


@inlined
def _series(moments: Array, line: int, channel: int, slope: float, reciprocals: Array) -> tuple[float, float]:
    """The sums of q * exp(slope * f) and of q * f * exp(slope * f), from those of q * f**k."""
    plain = by_share = 0.0
    for k in range(len(reciprocals) - 1, -1, -1):
        plain = plain * (slope * reciprocals[k]) + moments[channel, k, line]
        by_share = by_share * (slope * reciprocals[k]) + moments[channel, k + 1, line]
    return plain, by_share


@compiled
def _fill_effects(
    own: Sojourns,
    weights: Weights,
    tables: _Tables,
    reciprocals: Array,
    start: Array,
    effects: Array,
    shifts: Array,
    changes: Array,
) -> None:
    """The channels' derivatives by the log level and by the slope, in each interval of each sojourn. A unit's weight
    multiplies its sojourns', so the former add up to its `changes`, which lie its stretch's `shifts` further on."""
    ((ends, shares), slopes, whole, before), (_, _, levels, by_rows) = tables, weights.path
    of_level, of_slope = effects[0], effects[1]
    own_levels, own_slopes, are_by_row = weights_of(own, weights)
    for i, stratum in enumerate(own.stratum):
        level, slope, by_row = own_levels[i], own_slopes[i], are_by_row[i]
        row, length = unsigned(own.row[i]), unsigned(own.length[i])
        at, first, line = unsigned(start[i]), unsigned(stratum), unsigned(shifts[own.stretch[i]] + stratum)
        if length > 1:
            for channel in range(len(whole)):
                for k in range(length):
                    of_level[channel, at + k] = of_slope[channel, at + k] = 0
                for term in range(len(reciprocals) - 1, -1, -1):
                    for k in range(length):
                        times = by_rows[row + k] * reciprocals[term]
                        of_level[channel, at + k] = of_level[channel, at + k] * times + whole[channel, term, first + k]
                        of_slope[channel, at + k] = (
                            of_slope[channel, at + k] * times + whole[channel, term + 1, first + k]
                        )
                for k in range(length):
                    of_level[channel, at + k] *= level * levels[row + k]
                    of_slope[channel, at + k] *= level * levels[row + k]
                    changes[channel, line + k] += of_level[channel, at + k]
            continue
        level, slope = (level * levels[row], by_rows[row]) if by_row else (level, slope)
        low, high = slots_until(ends, shares, stratum, own.begin[i]), slots_until(ends, shares, stratum, own.end[i])
        for channel in range(len(whole)):
            plain = by_share = 0.0
            for side in range(2 if low < high else 0):
                until, sign = (low, -1.0) if side else (high, 1.0)
                if until == ends[stratum]:
                    continue
                done = until if until == ends[stratum + 1] else max(until - until % STRIDE, ends[stratum])
                if done == ends[stratum + 1]:
                    one, other = _series(whole, stratum, channel, slope, reciprocals)
                elif done > ends[stratum]:
                    one, other = _series(before, done // STRIDE, channel, slope, reciprocals)
                else:
                    one = other = 0.0
                for slot in range(done, until):
                    part = slopes[slot, 0, channel] * exp(slope * shares[slot])
                    one, other = one + part, other + part * shares[slot]
                plain, by_share = plain + sign * one, by_share + sign * other
            if own.outcome[i] < 0 and low < high:
                part = slopes[high - 1, -own.outcome[i], channel] * exp(slope * own.end[i])
                plain, by_share = plain + part, by_share + part * own.end[i]
            of_level[channel, at], of_slope[channel, at] = level * plain, level * by_share
            changes[channel, line] += level * plain


@compiled
def _outputs(curves: Array, changes: Array, risks: Array, time_lost: Array, times: Array, areas_at: Array) -> Array:
    """`changes` become their running sums."""
    _, intervals, events = risks.shape
    outputs, b = np.empty((len(curves), (intervals + len(areas_at)) * events)), np.empty(intervals)
    for line, curve in enumerate(curves):
        b[:] = 0
        for e in range(events):
            a = late = 0.0
            for t in range(intervals):
                a, late = a + changes[e, line, t], late + changes[events + e, line, t]
                changes[e, line, t], changes[events + e, line, t], b[t] = a, late, b[t] + a
        for e in range(events):
            for t in range(intervals):
                outputs[line, unsigned(t * events + e)] = changes[e, line, t] - risks[curve, t, e] * b[t]
            for area, t in enumerate(areas_at):
                own = times[t] * changes[e, line, t] - time_lost[curve, t, e] * b[t] + changes[events + e, line, t]
                outputs[line, (intervals + area) * events + e] = own
    return outputs
