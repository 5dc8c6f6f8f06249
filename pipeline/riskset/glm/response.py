"""What a model is about: which rows of a batch are at risk, and which of them are 1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch


class Rows(NamedTuple):
    """By spell."""

    at_risk: Array  # how many of its intervals are in the model's risk sets
    fitted: Array  # the same, but 0 if it is ineligible, incomplete or has no weight
    ones: Array  # whether the last of those is a 1
    incomplete: Array
    ineligible: Array


@dataclass(frozen=True)
class Response:
    """The first three name facts of a batch."""

    at_risk: str
    ones: str
    eligible: str | None = None  # 0 in rows that cannot be 1, and negative where that is not known
    needs: tuple[int, ...] = ()  # variables that may be missing, and without which there is no hazard
    follows: "Response | None" = None  # rows that are incomplete there are not fitted here either

    @classmethod
    def of_event(cls, number: int) -> "Response":
        """Among the outcome's rows."""
        return cls(f"at_risk_{number}", f"event_{number}")

    @property
    def is_plain(self) -> bool:
        """Whether every row at risk can be fitted."""
        return not (self.eligible or self.needs) and (self.follows is None or self.follows.is_plain)

    def first_rows(self, batch: Batch) -> Batch:
        """Where no other row of a spell can be at risk: those that are."""
        return batch.first_rows_of((batch.facts[self.at_risk] > 0).nonzero()[0], [self.at_risk, self.ones])

    def rows(self, batch: Batch) -> Rows:
        at_risk, ones = batch.facts[self.at_risk], batch.facts[self.ones] > 0
        if self.is_plain and not batch.is_resampled:
            return Rows(at_risk, at_risk, ones, *np.zeros((2, len(batch)), bool))
        eligible = np.ones(len(batch), np.int8) if self.eligible is None else batch.facts[self.eligible]
        incomplete = eligible < 0
        for variable in self.needs:
            incomplete |= ~np.isfinite(batch.values.of(variable)) & (eligible != 0)
        is_fitted = (eligible > 0) & ~incomplete & (batch.weight != 0)
        if self.follows:
            is_fitted &= ~self.follows.rows(batch).incomplete
        return Rows(at_risk, at_risk * is_fitted, ones, incomplete, eligible == 0)
