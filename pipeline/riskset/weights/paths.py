"""A weight is a product of fitted factors along a person's path. Every weight in Python is made here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from riskset.config.study import Timing
from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.predictor import Predictor
from riskset.plan.order import Order


class Factor(NamedTuple):
    """One cause's chance of staying uncensored."""

    name: str
    predictor: Predictor
    usual: Array  # its mean by interval, which stabilises by time alone
    acts: Timing


class Path(NamedTuple):
    """By row: the weight stabilised by time alone."""

    before: Array  # at the end of the person's row before, or 1
    through: Array  # at the row's own end; not finite from a hazard that is unknown or 1
    level: Array  # a share f into the interval, it is level * exp(slope * f), up to a factor that all rows share
    slope: Array


@dataclass(frozen=True)
class Weighting:
    causes: Sequence[Factor]
    numerators: Sequence[Predictor] = ()

    @classmethod
    def of(cls, order: Order, predictors: Mapping[str, Predictor], mean_hazards: Mapping[str, Array]) -> "Weighting":
        usual = {name: np.where(mean < 1, 1 - mean, 1) for name, mean in mean_hazards.items()}
        causes = [Factor(own.name, predictors[own.name], usual[own.name], order.acts(own)) for own in order.plan.causes]
        numerators = [own.name for own in order.plan.models if own.role == "numerator" and own.name in predictors]
        return cls(causes, [predictors[name] for name in numerators])

    def refitted(self, predictors: Mapping[str, Predictor]) -> "Weighting":
        return replace(self, causes=[cause._replace(predictor=predictors[cause.name]) for cause in self.causes])

    @property
    def usual(self) -> Array:
        return np.prod([cause.usual for cause in self.causes], axis=0)

    @property
    def usual_slope(self) -> Array:
        """By interval, for time that is observed outside any risk set."""
        return np.sum([-np.log(cause.usual) * (cause.acts == "throughout") for cause in self.causes], axis=0)

    def weights(self, batch: Batch) -> tuple[Array, Array]:
        """By row, plain and stabilised. They are NaN where unknown, and in the censored rows."""
        chances = (_within_risk_sets(batch, own.predictor, staying(batch, own.predictor)) for own in self.causes)
        denominator = along_paths(batch, reduce(np.multiply, chances))
        denominator[censored_rows(batch)] = np.nan
        numerator = along_paths(batch, reduce(np.multiply, (staying(batch, own) for own in self.numerators)))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return 1 / denominator, numerator / denominator

    def path(self, batch: Batch) -> Path:
        t = batch.intervals
        steps, level, slope = self.usual[t], np.ones(len(t)), np.zeros(len(t))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            for cause in self.causes:
                chance = staying(batch, cause.predictor)
                if cause.acts != "end":
                    # Until it ends, a row outside the risk set moves by its own history too, or else as usual.
                    moving = np.where(chance > 0, chance, cause.usual[t])
                    if cause.acts == "start":
                        level *= cause.usual[t] / moving
                    else:
                        slope -= np.log(moving)
                steps /= _within_risk_sets(batch, cause.predictor, chance)
            through = along_paths(batch, steps)
        before = np.append(1.0, through[:-1])[: len(t)]
        before[batch.start[:-1][np.diff(batch.person, prepend=-1) != 0]] = 1
        return Path(before, through, level * before, slope)


def staying(batch: Batch, predictor: Predictor) -> Array:
    """Each row's 1 - hazard; NaN where a value is missing."""
    return links.staying(predictor.link, predictor.odds(batch, predictor.response.rows(batch)))


def _within_risk_sets(batch: Batch, predictor: Predictor, factors: Array) -> Array:
    """A row that is outside the model's risk sets could not be censored, and so adds no factor."""
    factors[batch.start[1:][batch.facts[predictor.response.at_risk] < np.diff(batch.start)] - 1] = 1
    return factors


def censored_rows(batch: Batch) -> Array:
    return batch.start[1:][batch.outcome > 0] - 1


def along_paths(batch: Batch, factors: Array) -> Array:
    """The product over each person's rows so far."""
    return _multiply_along(batch.person, batch.start, factors)


@compiled
def _multiply_along(person: Array, start: Array, factors: Array) -> Array:
    product, products = 1.0, np.empty_like(factors)
    for s in range(len(person)):
        if s > 0 and person[s] != person[s - 1]:
            product = 1.0
        for row in range(start[s], start[s + 1]):
            product *= factors[row]
            products[row] = product
    return products
