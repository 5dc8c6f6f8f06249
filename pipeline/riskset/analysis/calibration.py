"""Observed against fitted censoring, summed by interval, by fitted hazard and by covariate group in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from riskset.analysis.tables import ratio
from riskset.cohort.cohort import Cohort
from riskset.cohort.formula import Expression
from riskset.cohort.models import ModelPlan
from riskset.model import links
from riskset.model.batch import Array, Batch
from riskset.model.compiled import compiled
from riskset.model.fit import Fit
from riskset.model.predictor import Predictor

ROWS, OBSERVED, EXPECTED, VARIANCE = range(4)
MOST_BANDS, FINE_BINS = 8, 60

# A hazard's bin is the leading bits of its double: 32 bins an octave, from 2**-40 up.
HAZARD_SHIFT, HAZARD_BINS = 47, 41 * 32
FIRST_HAZARD_BIN = int(np.float64(2**-40).view(np.int64)) >> HAZARD_SHIFT


class Binning(NamedTuple):
    """A variable in equal bins, the outer two open. A category's bins are its levels."""

    name: str
    variable: int
    low: float
    width: float
    bins: int
    labels: Sequence[str] | None


class Tallies(NamedTuple):
    """ROWS, OBSERVED, EXPECTED and VARIANCE of the fitted rows that are not at a limit."""

    by_interval: Array
    by_hazard: Array
    by_group: Array  # [band of intervals, bin of all the binnings in turn]


class Hazards(NamedTuple):
    mean: Array
    weighted_mean: Array


@dataclass(frozen=True)
class Calibration:
    binnings: list[Binning]
    bands: Array  # each interval's
    counted: Tallies
    weighted: Tallies  # by sampling weights; the same if there are none
    hazards: Hazards

    @property
    def fitted_rows(self) -> Array:
        return self.counted.by_interval[:, ROWS]


def calibrate(cohort: Cohort, model: ModelPlan, fit: Fit) -> Calibration:
    groups = [] if model.parent else cohort.plan.groups or model.covariates
    binnings = [_binning(cohort, expression) for expression in groups]
    bands = merged(fit.survey.censored, MOST_BANDS)
    totals = cohort.batches.total(_tally, fit.predictor, binnings, bands, bool(cohort.plan.sampling_weight))
    (counted, sums), (weighted, weighted_sums) = totals[0], totals[-1]
    means = [ratio(own[:, 1], own[:, 0]) for own in (sums, weighted_sums)]
    return Calibration(binnings, bands, counted, weighted, Hazards(*means))


def merged(sizes: Array, groups: int) -> Array:
    """Numbers neighbouring bins into at most this many groups of about equal size."""
    middle = (np.cumsum(sizes) - sizes / 2) / (sizes.sum() or 1)
    share = np.minimum(middle * groups + 1e-9, groups - 1).astype(int)
    used = np.unique(share[sizes > 0]) if sizes.any() else np.zeros(1)
    return np.searchsorted(used, share).clip(max=len(used) - 1)


def _binning(cohort: Cohort, expression: Expression) -> Binning:
    factor = cohort.factor(expression)
    variable, profile = cohort.space.index[factor.variables[0]], cohort.profiles[factor.variables[0]]
    name = factor.name if len(factor.variables) == 1 else ", ".join(expression.columns)
    if factor.level_count or not profile.spread:
        return Binning(
            name, variable, 0, 1, factor.level_count or 1, factor.levels or ("0", "1")[: 2 * factor.binary] or ("all",)
        )
    low, high = (
        max(profile.lowest, profile.mean - 3 * profile.spread),
        min(profile.highest, profile.mean + 3 * profile.spread),
    )
    power = 10.0 ** floor(log10((high - low) / FINE_BINS))
    width = next(power * step for step in (1, 2, 5, 10) if power * step * FINE_BINS >= (high - low) * (1 - 1e-9))
    return Binning(name, variable, floor(low / width + 1e-9) * width, width, ceil((high - low) / width) + 1, None)


def _tally(
    batch: Batch, predictor: Predictor, binnings: list[Binning], bands: Array, weighted: bool
) -> tuple[tuple[Tallies, Array], ...]:
    rows, intervals = predictor.scope.rows(batch), len(bands)
    odds = predictor.odds(batch, rows)
    expected = hazard = links.hazard(predictor.link, odds)
    if predictor.link == links.EXPONENTIAL:
        last = batch.start[1:] - 1
        expected = odds.copy()
        expected[last] *= batch.exposure / predictor.row_lengths(batch)[last]
    grid = np.array([binning[1:5] for binning in binnings], float).reshape(-1, 4)
    results = []
    for weight in [batch.count, batch.weight][: 1 + weighted]:
        shapes = (intervals, 4), (HAZARD_BINS, 4), (bands.max() + 1, int(grid[:, 3].sum()), 4)
        tallies, sums = Tallies(*map(np.zeros, shapes)), np.zeros((intervals, 2))
        spells = batch.first, batch.start, rows.at_risk, rows.censored, weight, batch.count, batch.values
        by_row = odds, hazard, hazard.view(np.int64), expected, predictor.link != links.EXPONENTIAL
        _add(*spells, *by_row, grid, bands, sums, *tallies)
        results.append((tallies, sums))
    return tuple(results)


@compiled
def _add(
    first: Array,
    start: Array,
    at_risk: Array,
    censored: Array,
    weight: Array,
    count: Array,
    values: Array,
    odds: Array,
    hazard: Array,
    hazard_bits: Array,
    expected: Array,
    binomial: bool,
    grid: Array,
    bands: Array,
    sums: Array,
    by_interval: Array,
    by_hazard: Array,
    by_group: Array,
) -> None:
    for s in range(len(first)):
        w, squared = weight[s], weight[s] * weight[s] / count[s]
        band_rows = band_observed = band_expected = band_variance = 0.0
        for k in range(at_risk[s]):
            row, t, is_last = start[s] + k, first[s] + k, k == at_risk[s] - 1
            if hazard[row] >= 0:
                sums[t, 0] += w
                sums[t, 1] += w * hazard[row]
            if 0 < odds[row] < np.inf:
                observed, own = w * (is_last and censored[s]), w * expected[row]
                variance = squared * expected[row] * (1 - expected[row] * binomial)
                place = max((hazard_bits[row] >> HAZARD_SHIFT) - FIRST_HAZARD_BIN, 0)
                _into(by_interval[t], w, observed, own, variance)
                _into(by_hazard[place], w, observed, own, variance)
                band_rows, band_observed = band_rows + w, band_observed + observed
                band_expected, band_variance = band_expected + own, band_variance + variance
            if band_rows and (is_last or bands[t + 1] != bands[t]):
                offset = 0
                for g in range(len(grid)):
                    value, bins = values[int(grid[g, 0]), s], grid[g, 3]
                    if value == value:
                        place = offset + int(min(max((value - grid[g, 1]) / grid[g, 2] + 1e-9, 0.0), bins - 1))
                        _into(by_group[bands[t], place], band_rows, band_observed, band_expected, band_variance)
                    offset += int(bins)
                band_rows = band_observed = band_expected = band_variance = 0.0


@compiled
def _into(tally: Array, rows: float, observed: float, expected: float, variance: float) -> None:
    tally[ROWS] += rows
    tally[OBSERVED] += observed
    tally[EXPECTED] += expected
    tally[VARIANCE] += variance
