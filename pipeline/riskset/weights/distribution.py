"""The weights' distribution by interval, and the bounds at which they are truncated."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from riskset.config.analysis import Truncation
from riskset.engine.tables import Table, ratio, stacked, table
from riskset.engine.totals import Array, Largest
from riskset.errors import ModelError
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.quantiles import Counts, Histograms, Runs, quantiles
from riskset.glm.reweighting import Reweighted
from riskset.risksets.cohort import Cohort
from riskset.weights.outcome_rows import Expansion
from riskset.weights.paths import Paths, Weighting

QUANTILES = {"p01": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}
DEFAULT_PERCENTILES = (1, 99)
LARGEST_WEIGHT = 1e100
ROWS, SUM, SQUARES, LOWEST, HIGHEST = range(5)


class Sample(NamedTuple):
    """Some rows' weights of each kind, which are not above 0 where there is none."""

    batch: Batch
    level: Array | int  # of each spell
    weights: Sequence[Array]


class Moments(NamedTuple):
    """By kind, and by level and interval."""

    sums: Array
    negated_lowest: Largest
    highest: Largest


class Distribution(NamedTuple):
    summary: Table
    truncation: dict[str, tuple[float, float]]


def of_censoring(cohort: Cohort, weighting: Weighting, truncate: Truncation | None) -> Distribution:
    samples = cohort.derived(partial(_censoring_sample, weighting), 2 * 8 * cohort.flow.at_risk.sum())
    return _distribution(samples, ["weight", "stabilized"], [None], cohort.t, truncate)


def of_outcome_rows(
    expansions: Batches, kind: str, levels: Sequence[str | None], t: Array, truncate: Truncation | None
) -> Distribution:
    return _distribution(Reweighted(expansions, _outcome_sample), [kind], levels, t, truncate)


def _censoring_sample(weighting: Weighting, batch: Batch) -> Sample:
    return Sample(batch, 0, Paths(batch, weighting).weights())


def _outcome_sample(expansion: Expansion) -> Sample:
    return Sample(expansion.batch, expansion.batch.facts["level"], expansion.weights()[:1])


def _distribution(
    samples: Batches, kinds: Sequence[str], levels: Sequence[str | None], t: Array, truncate: Truncation | None
) -> Distribution:
    shape = len(levels), len(t)
    moments, t, level = (
        samples.total(_moments, *shape),
        np.tile(t, len(levels)),
        np.array(levels, object).repeat(len(t)),
    )
    lowest, highest = -moments.negated_lowest.value, moments.highest.value
    if highest.max() > LARGEST_WEIGHT:
        raise ModelError(
            f"Positivity fails: by t = {t[(highest.max(axis=0) > LARGEST_WEIGHT).argmax()]}, someone's fitted chance "
            "of their own path is all but 0, so no finite weight exists. Simplify the model, or set an earlier horizon."
        )
    n, shifted, squares = moments.sums.transpose(2, 0, 1)
    bounds = truncate and truncate.bounds
    percentiles = [] if bounds else [p / 100 for p in (truncate and truncate.percentiles) or DEFAULT_PERCENTILES]
    # The strata are each kind's intervals, and then each kind as a whole.
    found = quantiles(
        lambda histograms: samples.total(_histograms, *shape, histograms),
        [list(QUANTILES.values())] * n.size + [percentiles] * len(kinds),
        np.append(n, n.sum(axis=1)),
        np.append(lowest, lowest.min(axis=1)),
        np.append(highest, highest.max(axis=1)),
    )
    by_interval = np.reshape(found[: n.size], (*n.shape, len(QUANTILES)))
    mean = 1 + ratio(shifted, n)
    scatter = (squares - shifted * (mean - 1)).clip(0)

    def summaries() -> Iterator[Table]:
        for k, kind in enumerate(kinds):
            columns = {
                "level": level,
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
    return Distribution(stacked(summaries()), dict(zip(kinds, chosen, strict=True)))


def _first_strata(sample: Sample, intervals: int) -> Array:
    return (sample.batch.first + np.int32(intervals) * sample.level).astype(np.int32)


def _moments(sample: Sample, levels: int, intervals: int) -> Moments:
    found, batch = np.zeros((len(sample.weights), levels * intervals, 5)), sample.batch
    found[..., LOWEST], found[..., HIGHEST] = np.inf, -np.inf
    for weights, own in zip(sample.weights, found, strict=True):
        _add_moments(_first_strata(sample, intervals), batch.start, batch.count, weights, own)
    return Moments(found[..., :LOWEST], Largest(-found[..., LOWEST]), Largest(found[..., HIGHEST]))


def _histograms(sample: Sample, levels: int, intervals: int, histograms: Histograms) -> Counts:
    batch, size, tallied = sample.batch, levels * intervals, []
    strata, counts = _first_strata(sample, intervals), batch.count.astype(np.int64)
    for k, weights in enumerate(sample.weights):
        whole = np.full_like(strata, len(sample.weights) * size + k)
        tallied += [Runs(batch.start, weights, counts, strata + k * size, 1), Runs(batch.start, weights, counts, whole)]
    return histograms.tally(*tallied)


@compiled
def _add_moments(first: Array, start: Array, count: Array, weights: Array, moments: Array) -> None:
    """Sums are taken about 1, which is near most weights, so that the variance keeps its digits."""
    for s in range(len(first)):
        for k in range(start[s + 1] - start[s]):
            weight, own = weights[unsigned(start[s] + k)], unsigned(first[s] + k)
            if weight > 0:
                moments[own, ROWS] += count[s]
                moments[own, SUM] += count[s] * (weight - 1)
                moments[own, SQUARES] += count[s] * (weight - 1) * (weight - 1)
                moments[own, LOWEST] = min(moments[own, LOWEST], weight)
                moments[own, HIGHEST] = max(moments[own, HIGHEST], weight)
