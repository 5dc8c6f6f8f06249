"""A fitted model as it is kept in the results, and as prediction reads it back.

The standardised coefficients are kept with their centres and scales, since the raw ones of a badly scaled column
would lose the digits of a prediction.
"""

import json
from dataclasses import replace

import numpy as np

from riskset.analysis.fitted import Fitted
from riskset.config.analysis import Model
from riskset.engine.streams import numbers_of
from riskset.engine.totals import Array
from riskset.errors import ConfigError, DataError
from riskset.glm.design import Design
from riskset.glm.limits import Limit, LimitTable
from riskset.glm.links import LINKS
from riskset.glm.predictor import Predictor
from riskset.glm.terms import INTERVAL, Parameter, Scale
from riskset.plan.formula import Expression
from riskset.plan.grid import Grid
from riskset.plan.models import ModelPlan
from riskset.results import Results
from riskset.risksets.cohort import Cohort
from riskset.risksets.risk_sets import RiskSets
from riskset.risksets.variables import Frozen, require_known_levels
from riskset.store.ownership import Object, store_of


def definition(cohort: Cohort, fitted: Fitted) -> str:
    predictor, grid = fitted.fit.predictor, cohort.plan.grid
    factors = [cohort.factors[factor] for factor in fitted.plan.factors]
    variables = [name for factor in factors if not factor.expression.of_time for name in factor.names]
    return json.dumps(
        {
            "settings": fitted.plan.settings.model_dump(include=set(Model.model_fields)),
            "grid": {"width": grid.width, "breaks": grid.breaks, "calendar": grid.calendar},
            "event_first": cohort.plan.event_first,
            "intervals": [cohort.intervals.start, cohort.intervals[-1]],
            "live": predictor.design.live.tolist(),
            "present": {name: own.tolist() for name, own in fitted.fit.survey.present.items()},
            "factors": [
                {
                    "name": factor.name,
                    "is_text": factor.is_text,
                    "is_category": factor.is_category,
                    "binary": cohort.factor(factor.expression).binary,
                    "levels": factor.levels,
                    "knots": factor.knots,
                }
                for factor in factors
            ],
            "scales": {name: cohort.space.scales[name] for name in variables},
            "parameters": fitted.finite,
            "limits": fitted.fit.survey.limits,
            "coefficients": predictor.beta.tolist(),
        }
    )


def triangle(fitted: Fitted) -> Array:
    """Empty if there is no covariance, as with a single cluster."""
    covariance = fitted.fit.covariance_for_tests
    return covariance[np.tri(len(covariance), dtype=bool)] if np.isfinite(covariance).all() else np.empty(0)


class StoredModel:
    def __init__(self, results: Results, name: str | None) -> None:
        with results.connect() as db:
            self.results, self.name = results, results.model_name(name)
            models = Object(store_of(results.schema), "models").path
            self.kept = json.loads(
                db.row("6_prediction/stored:definition", models=models, name=self.name)["definition"]
            )
            lower = numbers_of(db.arrow("6_prediction/stored:covariance", models=models, name=self.name).column(0))
        self.settings = Model.model_validate(self.kept["settings"])
        grid = self.kept["grid"]
        self.grid = Grid(grid["width"], grid["breaks"] and tuple(grid["breaks"]), None, grid["calendar"])
        self.covariance = None
        if len(lower):
            self.covariance = np.zeros((len(self.kept["coefficients"]),) * 2)
            below = np.tri(len(self.covariance), dtype=bool)
            self.covariance[below] = self.covariance.T[below] = lower

    def intervals(self, risk_sets: RiskSets) -> range:
        first, last = self.kept["intervals"]
        return range(first, last + 1)

    def known_intervals(self, cohort: Cohort, model: ModelPlan) -> Array:
        present = np.array(self.kept["present"][INTERVAL])
        if any(factor.of_time and cohort.factors[factor].is_category for factor in model.factors):
            return present
        return np.maximum.accumulate(present) & np.maximum.accumulate(present[::-1])[::-1]

    def frozen(self, risk_sets: RiskSets, model: ModelPlan) -> dict[Expression, Frozen]:
        frozen, known = {}, []
        for expression, kept in zip(model.factors, self.kept["factors"], strict=True):
            if risk_sets.factors[expression].is_text and not kept["is_text"]:
                raise DataError(f"{expression.name} is text here, but was a number in the model. Give numbers.")
            levels, knots = (kept[key] and tuple(kept[key]) for key in ("levels", "knots"))
            # Variables are named after the factor's first spelling in the run that was stored.
            factor = Frozen(replace(expression, name=kept["name"]), kept["is_text"], kept["is_category"], levels, knots)
            frozen[expression] = factor
            if factor.is_category and not expression.of_time:
                present = self.kept["present"][factor.names[0]]
                known.append(replace(factor, levels=tuple(v for v, seen in zip(levels, present, strict=False) if seen)))
        require_known_levels(risk_sets.parts, known)
        return frozen

    def predictor(self, cohort: Cohort, model: ModelPlan) -> Predictor:
        factors = {
            expression: replace(cohort.factor(expression), binary=kept["binary"])
            for expression, kept in zip(model.factors, self.kept["factors"], strict=True)
        }
        terms = [tuple(factors[expression] for expression in term) for term in model.terms]
        limits = [Limit(term, tuple(levels), hazard) for term, levels, hazard in self.kept["limits"]]
        for factor in {factor for limit in limits for factor in terms[limit.term] if factor.binary}:
            if not factor.of_time and not cohort.profiles[factor.variables[0]].is_zero_or_one:
                raise DataError(f"{factor.name} has an infinite estimate, so it can only be 0 or 1. Correct it.")
        scales = {name: Scale(*scale) for name, scale in self.kept["scales"].items()}
        space = replace(cohort.space, scales=scales, lengths=self.grid.lengths(cohort.t))
        parameters = [
            Parameter(name, term, tuple(map(tuple, of_spell)), tuple(map(tuple, of_time)))
            for name, term, of_spell, of_time in self.kept["parameters"]
        ]
        design = Design(terms, parameters, space, np.array(self.kept["live"]))
        link, beta = LINKS[self.settings.link], np.array(self.kept["coefficients"], float)
        return Predictor(cohort.scope(model), link, design, LimitTable(limits, terms, space), space.lengths, beta)

    def require_same_grid(self, grid: Grid) -> None:
        own, shared = self.grid, min(len(self.grid.breaks or ()), len(grid.breaks or ()))
        if (own.width, own.calendar, (own.breaks or ())[:shared]) != (
            grid.width,
            grid.calendar,
            (grid.breaks or ())[:shared],
        ):
            raise ConfigError("intervals differ from those that the model was fitted on. Use the same width or breaks.")
