"""Which rows of a batch a model is about."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch


class Rows(NamedTuple):
    """By spell."""

    at_risk: Array  # how many of its intervals are in the model's risk sets
    fitted: Array  # the same, but 0 if it is ineligible, incomplete or has no weight
    censored: Array  # whether the last of those ends in the model's kind of censoring
    incomplete: Array
    ineligible: Array


@dataclass(frozen=True)
class Scope:
    cause: int
    left_out: tuple[int, ...]  # outcomes that come first within their interval, and so take its row away
    needs_next_interval: bool
    eligible: int | None  # the variable that is 0 in rows that cannot be censored
    may_be_missing: tuple[int, ...]

    def rows(self, batch: Batch) -> Rows:
        at_risk = np.diff(batch.start).astype(np.int32)
        censored = batch.outcome == self.cause
        if self.needs_next_interval:
            assert batch.continues is not None
            at_risk -= batch.continues == 0
        else:
            for outcome in self.left_out:
                at_risk -= batch.outcome == outcome
        ineligible = np.zeros(len(batch), bool) if self.eligible is None else batch.values[self.eligible] == 0
        incomplete = np.zeros(len(batch), bool)
        for variable in self.may_be_missing:
            incomplete |= ~np.isfinite(batch.values[variable])
        incomplete &= ~ineligible
        return Rows(
            at_risk, at_risk * ~(ineligible | incomplete | (batch.weight == 0)), censored, incomplete, ineligible
        )
