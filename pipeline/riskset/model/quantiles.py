"""Exact quantiles of more values than memory holds, by narrowing histograms that add up across batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from riskset.model.batch import Array, Largest
from riskset.model.compiled import compiled

BINS_IN_ALL, MOST_BINS, FEWEST_BINS = 1 << 18, 1 << 14, 16
LOWEST, HIGHEST = np.iinfo(np.int64).min + 1, np.iinfo(np.int64).max


class Counts(NamedTuple):
    weight: Array
    highest: Largest
    negated_lowest: Largest


class Histograms(NamedTuple):
    """Ranges of keys, sorted within each stratum: those of stratum g are ends[g] to ends[g + 1]."""

    ends: Array
    low: Array
    high: Array
    shift: Array
    bins: int

    def tally(self, *samples: tuple[Array, Array, Array]) -> Counts:
        """Each sample is strata, values and weights. Values with weight 0 do not count."""
        shape = (len(self.low), self.bins)
        weight, highest, negated = np.zeros(shape), np.full(shape, LOWEST), np.full(shape, LOWEST)
        for strata, values, weights in samples:
            _count(*self[:4], strata, values.view(np.int64), weights, weight, highest, negated)
        return Counts(weight, Largest(highest), Largest(negated))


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
    rank = np.concatenate([np.floor(positions), np.ceil(positions)])
    low, high = _flip(np.array([lowest, highest], float).view(np.int64))[:, stratum]

    while (unsettled := (low < high).nonzero()[0]).size:
        ranges, own = np.unique(np.stack([stratum, low, high], axis=1)[unsettled], axis=0, return_inverse=True)
        bins = int(np.clip(BINS_IN_ALL // len(ranges), FEWEST_BINS, MOST_BINS))
        shift = [((top - bottom) // (bins - 1)).bit_length() for _, bottom, top in ranges.tolist()]
        ends = np.searchsorted(ranges[:, 0], np.arange(len(sizes) + 1))
        counts = count(Histograms(ends, ranges[:, 1].copy(), ranges[:, 2].copy(), np.array(shift), bins))
        through = counts.weight.cumsum(axis=1)[own]
        chosen = (through <= rank[unsettled, None]).sum(axis=1)
        rank[unsettled] -= through[np.arange(len(own)), chosen] - counts.weight[own, chosen]
        low[unsettled], high[unsettled] = -counts.negated_lowest.value[own, chosen], counts.highest.value[own, chosen]

    below, above = _flip(low).view(float).reshape(2, -1)
    found = np.split(below + (above - below) * (positions % 1), np.cumsum(asked)[:-1])
    return [own if len(own) else np.full(len(wanted), np.nan) for own, wanted in zip(found, probabilities, strict=True)]


def _flip(bits: Array) -> Array:
    """Between a double's bits and a key that sorts as the double does; 0 and -0 share one."""
    return np.where(bits < 0, -(bits & HIGHEST), bits)


@compiled
def _count(
    ends: Array,
    low: Array,
    high: Array,
    shift: Array,
    strata: Array,
    bits: Array,
    weights: Array,
    weight: Array,
    highest: Array,
    negated: Array,
) -> None:
    for i in range(len(bits)):
        key = -(bits[i] & HIGHEST) if bits[i] < 0 else bits[i]
        for k in range(ends[strata[i]], ends[strata[i] + 1]):
            if (low[k] <= key) & (key <= high[k]) & (weights[i] > 0):
                place = (key >> shift[k]) - (low[k] >> shift[k])
                weight[k, place] += weights[i]
                highest[k, place] = max(highest[k, place], key)
                negated[k, place] = max(negated[k, place], -key)
