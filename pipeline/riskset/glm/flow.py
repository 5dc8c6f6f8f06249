"""Who enters and leaves a model's risk sets, by interval."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.glm.scope import Scope

CHANGE, ENTRIES, CENSORED, EVENTS = range(4)
PEOPLE, SKIPS, FITTED_PEOPLE = range(3)


class Flow(NamedTuple):
    at_risk: Array
    entries: Array
    censored: Array
    events: Array  # counted in the person's last interval at risk
    people: float
    skips: float  # times that someone is back at risk after an interval away
    fitted_people: float
    fitted_rows: float
    fitted_censored: float
    incomplete_rows: float
    all_censored: float  # of every cause
    all_events: float

    @property
    def other_exits(self) -> Array:
        staying = np.append((self.at_risk - self.entries)[1:], 0)
        return self.at_risk - staying - self.censored - self.events


def flow(batch: Batch, scope: Scope, intervals: int) -> Flow:
    rows, count = scope.rows(batch), batch.count
    counts, totals = np.zeros((4, intervals + 1)), np.zeros(3)
    _count(batch.person, batch.first, rows.at_risk, rows.fitted, rows.censored, batch.outcome, count, counts, totals)
    return Flow(
        at_risk=np.cumsum(counts[CHANGE])[:-1],
        entries=counts[ENTRIES, :-1],
        censored=counts[CENSORED, :-1],
        events=counts[EVENTS, :-1],
        people=totals[PEOPLE],
        skips=totals[SKIPS],
        fitted_people=totals[FITTED_PEOPLE],
        fitted_rows=float(count @ rows.fitted),
        fitted_censored=count[rows.censored & (rows.fitted > 0)].sum(),
        incomplete_rows=float(count[rows.incomplete] @ rows.at_risk[rows.incomplete]),
        all_censored=count[batch.outcome > 0].sum(),
        all_events=count[batch.outcome < 0].sum(),
    )


@compiled
def _count(
    person: Array,
    first: Array,
    at_risk: Array,
    fitted: Array,
    censored: Array,
    outcome: Array,
    count: Array,
    counts: Array,
    totals: Array,
) -> None:
    previous_end, last_counted, last_fitted = -1, -1, -1
    for s in range(len(first)):
        returning = s > 0 and person[s] == person[s - 1]
        goes_on, end = returning and first[s] == previous_end, first[s] + at_risk[s]
        previous_end = end
        totals[SKIPS] += count[s] * (returning and not goes_on)
        if outcome[s] < 0 and (at_risk[s] > 0 or goes_on):
            counts[EVENTS, end - 1] += count[s]
        if at_risk[s] == 0:
            continue
        counts[CHANGE, first[s]] += count[s]
        counts[CHANGE, end] -= count[s]
        counts[ENTRIES, first[s]] += count[s] * (not goes_on)
        counts[CENSORED, end - 1] += count[s] * censored[s]
        if person[s] != last_counted:
            totals[PEOPLE] += count[s]
            last_counted = person[s]
        if fitted[s] > 0 and person[s] != last_fitted:
            totals[FITTED_PEOPLE] += count[s]
            last_fitted = person[s]
