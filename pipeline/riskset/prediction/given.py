"""A model from given coefficients, such as those of a paper."""

import re
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from riskset.config.analysis import Model
from riskset.engine.totals import Array
from riskset.errors import ConfigError, DataError, some, suggestion
from riskset.glm.design import Design
from riskset.glm.limits import LimitTable
from riskset.glm.predictor import Predictor
from riskset.glm.terms import INTERVAL, has_interval_intercepts, parameters
from riskset.plan.formula import Expression
from riskset.plan.grid import MOST_INTERVALS, Grid
from riskset.plan.models import ModelPlan, terms_of
from riskset.plan.statuses import canonical
from riskset.risksets.cohort import Cohort
from riskset.risksets.factors import Frozen
from riskset.risksets.risk_sets import RiskSets

AS_GOOD_AS_INFINITE = 1e4
UNSEEN_REFERENCE = "nan"  # no number equals it

Key = frozenset[tuple[str, str | None]]  # a term's factors, each with its level


class Coefficients(Model):
    coefficients: dict[str, Annotated[float, Field(allow_inf_nan=True)]]
    interval_length: float | None = Field(default=None, gt=0)


class GivenModel:
    name, covariance, degrees_of_freedom = None, None, np.inf

    def __init__(self, given: Coefficients) -> None:
        if any(np.isnan(list(given.coefficients.values()))):
            raise ConfigError("coefficients: one is not a number. Give each a value.")
        settings = given.model_dump(include=set(Model.model_fields), exclude_unset=True)
        self.settings = Model.model_validate(
            {"baseline": "1"} | settings if "intercept" in given.coefficients else settings
        )
        factors = {"t", "intercept", *(_bare(f.name) for term in terms_of(self.settings, "model") for f in term)}
        any_factor = "|".join(r"[\s`]*".join(map(re.escape, name)) for name in sorted(factors, key=len, reverse=True))
        # A level may hold anything, so it ends only where another factor, or the term, does.
        self._part = re.compile(rf"[\s`]*({any_factor})[\s`]*(?:\[(.*?)\])?\s*(?::(?=[\s`]*(?:{any_factor}))|$)", re.I)
        self.given, self.written = given, {self._key(term): term for term in given.coefficients}

    def _key(self, term: str) -> Key:
        parts = list(self._part.finditer(term))
        if "".join(part[0] for part in parts) != term:
            return frozenset([(term, None)])
        return frozenset((_bare(part[1]), part[2]) for part in parts)

    def _levels_named(self, factor: str) -> list[str]:
        levels = (level for key in self.written for name, level in key if name == _bare(factor) and level is not None)
        return list(dict.fromkeys(levels))

    def intervals(self, risk_sets: RiskSets) -> range:
        named = [int(t) for t in self._levels_named("t") if re.fullmatch(r"\d{1,9}", t)]
        own = risk_sets.census.intervals
        ends = [own.start, own.stop - 1, *named]
        return range(min(ends), max(ends) + 1) if max(ends) - min(ends) < MOST_INTERVALS else own

    def known_intervals(self, cohort: Cohort, model: ModelPlan) -> Array:
        has_intercepts = bool(model.terms[0])
        return np.array([not has_intercepts or self._key(f"t[{t}]") in self.written for t in cohort.intervals])

    def frozen(self, risk_sets: RiskSets, model: ModelPlan) -> dict[Expression, Frozen]:
        if unknotted := [factor.name for factor in model.factors if isinstance(factor.knots, int)]:
            raise ConfigError(f"{unknotted[0]}: given coefficients need their knots, as in rcs(x, [1, 5, 9]).")
        frozen = {factor: risk_sets.factors[factor] for factor in model.covariates}
        return {key: self._with_reference_first(own) if own.is_category else own for key, own in frozen.items()}

    def _with_reference_first(self, factor: Frozen) -> Frozen:
        """The reference has no coefficient: it is the level under ref=, or else the one level that is not named."""
        named, stated = self._levels_named(factor.name), factor.expression.reference
        unnamed = sorted(set(factor.labels or ()) - set(named) - {stated})
        if len(unnamed) > (stated is None) or set(map(canonical, unnamed)) & set(map(canonical, named)):
            raise DataError(
                f"{factor.name} has levels without a coefficient: {some(unnamed)}. Only the reference can lack one. "
                f"Spell them as the coefficients do, and name the reference as in C({factor.name}, ref='a')."
            )
        reference = stated if stated is not None else next(iter(unnamed), UNSEEN_REFERENCE)
        labels = tuple(dict.fromkeys([reference, *named]))
        try:
            return replace(factor, levels=labels if factor.is_text else tuple(map(float, labels)))
        except ValueError:
            return replace(factor, is_text=True, levels=labels)

    def predictor(self, cohort: Cohort, model: ModelPlan) -> Predictor:
        problem, live = cohort.problem(model), self.known_intervals(cohort, model)
        present = {f.variables[0]: np.ones(f.level_count, bool) for term in problem.terms for f in term if f.levels}
        present[INTERVAL] = live
        wanted = [p for p in parameters(problem.terms, present, present) if f"[{UNSEEN_REFERENCE}]" not in p.name]
        names = {self._key(parameter.name): parameter.name for parameter in wanted}
        problems = [
            f"coefficients: '{names[key]}' is missing. Give it a value." for key in names if key not in self.written
        ]
        problems += [
            f"coefficients: the model has no term '{term}'.{suggestion(term, names.values())}"
            for key, term in self.written.items()
            if key not in names and not (has_interval_intercepts(problem.terms) and dict(key).get("t"))
        ]
        if problems:
            raise ConfigError(*problems[:10])
        design = Design(problem.terms, wanted, problem.space, live, standardised=False)
        values = [self.given.coefficients[self.written[self._key(parameter.name)]] for parameter in design.parameters]
        beta = np.nan_to_num(values, posinf=AS_GOOD_AS_INFINITE, neginf=-AS_GOOD_AS_INFINITE)
        lengths = problem.space.lengths
        if self.settings.link == "exponential" and cohort.plan.layout == "periods":
            if self.given.interval_length is None:
                raise ConfigError("link: exponential gives rates. Add interval_length, in the rates' unit of time.")
            lengths = np.full(len(lengths), self.given.interval_length)
        return Predictor(
            problem.response, problem.link, design, LimitTable([], problem.terms, problem.space), lengths, beta
        )

    def require_same_grid(self, grid: Grid) -> None:
        """Given coefficients say nothing of their grid."""


def _bare(name: str) -> str:
    return re.sub(r"[\s`]", "", name).lower()
