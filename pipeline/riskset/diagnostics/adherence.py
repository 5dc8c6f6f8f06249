"""Who follows each strategy or trial arm, and how that ends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskset.engine.tables import Table, table
from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled
from riskset.risksets.cohort import Cohort
from riskset.weights.treatment import following

ENDINGS = ("deviated", "censored", "events")


class _Followed(NamedTuple):
    """Runs of intervals in one level."""

    level: Array
    first: Array
    length: Array
    outcome: Array
    deviates: Array  # at the start of the interval after
    people: Array

    def by_interval(self, shape: tuple[int, int]) -> Array:
        """Those who follow, and then the ENDINGS, by [level, interval]."""
        end, count = self.first + self.length, self.people
        change = _counted(self.level, self.first, count, shape) - _counted(self.level, end, count, shape)
        ended = [_counted(self.level, end - int(k > 0), own, shape) for k, own in enumerate(self.endings)]
        return np.array([change.cumsum(axis=1), *ended])

    @property
    def endings(self) -> list[Array]:
        return [self.people * own for own in (self.deviates, self.outcome > 0, self.outcome < 0)]


@compiled
def _counted(level: Array, t: Array, count: Array, shape: tuple[int, int]) -> Array:
    counts = np.zeros(shape)
    for k in range(len(t)):
        if count[k] and t[k] < shape[1]:
            counts[level[k], max(t[k], 0)] += count[k]
    return counts


def adherence_tables(cohort: Cohort) -> dict[str, Table]:
    assert cohort.plan.treatment is not None
    levels, t = cohort.risk_sets.labels, cohort.t
    if not cohort.plan.trials:
        counts = cohort.batches.total(_of_strategies, (len(levels), len(t)), cohort.plan.treatment.changes)
        return {"adherence": _adherence(counts, levels, t)}
    counts, by_trial = cohort.batches.total(_of_trials, (len(levels), len(t)))
    used = by_trial[0].sum(axis=0) > 0
    both, (untreated, treated) = by_trial.sum(axis=1)[:, used], by_trial[..., used].transpose(1, 0, 2)
    columns = {"trial": t[used], "eligible": both[0], "treated": treated[0], "untreated": untreated[0]}
    for k, ending in enumerate(ENDINGS, 1):
        columns |= {ending: both[k], f"treated_{ending}": treated[k]}
    return {"adherence": _adherence(counts, levels, np.arange(len(t)) + 1), "trials": columns}


def _adherence(counts: Array, levels: Sequence[str], t: Array) -> Table:
    level, interval = counts.sum(axis=0).nonzero()
    columns = dict(zip(("following", *ENDINGS), counts[:, level, interval], strict=True))
    return table(level=[levels[k] for k in level.tolist()], t=t[interval], **columns)


def _of_strategies(batch: Batch, shape: tuple[int, int], changes: bool) -> Array:
    counts = np.zeros((1 + len(ENDINGS), *shape))
    for strategy in range(shape[0]):
        follows, leaves = following(batch, strategy, changes)
        own = batch.first, batch.facts["last_t"] * follows, batch.outcome * follows, leaves, batch.count
        counts += _Followed(np.full(len(batch), strategy, np.int8), *own).by_interval(shape)
    return counts


def _of_trials(batch: Batch, shape: tuple[int, int]) -> tuple[Array, Array]:
    spell = (batch.facts["trial_length"] > 0).nonzero()[0]
    arm, length, deviates = (batch.facts[name][spell] for name in ("treated", "trial_length", "deviates"))
    trials = _Followed(
        arm, np.zeros_like(length), length, batch.outcome[spell + length - 1], deviates, batch.count[spell]
    )
    by_trial = [_counted(arm, batch.first[spell], own, shape) for own in (trials.people, *trials.endings)]
    return trials.by_interval(shape), np.array(by_trial)
