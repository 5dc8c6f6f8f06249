"""The observed against the fitted: by interval, by fitted hazard and by covariate group, summed in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np

from riskset.diagnostics.accounting import flow_table
from riskset.engine.tables import Table, ratio, stacked, table
from riskset.engine.totals import Array
from riskset.errors import some
from riskset.findings import Finding
from riskset.fits.fitted import Fitted
from riskset.fits.inference import critical_value, p_value
from riskset.glm import links
from riskset.glm.batch import Batch, opening
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.fit import Fit
from riskset.glm.predictor import Predictor
from riskset.plan.formula import Expression
from riskset.risksets.cohort import Cohort

ROWS, OBSERVED, EXPECTED, VARIANCE = range(4)
MOST_BANDS, FINE_BINS, DECILES, GROUPS_OF_A_NUMBER = 8, 60, 10, 5
FALSE_ALARMS = 1e-3  # the chance that a true model raises one, shared among all the tests
MATERIAL_MISS, ENOUGH_EXPECTED = 0.1, 5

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


def calibrate(cohort: Cohort, model: Fitted) -> Calibration:
    fit, groups = model.fit, [] if model.plan.role == "numerator" else cohort.plan.groups or model.plan.covariates
    binnings = [_binning(cohort, expression) for expression in groups]
    bands = merged(fit.survey.ones, MOST_BANDS)
    totals = cohort.rows_of(model.plan).total(_tally, fit.predictor, binnings, bands, cohort.plan.sampling_weight)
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
    rows, intervals = predictor.response.rows(batch), len(bands)
    odds = predictor.odds(batch, rows)
    expected = hazard = links.hazard(predictor.link, odds)
    if predictor.link == links.EXPONENTIAL:
        last = batch.start[1:] - 1
        expected = odds.copy()
        expected[last] *= batch.exposure / predictor.row_lengths(batch)[last]
    offsets = np.cumsum([1, *(binning.bins for binning in binnings)])
    places = np.empty((len(binnings), len(batch)), np.uint32)
    for own, offset, into in zip(binnings, offsets, places, strict=False):
        _find_bins(batch.values.of(own.variable), float(offset), float(own.low), 1 / own.width, own.bins - 1.0, into)
    by_row, results = (odds, hazard, hazard.view(np.int64), expected), []
    for weight in [batch.count, batch.weight][: 1 + weighted]:
        spells = batch.first, batch.start, rows.at_risk, rows.ones, weight, batch.count, places
        tallies = Tallies(*map(np.zeros, [(intervals, 4), (HAZARD_BINS, 4), (bands.max() + 1, offsets[-1], 4)]))
        sums = np.zeros((intervals, 2))
        _add_tallies(spells, by_row, predictor.link != links.EXPONENTIAL, bands, tallies, sums)
        results.append((tallies._replace(by_group=tallies.by_group[:, 1:]), sums))
    return tuple(results)


@compiled
def _add_tallies(
    spells: tuple[Array, ...],
    by_row: tuple[Array, ...],
    binomial: bool,
    bands: Array,
    tallies: Tallies,
    sums: Array,
) -> None:
    """Each spell is summed by band, and then added to its bin of every variable."""
    (first, start, at_risk, censored, weight, count, places), (odds, hazard, hazard_bits, expected) = spells, by_row
    by_interval, by_hazard, by_group = tallies[0].reshape(-1), tallies[1].reshape(-1), tallies[2].reshape(-1)
    bins = tallies.by_group.shape[1]
    for s in range(len(first)):
        w, squared, length = weight[s], weight[s] * weight[s] / count[s], unsigned(at_risk[s])
        spell, last = (0.0, 0.0, 0.0, 0.0), length - unsigned(1) if length else length
        for k in range(length):
            row, t = unsigned(start[s]) + k, unsigned(first[s]) + k
            if 0 < odds[row] < np.inf:
                observed = w if k == last and censored[s] else 0.0
                own = w, observed, w * expected[row], squared * expected[row] * (1 - expected[row] * binomial)
                _into(by_interval, t, own)
                _into(by_hazard, max((hazard_bits[row] >> HAZARD_SHIFT) - FIRST_HAZARD_BIN, 0), own)
                spell = spell[0] + own[0], spell[1] + own[1], spell[2] + own[2], spell[3] + own[3]
            if hazard[row] >= 0:
                sums[t, 0] += w
                sums[t, 1] += w * hazard[row]
            if k == last or bands[t + unsigned(1)] != bands[t]:
                for g in range(len(places)):
                    _into(by_group, bands[t] * bins + places[g, s], spell)
                spell = 0.0, 0.0, 0.0, 0.0


@compiled
def _find_bins(values: Array, offset: float, low: float, scale: float, last: float, places: Array) -> None:
    """From the first bin's place, the lowest edge, bins per unit, and the last bin. NaN goes to place 0."""
    for s in range(len(values)):
        place = offset + min(max((values[s] - low) * scale + 1e-9, 0.0), last)
        places[s] = np.uint32(np.int32(place if values[s] == values[s] else 0.0))


@inlined
def _into(tallies: Array, place: int, own: tuple[float, float, float, float]) -> None:
    at = unsigned(4 * place)
    for statistic in range(4):
        tallies[at + unsigned(statistic)] += own[statistic]


def intervals_table(cohort: Cohort, fitted: Fitted, found: Calibration) -> Table:
    used, hazards = fitted.flow.at_risk > 0, found.hazards
    columns = flow_table(cohort, fitted.flow) | {
        "fitted_hazard": hazards.mean[used],
        # Those at risk in an interval have the histories that the uncensored have come to by then.
        "marginal_uncensored": np.cumprod(1 - hazards.weighted_mean[used]),
    }
    of_exits = ("entries", "events", "other_exits", "marginal_uncensored") if fitted.plan.about != "censoring" else ()
    return columns | dict.fromkeys(of_exits, np.full(used.sum(), np.nan))


class Sets(NamedTuple):
    """Tallies [counted or weighted, ..., level, statistic], with the levels' labels."""

    tallies: Array
    labels: list[str]


def calibration_table(found: Calibration, t: Array) -> Table:
    deciles = _deciles(found)
    pieces = [
        _rows(_both(found, "by_interval"), "interval", first_t=t, last_t=t),
        _rows(deciles.tallies, "decile", level=deciles.labels, position=np.arange(len(deciles.labels)) + 1),
    ]
    for binning, (tallies, labels) in _groups(found):
        place = {"variable": binning.name, "level": labels, "position": np.arange(len(labels)) + 1}
        pieces.append(_rows(tallies.sum(axis=1), "group", **place))
        for band in range(tallies.shape[1]):
            own = t[found.bands == band]
            pieces.append(_rows(tallies[:, band], "interval_by_group", first_t=own[0], last_t=own[-1], **place))
    return stacked(pieces)


def misfit_findings(found: Calibration, fit: Fit) -> Iterator[Finding]:
    """Where what is observed differs from the fit by more than chance."""
    differ = f"Observed and fitted {fit.problem.about} differ"
    groups = [(binning.name, sets.tallies[1]) for binning, sets in _groups(found)]
    threshold = FALSE_ALARMS / (2 + 2 * len(groups))
    # Clones and other clusters repeat their censorings, which would pass for a miss.
    inflation = np.nan_to_num(ratio(fit.covariance.diagonal(), fit.covariance_model.diagonal()))
    sampling = ratio(found.weighted.by_interval[:, VARIANCE].sum(), found.weighted.by_interval[:, EXPECTED].sum())
    dispersion = max(np.median(inflation) / max(sampling, 1e-300), 1) if len(inflation) else 1

    def misses(tallies: Array) -> bool:
        tallies = tallies.reshape(-1, 4)
        z = _z(tallies) / dispersion**0.5
        judged = ratio(tallies[:, EXPECTED] ** 2, tallies[:, VARIANCE]) >= ENOUGH_EXPECTED
        material = np.abs(ratio(tallies[:, OBSERVED], tallies[:, EXPECTED]) - 1) > MATERIAL_MISS
        chance = p_value(float((z[judged] ** 2).sum()), int(judged.sum()))
        return bool(chance < threshold and (judged & material & (np.abs(z) > 3)).any())

    by_time = found.weighted.by_interval
    if misses(_summed(by_time, merged(by_time[:, OBSERVED], 2 * DECILES))):
        advice = "Make the baseline more flexible: rcs(t, 5), or baseline: intervals."
        yield Finding("warning", "miscalibrated_time", f"{differ} over time. {advice}")
    if misses(_deciles(found).tallies[1]):
        yield Finding(
            "warning",
            "miscalibrated_hazard",
            f"{differ} by decile of the fit. Try splines or interactions.",
        )
    if names := [name for name, tallies in groups if misses(tallies.sum(axis=0))]:
        yield Finding(
            "warning",
            "miscalibrated_group",
            f"{differ} by {some(names)}. Change its functional form, as with rcs(x, 4), or add it to the model.",
        )
    if names := [name for name, tallies in groups if misses(_without_margins(tallies))]:
        yield Finding(
            "warning",
            "miscalibrated_group_over_time",
            f"The effect of {some(names)} changes over time in a way that the model misses. Add a time interaction, "
            "such as x:t.",
        )


def _both(found: Calibration, name: str) -> Array:
    return np.array([getattr(found.counted, name), getattr(found.weighted, name)])


def _summed(tallies: Array, groups: Array) -> Array:
    """Neighbouring bins, on the last axis but one, added up by their group."""
    return np.add.reduceat(tallies, np.searchsorted(groups, np.unique(groups)), axis=-2)


def _deciles(found: Calibration) -> Sets:
    tallies = _both(found, "by_hazard")
    sizes = tallies[0, :, ROWS]
    if not sizes.any():
        return Sets(tallies[:, :0], [])
    groups = merged(sizes, DECILES)
    edges = ((np.arange(len(sizes) + 1) + FIRST_HAZARD_BIN) << HAZARD_SHIFT).view(float).clip(max=1)
    used = [((groups == group) & (sizes > 0)).nonzero()[0] for group in np.unique(groups)]
    return Sets(_summed(tallies, groups), [f"{edges[own[0]]:.3g} to {edges[own[-1] + 1]:.3g}" for own in used])


def _groups(found: Calibration) -> Iterator[tuple[Binning, Sets]]:
    ends = np.cumsum([binning.bins for binning in found.binnings])
    for binning, tallies in zip(found.binnings, np.split(_both(found, "by_group"), ends, axis=2), strict=False):
        if binning.labels:
            yield binning, Sets(tallies, list(binning.labels))
            continue
        groups = merged(sizes := tallies[0, :, :, ROWS].sum(axis=0), GROUPS_OF_A_NUMBER)
        # A group starts at its first bin that holds anything, which for a score or a count is at one of its values.
        used = sizes.nonzero()[0]
        cuts = [f"{binning.low + binning.width * k:z.12g}" for k in used[opening(groups[used])][1:]]
        between = [f"{low} to < {high}" for low, high in pairwise(cuts)]
        yield binning, Sets(_summed(tallies, groups), [f"< {cuts[0]}", *between, f">= {cuts[-1]}"] if cuts else ["all"])


def _without_margins(tallies: Array) -> Array:
    """Scales what is expected in each band and group to their observed totals, so that only an interaction is left."""
    tallies = tallies.copy()
    for axis in (0, 1) * 5:
        totals = tallies.sum(axis=axis, keepdims=True)
        tallies[..., EXPECTED:] *= np.nan_to_num(ratio(totals[..., OBSERVED], totals[..., EXPECTED]))[..., None]
    return tallies


def _z(tallies: Array) -> Array:
    """The signed root of the deviance, which is close to normal for small counts too."""
    observed, expected = tallies[:, OBSERVED], tallies[:, EXPECTED]
    excess = observed - expected
    deviance = 2 * (observed * np.log1p(np.where(observed > 0, ratio(excess, expected), 0)) - excess)
    return np.sign(excess) * np.sqrt(deviance.clip(0) * ratio(expected, tallies[:, VARIANCE]))


def _rows(tallies: Array, kind: str, **place: Any) -> Table:
    counted, weighted = tallies
    observed = ratio(weighted[:, OBSERVED], weighted[:, ROWS])
    # Wilson's limits, for the number of unweighted rows that would be as precise.
    spread = [ratio(own[:, VARIANCE], own[:, EXPECTED] ** 2) for own in tallies]
    worth = ratio(*spread)
    pull = ratio(critical_value() ** 2, counted[:, ROWS] * np.where(np.isfinite(worth), worth, 1))
    middle, reach = (
        (observed + pull / 2) / (1 + pull),
        np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull),
    )
    whole = table(
        kind=kind,
        **dict.fromkeys(["variable", "level", "position", "first_t", "last_t"]) | place,
        at_risk=counted[:, ROWS],
        censored=counted[:, OBSERVED],
        expected=counted[:, EXPECTED],
        observed_hazard=observed,
        fitted_hazard=ratio(weighted[:, EXPECTED], weighted[:, ROWS]),
        conf_low=(middle - reach).clip(0),
        conf_high=(middle + reach).clip(max=1),
        z=_z(weighted),
    )
    used = (counted[:, ROWS] > 0).nonzero()[0].tolist()
    return {name: [values[k] for k in used] for name, values in whole.items()}
