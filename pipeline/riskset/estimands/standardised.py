"""The outcome models' cumulative risks, averaged over a population with everybody set to each level in turn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import exp
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.estimands.influence import Direct
from riskset.estimands.outcome import Outcome
from riskset.glm.batch import Batch, Batches, opening
from riskset.glm.compiled import compiled, subroutine, unsigned
from riskset.glm.design import Positions
from riskset.glm.links import LOGIT
from riskset.glm.predictor import Block, Equation, Spells, block_at
from riskset.glm.products import add_static_products
from riskset.glm.sums import scores_of
from riskset.weights.paths import Paths, Weighting

CELLS_AT_A_TIME, FEWEST_PEOPLE = 1 << 13, 32


class _Influence(NamedTuple):
    """What one level's influence is made from, and then its sums."""

    means: Array  # by step
    lines: Array  # each person's unit
    of_weights: Array  # [person, parameter of the treatment's models]
    direct: Array  # [unit, step]
    by_weights: Array  # [step, parameter]
    gradients: Array  # [event, parameter, step]


NO_INFLUENCE = _Influence._make([np.empty(0), np.empty(0, np.int64), *np.empty((3, 0, 0)), np.empty((0, 0, 0))])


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
        if len(self.outcome.models) == 1:
            return -free
        leaving = -np.diff(free, axis=0, prepend=0).reshape(len(self.intervals), len(self.outcome.models), -1)
        return leaving.cumsum(axis=0).reshape(free.shape)

    def _people(self, paths: Paths) -> tuple[Array, Array]:
        """The population's spells, and their weights."""
        batch, own, target = paths.batch, paths.assignment, paths.weighting.treatment.target
        chosen = batch.facts["trial_length"] > 0 if self.outcome.rows.trials else batch.first == self.intervals.start
        weights = batch.weight * (own.is_treated if target == "treated" else 1)
        weights = weights * (1 - own.chances.observed) if target == "overlap" else weights
        spells = (chosen & (weights > 0)).nonzero()[0]
        # Where the level sets every variable, all are alike, and one stands for them.
        are_alike = (self.outcome.rows.standing_in < 0).all() and len(self.outcome.rows.standing_in) and len(spells)
        return (spells[:1], weights[spells].sum(keepdims=True)) if are_alike else (spells, weights[spells])

    def _under(self, batch: Batch, spells: Array, weights: Array, level: int | None, influence: _Influence) -> Array:
        """By step: the people's summed chances of being free."""
        length, models = len(self.intervals), list(self.outcome.models.values())
        # Where odds are a person's times an interval's, the first row says all.
        rows = 1 if all(len(own.equation.baseline_odds) and not own.limits.limits for own in models) else length
        first = np.full(len(spells), self.intervals.start, np.int32)
        people = Spells(first, np.arange(len(spells) + 1) * rows, first, self.outcome.rows.values(batch, spells, level))
        own = tuple(model.equation for model in models), tuple(model.design.positions for model in models)
        size = max(CELLS_AT_A_TIME // (length * len(models)), FEWEST_PEOPLE)
        return _follow(models[0].link, *own, people, weights, (size, size * length), np.zeros(self.shape[1]), influence)

    def _sums(self, batch: Batch) -> tuple[Array, float]:
        spells, weights = self._people(Paths(batch, self.outcome.rows.weighting))
        return np.array([self._under(batch, spells, weights, own, NO_INFLUENCE) for own in self.levels]), weights.sum()

    def add(self, paths: Paths, gradients: Mapping[str, Array]) -> Iterator[Direct]:
        assert self.free is not None
        batch, (spells, weights), steps = paths.batch, self._people(paths), self.shape[1]
        opens, of_weights, models = opening(batch.unit[spells]), self._of_weights(paths, spells), self.outcome.models
        given = np.cumsum(opens) - 1, np.hstack([np.empty((len(spells), 0)), *of_weights.values()])
        for curve, level in enumerate(self.levels):
            direct, by_weights = np.zeros((opens.sum(), steps)), np.zeros((steps, given[1].shape[1]))
            of_events = np.zeros((len(models), max(len(gradients[name]) for name in models), steps))
            found = _Influence(self.free[curve], *given, direct, by_weights, of_events)
            self._under(batch, spells, weights / self.population, level, found)
            ends = np.cumsum([own.shape[1] for own in of_weights.values()], dtype=int)
            by_model = [
                *zip(models, of_events, strict=True),
                *zip(of_weights, np.split(by_weights.T, ends), strict=False),
            ]
            for name, own in by_model:
                gradients[name][:, curve * steps : (curve + 1) * steps] += own[: len(gradients[name])]
            yield Direct(curve, batch.unit[spells[opens]], self._risks(direct.T).T)

    def _of_weights(self, paths: Paths, spells: Array) -> dict[str, Array]:
        """Under overlap, the gradient of each person's weight: it falls as the chance of their own treatment rises."""
        batch, own, treatment = paths.batch.first_rows(), paths.assignment, paths.weighting.treatment
        if treatment.target != "overlap":
            return {}
        weights = -batch.weight * own.chances.observed / self.population
        apart = replace(batch, unit=np.arange(len(batch)), count=np.ones(len(batch)), weight=weights)
        return {name: scores_of(apart, model)[spells] for name, model in treatment.models.items()}

    def outputs(self, curve: int, gradient: Array) -> Array:
        steps = self.shape[1]
        own = gradient[:, curve * steps : (curve + 1) * steps].T
        return self._risks(own) if own.size else own


@compiled
def _follow(
    link: int,
    equations: tuple[Equation, ...],
    positions: tuple[Positions, ...],
    people: Spells,
    weights: Array,
    size: tuple[int, int],
    sums: Array,
    influence: _Influence,
) -> Array:
    """A few people at a time, by [step, person]: their chance of being free, and the slope of its step's -log."""
    for begin in range(0, len(weights), size[0]):
        who = slice(begin, min(begin + size[0], len(weights)))
        blocks = [block_at(own, people, begin, len(weights), size) for own in equations]
        free, slopes = np.empty((len(sums), who.stop - begin)), np.empty((len(sums), who.stop - begin))
        for event, block in enumerate(blocks):
            _by_step(block, equations[event].baseline_odds, event, len(blocks), slopes)
        _multiply(link, weights[who], free, slopes, sums)
        if len(influence.means):
            for event, block in enumerate(blocks):
                own = influence.gradients[event]
                _add_gradient(block, positions[event], event, len(blocks), free, weights[who], slopes, own)
            _add_direct(free, weights[who], influence, who)
    return sums


@subroutine
def _by_step(block: Block, baseline_odds: Array, event: int, events: int, steps: Array) -> None:
    odds, first, people, intervals = block.odds, block.first[0], steps.shape[1], len(steps) // events
    for t in range(intervals):
        step = unsigned(events * t + event)
        if len(odds) == people * intervals:
            for i in range(people):
                steps[step, i] = odds[unsigned(i * intervals + t)]
        else:
            times = baseline_odds[first + t] / baseline_odds[first]
            for i in range(people):
                steps[step, i] = odds[i] * times


@subroutine
def _multiply(link: int, weights: Array, free: Array, slopes: Array, sums: Array) -> None:
    """`slopes` come as odds."""
    people, so_far = len(weights), np.ones(len(weights))
    for step in range(len(free)):
        for i in range(people if link == LOGIT else 0):
            staying = 1 / (1 + slopes[step, i])
            so_far[i] *= staying
            slopes[step, i] = 1 - staying
        for i in range(people if link != LOGIT else 0):
            so_far[i] *= exp(-slopes[step, i])
            slopes[step, i] = slopes[step, i] if so_far[i] else 0.0
        total = 0.0
        for i in range(people):
            free[step, i] = so_far[i]
            total += weights[i] * so_far[i]
        sums[step] += total


@subroutine
def _add_direct(free: Array, weights: Array, influence: _Influence, who: slice) -> None:
    """`free` loses its means."""
    means, lines, direct, begin = influence.means, influence.lines[who], influence.direct, 0
    for step in range(len(free)):
        mean = means[step]
        for i in range(len(lines)):
            free[step, i] -= mean
    for end in range(1, len(lines) + 1):
        if end == len(lines) or lines[end] != lines[begin]:
            for step in range(len(free)):
                total = 0.0
                for i in range(unsigned(begin), unsigned(end)):
                    total += weights[i] * free[step, i]
                direct[lines[begin], step] += total
            begin = end
    by_weights, found = influence.by_weights, np.dot(free, influence.of_weights[who])
    for step in range(len(free)):
        for k in range(found.shape[1]):
            by_weights[step, k] += found[step, k]


@subroutine
def _add_gradient(
    block: Block,
    positions: Positions,
    event: int,
    events: int,
    free: Array,
    weights: Array,
    slopes: Array,
    gradient: Array,
) -> None:
    """Of one event's parameters. People are the innermost loop, and `so_far` is the gradient of -log(free)."""
    (varying, shift, parameter, column, value), people, x = positions, len(weights), block.x
    so_far, total, own, reach = np.zeros((varying + shift, people)), np.zeros(people), np.empty(people), 0
    static = np.empty(free.shape)  # what a static column's sums move by, per unit of that column
    for step in range(len(free)):
        if step % events == event:
            t = block.first[0] + step // events
            for i in range(people):
                total[i] += slopes[step, i]
            for slot in range(value.shape[1]):
                k, j, times = parameter[t, slot], column[t, slot], value[t, slot]
                reach = max(reach, k + 1)
                for i in range(people):
                    so_far[k, i] += slopes[step, i] * times * x[j, i]
        for i in range(people):
            own[i] = -weights[i] * free[step, i]
            static[step, i] = own[i] * total[i]
        for k in range(reach):
            product = 0.0
            for i in range(people):
                product += own[i] * so_far[k, i]
            gradient[k, step] += product
    add_static_products(positions, x, block.places, static.T, gradient)
