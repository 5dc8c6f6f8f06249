"""Exact quantiles of more values than memory holds.

Each round narrows the range that holds each wanted rank, by histograms that add up across batches. Once few values
are left in the ranges, a last round fetches them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.glm.compiled import compiled, inlined, unsigned

BINS_IN_ALL, MOST_BINS, FEWEST_BINS = 1 << 15, 1 << 14, 16
VALUES_A_BIN, MOST_IN_ALL = 128, 1 << 18  # More bins take longer to add up, but among many values save a round.
FEW_ENOUGH_TO_FETCH = 500_000
HIGHEST = np.iinfo(np.int64).max


class Counts(NamedTuple):
    """By range and bin, or else the fetched values."""

    weight: Array
    extremes: Largest  # the highest key, and the lowest negated; not kept in the first round
    fetched: list[Array]  # rows of range, key and weight


class Runs(NamedTuple):
    """Run s is the values from start[s] to start[s + 1], each of which counts as often as its whole weight."""

    start: Array
    values: Array
    weights: Array
    strata: Array  # of each run's first value
    step: int = 0  # from the stratum of one value to that of the next

    @classmethod
    def of_single_values(cls, values: Array, weights: Array, strata: Array) -> "Runs":
        return cls(np.arange(len(values) + 1), values, weights.astype(np.int64), strata.astype(np.int32))


class Histograms(NamedTuple):
    """Ranges of keys, sorted within each stratum: those of stratum g are ends[g] to ends[g + 1]."""

    ends: Array
    low: Array
    high: Array
    shift: Array
    marks: Array  # [stratum, some bits of a key]: whether a range may hold it
    unmarked: Array  # by stratum: the bits below those
    bins: int  # 0 to fetch the values
    room: int  # for how many
    is_first: bool  # whether each range is a whole stratum's, so that nearly every value counts

    def tally(self, *samples: Runs) -> Counts:
        """NaN lies in no range."""
        weight, fetched = np.zeros((len(self.low), self.bins), np.int64), []
        extremes = np.full((len(self.low), self.bins * (not self.is_first), 2), -HIGHEST)
        for own in (own._replace(values=own.values.view(np.int64)) for own in samples):
            if self.is_first and self.bins:
                _tally_all(*self[:4], own, weight)
            else:
                found = np.empty((min(self.room, len(own.values)), 3), np.int64)
                fetched.append(found[: _tally(*self[:6], own, weight, extremes, found)].copy())
        return Counts(weight, Largest(extremes), fetched)


def quantiles(
    count: Callable[[Histograms], Counts],
    probabilities: Sequence[Sequence[float]],
    sizes: Array,
    lowest: Array,
    highest: Array,
) -> list[Array]:
    """For each stratum, its quantiles as R and NumPy define them by default; NaN if it is empty."""
    asked = [len(own) if size else 0 for own, size in zip(probabilities, sizes, strict=True)]
    positions = np.array([p * (size - 1) for own, size in zip(probabilities, sizes, strict=True) if size for p in own])
    stratum = np.tile(np.repeat(np.arange(len(sizes)), asked), 2)
    rank = np.concatenate([np.floor(positions), np.ceil(positions)]).astype(np.int64)
    low, high = _flip(np.array([lowest, highest], float).view(np.int64))[:, stratum]
    within, is_first = sizes[stratum].astype(np.int64), True

    while (open_ := (low < high).nonzero()[0]).size:
        distinct = np.stack([stratum, low, high, within], axis=1)[open_]
        ranges, own = np.unique(distinct, axis=0, return_inverse=True)
        histograms = _histograms(ranges, len(sizes), is_first)
        counts = count(histograms)
        if not histograms.bins:
            fetched = np.concatenate(counts.fetched)
            by_key = np.argsort(fetched[:, 1])
            order = by_key[np.argsort(fetched[by_key, 0].astype(np.min_scalar_type(len(ranges))), kind="stable")]
            keys, weights = fetched[order, 1], fetched[order, 2]
            before = np.cumsum(ranges[:, 3]) - ranges[:, 3]
            low[open_] = keys[np.cumsum(weights).searchsorted(before[own] + rank[open_], side="right")]
            break
        through = counts.weight.cumsum(axis=1)[own]
        chosen = (through <= rank[open_, None]).sum(axis=1)
        within[open_] = counts.weight[own, chosen]
        rank[open_] -= through[np.arange(len(own)), chosen] - within[open_]
        if is_first:
            shift = histograms.shift[own]
            begins, is_first = ((low[open_] >> shift) + chosen) << shift, False
            low[open_], high[open_] = np.maximum(low[open_], begins), np.minimum(high[open_], begins + (1 << shift) - 1)
        else:
            high[open_], low[open_] = (counts.extremes.value[own, chosen] * [1, -1]).T

    below, above = _flip(low).view(float).reshape(2, -1)
    found = np.split(below + (above - below) * (positions % 1), np.cumsum(asked)[:-1])
    return [own if len(own) else np.full(len(wanted), np.nan) for own, wanted in zip(found, probabilities, strict=True)]


def _histograms(ranges: Array, strata: int, is_first: bool) -> Histograms:
    stratum, low, high, within = ranges.T.copy()
    ends = np.searchsorted(stratum, np.arange(strata + 1))
    in_all = np.clip(within.sum() // VALUES_A_BIN * is_first, BINS_IN_ALL, MOST_IN_ALL)
    bins = int(np.clip(in_all // len(ranges), FEWEST_BINS, MOST_BINS))
    widths = [top - bottom for bottom, top in zip(low.tolist(), high.tolist(), strict=True)]
    shift = np.array([(width // (bins - 1)).bit_length() for width in widths])
    # Without the bits that its width takes up, a range's keys are those of its two ends.
    marks, unmarked = np.zeros((strata, 1 << (BINS_IN_ALL // strata).bit_length()), bool), np.zeros(strata, np.int64)
    np.maximum.at(unmarked, stratum, [min(width.bit_length(), 63) for width in widths])
    for end in low, high:
        marks[stratum, (end >> unmarked[stratum]) % marks.shape[1]] = True
    sizes = (0, int(within.sum())) if within.sum() <= FEW_ENOUGH_TO_FETCH else (bins, 0)
    return Histograms(ends, low, high, shift, marks, unmarked, *sizes, is_first)


def _flip(bits: Array) -> Array:
    """Between a double's bits and a key that sorts as the double does; 0 and -0 share one."""
    return np.where(bits < 0, -(bits & HIGHEST), bits)


@inlined
def _key(bits: int) -> int:
    return -(bits & HIGHEST) if bits < 0 else bits


@compiled
def _tally_all(ends: Array, low: Array, high: Array, shift: Array, runs: Runs, weight: Array) -> None:
    start, bits, weights, strata, step = runs
    for s in range(len(strata)):
        begin, first, times = unsigned(start[s]), unsigned(strata[s]), weights[s]
        for i in range(unsigned(start[s + 1] - start[s])):
            stratum, key = first + unsigned(step) * i, _key(bits[begin + i])
            k = unsigned(ends[stratum])
            if ends[stratum] < ends[stratum + unsigned(1)] and low[k] <= key <= high[k]:
                weight[k, unsigned((key >> shift[k]) - (low[k] >> shift[k]))] += times


@compiled
def _tally(
    ends: Array,
    low: Array,
    high: Array,
    shift: Array,
    marks: Array,
    unmarked: Array,
    runs: Runs,
    weight: Array,
    extremes: Array,
    fetched: Array,
) -> int:
    (start, bits, weights, strata, step), count = runs, 0
    for s in range(len(strata)):
        begin, first, times = unsigned(start[s]), unsigned(strata[s]), weights[s]
        for i in range(unsigned(start[s + 1] - start[s])):
            stratum, key = first + unsigned(step) * i, _key(bits[begin + i])
            if not marks[stratum, unsigned((key >> unmarked[stratum]) & (marks.shape[1] - 1))]:
                continue
            # The ranges do not overlap, so only the last that starts at or below the key can hold it.
            k = ends[stratum + unsigned(1)] - 1
            while k >= ends[stratum] and low[unsigned(k)] > key:
                k -= 1
            if k < ends[stratum] or key > high[unsigned(k)]:
                continue
            if weight.shape[1]:
                own = unsigned(k)
                place = unsigned((key >> shift[own]) - (low[own] >> shift[own]))
                weight[own, place] += times
                if key > extremes[own, place, 0] or -key > extremes[own, place, 1]:
                    extremes[own, place, 0] = max(extremes[own, place, 0], key)
                    extremes[own, place, 1] = max(extremes[own, place, 1], -key)
            elif count < len(fetched):
                fetched[count, 0], fetched[count, 1], fetched[count, 2] = k, key, times
                count += 1
    return count
