"""Observed against fitted censoring, summed by interval, by fitted hazard and by covariate group in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from riskset.analysis.tables import ratio
from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.fit import Fit
from riskset.glm.predictor import Predictor
from riskset.plan.formula import Expression
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort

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
    offsets = np.cumsum([1, *(binning.bins for binning in binnings)])
    places = np.empty((len(binnings), len(batch)), np.uint32)
    for own, offset, into in zip(binnings, offsets, places, strict=False):
        _find_bins(batch.values[own.variable], np.array([offset, own.low, 1 / own.width, own.bins - 1]), into)
    by_row = odds, hazard, hazard.view(np.int64), expected, predictor.link != links.EXPONENTIAL
    results = []
    for weight in [batch.count, batch.weight][: 1 + weighted]:
        spells = batch.first, batch.start, rows.at_risk, rows.censored, weight, batch.count, places
        by_interval, by_hazard, sums = np.zeros((intervals, 4)), np.zeros((HAZARD_BINS, 4)), np.zeros((intervals, 2))
        spell, by_group = np.zeros((bands.max() + 1, 4)), np.zeros((bands.max() + 1, offsets[-1], 4))
        _add_tallies(*spells, *by_row, bands, spell, sums, by_interval, by_hazard, by_group)
        results.append((Tallies(by_interval, by_hazard, by_group[:, 1:]), sums))
    return tuple(results)


@compiled
def _add_tallies(
    first: Array,
    start: Array,
    at_risk: Array,
    censored: Array,
    weight: Array,
    count: Array,
    places: Array,
    odds: Array,
    hazard: Array,
    hazard_bits: Array,
    expected: Array,
    binomial: bool,
    bands: Array,
    spell: Array,
    sums: Array,
    by_interval: Array,
    by_hazard: Array,
    by_group: Array,
) -> None:
    """Each spell is summed by band in `spell`, which is then added to its bin of every variable."""
    for s in range(len(first)):
        if at_risk[s] == 0:
            continue
        w, squared = weight[s], weight[s] * weight[s] / count[s]
        own = slice(start[s], start[s] + at_risk[s])
        own_odds, own_hazard, own_bits, own_expected = odds[own], hazard[own], hazard_bits[own], expected[own]
        own_bands, own_sums, own_intervals = bands[first[s] :], sums[first[s] :], by_interval[first[s] :]
        for k in range(at_risk[s]):
            if own_hazard[k] >= 0:
                own_sums[k, 0] += w
                own_sums[k, 1] += w * own_hazard[k]
            if 0 < own_odds[k] < np.inf:
                observed = w if k == at_risk[s] - 1 and censored[s] else 0.0
                mean, variance = w * own_expected[k], squared * own_expected[k] * (1 - own_expected[k] * binomial)
                _into(own_intervals[k], w, observed, mean, variance)
                _into(by_hazard[max((own_bits[k] >> HAZARD_SHIFT) - FIRST_HAZARD_BIN, 0)], w, observed, mean, variance)
                _into(spell[own_bands[k]], w, observed, mean, variance)
        for band in range(own_bands[0], own_bands[at_risk[s] - 1] + 1):
            tally, groups = spell[band], by_group[band]
            rows, observed, mean, variance = tally[ROWS], tally[OBSERVED], tally[EXPECTED], tally[VARIANCE]
            for g in range(places.shape[0]):
                _into(groups[places[g, s]], rows, observed, mean, variance)
            tally[ROWS] = tally[OBSERVED] = tally[EXPECTED] = tally[VARIANCE] = 0


@compiled
def _find_bins(values: Array, grid: Array, places: Array) -> None:
    """`grid` is the first bin's place, the lowest edge, bins per unit, and the last bin. NaN goes to place 0."""
    offset, low, scale, last = grid[0], grid[1], grid[2], grid[3]
    for s in range(len(values)):
        place = offset + min(max((values[s] - low) * scale + 1e-9, 0.0), last)
        places[s] = np.uint32(np.int32(place if values[s] == values[s] else 0.0))


@compiled
def _into(tally: Array, rows: float, observed: float, expected: float, variance: float) -> None:
    tally[ROWS] += rows
    tally[OBSERVED] += observed
    tally[EXPECTED] += expected
    tally[VARIANCE] += variance
