"""The outcome models' cumulative risks, averaged over a population with everybody set to each level in turn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import exp

import numpy as np

from riskset.engine.totals import Array
from riskset.estimands.influence import Direct
from riskset.estimands.outcome import Outcome
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Positions
from riskset.glm.links import LOGIT
from riskset.glm.predictor import BLOCK_ROWS
from riskset.glm.response import Rows
from riskset.glm.scores import static_products
from riskset.glm.sums import scores_of
from riskset.weights.paths import Paths, Weighting


@dataclass(frozen=True)
class Standardised:
    """A step is one event's turn in one interval. Its sums are the chances of being free of all after each step."""

    outcome: Outcome
    intervals: range  # from the one whose people are the population
    free: Array | None = None  # [level, step], once it is estimated
    population: float = 1.0

    @property
    def levels(self) -> list[int | None]:
        return [*range(len(self.outcome.rows.standing_in))] or [None]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.levels), len(self.intervals) * len(self.outcome.models)

    @property
    def lines(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def everyone(self) -> None:
        return None

    def models(self, weighting: Weighting) -> list[str]:
        return [*weighting.names(self.outcome.rows.stabilised), *self.outcome.models]

    @property
    def risks(self) -> Array:
        """[level, interval, event]"""
        assert self.free is not None
        return self._risks(self.free.T - 1).T.reshape(len(self.levels), len(self.intervals), -1)

    def estimated(self, batches: Batches) -> "Standardised":
        free, population = batches.total(self._sums)
        with np.errstate(invalid="ignore"):
            return replace(self, free=free / population, population=population)

    def _risks(self, free: Array) -> Array:
        """From changes in the chances of being free, by step along the first axis, to those in the risks."""
        leaving = -np.diff(free, axis=0, prepend=0).reshape(len(self.intervals), len(self.outcome.models), -1)
        return leaving.cumsum(axis=0).reshape(free.shape)

    def _people(self, paths: Paths) -> tuple[Array, Array]:
        """The population's spells, and their weights."""
        batch, own, target = paths.batch, paths.assignment, paths.weighting.treatment.target
        chosen = batch.facts["trial_length"] > 0 if self.outcome.rows.trials else batch.first == self.intervals.start
        weights = batch.weight * (own.is_treated if target == "treated" else 1)
        weights = weights * (1 - own.observed(own.chances)) if target == "overlap" else weights
        spells = (chosen & (weights > 0)).nonzero()[0]
        # Where the level sets every variable, all are alike, and one stands for them.
        are_alike = (self.outcome.rows.standing_in < 0).all() and len(self.outcome.rows.standing_in) and len(spells)
        return (spells[:1], weights[spells].sum(keepdims=True)) if are_alike else (spells, weights[spells])

    def _under(self, batch: Batch, spells: Array, level: int | None) -> Iterator[tuple[slice, Batch, Array, Array]]:
        """For a few people at a time: who, their rows, and by [step, person] their chance of being free
        and the slope of that step's -log chance."""
        length, values = len(self.intervals), self.outcome.rows.values(batch, spells, level)
        for begin in range(0, len(spells), most := max(BLOCK_ROWS // length, 16)):
            own = values[:, (who := slice(begin, begin + most))].copy()
            nothing, first = np.zeros(own.shape[1], bool), np.full(own.shape[1], self.intervals.start, np.int32)
            rows = replace(batch, first=first, start=np.arange(len(first) + 1) * length, values=own, length=None)
            models, every = list(self.outcome.models.values()), Rows(first, first, nothing, nothing, nothing)
            odds = np.empty((len(models), len(first), length))
            for model, into in zip(models, odds, strict=True):
                model.fill(rows, every, into.reshape(-1))
            free, slopes = _multiply(models[0].link, odds)
            yield who, rows, free, slopes

    def _sums(self, batch: Batch) -> tuple[Array, float]:
        spells, weights = self._people(Paths(batch, self.outcome.rows.weighting))
        sums = np.zeros(self.shape)
        for into, level in zip(sums, self.levels, strict=True):
            for who, _, free, _ in self._under(batch, spells, level):
                into += free @ weights[who]
        return sums, weights.sum()

    def add(self, paths: Paths, gradients: Mapping[str, Array]) -> Iterator[Direct]:
        assert self.free is not None
        batch, (spells, weights), steps = paths.batch, self._people(paths), self.shape[1]
        units, lines = np.unique(batch.unit[spells], return_inverse=True)
        weights, of_weights = weights / self.population, self._of_weights(paths, spells)
        for curve, level in enumerate(self.levels):
            direct, its = np.zeros((len(units), steps)), slice(curve * steps, (curve + 1) * steps)
            for who, rows, free, slopes in self._under(batch, spells, level):
                for name, own_lines in of_weights.items():
                    gradients[name][:, its] += ((free - self.free[curve, :, None]) @ own_lines[who]).T
                _add_direct(free, self.free[curve], weights[who], lines[who], direct)
                for event, (name, model) in enumerate(self.outcome.models.items()):
                    (x, places), static = model.design.of_spells(rows.values, slice(0, len(rows))), np.empty_like(free)
                    own, into = (x, self.intervals.start, event, len(self.outcome.models)), gradients[name][:, its]
                    _add_gradient(free, weights[who], slopes, *own, model.design.positions, static, into)
                    into -= static_products(model.design, x, places, static.T)
            yield Direct(curve, units, self._risks(direct.T).T)

    def _of_weights(self, paths: Paths, spells: Array) -> dict[str, Array]:
        """Under overlap, the gradient of each person's weight: it falls as the chance of their own treatment rises."""
        batch, own, treatment = paths.batch.first_rows(), paths.assignment, paths.weighting.treatment
        if treatment.target != "overlap":
            return {}
        weights = -batch.weight * own.observed(own.chances) / self.population
        apart = replace(batch, unit=np.arange(len(batch)), count=np.ones(len(batch)), weight=weights)
        return {name: scores_of(apart, model)[0][spells] for name, model in treatment.models.items()}

    def outputs(self, curve: int, gradient: Array) -> Array:
        steps = self.shape[1]
        own = gradient[:, curve * steps : (curve + 1) * steps].T
        return self._risks(own) if own.size else own


@compiled
def _multiply(link: int, odds: Array) -> tuple[Array, Array]:
    events, people, intervals = odds.shape
    free, slopes, so_far = (
        np.empty((intervals * events, people)),
        np.empty((intervals * events, people)),
        np.ones(people),
    )
    for step in range(len(free)):
        event, t = unsigned(step % events), unsigned(step // events)
        for i in range(people):
            slopes[step, i] = odds[event, i, t]
        for i in range(people if link == LOGIT else 0):
            staying = 1 / (1 + slopes[step, i])
            so_far[i] *= staying
            free[step, i], slopes[step, i] = so_far[i], 1 - staying
        for i in range(people if link != LOGIT else 0):
            so_far[i] *= exp(-slopes[step, i])
            free[step, i], slopes[step, i] = so_far[i], slopes[step, i] if so_far[i] else 0.0
    return free, slopes


@compiled
def _add_direct(free: Array, means: Array, weights: Array, lines: Array, direct: Array) -> None:
    begin = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or lines[end] != lines[begin]:
            for step in range(len(free)):
                total = 0.0
                for i in range(unsigned(begin), unsigned(end)):
                    total += weights[i] * (free[step, i] - means[step])
                direct[lines[begin], step] += total
            begin = end


@compiled
def _add_gradient(
    free: Array,
    weights: Array,
    slopes: Array,
    x: Array,
    first: int,
    event: int,
    events: int,
    positions: Positions,
    static: Array,
    gradient: Array,
) -> None:
    """Of one event's parameters of time. `static` is what a static column's falls by, per unit of that column.

    People are the innermost loop, and `so_far` is the gradient of -log(free).
    """
    (varying, shift, parameter, column, value), people = positions, len(weights)
    so_far, total, own, reach = np.zeros((varying + shift, people)), np.zeros(people), np.empty(people), 0
    for step in range(len(free)):
        if step % events == event:
            t = step // events
            for i in range(people):
                total[i] += slopes[step, i]
            for slot in range(value.shape[1]):
                k, j, times = parameter[first + t, slot], column[first + t, slot], value[first + t, slot]
                reach = max(reach, k + 1)
                for i in range(people):
                    so_far[k, i] += slopes[step, i] * times * x[j, i]
        for i in range(people):
            own[i] = weights[i] * free[step, i]
            static[step, i] = own[i] * total[i]
        for k in range(reach):
            product = 0.0
            for i in range(people):
                product += own[i] * so_far[k, i]
            gradient[k, step] -= product
