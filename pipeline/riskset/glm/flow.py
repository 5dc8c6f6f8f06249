"""Who enters and leaves a model's risk sets, by interval."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.response import Response, Rows

CHANGE, ENTRIES, ONES, EVENTS = range(4)


class Flow(NamedTuple):
    at_risk: Array
    entries: Array
    ones: Array
    events: Array  # counted in the person's last interval at risk
    people: float
    whole_units: float
    spread_units: set[int]  # the keys of those that are in several batches
    fitted_people: float
    fitted_rows: float
    fitted_ones: float
    incomplete_rows: float

    @property
    def units(self) -> float:
        return self.whole_units + len(self.spread_units)

    @property
    def other_exits(self) -> Array:
        staying = np.append((self.at_risk - self.entries)[1:], 0)
        return self.at_risk - staying - self.ones - self.events


def flow(batch: Batch, response: Response, intervals: int) -> Flow:
    rows, counts = response.rows(batch), np.zeros((4, intervals + 1))
    people, units, *fitted = _count((batch.person, batch.unit, batch.first, batch.outcome, batch.count), rows, counts)
    spread = set(np.unique(batch.keys[rows.at_risk > 0]).tolist()) if batch.is_spread else set()
    by_interval = np.cumsum(counts[CHANGE])[:-1], *counts[[ENTRIES, ONES, EVENTS], :-1]
    return Flow._make([*by_interval, people, int(units) * (not batch.is_spread), spread, *fitted])


@compiled
def _count(spells: tuple[Array, ...], rows: Rows, counts: Array) -> tuple[float, ...]:
    (person, unit, first, outcome, count), (at_risk, fitted, ones, incomplete, _) = spells, rows
    previous_end = last_counted = last_unit = last_fitted = -1
    people = units = fitted_people = fitted_rows = fitted_ones = incomplete_rows = 0.0
    for s in range(len(first)):
        goes_on, end = s > 0 and person[s] == person[s - 1] and first[s] == previous_end, first[s] + at_risk[s]
        previous_end, own = end, count[s]
        if outcome[s] < 0 and (at_risk[s] > 0 or goes_on):
            counts[EVENTS, end - 1] += own
        if at_risk[s] == 0:
            continue
        counts[CHANGE, unsigned(first[s])] += own
        counts[CHANGE, unsigned(end)] -= own
        counts[ENTRIES, unsigned(first[s])] += own * (not goes_on)
        counts[ONES, unsigned(end - 1)] += own * ones[s]
        people, last_counted = people + own * (person[s] != last_counted), person[s]
        units, last_unit = units + (unit[s] != last_unit), unit[s]
        incomplete_rows += own * at_risk[s] * incomplete[s]
        if fitted[s] > 0:
            fitted_people, last_fitted = fitted_people + own * (person[s] != last_fitted), person[s]
            fitted_rows, fitted_ones = fitted_rows + own * fitted[s], fitted_ones + own * ones[s]
    return people, units, fitted_people, fitted_rows, fitted_ones, incomplete_rows
