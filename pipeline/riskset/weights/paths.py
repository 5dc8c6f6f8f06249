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


class Denominator(NamedTuple):
    """One cause's chance of staying uncensored."""

    name: str
    predictor: Predictor
    usual: Array  # its mean by interval, which stabilises by time alone
    acts: Timing

    @property
    def may_lack_weights(self) -> bool:
        response, limits = self.predictor.response, self.predictor.limits.limits
        return bool(response.needs or response.eligible or any(limit.hazard for limit in limits))

    @classmethod
    def of(cls, name: str, predictor: Predictor, mean_hazard: Array, acts: Timing) -> "Denominator":
        return cls(name, predictor, np.where(mean_hazard < 1, 1 - mean_hazard, 1), acts)


class Path(NamedTuple):
    """By row: the weight stabilised by time alone."""

    before: Array  # at the end of the person's row before, or 1
    through: Array  # at the row's own end; not finite from a hazard that is unknown or 1
    level: Array  # a share f into the interval, it is level * exp(slope * f), up to a factor that all rows share
    slope: Array


@dataclass(frozen=True)
class Weighting:
    causes: Sequence[Denominator]
    numerators: Sequence[Predictor] = ()
    bounds: tuple[float, float] | None = None  # within which a path holds the stabilised weights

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
        chances = (within_risk_sets(batch, own.predictor, staying(batch, own.predictor)) for own in self.causes)
        denominator = along_paths(batch, reduce(np.multiply, chances))
        denominator[censored_rows(batch)] = np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return 1 / denominator, along_paths(batch, self._numerator(batch)) / denominator

    def _numerator(self, batch: Batch) -> Array:
        return reduce(np.multiply, (staying(batch, own) for own in self.numerators))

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
                steps /= within_risk_sets(batch, cause.predictor, chance)
            through = along_paths(batch, steps)
            before = _in_row_before(batch, through)
            path = Path(before, through, level * before, slope)
            return self._truncated(batch, path, *self.bounds) if self.bounds else path

    def _truncated(self, batch: Batch, path: Path, lower: float, upper: float) -> Path:
        """Scaled as truncation scales the stabilised weight where an interval's events begin, and where they end."""

        def scale(stabilized: Array) -> Array:
            return np.where(stabilized > 0, stabilized.clip(lower, upper) / stabilized, 1)

        t, early = batch.intervals, {"start", "throughout"} & {cause.acts for cause in self.causes}
        by_numerator = along_paths(batch, self._numerator(batch) / self.usual[t])
        earlier = _in_row_before(batch, by_numerator)
        at_start = scale(path.level * (by_numerator if "start" in early else earlier))
        at_end = scale(path.level * np.exp(path.slope - self.usual_slope[t]) * (by_numerator if early else earlier))
        through = path.through * scale(path.through * by_numerator)
        return Path(path.before, through, path.level * at_start, path.slope + np.nan_to_num(np.log(at_end / at_start)))


def _in_row_before(batch: Batch, values: Array) -> Array:
    """Or 1, in a person's first row."""
    before = np.append(1.0, values[:-1])[: len(values)]
    before[batch.start[:-1][np.diff(batch.person, prepend=-1) != 0]] = 1
    return before


def staying(batch: Batch, predictor: Predictor) -> Array:
    """Each row's 1 - hazard; NaN where a value is missing."""
    return links.staying(predictor.link, predictor.odds(batch, predictor.response.rows(batch)))


def within_risk_sets(batch: Batch, predictor: Predictor, factors: Array) -> Array:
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
