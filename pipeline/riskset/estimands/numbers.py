"""The numbers at risk, and of events, that stand beneath a curve."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.estimands.curve import Strata
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled


class Numbers(NamedTuple):
    """By [ids or independent units, curve, interval]."""

    at_risk: Array  # at the interval's start
    events: Array  # and then by event
    last: Largest  # by curve: the last interval in which anyone is observed
    ungrouped: int  # people


def numbers(batch: Batch, strata: Strata, clustered: bool) -> Numbers:
    own = batch.stretches
    assert own is not None
    # Whoever was last seen at an interval's start is in its risk set.
    exit = strata.stretches(batch).exit
    size = strata.curves, strata.intervals, strata.events
    counts = [_count(own._replace(exit=exit), who, *size) for who in (own.person, own.unit)[: 1 + clustered]]
    last = np.full(strata.curves, -1)
    np.maximum.at(last, own.group + 1, exit)
    last[0] = last.max()
    at_risk, events = (np.array(each) for each in zip(*counts, strict=True))
    return Numbers(at_risk, events, Largest(last), len(np.unique(own.person[own.group < 0])))


@compiled
def _count(own: Stretches, who: Array, curves: int, intervals: int, events: int) -> tuple[Array, Array]:
    """Each of `who`, which is in order, counts once in an interval."""
    at_risk, had = np.zeros((curves, intervals), np.int64), np.zeros((curves, intervals, events), np.int64)
    last_at_risk, last_had = np.full(at_risk.shape, -1), np.full(had.shape, -1)
    for i in range(len(who)):
        for curve in range(0, own.group[i] + 2, max(own.group[i] + 1, 1)):
            for t in range(own.entry[i] + (own.entry_share[i] >= 0), own.exit[i] + 1):
                at_risk[curve, t] += last_at_risk[curve, t] != who[i]
                last_at_risk[curve, t] = who[i]
            if own.outcome[i] < 0:
                place = curve, own.exit[i], -own.outcome[i] - 1
                had[place] += last_had[place] != who[i]
                last_had[place] = who[i]
    return at_risk, had
