"""The tables of the risk had nobody been censored: overall, by group or strategy, and between those."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from riskset.config.analysis import Weights
from riskset.engine.tables import Table, stacked
from riskset.engine.totals import Array
from riskset.errors import counted, some
from riskset.estimands.curve import Curve, Steps, Truncation, from_on
from riskset.estimands.curve_influence import RiskInfluence
from riskset.estimands.frame import Frame, risk_columns
from riskset.estimands.limits import Estimate, is_uncertain
from riskset.estimands.numbers import numbers
from riskset.estimands.sensitivity import Fates
from riskset.estimands.uncertainty import Limits
from riskset.findings import Finding
from riskset.fits.fitted import Fitted
from riskset.glm.reweighting import Draw
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Weighting

LARGE_HAZARD = 0.1


class Unknown(NamedTuple):
    """By curve: the first interval without a risk, for each reason."""

    censoring: Array  # somebody's hazard is unknown or 1
    impossible: Array  # its strategy prescribes a treatment whose fitted chance is 0
    deserted: Array  # nobody follows its strategy any more

    @property
    def first(self) -> Array:
        return np.min(self, axis=0)


class Survival:
    """Arrays are by [curve, interval, event], where curve 0 is everyone's and the others are the groups'."""

    def __init__(self, cohort: Cohort, settings: Weights) -> None:
        self.cohort, self.settings, self.curve = cohort, settings, Curve(cohort)
        self.numbers = cohort.batches.total(numbers, self.curve.strata, cohort.plan.cluster)
        self.last = last = self.numbers.last.value
        last[0] = max(last[0], cohort.flow.at_risk.nonzero()[0][-1])
        # A strategy keeps its rows when nobody is left to follow it.
        self.followed = ~from_on(np.full_like(last, last[0]) + 1 if cohort.plan.treatment else last + 1, len(cohort.t))
        self.frame = Frame.of(cohort, settings.reference, cohort.t, int(last[last >= 0].min()), has_everyone=True)
        self.unweighted = self.curve.steps(Weighting()).risks
        self.unweighted[from_on(last + 1, len(cohort.t))] = np.nan
        self.tables: dict[str, Table] = {}
        self.findings = list(self._findings())

    def unknown(self, weighting: Weighting) -> Unknown:
        deserted = np.where(self.last < self.last[0], self.last + 1, len(self.cohort.t))
        return Unknown(*self.curve.first_without_weight(weighting), deserted)

    def estimate(self, weighting: Weighting, unknown: Unknown, truncation: Truncation | None = None) -> Estimate:
        """The risks, and then the areas under them at the reported times."""
        steps, reported = self.curve.steps(weighting, truncation), self.frame.reported
        is_unknown = from_on(unknown.first, len(self.cohort.t))
        steps.risks[is_unknown] = steps.time_lost[is_unknown] = np.nan

        def outputs(own: Steps) -> Array:
            return np.hstack([own.risks, own.time_lost[:, reported]])

        def resampled(refitted: Weighting, draw: Draw) -> Array:
            return outputs(self.curve.steps(refitted, reweight=draw))

        has_limits = np.hstack([is_uncertain(steps.risks), steps.time_lost[:, reported] > 0])
        return Estimate(
            outputs(steps),
            has_limits,
            self.frame.reference,
            lambda: RiskInfluence.of(self.curve, steps, reported),
            resampled,
            steps.truncated,
        )

    def add(self, name: str | None, estimate: Estimate, limits: Limits) -> None:
        """Adds the rows of an estimate, which is one model's or that of all the causes together."""
        frame, intervals, counts = self.frame, len(self.cohort.t), self.numbers
        risks, is_group = limits.of(slice(intervals)), np.arange(len(frame.levels))[:, None] > 0
        truncated = np.nan if estimate.truncated is None else estimate.truncated
        columns = risk_columns(risks) | {
            "risk_truncated": np.where(np.isnan(risks.values), np.nan, truncated),
            "risk_unweighted": self.unweighted,
            "at_risk": counts.people.at_risk[..., None],
            "events": counts.people.events,
            "clusters_at_risk": counts.units.at_risk[..., None],
            "cluster_events": counts.units.events,
        }
        found = {"survival": frame.rows(self.followed & ~is_group, columns)}
        if self.cohort.plan.compared:
            found["survival_by_group"] = frame.rows(self.followed & is_group, columns)
            found["survival_contrasts"] = frame.contrasts(self.followed, risks)
        found["restricted_mean"] = self._restricted_means(limits.of(slice(intervals, None)))
        for key, own in found.items():
            self.tables[key] = stacked([self.tables.get(key, {}), own | {"model": [name] * len(own["t"])}])

    def _restricted_means(self, lost: Limits) -> Table:
        frame, own, difference = self.frame, lost.own("plain"), lost.difference()
        time = (self.curve.edges[1:] - self.curve.edges[0])[frame.reported, None]
        compared = np.where(frame.compared(self.followed)[:, frame.reported, None], 1, np.nan)
        columns = {
            "mean": time - lost.values,
            "std_error": own.std_error,
            "conf_low": time - own.high,
            "conf_high": time - own.low,
            "reference": np.where(np.isnan(compared), np.array(None), frame.levels[frame.reference]),
            "difference": (lost.values[frame.reference] - lost.values) * compared,
            "difference_low": -difference.high * compared,
            "difference_high": -difference.low * compared,
        }
        return frame.rows(self.followed[:, frame.reported], columns, frame.reported)

    def add_sensitivity(self, weighting: Weighting, limits: Limits, unknown: Unknown) -> None:
        frame, risks = self.frame, limits.values[:, : len(self.cohort.t)]
        competing = Curve(self.cohort, censoring_competes=True).steps(Weighting(treatment=weighting.treatment)).risks
        competing[from_on(np.minimum(unknown.impossible, unknown.deserted), len(self.cohort.t))] = np.nan
        fates, pieces = [Fates.of(*own) for own in zip(competing, risks, strict=True)], []
        for multiplier in sorted({0, 1, np.inf, *self.settings.multipliers}):
            found = np.array([[own.risks(event, multiplier) for event in range(len(frame.events))] for own in fates])
            columns = {
                "multiplier": np.array(multiplier),
                "risk": found.reshape(risks.transpose(0, 2, 1).shape).transpose(0, 2, 1),
            }
            pieces.append(frame.rows(self.followed, columns))
        self.tables["sensitivity"] = stacked(pieces)
        if self.cohort.plan.compared:
            points, pair = np.full(risks.shape, np.nan), len(frame.levels) == 3
            wanted = np.zeros_like(self.followed)
            wanted[1:, frame.reported] = pair & self.followed[:, frame.reported].all(axis=0)
            for curve, t, event in np.argwhere(np.broadcast_to(wanted[..., None], risks.shape)):
                points[curve, t, event] = fates[curve].tipping_point(event, t, risks[3 - curve, t, event])
            self.tables["tipping_points"] = frame.rows(wanted, {"multiplier": points})

    def _findings(self) -> Iterator[Finding]:
        if self.settings.by and (ungrouped := self.numbers.ungrouped):
            message = f"{counted(ungrouped, 'person', 'people')} with no baseline value of {self.settings.by} count in "
            yield Finding("warning", "missing_group", message + "survival but in no group. Fill it in under history.")
        if len(none := np.argwhere((self.numbers.people.events[1:].sum(axis=1) == 0) & (self.last[1:, None] >= 0))):
            events, levels = self.frame.events, self.frame.levels
            groups = some([f"'{events[event]}' in the group {levels[1 + group]}" for group, event in none])
            message = f"There is no event {groups}. A risk of 0 has no limits, nor has a contrast with it."
            yield Finding("warning", "group_without_events", message)
        yield from time_findings(self.cohort, self.cohort.t[self.followed[0]])


def time_findings(cohort: Cohort, reached: Array) -> Iterator[Finding]:
    if late := [t for t in cohort.plan.reported if t not in reached]:
        ends = some([f"{end:g}" for end in cohort.plan.grid.ends(np.array(late))])
        yield Finding("warning", "times_not_reached", f"Nobody is followed as long as {ends} of weights.times.")


def grid_findings(cohort: Cohort, causes: Sequence[Fitted]) -> Iterator[Finding]:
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
