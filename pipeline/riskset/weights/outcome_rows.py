"""The outcome's weighted rows, as views of people's spells: their own, each strategy's followers', or each trial's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.response import Response
from riskset.glm.values import Values
from riskset.risksets.cohort import Cohort
from riskset.weights.gradient import Slopes
from riskset.weights.paths import Paths, Weighting
from riskset.weights.treatment import following

UNBOUNDED = 0.0, np.inf
COLUMNS_OF_A_RUN = 16


class Runs(NamedTuple):
    """The outcome's spells. Each reads consecutive rows of one person, and a path is one or more of them."""

    spell: Array  # where it starts, and whose values it has
    last: Array  # the spell in which it ends
    origin: Array  # the spell at which its path starts
    level: Array  # its strategy, or else its treatment
    first: Array
    start: Array


class Factors(NamedTuple):
    by_row: Array  # of the people's rows
    row: Array  # by run: where it starts among those,
    opens: Array  # whether it starts a path,
    entering: Array  # a factor of its own,
    ending: Array  # what its last row has in place of that row's factor,
    share: Array  # and what multiplies that row's weight once it is truncated


class Expansion(NamedTuple):
    """A batch of runs, as yet without a number for each row."""

    batch: Batch
    factors: Factors

    def weights(self, bounds: tuple[float, float] = UNBOUNDED, shares: bool = False) -> tuple[Array, Array]:
        """By row, with 0 for none; and how many of each run's rows have one, which are its first."""
        return _weigh(self.batch.start, self.factors, *map(float, bounds), shares)


@dataclass(frozen=True)
class OutcomeRows:
    weighting: Weighting
    stabilised: bool
    variables: Array  # the batches' that the outcome reads
    standing_in: Array  # [level, variable]: which of the batches' holds its value there, or -1 for a constant
    constants: Array
    strategies: int  # that have rows of their own
    changes: bool  # whether treatment does
    trials: bool
    events: int
    bounds: tuple[float, float] = UNBOUNDED

    @classmethod
    def of(cls, cohort: Cohort, weighting: Weighting, stabilised: bool) -> "OutcomeRows":
        plan, index, names = cohort.plan, cohort.space.index, outcome_variables(cohort)
        settings = [[setting.get(name, name) for name in names] for setting in cohort.settings]
        standing_in = np.array([[index[own] if isinstance(own, str) else -1 for own in each] for each in settings], int)
        constants = np.array([[0 if isinstance(own, str) else own for own in each] for each in settings], float)
        own = np.array([index[name] for name in names], int), standing_in, constants
        strategies, changes = (len(plan.treatment.strategies), plan.treatment.changes) if plan.treatment else (0, False)
        return cls(weighting, stabilised, *own, strategies, changes, bool(plan.trials), len(plan.statuses.events))

    def runs(self, batch: Batch) -> Runs:
        level = batch.facts.get("treated", np.zeros(len(batch), np.int8))
        if self.trials:
            spell = (batch.facts["trial_length"] > 0).nonzero()[0]
            lengths = batch.facts["trial_length"][spell]
            return Runs(
                spell, spell + lengths - 1, spell, level[spell], np.zeros(len(spell), np.int32), _starts(lengths)
            )
        spell, lengths = np.arange(len(batch)), batch.lengths
        origin = np.maximum.accumulate(spell * batch.opens)
        if self.strategies:
            level, spell = np.nonzero([following(batch, k, self.changes).follows for k in range(self.strategies)])
            order = np.argsort(origin[spell], kind="stable")
            level, spell = level[order], spell[order]
        return Runs(spell, spell, origin[spell], level, batch.first[spell], _starts(lengths[spell]))

    def values(self, batch: Batch, spells: Array, levels: Array | int | None = None) -> Values:
        """The outcome's variables in these spells, as they are or else under these levels."""
        if levels is None:
            return batch.values.at(spells, self.variables)
        differs = (self.standing_in != self.variables).any(axis=0)
        values = batch.values.at(spells, self.variables, as_numbers=differs)
        for number in differs.nonzero()[0]:
            into = values.numbers[values.rows[number]]
            if self.standing_in[0, number] < 0:
                into[:] = self.constants[levels, number]
            else:
                for level, own in enumerate(self.standing_in[:, number]):
                    np.copyto(into, batch.values.of(own).take(spells), where=levels == level)
        return values

    def expansion(self, paths: Paths, runs: Runs) -> Expansion:
        batch, (spell, last, origin, level, first, start) = paths.batch, runs
        by_row, ending = paths.factors(self.stabilised)
        if self.strategies:
            entering = np.array([paths.assignment.factors(strategy=k) for k in range(self.strategies)])[level, spell]
        elif self.trials:
            # Whichever treatment a trial starts with is its arm, and needs no weight.
            own = paths.assignment.factors(self.stabilised)
            by_row, ending, entering = by_row * own, ending * own, 1 / own.take(spell)
        else:
            entering = paths.assignment.factors(self.stabilised)
        outcome = batch.outcome[last]
        share = np.where(outcome == 0, batch.facts["share"][last], 1) if "share" in batch.facts else np.ones(0)
        rows = Batch(
            **batch.at(spell, ("person", "unit", "count", "weight", "key")),
            first=first,
            start=start,
            outcome=outcome,
            values=self.values(batch, spell, level if self.strategies else None),
            facts={"level": level},
            is_resampled=batch.is_resampled,
            is_spread=batch.is_spread,
        )
        return Expansion(rows, Factors(by_row, batch.start[spell], spell == origin, entering, ending[last], share))

    def expanded(self, batch: Batch) -> Expansion:
        return self.expansion(Paths(batch, self.weighting), self.runs(batch))

    def weighted(self, expansion: Expansion) -> Batch:
        """With a response for each event, on the rows that no earlier one ended."""
        batch, (weights, weighted) = expansion.batch, expansion.weights(self.bounds, shares=True)
        facts, is_whole = dict(batch.facts), weighted == batch.lengths
        for event in range(1, self.events + 1):
            response = Response.of_event(event)
            facts[response.at_risk] = weighted - (is_whole & (batch.outcome < 0) & (batch.outcome > -event))
            facts[response.ones] = (is_whole & (batch.outcome == -event)).view(np.int8)
        return replace(batch, facts=facts, row_weights=weights)

    def slopes(self, paths: Paths) -> Iterator[tuple[int | None, Slopes]]:
        """Each with the strategy whose rows it is for, unless it is for all."""
        yield from ((None, own) for own in paths.slopes(self.stabilised))
        for strategy in range(self.strategies) or [None]:
            yield from ((strategy, own) for own in paths.assignment.slopes(self.stabilised, strategy))


def expansions(cohort: Cohort, rows: OutcomeRows) -> Batches:
    runs = cohort.census.counts["spells"] * max(rows.strategies, 1)
    return cohort.derived(
        rows.expanded, 8 * (cohort.flow.at_risk.sum() + runs * (len(rows.variables) + COLUMNS_OF_A_RUN))
    )


def outcome_variables(cohort: Cohort) -> list[str]:
    covariates = [factor for model in cohort.plan.about("outcome") for factor in model.covariates]
    return list(dict.fromkeys(name for factor in covariates for name in cohort.factors[factor].names))


def _starts(lengths: Array) -> Array:
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


@compiled
def _weigh(start: Array, factors: Factors, lower: float, upper: float, shares: bool) -> tuple[Array, Array]:
    by_row, row, opens, entering, ending, share = factors
    weights, weighted, product = np.empty(start[-1]), np.zeros(len(row), np.int32), 1.0
    for s in range(len(row)):
        begin, source, length = unsigned(start[s]), unsigned(row[s]), unsigned(start[s + 1] - start[s])
        product, last = entering[s] * (1.0 if opens[s] else product), length - unsigned(1)
        for k in range(last):
            product *= by_row[source + k]
            weights[begin + k] = product
        weights[begin + last], count = product * ending[s], length
        product *= by_row[source + last]
        # A product that is 0 or not finite stays so.
        while count and not 0 < weights[begin + count - unsigned(1)] < np.inf:
            count -= unsigned(1)
            weights[begin + count] = 0
        for k in range(count if upper < np.inf else unsigned(0)):
            weights[begin + k] = min(max(weights[begin + k], lower), upper)
        if shares and len(share) and count == length:
            weights[begin + last] *= share[s]
            count -= unsigned(share[s] == 0)
        weighted[s] = count
    return weights, weighted
