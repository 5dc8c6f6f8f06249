"""A model from given coefficients, such as those of a paper."""

import re
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from riskset.cohort.cohort import Cohort
from riskset.cohort.formula import Expression
from riskset.cohort.grid import MOST_INTERVALS, Grid
from riskset.cohort.models import ModelPlan
from riskset.cohort.risk_sets import RiskSets
from riskset.cohort.variables import Frozen, Level, distinct_levels, label
from riskset.config.analysis import Model
from riskset.errors import ConfigError, DataError, some, suggestion
from riskset.model.batch import Array
from riskset.model.design import Design
from riskset.model.limits import LimitTable
from riskset.model.predictor import Predictor
from riskset.model.terms import INTERVAL, has_interval_intercepts, parameters

AS_GOOD_AS_INFINITE = 1e4
UNSEEN_REFERENCE = "nan"  # no number equals it


class Coefficients(Model):
    coefficients: dict[str, Annotated[float, Field(allow_inf_nan=True)]]


class GivenModel:
    name, covariance = None, None

    def __init__(self, given: Coefficients) -> None:
        self.values = {_spelling(term): value for term, value in given.coefficients.items()}
        if any(np.isnan(list(self.values.values()))):
            raise ConfigError("coefficients: one is not a number. Give each a value.")
        settings = given.model_dump(include=set(Model.model_fields), exclude_unset=True)
        self.settings = Model.model_validate({"baseline": "1"} | settings if "intercept" in self.values else settings)

    def intervals(self, risk_sets: RiskSets) -> range:
        named = [int(t) for t in self._levels_named("t") if re.fullmatch(r"\d{1,9}", t)]
        own = risk_sets.report.intervals
        ends = [own.start, own.stop - 1, *named]
        return range(min(ends), max(ends) + 1) if max(ends) - min(ends) < MOST_INTERVALS else own

    def known_intervals(self, cohort: Cohort, model: ModelPlan) -> Array:
        has_intercepts = bool(model.terms[0])
        return np.array([not has_intercepts or f"t[{t}]" in self.values for t in cohort.intervals])

    def frozen(self, risk_sets: RiskSets, model: ModelPlan) -> dict[Expression, Frozen]:
        if unknotted := [factor.name for factor in model.factors if isinstance(factor.knots, int)]:
            raise ConfigError(f"{unknotted[0]}: given coefficients need their knots, as in rcs(x, [1, 5, 9]).")
        frozen = {factor: risk_sets.factors[factor] for factor in model.covariates}
        categories = [factor for factor in frozen.values() if factor.is_category]
        for factor, seen in zip(
            categories, risk_sets.parts.total(distinct_levels, categories) if categories else (), strict=True
        ):
            frozen[factor.expression] = self._with_reference_first(factor, seen)
        return frozen

    def _with_reference_first(self, factor: Frozen, seen: set[Level]) -> Frozen:
        """The reference has no coefficient: it is the level under ref=, or else the one level that is not named."""
        named, stated = self._levels_named(factor.name), factor.expression.reference
        unnamed = sorted(set(map(label, seen)) - set(named) - {stated})
        if len(unnamed) > (stated is None):
            raise DataError(
                f"{factor.name} has levels without a coefficient: {some(unnamed)}. Only the reference can lack one. "
                f"Correct them, and name the reference as in C({factor.name}, ref='a')."
            )
        reference = stated if stated is not None else next(iter(unnamed), UNSEEN_REFERENCE)
        labels = tuple(dict.fromkeys([reference, *named]))
        try:
            return replace(factor, levels=labels if factor.is_text else tuple(map(float, labels)))
        except ValueError:
            return replace(factor, is_text=True, levels=labels)

    def _levels_named(self, factor: str) -> list[str]:
        pattern = re.compile(rf"(?:^|:){re.escape(_spelling(factor))}\[(.*?)\](?=:|$)", re.IGNORECASE)
        return list(dict.fromkeys(level for term in self.values for level in pattern.findall(term)))

    def predictor(self, cohort: Cohort, model: ModelPlan) -> Predictor:
        problem, live = cohort.problem(model), self.known_intervals(cohort, model)
        present = {f.variables[0]: np.ones(f.level_count, bool) for term in problem.terms for f in term if f.levels}
        present[INTERVAL] = live
        wanted = [p for p in parameters(problem.terms, present, present) if f"[{UNSEEN_REFERENCE}]" not in p.name]
        names = [_spelling(parameter.name) for parameter in wanted]
        problems = [f"coefficients: '{name}' is missing. Give it a value." for name in names if name not in self.values]
        problems += [
            f"coefficients: the model has no term '{name}'.{suggestion(name, names)}"
            for name in self.values.keys() - names
            if not (has_interval_intercepts(problem.terms) and re.search(r"\bt\[\d+\]", name))
        ]
        if problems:
            raise ConfigError(*problems[:10])
        design = Design(problem.terms, wanted, problem.space, live, standardised=False)
        given = [self.values[_spelling(parameter.name)] for parameter in design.parameters]
        beta = np.nan_to_num(given, posinf=AS_GOOD_AS_INFINITE, neginf=-AS_GOOD_AS_INFINITE)
        limits = LimitTable([], problem.terms, problem.space)
        return Predictor(problem.scope, problem.link, design, limits, problem.space.lengths, beta)

    def require_same_grid(self, grid: Grid) -> None:
        """Given coefficients say nothing of their grid."""


def _spelling(term: str) -> str:
    """Spaces count only within a level's brackets."""
    return re.sub(r"(\[[^\]()]*\](?=:|$))|[\s`]", lambda match: match[1] or "", term)
