"""The numbers at risk, and of events, that stand beneath a curve."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array, Largest
from riskset.estimands.curve import Strata
from riskset.glm.batch import Batch, Stretches, opening
from riskset.glm.compiled import compiled


class Counts(NamedTuple):
    at_risk: Array  # [curve, interval], at the interval's start
    events: Array  # and then by event


class Numbers(NamedTuple):
    people: Counts
    whole_units: Counts | None
    spread_units: dict[int, tuple[Largest, Largest]]  # by key: the counts of a unit that is in several batches
    last: Largest  # by curve: the last interval in which anyone is observed
    ungrouped: float  # people

    @property
    def units(self) -> Counts:
        own = [[part.value for part in parts] for parts in self.spread_units.values()]
        return (
            Counts(*(np.sum(each, axis=0) for each in zip(*own, strict=True)))
            if own
            else self.whole_units or self.people
        )


def numbers(batch: Batch, strata: Strata, clustered: bool) -> Numbers:
    sides, last = [own for own, _ in strata.sides(batch)], np.full(strata.curves, -1)

    def counted(parts: Iterable[Stretches], by_unit: bool) -> Counts:
        counts = Counts(np.zeros(shape := (strata.curves, strata.intervals)), np.zeros((*shape, strata.events)))
        for own in parts:
            _count(own, own.unit if by_unit else own.person, *counts)
        return counts

    for own in sides:
        np.maximum.at(last, own.curve, own.exit)
    whole, spread = counted(sides, True) if clustered and not batch.is_spread else None, {}
    if batch.is_spread:
        opens = opening(sides[0].unit)
        by_unit = zip(*(own.split(sides[0].unit[opens][1:], by_person=False) for own in sides), strict=True)
        for key, parts in zip(sides[0].key[opens].tolist(), by_unit, strict=False):
            at_risk, events = counted(parts, True)
            spread[key] = Largest(at_risk > 0), Largest(events > 0)
    assert batch.stretches is not None
    ungrouped = batch.stretches.where(batch.stretches.curve == 0)
    return Numbers(
        counted(sides, False), whole, spread, Largest(last), ungrouped.people[opening(ungrouped.person)].sum()
    )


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
