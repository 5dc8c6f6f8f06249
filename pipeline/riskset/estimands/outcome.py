"""The weighted pooled regressions of the events, and their scores' dependence on the weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from riskset.engine.database import Database
from riskset.engine.totals import Array
from riskset.errors import DataError
from riskset.glm.batch import Batch, Batches
from riskset.glm.flow import flow
from riskset.glm.predictor import Predictor
from riskset.glm.profile import profiles
from riskset.glm.response import Response
from riskset.glm.reweighting import Reweighted
from riskset.glm.scores import static_products
from riskset.glm.sums import scores_of
from riskset.plan.models import INTERVALS
from riskset.risksets.cohort import Cohort, frozen_in_time, time_variables
from riskset.weights.gradient import Items, add_gradient
from riskset.weights.outcome_rows import UNBOUNDED, Expansion, OutcomeRows, outcome_variables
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
    return replace(
        cohort, intervals=intervals, factors=factors, profiles=found, flow=counted, of_time=of_time, batches=batches
    )


def _without_weights(expansion: Expansion) -> Batch:
    return expansion.batch


@dataclass(frozen=True)
class Outcome:
    rows: OutcomeRows
    models: Mapping[str, Predictor]  # in the order of the events

    def scores(self, paths: Paths, crossed: Mapping[tuple[str, str], Array]) -> Iterator[tuple[str, Array, Array]]:
        """A row's score is proportional to its weight, and so moves as the log of that does."""
        runs = self.rows.runs(paths.batch)
        expansion = self.rows.expansion(paths, runs)
        batch, all_slopes = (
            self.rows.weighted(expansion),
            [own for own in self.rows.slopes(paths) if len(own[1].design)],
        )
        run, t = batch.by_row(np.arange(len(batch), dtype=np.int32)), batch.intervals.astype(np.int32)
        origin, row = (
            runs.origin.astype(np.int32)[run],
            2 * (t + (expansion.factors.row - runs.first).astype(np.int32)[run]),
        )
        for name, predictor in self.models.items():
            (lines, by_row), design = scores_of(batch, predictor), predictor.design
            yield name, batch.unit[np.diff(batch.unit, prepend=-1) != 0], lines
            if self.rows.bounds != UNBOUNDED:
                free = expansion.weights()[0]
                by_row *= (self.rows.bounds[0] <= free) & (free <= self.rows.bounds[1])
            x, places = design.of_spells(batch.values, slice(0, len(batch)))
            effects = by_row[:, None] * x[run, : design.varying] if design.varying > 1 else by_row[:, None]
            # The sums are by interval and varying column, and then by run for the static and coded columns.
            timed = len(design.live) * design.varying
            items = Items(origin, row, t * np.int32(design.varying), run + np.int32(timed))
            for strategy, slopes in all_slopes:
                own = effects if strategy is None else effects * (runs.level == strategy)[run, None]
                sums = np.zeros((timed + len(batch), len(slopes.design)))
                add_gradient(paths.batch, slopes, items, own, own, sums)
                into, (_, _, parameter, column, value) = crossed[name, slopes.name], design.positions
                into += static_products(design, x, places, sums[timed:])
                by_interval = sums[np.arange(len(design.live))[:, None] * design.varying + column]
                np.add.at(into, parameter, value[..., None] * by_interval)
