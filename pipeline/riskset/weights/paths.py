"""A weight is a product of fitted factors along a person's path. Every censoring weight in Python is made here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from math import exp, log
from typing import NamedTuple

import numpy as np

from riskset.config.study import Timing
from riskset.engine.totals import Array
from riskset.glm import links
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.elementary import logarithm
from riskset.glm.predictor import Predictor
from riskset.weights.gradient import Slopes
from riskset.weights.treatment import Assignment, Treatment

STEEPEST = 20.0


class Denominator(NamedTuple):
    """One cause's chance of staying uncensored."""

    name: str
    predictor: Predictor
    usual: Array  # its mean by interval, which stabilises by time alone
    acts: Timing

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
    """The fitted models that weights are made of."""

    causes: Sequence[Denominator] = ()
    numerators: Mapping[str, Predictor] = field(default_factory=dict)
    treatment: Treatment = field(default_factory=Treatment)

    @property
    def of_censoring(self) -> dict[str, Predictor]:
        return {cause.name: cause.predictor for cause in self.causes} | dict(self.numerators)

    @property
    def may_lack_weights(self) -> bool:
        """Whether some hazard may be unknown or 1, or some treatment impossible."""
        return any(model.limits.limits for model in self.treatment.models.values()) or any(
            own.response.needs or own.response.eligible or any(limit.hazard for limit in own.limits.limits)
            for own in self.of_censoring.values()
        )

    def names(self, stabilised: bool) -> list[str]:
        numerators = [*self.numerators, *self.treatment.numerators] * stabilised
        return [*(cause.name for cause in self.causes), *self.treatment.models, *numerators]

    def refitted(self, predictors: Mapping[str, Predictor]) -> "Weighting":
        def renewed(own: Mapping[str, Predictor]) -> dict[str, Predictor]:
            return {name: predictors.get(name, before) for name, before in own.items()}

        causes, own = [cause._replace(predictor=predictors[cause.name]) for cause in self.causes], self.treatment
        treatment = replace(own, models=renewed(own.models), numerators=renewed(own.numerators))
        return Weighting(causes, renewed(self.numerators), treatment)

    @property
    def usual(self) -> Array:
        return np.prod([cause.usual for cause in self.causes], axis=0)

    @property
    def usual_slope(self) -> Array:
        """By interval, for time that is observed outside any risk set."""
        slopes = [-np.log(cause.usual) * (cause.acts == "throughout") for cause in self.causes]
        return np.minimum(np.sum(slopes, axis=0), STEEPEST)


class Paths:
    """A weighting on one batch. Each model is evaluated once, when it is first needed."""

    def __init__(self, batch: Batch, weighting: Weighting) -> None:
        self.batch, self.weighting, self._staying = batch, weighting, dict[str, Array]()

    @cached_property
    def assignment(self) -> Assignment:
        return Assignment(self.batch, self.weighting.treatment)

    def staying(self, name: str) -> Array:
        """Each row's 1 - hazard; NaN where a value is missing."""
        if name not in self._staying:
            self._staying[name] = staying(self.batch, self.weighting.of_censoring[name])
        return self._staying[name]

    def _within_risk_sets(self, cause: Denominator) -> Array:
        return within_risk_sets(self.batch, cause.predictor, self.staying(cause.name))

    @cached_property
    def _denominator(self) -> Array:
        return _product(map(self._within_risk_sets, self.weighting.causes))

    @cached_property
    def _numerator(self) -> Array:
        return _product(map(self.staying, self.weighting.numerators))

    def weights(self) -> tuple[Array, Array]:
        """By row, plain and stabilised. They are NaN where unknown, and in the censored rows."""
        denominator = along_paths(self.batch, self._denominator)
        denominator[censored_rows(self.batch)] = np.nan
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return 1 / denominator, along_paths(self.batch, self._numerator) / denominator

    def factors(self, stabilised: bool) -> tuple[Array, Array]:
        """What each row passes on to later ones; and by spell, what its last row has for itself."""
        with np.errstate(divide="ignore", invalid="ignore"):
            factors = (self._numerator if stabilised else 1) / self._denominator
            if any(map(self._acts_in_part, self.weighting.causes)):
                own = _product(self._in_last_rows(cause)[0] for cause in self.weighting.causes)
                own = (self.batch.last_rows(self._numerator) if stabilised else 1) / own
            else:
                own = self.batch.last_rows(factors)
        return factors, np.where(self.batch.outcome > 0, 0, own)

    def _acts_in_part(self, cause: Denominator) -> bool:
        """One that acts throughout has had only so much of a spell's last interval."""
        return "share" in self.batch.facts and cause.acts == "throughout"

    def _in_last_rows(self, cause: Denominator) -> tuple[Array, Array]:
        """By spell: a cause's chance and slope."""
        link, last_rows = cause.predictor.link, self.batch.last_rows
        if not self._acts_in_part(cause):
            return (chance := last_rows(self._within_risk_sets(cause))), links.log_staying_slope(link, chance)
        share, chance = (
            self.batch.facts["share"],
            np.where((chance := last_rows(self.staying(cause.name))) == 0, 1, chance),
        )
        return chance**share + 0 * chance, share * links.log_staying_slope(link, chance)

    def slopes(self, stabilised: bool) -> Iterator[Slopes]:
        """Of `factors`."""
        for cause in self.weighting.causes:
            own = passed_on = links.log_staying_slope(cause.predictor.link, self._within_risk_sets(cause))
            if self._acts_in_part(cause):
                own = passed_on.copy()
                own[self.batch.start[1:] - 1] = self._in_last_rows(cause)[1]
            yield Slopes(cause.name, cause.predictor.design, passed_on, own)
        for name, predictor in self.weighting.numerators.items() if stabilised else ():
            own = -links.log_staying_slope(predictor.link, self.staying(name))
            yield Slopes(name, predictor.design, own, own)

    def path_slopes(self, cause: Denominator) -> Slopes:
        """Of `path`: in its own row, that is of the level for a cause at the start, and else of the slope."""
        link, chance, within = cause.predictor.link, self.staying(cause.name), self._within_risk_sets(cause)
        passed_on = links.log_staying_slope(link, within)
        own = passed_on if within is chance else links.log_staying_slope(link, chance)
        return Slopes(cause.name, cause.predictor.design, passed_on, own * 0 if cause.acts == "end" else own)

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """A path's `before` and `through`."""
        return _follow(self.batch.person, self.batch.first, self.batch.start, self.weighting.usual, self._denominator)

    @cached_property
    def path(self) -> Path:
        batch, (before, through) = self.batch, self.ends
        level, slope = before, np.zeros(len(before))
        for cause in (cause for cause in self.weighting.causes if cause.acts != "end"):
            # Until it ends, a row outside the risk set moves by its own history too, or else as usual.
            if not (moving := self.staying(cause.name)).min(initial=1) > 0:
                moving = np.where(moving > 0, moving, cause.usual[batch.intervals])
            if cause.acts == "start":
                level = level * cause.usual[batch.intervals] / moving
            else:
                _steepen(slope, moving)
        return Path(before, through, level, slope)

    def truncated(self, bounds: tuple[float, float], others: Array) -> Path:
        """Scaled as truncation scales the stabilised weight, times a spell's `others`, where an interval's events
        begin, and where they end."""
        batch, weighting, acts = self.batch, self.weighting, {cause.acts for cause in self.weighting.causes}
        earlier, later = (
            1 / own for own in _follow(batch.person, batch.first, batch.start, weighting.usual, self._numerator)
        )
        numerators = later if "start" in acts else earlier, earlier if acts == {"end"} else later, later
        found = Path(self.path.before, *(own.copy() for own in self.path[1:]))
        _truncate(batch.first, batch.start, others, numerators, weighting.usual_slope, *map(float, bounds), found)
        return found


def _product(factors: Iterable[Array]) -> Array:
    return reduce(np.multiply, factors)


def staying(batch: Batch, predictor: Predictor) -> Array:
    return links.staying(predictor.link, predictor.odds(batch, predictor.response.rows(batch)))


def within_risk_sets(batch: Batch, predictor: Predictor, factors: Array) -> Array:
    """A row that is outside the model's risk sets could not be censored, and so adds no factor."""
    if len(outside := batch.start[1:][batch.facts[predictor.response.at_risk] < batch.facts["last_t"]] - 1):
        factors = factors.copy()
        factors[outside] = 1
    return factors


def censored_rows(batch: Batch) -> Array:
    return batch.start[1:][batch.outcome > 0] - 1


def along_paths(batch: Batch, factors: Array) -> Array:
    """The product over each person's rows so far."""
    return _multiply_along(batch.person, batch.start, factors)


def along_spells(batch: Batch, factors: Array) -> Array:
    return along_paths(batch.first_rows(), factors)


@compiled
def _multiply_along(person: Array, start: Array, factors: Array) -> Array:
    product, products = 1.0, np.empty_like(factors)
    for s in range(len(person)):
        if s > 0 and person[s] != person[s - 1]:
            product = 1.0
        for row in range(unsigned(start[s]), unsigned(start[s + 1])):
            product *= factors[row]
            products[row] = product
    return products


@compiled
def _follow(person: Array, first: Array, start: Array, usual: Array, chances: Array) -> tuple[Array, Array]:
    """The product of usual / chance over a person's earlier rows, and with the row itself."""
    product, before, through = 1.0, np.empty_like(chances), np.empty_like(chances)
    for s in range(len(person)):
        if s > 0 and person[s] != person[s - 1]:
            product = 1.0
        row, t, length = unsigned(start[s]), unsigned(first[s]), unsigned(start[s + 1] - start[s])
        for k in range(length):  # apart, so that no division waits for the product
            through[row + k] = usual[t + k] / chances[row + k]
        for k in range(length):
            before[row + k] = product
            through[row + k] = product = product * through[row + k]
    return before, through


@compiled
def _steepen(slopes: Array, chances: Array) -> None:
    for row in range(len(slopes)):
        slopes[row] = min(slopes[row] - logarithm(chances[row]), STEEPEST)


@inlined
def _scale(weight: float, lower: float, upper: float) -> float:
    return lower / weight if 0 < weight < lower else upper / weight if weight > upper else 1.0


@compiled
def _truncate(
    first: Array,
    start: Array,
    others: Array,
    numerators: tuple[Array, ...],
    usual: Array,
    lower: float,
    upper: float,
    path: Path,
) -> None:
    (_, through, level, slope), (at_start, at_end, passed_on) = path, numerators
    for s in range(len(first)):
        for k in range(unsigned(start[s + 1] - start[s])):
            row = unsigned(start[s]) + k
            own, moved = level[row] * others[s], slope[row] - usual[unsigned(first[s]) + k]
            begins, ends = _scale(own * at_start[row], lower, upper), 1.0
            # Few weights come near a bound, and only those need the exponential.
            if not (abs(moved) < 0.5 and lower < own * at_end[row] * (1 + moved) < upper * (1 - moved * moved)):
                ends = _scale(own * at_end[row] * exp(moved), lower, upper)
            if begins != ends and 0 < ends / begins < np.inf:
                slope[row] = max(min(slope[row] + log(ends / begins), STEEPEST), -STEEPEST)
            level[row] *= begins
            through[row] *= _scale(through[row] * passed_on[row] * others[s], lower, upper)
