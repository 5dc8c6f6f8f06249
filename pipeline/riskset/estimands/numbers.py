"""The numbers at risk, and of events, that stand beneath a curve."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.estimands.curve import Strata
from riskset.glm.batch import Batch, Stretches, opening
from riskset.glm.compiled import compiled


class Numbers(NamedTuple):
    """By [ids or independent units, curve, interval]."""

    at_risk: Array  # at the interval's start
    events: Array  # and then by event
    last: Largest  # by curve: the last interval in which anyone is observed
    ungrouped: float  # people


def numbers(batch: Batch, strata: Strata, clustered: bool) -> Numbers:
    at_risk = np.zeros((1 + clustered, strata.curves, strata.intervals))
    events, last = np.zeros((*at_risk.shape, strata.events)), np.full(strata.curves, -1)
    for own, _ in strata.sides(batch):
        for number, who in enumerate([own.person, own.unit][: 1 + clustered]):
            _count(own, who, at_risk[number], events[number])
        np.maximum.at(last, own.curve, own.exit)
    assert batch.stretches is not None
    ungrouped = batch.stretches.where(batch.stretches.curve == 0)
    return Numbers(at_risk, events, Largest(last), ungrouped.people[opening(ungrouped.person)].sum())


@compiled
def _count(own: Stretches, who: Array, at_risk: Array, had: Array) -> None:
    """Each of `who`, which is in order, counts once in an interval."""
    last_at_risk, last_had = np.full(at_risk.shape, -1), np.full(had.shape, -1)
    for i, curve in enumerate(own.curve):
        for t in range(own.entry[i] + (own.entry_share[i] >= 0), own.exit[i] + 1):
            at_risk[curve, t] += own.people[i] * (last_at_risk[curve, t] != who[i])
            last_at_risk[curve, t] = who[i]
        if own.outcome[i] < 0:
            place = curve, own.exit[i], -own.outcome[i] - 1
            had[place] += own.people[i] * (last_had[place] != who[i])
            last_had[place] = who[i]
