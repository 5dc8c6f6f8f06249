"""The views that expand spells on demand, with each fitted model written into them as numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskset.analysis.fitted import Fitted
from riskset.engine.templates import render
from riskset.engine.totals import Array
from riskset.glm.cells import Cells
from riskset.glm.columns import Column
from riskset.glm.limits import NO_LIMIT
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort


class Lookup(NamedTuple):
    """A value for each cell of a term."""

    table: list[Any]
    strides: list[tuple[str, int]]
    of_time: list[int] | None


class Scoring(NamedTuple):
    plan: ModelPlan
    may_be_missing: list[str]
    columns: list[tuple[Column, float, float | list[float]]]  # with its centre, and its slope or effect by interval
    coded: list[Lookup]
    limits: list[Lookup]


def views(
    cohort: Cohort, models: Sequence[Fitted], spells: str, truncation: dict[str, tuple[float, float]] | None
) -> dict[str, str]:
    plan = cohort.plan
    scorings = [_scoring(cohort, model) for model in models]

    def scored(script: str, own: Sequence[Scoring], **values: Any) -> str:
        factors = [cohort.factors[factor] for scoring in own for factor in scoring.plan.required]
        variables = {name: sql for factor in factors for name, sql in factor.variables.items()}
        return render(script, plan=plan, spells=spells, variables=variables, first_t=cohort.intervals.start, **values)

    hazards = [scored("4_results/hazards", [scoring], fitted=scoring, labelled=True) for scoring in scorings]
    found = {
        "risk_set": render("4_results/risk_set", plan=plan, spells=spells),
        "sufficient_statistics": render("4_results/sufficient_statistics", model=models[0].plan, spells=spells),
        "hazards": scored("4_results/hazards", scorings[:1], fitted=scorings[0], labelled=False),
        "model_hazards": render("4_results/union", selects=hazards),
    }
    if truncation:
        weighing = [scoring for scoring in scorings if scoring.plan.role != "model" or scoring is scorings[0]]
        found["weights"] = scored("4_results/weights", weighing, models=weighing, truncation=truncation)
    return found


def _scoring(cohort: Cohort, fitted: Fitted) -> Scoring:
    predictor, names = fitted.fit.predictor, list(cohort.space.index)
    design, columns = predictor.design, predictor.design.columns
    effects = [
        (predictor.effects[:, j] if j < design.varying else predictor.slopes[j]) / columns.spreads[j]
        for j in range(len(columns))
    ]
    verdicts = predictor.limits.verdicts
    return Scoring(
        fitted.plan,
        [names[variable] for variable in predictor.scope.may_be_missing if variable != predictor.scope.eligible],
        list(zip(columns.columns, columns.centres.tolist(), [effect.tolist() for effect in effects], strict=True)),
        _lookups(design.cells, predictor.slopes[design.places], names),
        _lookups(predictor.limits.cells, np.where(verdicts == NO_LIMIT, np.array(None), verdicts), names),
    )


def _lookups(cells: Cells, values: Array, names: Sequence[str]) -> list[Lookup]:
    return [
        Lookup(
            values[cells.of_term(term)].tolist(),
            [(names[variable], stride) for owner, variable, stride in cells.strides if owner == term],
            cells.of_time[term].tolist() if cells.timed[term] else None,
        )
        for term in range(len(cells.terms))
    ]
