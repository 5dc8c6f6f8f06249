"""One person's time, in exact fractions since their origin."""

from dataclasses import dataclass
from datetime import date
from fractions import Fraction

from dateutil.relativedelta import relativedelta


def amount(length):
    """30, "30 days" and "2 months" without the unit."""
    return Fraction(str(length).split()[0])


@dataclass
class Clock:
    intervals: dict
    origin: date | None = None

    def time(self, value):
        return Fraction((value - self.origin).days) if self.origin else Fraction(str(value))

    @property
    def last(self):
        """The last interval, or infinity without a horizon."""
        if "breaks" in self.intervals:
            return len(self.intervals["breaks"]) - 1
        if "horizon" in self.intervals:
            return int(amount(self.intervals["horizon"]) / amount(self.intervals["width"]))
        return float("inf")

    def boundary(self, k):
        if "breaks" in self.intervals:
            return amount(self.intervals["breaks"][k])
        width = self.intervals["width"]
        if "month" in str(width):
            return self.time(self.origin + relativedelta(months=k * int(amount(width))))
        return k * amount(width)

    def holding(self, time, first):
        """The interval that holds a time, or None past the horizon."""
        t = first
        while t <= self.last and time > self.boundary(t):
            t += 1
        return t if t <= self.last else None
