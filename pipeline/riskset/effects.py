"""From fitted weights to the answer: the curves, the outcome models, standardised risks, and the limits of them all."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from riskset.diagnostics.adherence import adherence_tables
from riskset.diagnostics.confounding import Confounding
from riskset.diagnostics.model_findings import cells_at_limits
from riskset.diagnostics.weight_findings import changing_within_people, uneven_weights
from riskset.engine.tables import Table
from riskset.errors import DataError, ModelError, some
from riskset.estimands.curve import Truncation
from riskset.estimands.limits import Estimate, Limiter
from riskset.estimands.outcome import Outcome, outcome_cohort, outcome_intervals
from riskset.estimands.standardisation import Standardisation, first_unknown_in_trials, obstacles
from riskset.estimands.survival import Survival, Unknown, grid_findings, time_findings
from riskset.findings import Finding
from riskset.fits.fitted import Fitted, fit_model
from riskset.glm.batch import Batches
from riskset.plan.comparison import stabilisers
from riskset.risksets.cohort import Cohort
from riskset.risksets.factors import label
from riskset.risksets.risk_sets import Workspace
from riskset.weights.distribution import of_outcome_rows
from riskset.weights.outcome_rows import OutcomeRows, expansions
from riskset.weights.paths import Weighting


class Effects:
    """`fitted` gains the outcome models, and `truncation` the bounds of the weights of their rows."""

    def __init__(
        self,
        work: Workspace,
        cohort: Cohort,
        fitted: dict[str, Fitted],
        weighting: Weighting,
        truncation: dict[str, tuple[float, float]],
    ) -> None:
        assert work.config.weights is not None
        self.work, self.cohort, self.fitted, self.weighting = work, cohort, fitted, weighting
        self.settings, self.truncation = work.config.weights, truncation
        self.limiter = Limiter(cohort, self.settings, fitted, work.progress.note)
        self.t = np.array(outcome_intervals(cohort))
        self.tables: dict[str, Table] = {}
        self.findings: list[Finding] = []

    def estimate(self, alternatives: Mapping[str, Weighting]) -> None:
        """Each of the other models of censoring gets its curve too."""
        cohort, plan, weighting, step = self.cohort, self.cohort.plan, self.weighting, self.work.progress.step
        estimates: list[Estimate] = []
        survival = standardisation = outcome = None
        if plan.has_curve:
            with step("survival curve"):
                survival = Survival(cohort, self.settings)
                unknown = survival.unknown(weighting)
                self._require_overlap(unknown)
            unknown_by_level = Unknown(*(own[1:] if len(own) > 1 else own for own in unknown))
        if plan.treatment or plan.outcome:
            with step("treatment weights" if plan.treatment else "weights"):
                rows, expanded = self._weigh_rows()
            if plan.trials:
                unknown_by_level = self._unknown_in_trials(rows)
            self.findings += self._support_findings(unknown_by_level) if plan.treatment else ()
        if survival:
            with step("survival curve"):
                own_factors = bool(plan.treatment and plan.treatment.strategies)
                bounds = self.truncation["stabilized"], self.truncation.get("combined_stabilized")
                estimates.append(survival.estimate(weighting, unknown, Truncation(*bounds, own_factors)))
        if plan.outcome:
            outcome = self._fit(rows, expanded)
            if standardisation := self._standardisation(outcome):
                # Through the model, every level rests on everybody's censoring weights.
                first = np.minimum(unknown_by_level.impossible, unknown_by_level.censoring.min())
                with step("standardising"):
                    estimates.append(standardisation.estimate(first))
        with step("limits"):
            limits, outcome_models, findings = self.limiter(weighting, estimates, outcome)
            self.fitted |= {model.plan.name: model for model in outcome_models}
            self.findings += findings
            self.tables |= standardisation.tables(limits[-1]) if standardisation else {}
        if survival:
            with step("survival curve"):
                causes = [self.fitted[model.name] for model in plan.causes]
                survival.add(causes[0].plan.name if causes[0].plan.role == "model" else None, estimates[0], limits[0])
                survival.add_sensitivity(weighting, limits[0], unknown)
                for name, other in alternatives.items():
                    estimate = survival.estimate(other, survival.unknown(other))
                    (own,), _, findings = self.limiter(other, [estimate])
                    survival.add(name, estimate, own)
                    self.findings += findings
                self.tables |= survival.tables
                self.findings += [*survival.findings, *grid_findings(cohort, causes)]

    def _require_overlap(self, unknown: Unknown) -> None:
        treatment = self.cohort.plan.treatment
        is_needed = treatment and not treatment.changes and treatment.settings.target == "everyone"
        if is_needed and unknown.impossible.min() < len(self.t):
            nobody, everybody = (cells_at_limits(self.fitted["initial"], hazard) for hazard in (0, 1))
            where = [
                f"{who} is treated in {some(own, 10)}"
                for who, own in {"nobody": nobody, "everybody": everybody}.items()
                if own
            ]
            raise ModelError(
                f"treatment: {', and '.join(where)}, so the other arm has nobody to stand for them. Merge levels, "
                "leave them out with followup.where, or set treatment.target: overlap."
            )

    def _weigh_rows(self) -> tuple[OutcomeRows, Batches]:
        cohort, plan, outcome = self.cohort, self.cohort.plan, self.cohort.plan.outcome
        for numerator in stabilisers(self.work.config, plan.models):
            if changing := changing_within_people(cohort, numerator.covariates):
                raise DataError(
                    f"{numerator.formula_key}: {some(changing)} changes within a person, so the weights would leave "
                    "the selection by it uncorrected. Keep its first_value(...) OVER past under history."
                )
        rows = OutcomeRows.of(cohort, self.weighting, outcome.is_stabilised if outcome else True)
        expanded, kind = expansions(cohort, rows), "stabilized" if rows.stabilised else "weight"
        if plan.treatment:
            confounding = Confounding(cohort, self.weighting.treatment)
            self.tables |= confounding.tables() | adherence_tables(cohort)
            self.findings += confounding.findings()
            self.tables["arm_weights"] = summary = self._summary(expanded, kind)
            self.findings += uneven_weights(
                summary, "Some are all but sure of the other treatment, or of being censored"
            )
            if plan.has_curve and not rows.stabilised:
                self._summary(expansions(cohort, replace(rows, stabilised=True)), "stabilized")
        if outcome and outcome.is_truncated:
            rows = replace(rows, bounds=self.truncation[f"combined_{kind}" if plan.treatment else kind])
        return rows, expanded

    def _summary(self, expanded: Batches, kind: str) -> Table:
        levels = self.cohort.risk_sets.labels
        summary, bounds = of_outcome_rows(expanded, kind, levels, self.t, self.settings.truncate)
        self.truncation[f"combined_{kind}"] = bounds[kind]
        return summary

    def _unknown_in_trials(self, rows: OutcomeRows) -> Unknown:
        first = np.full((3, 2), len(self.t))
        if self.weighting.may_lack_weights:
            first[:2] = -self.cohort.batches.total(first_unknown_in_trials, rows, len(self.t)).value
        return Unknown(*first)

    def _support_findings(self, unknown: Unknown) -> Iterator[Finding]:
        for level, impossible, deserted in zip(self.cohort.risk_sets.levels, *unknown[1:], strict=True):
            if (first := min(impossible, deserted)) < len(self.t):
                why = "nobody follows it any more. End follow-up earlier, or choose a strategy nearer to practice"
                if impossible <= deserted:
                    why = (
                        "it prescribes, to some who follow it, a treatment that nobody like them took. Give treatment "
                        "a smooth baseline, merge sparse levels, or end follow-up earlier"
                    )
                message = f"The risk under {label(level)} is NULL from t = {self.t[first]} on: {why}."
                yield Finding("warning", "strategy_unsupported", message)

    def _fit(self, rows: OutcomeRows, expanded: Batches) -> Outcome:
        progress, models, own = self.work.progress, self.cohort.plan.about("outcome"), None
        for model in models:
            with progress.step(f"fitting {model.name}"):
                own = own or outcome_cohort(self.work.db, self.cohort, rows, expanded)
                self.fitted[model.name] = fit_model(own, model, progress.note)
        return Outcome(rows, {model.name: self.fitted[model.name].fit.predictor for model in models})

    def _standardisation(self, outcome: Outcome) -> Standardisation | None:
        cohort = self.cohort
        changing = (
            [] if cohort.plan.trials else changing_within_people(cohort, cohort.plan.about("outcome")[0].covariates)
        )
        if reasons := list(obstacles(cohort, changing)):
            self.findings += reasons
            self.tables |= {"standardized": {}, "standardized_contrasts": {}}
            return None
        found = Standardisation(cohort, self.fitted, outcome, self.t, self.settings.reference)
        self.findings += time_findings(cohort, found.frame.t) if cohort.plan.trials else ()
        return found
