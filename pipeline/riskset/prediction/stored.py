"""A fitted model as it is kept in the results, and as prediction reads it back.

The standardised coefficients are kept with their centres and scales, since the raw ones of a badly scaled column
would lose the digits of a prediction.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riskset.config.analysis import Model
from riskset.engine.streams import numbers_of
from riskset.engine.tables import Table
from riskset.engine.totals import Array, Largest
from riskset.errors import ConfigError, DataError, some
from riskset.fits.fitted import Fitted
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.design import Design
from riskset.glm.limits import Limit, LimitTable
from riskset.glm.links import LINKS
from riskset.glm.predictor import Predictor
from riskset.glm.terms import INTERVAL, Parameter, Scale
from riskset.plan.formula import Expression
from riskset.plan.grid import Grid
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort
from riskset.risksets.factors import Frozen, label, levels_of
from riskset.risksets.risk_sets import RiskSets
from riskset.store.ownership import Object, store_of
from riskset.store.reading import StoredResults


class Support(NamedTuple):
    """Which histories the risk sets held, by variable."""

    ranges: dict[str, Array]  # [the lowest negated or the highest, interval]
    levels: dict[str, Array]  # [interval, level]: whether it occurred

    @classmethod
    def of(cls, cohort: Cohort, covariates: Sequence[Expression]) -> "Support":
        factors = {cohort.factors[own].names[0]: cohort.factors[own].levels for own in covariates}
        sizes = {cohort.space.index[name]: None if levels is None else len(levels) for name, levels in factors.items()}
        held = cohort.batches.total(_held, sizes, cohort.order.risk_set.last_t, len(cohort.intervals))
        found = {name: own.value for name, own in zip(factors, held, strict=True)}
        return cls(*({name: own for name, own in found.items() if own.dtype == kind} for kind in (float, bool)))

    def is_outside(self, batch: Batch, index: Mapping[str, int]) -> Array:
        t, outside = batch.intervals, np.zeros(batch.start[-1], bool)
        for name, (negated_lowest, highest) in self.ranges.items():
            values, lowest = batch.values.of(index[name]), -negated_lowest
            # Only a value beyond the narrowest interval's range needs a look at its rows.
            suspect = batch.by_row((values < lowest.max()) | (values > highest.min()))
            own, at = batch.by_row(values)[suspect], t[suspect]
            outside[suspect] |= (own < lowest[at]) | (own > highest[at])
        for name, occurred in self.levels.items():
            if not occurred.all():
                outside |= ~occurred[t, batch.by_row(np.nan_to_num(batch.values.of(index[name])).astype(int))]
        return outside


def _held(batch: Batch, levels: dict[int, int | None], in_risk_set: str, intervals: int) -> tuple[Largest, ...]:
    first, lengths = batch.first, batch.facts[in_risk_set]
    # Two runs of 2**k intervals cover a spell, however long. One without rows goes to a spare run.
    k = np.frexp(lengths.clip(1))[1] - 1
    runs = [np.where(lengths > 0, k * intervals + t, -1) + 1 for t in (first, first + lengths - (1 << k))]
    covering = np.array(runs[: 1 + bool(k.any())], np.uint32)

    def held(values: Array, size: int | None) -> Array:
        if size is None:
            return _extremes(covering, values, intervals)
        return np.cumsum(_changes(first, lengths, values, intervals, size), axis=0)[:-1] > 0

    return tuple(Largest(held(batch.values.of(variable), size)) for variable, size in levels.items())


@compiled
def _changes(first: Array, lengths: Array, levels: Array, intervals: int, size: int) -> Array:
    changes = np.zeros((intervals + 1, size), np.int32)
    for s in range(len(first)):
        if levels[s] >= 0:
            changes[first[s], int(levels[s])] += 1
            changes[first[s] + lengths[s], int(levels[s])] -= 1
    return changes


@compiled
def _extremes(covering: Array, values: Array, intervals: int) -> Array:
    """Each run hands its extremes down to its halves."""
    found = np.full((1 + (int(np.log2(intervals)) + 1) * intervals, 2), -np.inf)
    for end in range(len(covering)):
        for s in range(len(values)):
            run, value = covering[end, s], values[s]
            if -value > found[run, 0] or value > found[run, 1]:
                found[run, 0], found[run, 1] = max(found[run, 0], -value), max(found[run, 1], value)
    runs = found[1:].reshape(-1, intervals, 2)
    for k in range(len(runs) - 1, 0, -1):
        for side in range(2):
            for t in range(intervals - (1 << k) + 1):
                for half in (t, t + (1 << (k - 1))):
                    runs[k - 1, half, side] = max(runs[k - 1, half, side], runs[k, t, side])
    return runs[0].T.copy()


def stored_models(cohort: Cohort, models: Sequence[Fitted]) -> Table:
    support = Support.of(cohort, [factor for model in models for factor in model.plan.covariates])
    return {
        "name": [model.plan.name for model in models],
        "definition": [_definition(cohort, model, support) for model in models],
        "covariance": [_triangle(model) for model in models],
    }


def _definition(cohort: Cohort, fitted: Fitted, support: Support) -> str:
    predictor, grid = fitted.fit.predictor, cohort.plan.grid
    factors = [cohort.factors[factor] for factor in fitted.plan.factors]
    variables = [name for factor in factors if not factor.expression.of_time for name in factor.names]
    return json.dumps(
        {
            "settings": fitted.plan.settings.model_dump(include=set(Model.model_fields)),
            "grid": {"width": grid.width, "breaks": grid.breaks, "calendar": grid.calendar},
            "degrees_of_freedom": fitted.fit.degrees_of_freedom,
            "ranges": {name: own.tolist() for name, own in support.ranges.items() if name in variables},
            "levels": {name: _packed(own) for name, own in support.levels.items() if name in variables},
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
            "parameters": predictor.design.parameters,
            "limits": fitted.fit.survey.limits,
            "coefficients": predictor.beta.tolist(),
        }
    )


def _packed(bits: Array) -> str:
    return b64encode(np.packbits(bits).tobytes()).decode()


def _triangle(fitted: Fitted) -> Array:
    """Empty if some estimate has no standard error."""
    fit = fitted.fit
    covariance = max(
        fit.for_tests(fit.covariance, fit.covariance_model), key=lambda own: (own * fit.point.information).sum()
    )
    return (
        covariance[np.tri(len(covariance), dtype=bool)]
        if np.isfinite(fitted.covariances_for_tests).all()
        else np.empty(0)
    )


class StoredModel:
    def __init__(self, results: StoredResults, name: str | None) -> None:
        with results.connect() as db:
            self.results, self.name = results, results.model_name(name)
            own = {"models": Object(store_of(results.schema), "models").path, "name": self.name}
            if not (found := db.rows("6_prediction/definition", own)):
                raise ConfigError(f"'{self.name}' is no model of censoring, and only those predict. Name another.")
            self.kept: dict[str, Any] = json.loads(found[0]["definition"])
            lower = numbers_of(db.arrow("6_prediction/covariance", own).column(0))
        self.degrees_of_freedom = self.kept.get("degrees_of_freedom", np.inf)
        self.settings = Model.model_validate(self.kept["settings"])
        grid = self.kept["grid"]
        self.grid = Grid(grid["width"], grid["breaks"] and tuple(grid["breaks"]), None, grid["calendar"])
        self.covariance = None
        if len(lower):
            self.covariance = np.zeros((len(self.kept["coefficients"]),) * 2)
            below = np.tri(len(self.covariance), dtype=bool)
            self.covariance[below] = self.covariance.T[below] = lower

    def support(self) -> Support | None:
        """None in format version 1, which did not store it."""
        if "ranges" not in self.kept:
            return None
        size, levels = len(self.kept["live"]), {}
        for name, packed in self.kept["levels"].items():
            count = size * len(self.kept["present"][name])
            levels[name] = np.unpackbits(np.frombuffer(b64decode(packed), np.uint8), count=count).reshape(size, -1) > 0
        return Support({name: np.array(own) for name, own in self.kept["ranges"].items()}, levels)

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
        _require_known_levels(risk_sets, known)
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
        # What was a flag in the fit may have any value here.
        space = replace(cohort.space, scales=scales, lengths=self.grid.lengths(cohort.t), flags=frozenset())
        parameters = [
            Parameter(name, term, tuple(map(tuple, of_spell)), tuple(map(tuple, of_time)))
            for name, term, of_spell, of_time in self.kept["parameters"]
        ]
        design = Design(terms, parameters, space, np.array(self.kept["live"]))
        link, beta = LINKS[self.settings.link], np.array(self.kept["coefficients"], float)
        return Predictor(cohort.response(model), link, design, LimitTable(limits, terms, space), space.lengths, beta)

    def require_same_grid(self, grid: Grid) -> None:
        own, shared = self.grid, min(len(self.grid.breaks or ()), len(grid.breaks or ()))
        if (own.width, own.calendar, (own.breaks or ())[:shared]) != (
            grid.width,
            grid.calendar,
            (grid.breaks or ())[:shared],
        ):
            raise ConfigError("intervals differ from those that the model was fitted on. Use the same width or breaks.")


def _require_known_levels(risk_sets: RiskSets, factors: list[Frozen]) -> None:
    problems = [
        f"{factor.name} has levels that the model has not seen: {some(sorted(map(label, unseen)))}. Recode them as one "
        f"of {some(factor.labels or (), 10)}."
        for factor, levels in zip(factors, levels_of(risk_sets.parts, factors), strict=True)
        if (unseen := levels - set(factor.levels or ()))
    ]
    if problems:
        raise DataError(*problems)
