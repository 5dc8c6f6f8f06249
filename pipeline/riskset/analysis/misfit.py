"""The calibration table, and the findings where observed and fitted censoring differ by more than chance."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from riskset.analysis.calibration import (
    EXPECTED,
    FIRST_HAZARD_BIN,
    HAZARD_SHIFT,
    OBSERVED,
    ROWS,
    VARIANCE,
    Binning,
    Calibration,
    merged,
)
from riskset.analysis.fitted import Fitted
from riskset.analysis.tables import Z_95, Finding, Table, ratio, stacked, table
from riskset.analysis.wald import chi_square_tail
from riskset.engine.totals import Array
from riskset.errors import some

DECILES, GROUPS_OF_A_NUMBER = 10, 5
FALSE_ALARMS = 1e-3  # the chance that a true model raises one, shared among all the tests
MATERIAL_MISS, ENOUGH_EXPECTED = 0.1, 5


class Sets(NamedTuple):
    """Tallies [counted or weighted, ..., level, statistic], with the levels' labels."""

    tallies: Array
    labels: list[str]


def calibration_table(fitted: Fitted, t: Array) -> Table:
    found = fitted.calibration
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


def misfit_findings(fitted: Fitted) -> Iterator[Finding]:
    found, fit = fitted.calibration, fitted.fit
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
        chance = chi_square_tail(float((z[judged] ** 2).sum()), int(judged.sum()))
        return bool(chance < threshold and (judged & material & (np.abs(z) > 3)).any())

    by_time = found.weighted.by_interval
    if misses(_summed(by_time, merged(by_time[:, OBSERVED], 2 * DECILES))):
        advice = "Make the baseline more flexible: rcs(t, 5), or baseline: intervals."
        yield Finding("warning", "miscalibrated_time", f"Observed and fitted censoring differ over time. {advice}")
    if misses(_deciles(found).tallies[1]):
        yield Finding(
            "warning",
            "miscalibrated_hazard",
            "Observed and fitted censoring differ by decile of fitted hazard. Try splines or interactions.",
        )
    if names := [name for name, tallies in groups if misses(tallies.sum(axis=0))]:
        yield Finding(
            "warning",
            "miscalibrated_group",
            f"Observed and fitted censoring differ by {some(names)}. Change its functional form, as with rcs(x, 4), "
            "or add it to the model.",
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
        groups = merged(tallies[0, :, :, ROWS].sum(axis=0), GROUPS_OF_A_NUMBER)
        cuts = [f"{binning.low + binning.width * (k + 1):z.12g}" for k in np.diff(groups).nonzero()[0]]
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
    pull = ratio(Z_95**2, counted[:, ROWS] * np.where(np.isfinite(worth), worth, 1))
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
