"""The risk if the censored went on to have an event at a multiple of the hazard that the weights imply for them."""

from typing import NamedTuple

import numpy as np

from riskset.engine.tables import ratio
from riskset.engine.totals import Array
from riskset.glm.compiled import compiled

HALVINGS = 60


class Fates(NamedTuple):
    """Of one curve, cumulative by interval."""

    observed: Array  # [interval, event]
    censored: Array
    corrected: Array  # [interval, event]

    @classmethod
    def of(cls, competing: Array, corrected: Array) -> "Fates":
        """From the risks with censoring as a last, competing event."""
        return cls(competing[:, :-1], competing[:, -1], corrected)

    def risks(self, event: int, multiplier: float) -> Array:
        if multiplier == 0:
            return self.observed[:, event]
        return self.corrected[:, event] if multiplier == 1 else self._multiplied(event, float(multiplier))

    def _multiplied(self, event: int, multiplier: float) -> Array:
        if multiplier == np.inf:
            return self.observed[:, event] + self.censored
        hidden = self.corrected - self.observed  # the events that the censored are taken to have had
        newly, steps = np.diff(self.censored, prepend=0), np.diff(hidden, axis=0, prepend=0).clip(0)
        free = self.censored - hidden.sum(axis=1)
        staying = np.nan_to_num(ratio(free, np.append(0, free[:-1]) + newly), nan=1).clip(0, 1)
        share = np.nan_to_num(ratio(steps[:, event], steps.sum(axis=1)))
        scale = 1 - share + multiplier * share
        leaving = _leaving(newly, staying**scale)
        return self.observed[:, event] + np.cumsum(leaving * multiplier * share / scale) + 0 * hidden[:, event]

    def tipping_point(self, event: int, t: int, target: float) -> float:
        """The multiplier at which the risk is `target`; NaN if that lies outside the bounds."""
        if not self.risks(event, 0)[t] <= target <= self.risks(event, np.inf)[t]:
            return np.nan
        low, high = 0.0, 1.0  # of multiplier / (1 + multiplier)
        for _ in range(HALVINGS):
            middle = min((low + high) / 2, 1 - 1e-12)
            low, high = (middle, high) if self.risks(event, middle / (1 - middle))[t] < target else (low, middle)
        return low / (1 - low) if high < 1 else np.nan


@compiled
def _leaving(newly: Array, staying: Array) -> Array:
    """Of those censored so far, how many have an event in each interval."""
    leaving, free = np.empty_like(newly), 0.0
    for t in range(len(newly)):
        leaving[t], free = (free + newly[t]) * (1 - staying[t]), (free + newly[t]) * staying[t]
    return leaving
