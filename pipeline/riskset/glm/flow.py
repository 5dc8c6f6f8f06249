"""Who enters and leaves a model's risk sets, by interval."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch, opening
from riskset.glm.compiled import compiled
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
    rows, count, counts = response.rows(batch), batch.count, np.zeros((4, intervals + 1))
    people, fitted_people = _count(batch.person, batch.first, rows, batch.outcome, count, counts)
    return Flow(
        at_risk=np.cumsum(counts[CHANGE])[:-1],
        entries=counts[ENTRIES, :-1],
        ones=counts[ONES, :-1],
        events=counts[EVENTS, :-1],
        people=people,
        whole_units=0 if batch.is_spread else int(opening(batch.unit[rows.at_risk > 0]).sum()),
        spread_units=set(np.unique(batch.keys[rows.at_risk > 0]).tolist()) if batch.is_spread else set(),
        fitted_people=fitted_people,
        fitted_rows=float(count @ rows.fitted),
        fitted_ones=count[rows.ones & (rows.fitted > 0)].sum(),
        incomplete_rows=float(count[rows.incomplete] @ rows.at_risk[rows.incomplete]),
    )


@compiled
def _count(person: Array, first: Array, rows: Rows, outcome: Array, count: Array, counts: Array) -> tuple[float, float]:
    at_risk, fitted, ones, _, _ = rows
    previous_end, last_counted, last_fitted, people, fitted_people = -1, -1, -1, 0.0, 0.0
    for s in range(len(first)):
        goes_on, end = s > 0 and person[s] == person[s - 1] and first[s] == previous_end, first[s] + at_risk[s]
        previous_end = end
        if outcome[s] < 0 and (at_risk[s] > 0 or goes_on):
            counts[EVENTS, end - 1] += count[s]
        if at_risk[s] == 0:
            continue
        counts[CHANGE, first[s]] += count[s]
        counts[CHANGE, end] -= count[s]
        counts[ENTRIES, first[s]] += count[s] * (not goes_on)
        counts[ONES, end - 1] += count[s] * ones[s]
        if person[s] != last_counted:
            people, last_counted = people + count[s], person[s]
        if fitted[s] > 0 and person[s] != last_fitted:
            fitted_people, last_fitted = fitted_people + count[s], person[s]
    return people, fitted_people
