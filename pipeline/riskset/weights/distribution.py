"""The weights' distribution by interval, and the bounds at which they are truncated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from riskset.config.analysis import Truncation
from riskset.engine.tables import Table, ratio, stacked, table
from riskset.engine.totals import Array, Largest
from riskset.errors import ModelError
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled
from riskset.glm.quantiles import Counts, Histograms, quantiles
from riskset.weights.paths import Weighting

KINDS = ("weight", "stabilized")
QUANTILES = {"p01": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}
DEFAULT_PERCENTILES = (1, 99)
LARGEST_WEIGHT = 1e100
ROWS, SUM, SQUARES, LOWEST, HIGHEST = range(5)


class Moments(NamedTuple):
    """By kind and interval."""

    sums: Array
    negated_lowest: Largest
    highest: Largest


class Distribution(NamedTuple):
    summary: Table
    truncation: dict[str, tuple[float, float]]


def distribution(batches: Batches, weighting: Weighting, t: Array, truncate: Truncation | None) -> Distribution:
    moments = batches.total(_moments, weighting, len(t))
    lowest, highest = -moments.negated_lowest.value, moments.highest.value
    if highest.max() > LARGEST_WEIGHT:
        raise ModelError(
            f"Positivity fails: by t = {t[(highest[0] > LARGEST_WEIGHT).argmax()]}, someone's chance of staying "
            "uncensored is all but 0, so no finite weight exists. Simplify the model, or set an earlier horizon."
        )
    n, shifted, squares = moments.sums.transpose(2, 0, 1)
    bounds = truncate and truncate.bounds
    percentiles = [] if bounds else [p / 100 for p in (truncate and truncate.percentiles) or DEFAULT_PERCENTILES]
    # The strata are each kind's intervals, and then each kind as a whole.
    found = quantiles(
        lambda histograms: batches.total(_histograms, weighting, len(t), histograms),
        [list(QUANTILES.values())] * n.size + [percentiles] * len(KINDS),
        np.append(n, n.sum(axis=1)),
        np.append(lowest, lowest.min(axis=1)),
        np.append(highest, highest.max(axis=1)),
    )
    by_interval = np.reshape(found[: n.size], (*n.shape, len(QUANTILES)))
    mean = 1 + ratio(shifted, n)
    scatter = (squares - shifted * (mean - 1)).clip(0)

    def summaries() -> Iterator[Table]:
        for k, kind in enumerate(KINDS):
            columns = {
                "t": t,
                "n": n[k],
                "mean": mean[k],
                "sd": np.sqrt(ratio(scatter[k], n[k] - 1)),
                "min": lowest[k],
                **dict(zip(QUANTILES, by_interval[k].T, strict=True)),
                "max": highest[k],
                "effective_n": n[k] / (1 + ratio(scatter[k], n[k] * mean[k] ** 2)),
            }
            yield table(kind=kind, **{name: values[n[k] > 0] for name, values in columns.items()})

    chosen = [bounds or (float(own[0]), float(own[1])) for own in found[n.size :]]
    return Distribution(stacked(summaries()), dict(zip(KINDS, chosen, strict=True)))


def _moments(batch: Batch, weighting: Weighting, intervals: int) -> Moments:
    found = np.zeros((len(KINDS), intervals, 5))
    found[..., LOWEST], found[..., HIGHEST] = np.inf, -np.inf
    for weights, own in zip(weighting.weights(batch), found, strict=True):
        _add_moments(batch.first, batch.start, weights, own)
    return Moments(found[..., :LOWEST], Largest(-found[..., LOWEST]), Largest(found[..., HIGHEST]))


def _histograms(batch: Batch, weighting: Weighting, intervals: int, histograms: Histograms) -> Counts:
    t, ones, samples = batch.intervals.astype(np.int32), np.ones(batch.start[-1], np.int64), []
    for k, weights in enumerate(weighting.weights(batch)):
        samples += [(t + k * intervals, weights, ones), (np.full_like(t, len(KINDS) * intervals + k), weights, ones)]
    return histograms.tally(*samples)


@compiled
def _add_moments(first: Array, start: Array, weights: Array, moments: Array) -> None:
    """Sums are taken about 1, which is near most weights, so that the variance keeps its digits."""
    for s in range(len(first)):
        for k in range(start[s + 1] - start[s]):
            weight, own = weights[start[s] + k], moments[first[s] + k]
            if weight == weight:
                own[ROWS] += 1
                own[SUM] += weight - 1
                own[SQUARES] += (weight - 1) * (weight - 1)
                own[LOWEST], own[HIGHEST] = min(own[LOWEST], weight), max(own[HIGHEST], weight)
