"""The intervals' boundaries."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from riskset.config.duration import DAYS_PER_MONTH, duration
from riskset.config.quoting import literal
from riskset.config.study import Intervals
from riskset.engine.totals import Array
from riskset.errors import ConfigError

MOST_INTERVALS = 50_000


@dataclass(frozen=True)
class Grid:
    width: float | None
    breaks: tuple[float, ...] | None
    horizon: int | None  # the last interval
    calendar: bool  # whether width and breaks are in months

    @classmethod
    def of(cls, intervals: Intervals | None) -> "Grid":
        if intervals is None:
            return cls(1.0, None, None, False)
        if intervals.breaks:
            lengths = [duration(spelling) for spelling in intervals.breaks]
            return cls(None, tuple(one.amount for one in lengths), len(lengths) - 1, lengths[-1].unit == "month")
        width = duration(intervals.width or 1)
        horizon = min(round(duration(intervals.horizon).amount / width.amount), 10**9) if intervals.horizon else None
        return cls(width.amount, None, horizon, width.unit == "month")

    @property
    def tolerance(self) -> float:
        return 1e-9 * (self.width or min(b - a for a, b in pairwise(self.breaks or ())))

    @property
    def is_whole(self) -> bool:
        """Whether every boundary is a whole number of days or months."""
        return all(float(length).is_integer() for length in self.breaks or [self.width or 1])

    @property
    def nominal(self) -> "Grid":
        """In the input's unit, with every month at its mean length."""
        if not self.calendar:
            return self
        breaks = self.breaks and tuple(months * DAYS_PER_MONTH for months in self.breaks)
        return replace(self, width=self.width and self.width * DAYS_PER_MONTH, breaks=breaks, calendar=False)

    def breaks_below(self, sql: str) -> str:
        """SQL that counts the breaks below a time."""
        cases = "".join(
            f"\n    WHEN {sql} <= {literal(float(end))} THEN {k}" for k, end in enumerate(self.breaks or ())
        )
        return f"CASE{cases}\n    ELSE {len(self.breaks or ())}\nEND"

    def start_of(self, t: str) -> str:
        """SQL for b[t-1], with every month at its mean length."""
        return self.nominal.end_of(f"{t} - 1")

    def end_of(self, t: str) -> str:
        """SQL for b[t]."""
        return f"{literal(self.breaks)}[{t} + 1]" if self.breaks else f"({t}) * {literal(self.width)}"

    def ends(self, t: Array) -> Array:
        """b[t]."""
        if self.breaks:
            return np.array(self.breaks)[t]
        return np.array([float(f"{end:.15g}") for end in t * self.width])

    def ending_at(self, spelling: float | str) -> int:
        """The interval that ends at one of weights.times."""
        time = duration(spelling)
        ends = self.ends(np.arange((self.horizon or MOST_INTERVALS) + 1)[: MOST_INTERVALS + 1])
        t = int(np.abs(ends - (time.nominal / DAYS_PER_MONTH if self.calendar else time.nominal)).argmin())
        if abs(ends[t] - time.amount) > self.tolerance or self.calendar != (time.unit == "month"):
            nearest = f"{ends[max(t, 1)]:.12g}" + " months" * self.calendar
            raise ConfigError(f"weights.times: no interval ends at {spelling}. The nearest ends at {nearest}.")
        return t

    def lengths(self, t: Array) -> Array:
        return self.nominal.ends(t) - self.nominal.ends(t - 1)
