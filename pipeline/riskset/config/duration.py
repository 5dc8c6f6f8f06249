"""Lengths of time as a config spells them: 30, "30 days", "1 month"."""

import math
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

DAYS = {"hour": 1 / 24, "day": 1, "week": 7}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
DAYS_PER_MONTH = 365.25 / 12


@dataclass(frozen=True)
class Duration:
    amount: float
    unit: str | None  # "day", "month", or None for the input's own unit

    @property
    def months(self) -> int | None:
        return int(self.amount) if self.unit == "month" else None

    @property
    def nominal(self) -> float:
        """The length in the input's unit, a month taken at its mean."""
        return self.amount * (DAYS_PER_MONTH if self.unit == "month" else 1)


def duration(spelling: float | str) -> Duration:
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]+?)?s?\s*", str(spelling).lower())
    if not match or match[2] not in (None, *DAYS, *MONTHS) or not math.isfinite(float(match[1])):
        raise ValueError(f"'{spelling}' is not a length of time. Write a number, or such as 30 days, 1 week, 1 month.")
    amount, unit = float(match[1]), match[2]
    if unit not in MONTHS:
        return Duration(amount * DAYS[unit], "day") if unit else Duration(amount, None)
    if not (amount * MONTHS[unit]).is_integer() or amount > 12_000:
        raise ValueError(f"'{spelling}' is not a usable whole number of months. Give it in days.")
    return Duration(amount * MONTHS[unit], "month")


def _checked(spelling: float | str) -> float | str:
    duration(spelling)
    return spelling


Length = Annotated[float | str, AfterValidator(_checked)]
