"""From risk sets to all that a run publishes: fits, diagnostics, weights and curves."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np

from riskset.config.analysis import Weights
from riskset.config.redaction import redact
from riskset.diagnostics import accounting
from riskset.diagnostics.balance import balance, balance_table
from riskset.diagnostics.calibration import Calibration, calibrate, calibration_table, intervals_table
from riskset.diagnostics.model_findings import comparison_findings, model_findings
from riskset.diagnostics.weight_findings import weight_findings
from riskset.effects import Effects
from riskset.engine.parts import Part
from riskset.engine.tables import Table, from_rows, stacked
from riskset.engine.templates import render
from riskset.errors import DataError
from riskset.estimands.curve import Curve
from riskset.findings import by_severity
from riskset.fits import estimates
from riskset.fits.fitted import Fitted, fit_model
from riskset.glm.predictor import Predictor
from riskset.plan.models import ModelPlan
from riskset.prediction.stored import stored_models
from riskset.risksets.cohort import prepare
from riskset.risksets.completeness import require_fittable
from riskset.risksets.memory import within_memory
from riskset.risksets.questions import RISKS_DIFFER, timing_question
from riskset.risksets.risk_sets import RiskSets, Workspace
from riskset.store.contents import Contents
from riskset.store.ownership import HISTORIES, Object, store_of
from riskset.store.views import views
from riskset.weights.distribution import of_censoring
from riskset.weights.paths import Denominator, Weighting
from riskset.weights.treatment import Treatment

BY_TIME_IN_TRIAL = ("standardized", "standardized_contrasts", "adherence", "arm_weights")
OWN_COLUMNS = {"strategy": "The strategy that the person follows.", "trial": "The interval in which the trial starts."}


class Analysis:
    """A cohort with some of its plan's models fitted, and the tables and findings made of them so far."""

    def __init__(self, work: Workspace, risk_sets: RiskSets, models: Iterable[ModelPlan]) -> None:
        self.work, self.cohort = work, prepare(work, risk_sets)
        require_fittable(self.cohort)
        self.cohort = within_memory(self.cohort)
        self.fitted: dict[str, Fitted] = {}
        self.calibrations: dict[str, Calibration] = {}
        for model in models:
            with work.progress.step(f"fitting {model.name}"):
                self.fitted[model.name] = fitted = fit_model(self.cohort, model, work.progress.note)
                if model.about == "censoring" or not model.stabilises:
                    self.calibrations[model.name] = calibrate(self.cohort, fitted)
        self.tables: dict[str, Table] = {}
        self.findings = list(accounting.cohort_findings(self.cohort))
        self.truncation: dict[str, tuple[float, float]] = {}

    @property
    def models(self) -> list[Fitted]:
        return list(self.fitted.values())

    def weighting(self, causes: Sequence[ModelPlan]) -> Weighting:
        """With the treatment's models, and the numerators that stabilise any of them."""
        order, treatment = self.cohort.order, self.cohort.plan.treatment
        treating = [model.plan for model in self.models if model.plan.role == "treatment"]

        def predictors(models: Iterable[ModelPlan]) -> dict[str, Predictor]:
            return {model.name: self.fitted[model.name].fit.predictor for model in models}

        def numerators(models: Sequence[ModelPlan]) -> dict[str, Predictor]:
            return predictors(own.plan for own in self.models if own.plan.stabilises in models)

        means = {name: own.hazards.weighted_mean for name, own in self.calibrations.items()}
        factors = [
            Denominator.of(own.name, predictors(causes)[own.name], means[own.name], order.acts(own)) for own in causes
        ]
        target = treatment.settings.target if treatment and treating else "everyone"
        return Weighting(factors, numerators(causes), Treatment(predictors(treating), numerators(treating), target))

    def require_one_timing(self) -> None:
        """Where a cause's exits leave open when it acts, the answer must not depend on that."""
        order, asked, curves = self.cohort.order, [], slice(1 if self.cohort.plan.treatment else None)
        for model in order.mixed if order.plan.statuses.events else ():
            other = replace(self.cohort.risk_sets, order=replace(order, overrides={model.cause: order.on_boundary}))
            both = self, Analysis(self.work, other, order.plan.causes)
            risks = [Curve(own.cohort).steps(own.weighting(order.plan.causes)).risks[curves] for own in both]
            asked += [timing_question(order, model)] * bool((np.abs(risks[0] - risks[1]) > RISKS_DIFFER).any())
        if asked:
            raise DataError(*asked)

    def add_diagnostics(self) -> None:
        cohort, models, calibrations = self.cohort, self.models, self.calibrations
        by_model: dict[str, Callable[[Fitted], Table]] = {
            "coefficients": estimates.coefficients_table,
            "fit": lambda model: from_rows([estimates.fit_row(model)]),
            "term_tests": estimates.term_tests_table,
            "iterations": estimates.iterations_table,
        }
        for name, make in by_model.items():
            self.tables[name] = stacked(_labelled(make(model), model.plan.name) for model in models)
        calibrated = calibrations.items()
        self.tables["intervals"] = stacked(
            _labelled(intervals_table(cohort, self.fitted[k], own), k) for k, own in calibrated
        )
        self.tables["calibration"] = stacked(_labelled(calibration_table(own, cohort.t), k) for k, own in calibrated)
        self.tables["comparison"] = estimates.comparison_table(
            [own for own in models if own.plan.role in ("model", "cause")]
        )
        self.tables["cohort"] = from_rows([accounting.cohort_row(cohort)])
        self.tables["exclusions"] = accounting.exclusions_table(cohort)
        if cohort.plan.measurements:
            self.tables["measurement_ages"] = accounting.ages_table(cohort)
        found = [finding for own in models for finding in model_findings(own, calibrations.get(own.plan.name))]
        # A comparison of people who cannot be censored needs no telling that nobody is.
        is_meant = not self.work.config.followup.censored and bool(cohort.plan.treatment or cohort.plan.outcome)
        self.findings += [finding for finding in found if not (is_meant and finding.code == "no_censoring")]
        self.findings += comparison_findings(models)

    def add_weights(self, settings: Weights) -> None:
        cohort, weighting, progress = self.cohort, self.weighting(self.cohort.plan.causes), self.work.progress
        with progress.step("weights"):
            summary, self.truncation = of_censoring(cohort, weighting, settings.truncate)
            balanced = balance(cohort, weighting)
            self.findings += weight_findings(cohort, self.models, summary, balanced)
            self.tables |= {"weight_summary": summary, "balance": balance_table(balanced, cohort.t)}
        effects = Effects(self.work, cohort, self.fitted, weighting, self.truncation)
        others = [model for model in cohort.plan.about("censoring") if not model.is_for_weights]
        effects.estimate({model.name: self.weighting([model]) for model in others})
        bounds = [{"kind": kind, "lower": low, "upper": high} for kind, (low, high) in self.truncation.items()]
        self.tables |= effects.tables | {"truncation": from_rows(bounds)}
        self.findings += effects.findings

    def contents(self) -> Contents:
        cohort, parts, models, config = self.cohort, self.cohort.parts, self.models, self.work.config
        kept = {table: parts.select(table) for table in ("histories", "left_out")}
        self.work.db.run("2_risk_sets/17_ties", order=cohort.order, **kept)
        histories, spells = (Object(store_of(config.output_schema), name).local_path for name in (HISTORIES, "spells"))
        contents = Contents(
            first_model=models[0].plan.name,
            tables={
                **{name: self._with_ends(name, own) for name, own in self.tables.items()},
                "findings": from_rows(one._asdict() for one in by_severity(self.findings)),
            },
            relations={"excluded_rows": render("4_results/excluded_rows")},
            stored={"models": stored_models(cohort, [own for own in models if own.plan.about == "censoring"])},
            covariances={m.plan.name: ([p.name for p in m.finite], m.covariance, m.covariance_model) for m in models},
            views=views(cohort, models, spells, self.truncation),
            stored_views={"spells": render("2_risk_sets/17_spells", order=cohort.order, histories=histories)},
            comments=self._comments(),
        )
        if config.resources.spells == "parquet":
            contents.spell_files = list(parts.map(_spell_file))
        else:
            contents.stored[HISTORIES] = render("4_results/histories", histories=kept["histories"])
        return contents

    def _with_ends(self, name: str, table: Table) -> Table:
        if "t" not in table:
            return table
        # Between breaks, trials that start in different intervals reach different times.
        plan = self.cohort.plan
        is_unknown = plan.trials and plan.grid.breaks and name in BY_TIME_IN_TRIAL
        return table | {"interval_end": plan.grid.ends(np.array(table["t"], int)) * (np.nan if is_unknown else 1)}

    def _comments(self) -> dict[str, str]:
        plan, at_start = self.cohort.plan, "as known at the interval's start"
        measured = [name for table in plan.measurements for name in table.columns]
        return {
            "cause": "The cause of censoring in this interval, or NULL.",
            **dict.fromkeys(plan.shown, f"From the follow-up source, {at_start}."),
            **dict.fromkeys(measured, f"The latest measured value, {at_start}."),
            **{window.name: f"Records summed up by {window.aggregate}, {at_start}." for window in plan.windows},
            **{name: OWN_COLUMNS[name] for name in plan.hidden},
            **{name: f"History: {redact(sql)}" for name, sql in self.work.config.history.items()},
        }


def analyse(work: Workspace, risk_sets: RiskSets) -> Analysis:
    analysis = Analysis(work, risk_sets, (model for model in risk_sets.plan.models if model.about != "outcome"))
    analysis.require_one_timing()
    if work.config.weights:
        analysis.add_weights(work.config.weights)
    with work.progress.step("diagnostics"):
        analysis.add_diagnostics()
    return analysis


def _labelled(table: Table, model: str) -> Table:
    return {"model": [model] * len(next(iter(table.values()))), **table} if table else {}


def _spell_file(part: Part) -> Path:
    part.folder.mkdir(exist_ok=True)
    file = part.folder / f"{uuid4().hex}.published"
    with part.database() as db:
        db.run("parts:keep", table=f"({render('4_results/histories', histories='histories')})", file=file)
    return file
