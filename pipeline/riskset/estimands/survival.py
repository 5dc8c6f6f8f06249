"""The tables of the risk had nobody been censored: overall, by group and between groups."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from riskset.config.analysis import Weights
from riskset.engine.progress import Note
from riskset.engine.tables import Table, ratio, table
from riskset.engine.totals import Array
from riskset.errors import counted, some
from riskset.estimands.curve import Curve
from riskset.findings import Finding
from riskset.fits.bootstrap import replicates
from riskset.fits.fitted import Fitted
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Weighting

LARGE_HAZARD, MANY_FAILURES = 0.1, 0.05
ALL_BUT = 1 - 1e-12


def survival(
    cohort: Cohort, models: Sequence[Fitted], weighting: Weighting, settings: Weights, note: Note
) -> tuple[dict[str, Table], list[Finding]]:
    curve, groups = Curve(cohort), cohort.risk_sets.groups

    def resampled(predictors: Mapping[str, Predictor], draw: Draw) -> Array:
        return curve.risks(weighting.refitted(predictors), draw)

    risks, unweighted = curve.risks(weighting), curve.risks(None)
    risks[curve.lacks_weights(weighting)] = np.nan
    causes = [model for model in models if model.plan in cohort.plan.causes]
    samples = np.reshape(
        found := list(replicates(cohort.batches, causes, resampled, settings, note)), (len(found), *risks.shape)
    )
    failed = settings.bootstrap - len(samples)
    # The samples that can be fitted are no fair share of them all.
    samples = samples[:0] if failed > MANY_FAILURES * settings.bootstrap else samples
    samples[:, ~((risks > 0) & (risks < ALL_BUT))] = np.nan

    events = np.array(cohort.plan.statuses.events, object)
    levels = np.array([None, *(groups.labels or ())] if groups else [None], object)
    followed, group = curve.is_followed(), np.arange(len(levels))[:, None]

    def rows(wanted: Array, **columns: Array) -> Table:
        place = np.broadcast_to(wanted[..., None], risks.shape).nonzero()
        t = cohort.t[place[1]]
        keys = table(level=levels[place[0]], t=t, interval_end=cohort.plan.grid.ends(t), event=events[place[2]])
        return keys | {name: np.broadcast_to(own, risks.shape)[place] for name, own in columns.items()}

    error, low, high = _spread(samples)
    columns = {"risk": risks, "risk_unweighted": unweighted, "std_error": error, "conf_low": low, "conf_high": high}
    tables = {"survival": rows(followed & (group == 0), **columns)}
    if groups:
        reference = slice(len(levels) > 1, 1 + (len(levels) > 1))
        contrasts = {"reference": levels[reference]}
        for name, contrast in ("difference", np.subtract), ("ratio", ratio):
            contrasts[f"risk_{name}"] = contrast(risks, risks[reference])
            _, contrasts[f"{name}_low"], contrasts[f"{name}_high"] = _spread(contrast(samples, samples[:, reference]))
        tables["survival_by_group"] = rows(followed & (group > 0), **columns)
        tables["survival_contrasts"] = rows(followed & followed[reference] & (group > 1), **contrasts)
    eventless = [f"{events[e]} in {levels[g]}" for g, e in zip(*(unweighted[:, -1] == 0).nonzero(), strict=True) if g]
    return tables, [*_grid_findings(cohort, causes), *_findings(settings, failed, curve.counts.ungrouped, eventless)]


def _spread(replicates: Array) -> Array:
    """The standard deviation and the percentile limits; NaN where any replicate is undefined."""
    if len(replicates) < 2:
        return np.full((3, *replicates.shape[1:]), np.nan)
    # The (B + 1)p-th value: with few replicates, the default rule would give limits that are too narrow.
    return np.array(
        [replicates.std(axis=0, ddof=1), *np.quantile(replicates, [0.025, 0.975], axis=0, method="weibull")]
    )


def _grid_findings(cohort: Cohort, causes: Sequence[Fitted]) -> Iterator[Finding]:
    order, rows = cohort.order, cohort.flow.at_risk.sum()
    # What acts at an interval's end, after its events, does so whatever the grid.
    spread = [model for model in causes if not (model.timing == "end" and model.events_first)]
    censoring, events = sum(model.flow.ones.sum() for model in spread) / rows, cohort.census.counts["events"] / rows
    only_intervals = order.only_intervals and all(model.timing != "throughout" for model in spread)
    is_exact = not only_intervals and all(
        own.plan.settings.link == "exponential" or not own.plan.covariates for own in spread
    )
    if censoring and events and not is_exact and max(censoring, events) > LARGE_HAZARD:
        yield Finding(
            "warning" if only_intervals else "info",
            "coarse_grid",
            f"The grid is coarse: {censoring:.0%} are censored and {events:.0%} have an event per interval. "
            + (
                "Only intervals are known, so the tie rule decides who was at risk; give exact times or narrower ones."
                if only_intervals
                else "Check the curve with narrower intervals."
            ),
        )


def _findings(settings: Weights, failed: int, ungrouped: int, eventless: list[str]) -> Iterator[Finding]:
    if failed:
        is_many = failed > MANY_FAILURES * settings.bootstrap
        yield Finding(
            "warning" if is_many else "info",
            "bootstrap_failures",
            f"The model could not be fitted in {failed} of {settings.bootstrap} bootstrap samples, "
            f"{'so there are no limits' if is_many else 'which the limits leave out'}. "
            "Simplify it, or set penalty: firth.",
        )
    if settings.by and ungrouped:
        message = f"{counted(ungrouped, 'person', 'people')} with no baseline value of {settings.by} count in survival "
        yield Finding("warning", "missing_group", message + "but in no group. Fill it in under history.")
    if eventless:
        message = f"There is no event {some(eventless)}. A risk of 0 has no limits, nor has a contrast with it."
        yield Finding("warning", "group_without_events", message)
