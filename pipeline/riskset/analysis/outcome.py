"""All that a run found, gathered into what it publishes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np

from riskset.analysis import accounting, estimates
from riskset.analysis.balance import balance, balance_table
from riskset.analysis.findings import by_severity
from riskset.analysis.fitted import Fitted, intervals_table
from riskset.analysis.misfit import calibration_table
from riskset.analysis.model_findings import comparison_findings, model_findings
from riskset.analysis.survival import curves, survival_tables
from riskset.analysis.tables import Finding, Table, from_rows, stacked
from riskset.analysis.views import views
from riskset.analysis.wald import term_tests_table
from riskset.analysis.weight_findings import weight_findings
from riskset.analysis.weights import Weighting, distribution
from riskset.config.analysis import Weights
from riskset.config.redaction import redact
from riskset.engine.columns import lists, numbers
from riskset.engine.parts import Part
from riskset.engine.progress import Progress
from riskset.engine.templates import render
from riskset.plan.plan import Plan
from riskset.prediction import stored
from riskset.risksets.cohort import Cohort
from riskset.risksets.risk_sets import Workspace
from riskset.store.contents import Contents
from riskset.store.ownership import Object, store_of


@dataclass
class Outcome:
    cohort: Cohort
    models: Sequence[Fitted]
    tables: dict[str, Table] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    truncation: dict[str, tuple[float, float]] | None = None

    def add_diagnostics(self) -> None:
        cohort, models = self.cohort, self.models
        by_model: dict[str, Callable[[Fitted], Table]] = {
            "intervals": lambda model: intervals_table(cohort, model),
            "coefficients": estimates.coefficients_table,
            "fit": lambda model: from_rows([estimates.fit_row(model)]),
            "term_tests": term_tests_table,
            "iterations": estimates.iterations_table,
            "calibration": lambda model: calibration_table(model, cohort.t),
        }
        for name, make in by_model.items():
            self.tables[name] = stacked(_labelled(make(model), model.plan.name) for model in models)
        self.tables["comparison"] = estimates.comparison_table([model for model in models if not model.plan.parent])
        self.tables["cohort"] = from_rows([accounting.cohort_row(cohort)])
        self.tables["exclusions"] = accounting.exclusions_table(cohort)
        if cohort.plan.measurements:
            self.tables["measurement_ages"] = accounting.ages_table(cohort)
        self.findings += [finding for model in models for finding in model_findings(model)]
        self.findings += [*accounting.cohort_findings(cohort), *comparison_findings(models)]

    def add_weights(self, settings: Weights, progress: Progress) -> None:
        cohort, weighting = self.cohort, Weighting.of(self.models)
        with progress.step("weights"):
            summary, self.truncation = distribution(cohort.batches, weighting, cohort.t, settings.truncate)
            balanced = balance(cohort, weighting)
            self.findings += weight_findings(cohort, self.models, summary, balanced)
            limits = [{"kind": kind, "lower": low, "upper": high} for kind, (low, high) in self.truncation.items()]
            self.tables |= {"weight_summary": summary, "truncation": from_rows(limits)}
            self.tables["balance"] = balance_table(balanced, cohort.t)
        with progress.step("survival curve"):
            found = curves(cohort, self.models, weighting, settings, progress.note)
            self.tables |= survival_tables(cohort, found)
            self.findings += found.findings

    def contents(self, work: Workspace) -> Contents:
        cohort, parts, models = self.cohort, self.cohort.parts, self.models
        findings = from_rows(finding._asdict() for finding in by_severity(self.findings))
        spells = Object(store_of(work.config.output_schema), "spells").local_path
        contents = Contents(
            first_model=models[0].plan.name,
            tables={**self.tables, "findings": findings},
            relations={"excluded_rows": render("4_results/excluded_rows", excluded=parts.select("excluded"))},
            stored={"models": self._stored_models()},
            covariances={m.plan.name: ([p.name for p in m.finite], m.covariance, m.covariance_model) for m in models},
            views=views(cohort, models, spells, self.truncation),
            comments=_comments(work, cohort),
        )
        if work.config.resources.spells == "parquet":
            contents.spell_files = list(parts.map(_spell_file, cohort.plan))
        else:
            contents.stored["spells"] = render("4_results/spells", plan=cohort.plan, spells=parts.select("spells"))
        return contents

    def _stored_models(self) -> Table:
        triangles = [stored.triangle(model) for model in self.models]
        return {
            "name": [model.plan.name for model in self.models],
            "definition": [stored.definition(self.cohort, model) for model in self.models],
            "covariance": lists(numbers(np.concatenate(triangles)), list(map(len, triangles))),
        }


def _labelled(table: Table, model: str) -> Table:
    return {"model": [model] * len(next(iter(table.values()))), **table} if table else {}


def _spell_file(part: Part, plan: Plan) -> Path:
    part.folder.mkdir(exist_ok=True)
    file = part.folder / f"{uuid4().hex}.published"
    with part.database() as db:
        db.run("parts:keep", table=f"({render('4_results/spells', plan=plan, spells='spells')})", file=file)
    return file


def _comments(work: Workspace, cohort: Cohort) -> dict[str, str]:
    plan, at_start = cohort.plan, "as known at the interval's start"
    comments = dict.fromkeys(plan.shown, f"From the follow-up source, {at_start}.")
    comments |= {
        name: f"The latest measured value, {at_start}." for table in plan.measurements for name in table.columns
    }
    comments |= {str(table.variable): f"Records summed up by {table.aggregate}, {at_start}." for table in plan.records}
    comments |= {name: f"History: {redact(sql)}" for name, sql in work.config.history.items()}
    return {"cause": "The cause of censoring in this interval, or NULL."} | comments
