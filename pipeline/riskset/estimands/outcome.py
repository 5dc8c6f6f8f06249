"""The weighted pooled regressions of the events, and their scores' dependence on the weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from riskset.engine.database import Database
from riskset.engine.totals import Array
from riskset.errors import DataError
from riskset.glm.batch import Batch, Batches
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design, Positions
from riskset.glm.flow import flow
from riskset.glm.predictor import Predictor
from riskset.glm.products import add_timed_products, row_products, static_products
from riskset.glm.profile import profiles
from riskset.glm.response import Response
from riskset.glm.reweighting import Reweighted
from riskset.glm.sums import scores_of
from riskset.plan.models import INTERVALS
from riskset.risksets.cohort import Cohort, frozen_in_time, time_variables
from riskset.weights.gradient import Items, add_gradient
from riskset.weights.outcome_rows import UNBOUNDED, Expansion, OutcomeRows, Runs, outcome_variables
from riskset.weights.paths import Paths


def outcome_intervals(cohort: Cohort) -> range:
    """A trial counts its own from 1."""
    trials, most = cohort.plan.trials, len(cohort.intervals)
    return range(1, min(trials.horizon or most, most) + 1) if trials else cohort.intervals


def outcome_cohort(db: Database, cohort: Cohort, rows: OutcomeRows, expansions: Batches) -> Cohort:
    """The same study, with the outcome's rows in place of its risk sets."""
    batches, intervals, names = (
        Reweighted(expansions, rows.weighted),
        outcome_intervals(cohort),
        outcome_variables(cohort),
    )
    counted = batches.total(flow, Response.of_event(1), len(intervals))
    if not counted.people:
        raise DataError("outcome: no row has a weight above 0, so there is nothing to fit. Check who is followed.")
    factors, of_time = cohort.factors, cohort.of_time
    if cohort.plan.trials:
        timed = [INTERVALS, *(key for model in cohort.plan.about("outcome") for key in model.factors if key.of_time)]
        own = {
            key: frozen_in_time(db, cohort.risk_sets.factors[key], intervals, counted.at_risk, True) for key in timed
        }
        factors, of_time = factors | own, time_variables(db, own.values(), intervals, counted.at_risk)
    found = dict(zip(names, profiles(Reweighted(expansions, _without_weights), len(names)), strict=True))
    flows = {Response.of_event(1): counted}
    return replace(
        cohort, intervals=intervals, factors=factors, profiles=found, flows=flows, of_time=of_time, batches=batches
    )


def _without_weights(expansion: Expansion) -> Batch:
    return expansion.batch


@dataclass(frozen=True)
class Outcome:
    rows: OutcomeRows
    models: Mapping[str, Predictor]  # in the order of the events

    def scores(self, paths: Paths, crossed: Mapping[tuple[str, str], Array]) -> Iterator[tuple[str, Array, Array]]:
        """A row's score is proportional to its weight, and so moves as the log of that does."""
        rows, runs = self.rows, self.rows.runs(paths.batch)
        batch = rows.weighted(expansion := rows.expansion(paths, runs))
        for name, predictor in self.models.items():
            yield name, batch.units, scores_of(batch, predictor, by_row := np.empty(batch.start[-1]))
            if rows.bounds != UNBOUNDED:
                free = expansion.weights()[0]
                by_row *= (rows.bounds[0] <= free) & (free <= rows.bounds[1])
            cross = _cross_trials if rows.trials else _cross_paths
            for other, own in cross(paths, rows, runs, batch, predictor.design, by_row):
                crossed[name, other][...] += own


def _cross_paths(
    paths: Paths, rows: OutcomeRows, runs: Runs, batch: Batch, design: Design, scores: Array
) -> Iterator[tuple[str, Array]]:
    x, places = design.of_spells(batch.values)
    effects = scores * np.repeat(x[: design.varying], batch.lengths, axis=1) if design.varying > 1 else scores[None]
    items = Items(runs.origin, paths.batch.start[runs.spell], np.ones(len(batch), bool), runs.first, runs.start)
    for strategy, slopes in rows.slopes(paths):
        own = effects if strategy is None else effects * batch.by_row(runs.level == strategy)
        by_interval, by_run = (
            np.zeros((len(slopes.design), design.varying, len(design.live))),
            np.zeros((len(batch), len(slopes.design))),
        )
        add_gradient(paths.batch, slopes, items, own, own, by_interval, by_run)
        found = static_products(design, x, places, by_run)
        add_timed_products(design, by_interval.T, found)
        yield slopes.name, found


def _cross_trials(
    paths: Paths, rows: OutcomeRows, runs: Runs, batch: Batch, design: Design, scores: Array
) -> Iterator[tuple[str, Array]]:
    """Many trials share a person's row. So their scores are added up by that row first, and each of its factors then
    meets the sum of all those that it is part of."""
    onwards, arriving = np.zeros((len(paths.batch), len(design))), np.zeros((len(paths.batch) + 1, len(design)))
    spells = runs.spell, runs.start, *design.of_spells(batch.values)
    _add_by_row(spells, design.positions, scores, paths.batch.person, onwards, arriving)
    for _, slopes in rows.slopes(paths):
        products = partial(row_products, paths.batch, slopes.design)
        # A trial has a row's factor of treatment only if it comes there from the row before.
        found = products(slopes.own, onwards if slopes.name in rows.weighting.of_censoring else arriving)
        if slopes.passed_on is not slopes.own and (more := slopes.passed_on - slopes.own).any():
            found += products(more, arriving[1:])
        yield slopes.name, found.T


@compiled
def _add_by_row(
    spells: tuple[Array, Array, Array, Array],
    positions: Positions,
    scores: Array,
    person: Array,
    onwards: Array,
    arriving: Array,
) -> None:
    """For each of the people's rows: the score, from there on, of the trials in it, and of those that began earlier."""
    (origin, start, x, places), (varying, shift, parameter, column, value) = spells, positions
    static, timed = np.empty(len(x) - varying), unsigned(varying + shift)
    for s in range(len(origin)):
        row, begin = unsigned(origin[s]), unsigned(start[s])
        for j in range(len(static)):
            static[j] = x[varying + j, s]
        total = 0.0
        for k in range(unsigned(start[s + 1] - start[s])):
            score = scores[begin + k]
            total += score
            for slot in range(value.shape[1]):
                into, part = unsigned(parameter[k, slot]), score * value[k, slot] * x[unsigned(column[k, slot]), s]
                onwards[row + k, into] += part
                arriving[row, into] -= part
            for j in range(unsigned(len(static))):
                onwards[row + k, timed + j] += score * static[j]
            for m in range(places.shape[1]):
                if places[s, m] >= 0:
                    onwards[row + k, places[s, m] + shift] += score
                    arriving[row, places[s, m] + shift] -= score
        for j in range(unsigned(len(static))):
            arriving[row, timed + j] -= total * static[j]
    # So far `onwards` has each row's own score, and `arriving`, negated, the whole score of its trial.
    for at in range(len(person) - 1, -1, -1):
        row, goes_on = unsigned(at), at > 0 and person[at - 1] == person[at]
        for j in range(onwards.shape[1]):
            onwards[row, j] += arriving[row + unsigned(1), j]
            arriving[row, j] = arriving[row, j] + onwards[row, j] if goes_on else 0.0
