"""The tables of the risk had nobody been censored: overall, by group and between groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskset.config.analysis import Weights
from riskset.engine.progress import Note
from riskset.engine.tables import Table, ratio, stacked
from riskset.engine.totals import Array
from riskset.errors import counted, some
from riskset.estimands.curve import Curve, Steps
from riskset.estimands.curve_influence import RiskInfluence
from riskset.estimands.influence import variances
from riskset.estimands.numbers import numbers
from riskset.estimands.sensitivity import Fates
from riskset.estimands.uncertainty import Normal, Percentiles
from riskset.findings import Finding
from riskset.fits.bootstrap import replicates
from riskset.fits.fitted import Fitted
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Weighting

LARGE_HAZARD, MANY_FAILURES = 0.1, 0.05
ALL_BUT = 1 - 1e-12


class Survival:
    """Arrays are by [curve, interval, event], where curve 0 is everyone's and the others are the groups'."""

    def __init__(self, cohort: Cohort, settings: Weights, note: Note) -> None:
        self.cohort, self.settings, self.note, groups = cohort, settings, note, cohort.risk_sets.groups
        self.curve = Curve(cohort)
        self.events = np.array(cohort.plan.statuses.events, object)
        self.levels = np.array([None, *(groups.labels or () if groups else ())], object)
        wanted_level = None if settings.reference is None else str(settings.reference)
        self.reference = 1 + groups.reference(wanted_level, "weights.reference") if groups and groups.levels else 0
        self.numbers = cohort.batches.total(numbers, self.curve.strata, cohort.plan.cluster)
        last = self.numbers.last.value
        last[0] = max(last[0], cohort.flow.at_risk.nonzero()[0][-1])
        self.followed = np.arange(len(cohort.t)) <= last[:, None]
        wanted = [t - cohort.intervals.start for t in cohort.plan.reported if t in cohort.intervals]
        self.reported = wanted if cohort.plan.reported else [int(last[last >= 0].min())]
        self.unweighted = self.curve.steps(None).risks
        self.tables: dict[str, Table] = {}
        self.findings = list(self._findings())

    def add(
        self, name: str | None, causes: Sequence[Fitted], weighting: Weighting, bounds: tuple[float, float] | None
    ) -> Array:
        """Adds the rows of one model, or of all the causes together. Returns the risks."""
        steps = self.curve.known_steps(weighting)
        truncated = self.curve.steps(replace(weighting, bounds=bounds)).risks if bounds else np.nan
        truncated = np.where(np.isnan(steps.risks), np.nan, truncated)
        risks, lost = self._with_limits(causes, weighting, steps)
        curves = np.arange(len(self.levels))[:, None]
        counts = {"at_risk": self.numbers.at_risk[0, ..., None], "events": self.numbers.events[0]}
        counts |= {"clusters_at_risk": self.numbers.at_risk[-1, ..., None], "cluster_events": self.numbers.events[-1]}
        columns = {"risk": steps.risks, "risk_truncated": truncated, "risk_unweighted": self.unweighted, **counts}
        columns |= dict(zip(("std_error", "conf_low", "conf_high"), risks.own("risk"), strict=True))
        is_compared = self.followed & self.followed[self.reference] & (curves > 0) & (curves != self.reference)
        found = {"survival": self._rows(self.followed & (curves == 0), columns)}
        if self.settings.by:
            contrasts = {
                "reference": self.levels[[self.reference]],
                "risk_difference": steps.risks - steps.risks[self.reference],
                "risk_ratio": ratio(steps.risks, steps.risks[self.reference]),
                **_named("difference", risks.difference()),
                **_named("ratio", risks.ratio()),
            }
            found["survival_by_group"] = self._rows(self.followed & (curves > 0), columns)
            found["survival_contrasts"] = self._rows(is_compared, contrasts)
        found["restricted_mean"] = self._restricted_means(lost, is_compared)
        for key, own in found.items():
            self.tables[key] = stacked([self.tables.get(key, {}), own | {"model": [name] * len(own["t"])}])
        self.findings += _grid_findings(self.cohort, causes) if bounds else ()
        return steps.risks

    def _with_limits(
        self, causes: Sequence[Fitted], weighting: Weighting, steps: Steps
    ) -> Sequence[Normal | Percentiles]:
        """Of the risks, and of the areas under them at the reported times."""
        cohort, intervals = self.cohort, len(self.cohort.t)

        def outputs(own: Steps) -> Array:
            return np.hstack([own.risks, own.time_lost[:, self.reported]])

        def resampled(predictors: Mapping[str, Predictor], draw: Draw) -> Array:
            return outputs(self.curve.steps(weighting.refitted(predictors), draw))

        values, halves = outputs(steps), (slice(intervals), slice(intervals, None))
        has_limits = np.hstack([(steps.risks > 0) & (steps.risks < ALL_BUT), steps.time_lost[:, self.reported] > 0])
        if self.settings.bootstrap or not len(self.events):
            found = list(replicates(cohort.batches, causes, resampled, self.settings, self.note))
            failed = self.settings.bootstrap - len(found)
            self.findings += _bootstrap_findings(failed, self.settings.bootstrap)
            # The samples that can be fitted are no fair share of them all.
            found = [] if failed > MANY_FAILURES * self.settings.bootstrap else found
            samples = np.where(has_limits, np.reshape(found, (len(found), *values.shape)), np.nan)
            return [Percentiles(values[:, half], self.reference, samples[:, :, half]) for half in halves]
        estimand, inverses = (
            RiskInfluence.of(self.curve, steps, self.reported),
            [own.fit.covariance_model for own in causes],
        )
        *moments, units = variances(cohort.batches, estimand, weighting, inverses, self.reference)
        own, shared = (np.where(has_limits, np.reshape(one, values.shape), np.nan) for one in moments)
        freedom = units - 1 if cohort.plan.cluster else np.inf
        return [Normal(values[:, half], self.reference, own[:, half], shared[:, half], freedom) for half in halves]

    def _restricted_means(self, lost: Normal | Percentiles, is_compared: Array) -> Table:
        time = (self.curve.edges[1:] - self.curve.edges[0])[self.reported, None]
        own, difference = lost.own("plain"), lost.difference()
        compared = np.where(is_compared[:, self.reported, None], 1, np.nan)
        columns = {
            "mean": time - lost.values,
            "std_error": own.std_error,
            "conf_low": time - own.high,
            "conf_high": time - own.low,
            "reference": np.where(np.isnan(compared), np.array(None), self.levels[self.reference]),
            "difference": (lost.values[self.reference] - lost.values) * compared,
            "difference_low": -difference.high * compared,
            "difference_high": -difference.low * compared,
        }
        return self._rows(self.followed[:, self.reported], columns, self.reported)

    def add_sensitivity(self, risks: Array) -> None:
        competing = Curve(self.cohort, censoring_competes=True).steps(None).risks
        fates, pieces = [Fates.of(*own) for own in zip(competing, risks, strict=True)], []
        for multiplier in sorted({0, 1, np.inf, *self.settings.multipliers}):
            found = np.array([[own.risks(event, multiplier) for event in range(len(self.events))] for own in fates])
            columns = {
                "multiplier": np.array(multiplier),
                "risk": found.reshape(risks.transpose(0, 2, 1).shape).transpose(0, 2, 1),
            }
            pieces.append(self._rows(self.followed, columns))
        self.tables["sensitivity"] = stacked(pieces)
        if self.settings.by:
            points, pair = np.full(risks.shape, np.nan), len(self.levels) == 3
            wanted = np.zeros_like(self.followed)
            wanted[1:, self.reported] = pair & self.followed[:, self.reported].all(axis=0)
            for curve, t, event in np.argwhere(np.broadcast_to(wanted[..., None], risks.shape)):
                points[curve, t, event] = fates[curve].tipping_point(event, t, risks[3 - curve, t, event])
            self.tables["tipping_points"] = self._rows(wanted, {"multiplier": points})

    def _rows(self, wanted: Array, columns: Mapping[str, Array], intervals: Sequence[int] | None = None) -> Table:
        """One for each event, of each curve and interval that is `wanted`."""
        shape = (*wanted.shape, len(self.events))
        place = np.broadcast_to(wanted[..., None], shape).nonzero()
        at = place[1] if intervals is None else np.array(intervals, int)[place[1]]
        keys = {"level": self.levels[place[0]], "t": self.cohort.t[at], "event": self.events[place[2]]}
        keys["reported"] = np.isin(at, self.reported)
        return keys | {name: np.broadcast_to(own, shape)[place] for name, own in columns.items()}

    def _findings(self) -> Iterator[Finding]:
        if self.settings.by and (ungrouped := self.numbers.ungrouped):
            message = f"{counted(ungrouped, 'person', 'people')} with no baseline value of {self.settings.by} count in "
            yield Finding("warning", "missing_group", message + "survival but in no group. Fill it in under history.")
        if len(none := np.argwhere(self.unweighted[1:, -1] == 0)):
            groups = some([f"'{self.events[event]}' in the group {self.levels[1 + group]}" for group, event in none])
            message = f"There is no event {groups}. A risk of 0 has no limits, nor has a contrast with it."
            yield Finding("warning", "group_without_events", message)
        if late := [t for t in self.cohort.plan.reported if t not in self.cohort.t[self.followed[0]]]:
            ends = some([f"{end:g}" for end in self.cohort.plan.grid.ends(np.array(late))])
            yield Finding("warning", "times_not_reached", f"Nobody is followed as long as {ends} of weights.times.")


def _named(contrast: str, spread: Sequence[Array]) -> dict[str, Any]:
    return {f"{contrast}_{name}": own for name, own in zip(("std_error", "low", "high"), spread, strict=True)}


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


def _bootstrap_findings(failed: int, samples: int) -> Iterator[Finding]:
    if failed:
        is_many = failed > MANY_FAILURES * samples
        yield Finding(
            "warning" if is_many else "info",
            "bootstrap_failures",
            f"The model could not be fitted in {failed} of {samples} bootstrap samples, "
            f"{'so there are no limits' if is_many else 'which the limits leave out'}. "
            "Simplify it, or set penalty: firth.",
        )
