"""Intervals as times in the reader's unit, and the round times at which an axis is marked."""

import math
from dataclasses import dataclass
from functools import cached_property

from riskset.config.duration import DAYS, DAYS_PER_MONTH, MONTHS, duration
from riskset.config.schema import Config, TimeUnit
from riskset.errors import ConfigError
from riskset.plan.grid import Grid
from riskset.report.wording import number, shortened

NEAR = 0.003  # 365 days pass for a year.


@dataclass(frozen=True)
class Clock:
    grid: Grid
    first: int
    last: int
    name: str | None = None
    scale: float = 1  # the grid's units in one of the reader's
    since: str = ""

    @classmethod
    def of(cls, config: Config, first: int, last: int, has_dates: bool, unit: TimeUnit | None) -> "Clock":
        grid = Grid.of(config.intervals)
        if unit is None and not has_dates:
            is_counted = config.followup.layout == "periods" and grid.width == 1 and first <= 1
            return cls(grid, first, last, "intervals" if is_counted else None)
        unit = unit or TimeUnit(name=_usual_unit(config, grid, last))
        length = unit.length or (f"1 {unit.name}" if has_dates else 1)
        if has_dates and not unit.length and unit.name.lower().removesuffix("s") not in DAYS | MONTHS:
            raise ConfigError(f"time_unit: '{unit.name}' is no unit of the calendar. Give its length too, in days.")
        scale = duration(length).nominal / (DAYS_PER_MONTH if grid.calendar else 1)
        return cls(grid, first, last, shortened(unit.name, 40), scale)

    def end(self, t: int) -> float:
        # Rows that are numbered from 0 have had one interval by the end of interval 0.
        stored = self.grid.breaks[t] if self.grid.breaks else (t + (self.first == 0)) * (self.grid.width or 1)
        return stored / self.scale

    def span(self, first_t: int, last_t: int) -> tuple[float, float]:
        """From the start of one interval to the end of another, within follow-up."""
        return self.end(max(first_t, self.first) - 1), self.end(min(last_t, self.last))

    def boundary_near(self, time: float) -> int:
        """The interval that ends nearest to it."""
        return min(range(self.first - 1, self.last + 1), key=lambda t: abs(self.end(t) - time))

    @cached_property
    def label(self) -> str:
        return f"Time{self.since}" + (f" ({self.name})" if self.name else "")

    def figure(self, time: float) -> str:
        if self.scale == 1:
            return number(time, 10)
        return number(round(2 * time) / 2, 10) if _is_whole(2 * time) else number(time)

    def cell(self, t: int) -> dict[str, str | None]:
        """An interval's end in a table, under its heading."""
        return {f"Time ({self.name})" if self.name else "Time": self.figure(self.end(t))}

    def words(self, time: float) -> str:
        """A length with its unit, if that has a name."""
        figure = self.figure(time)
        return f"{figure} {self.name.removesuffix('s') if figure == '1' else self.name}" if self.name else figure

    def ticks(self, most: int) -> list[float]:
        """Round times, on the intervals' boundaries if they can be, since only those have numbers at risk."""
        start, end = self.span(self.first, self.last)
        if self.grid.breaks and self.scale == 1:
            kept = [end]
            for time in map(self.end, range(self.last - 1, self.first - 2, -1)):
                is_clear = min(kept[-1] - time, time - start or math.inf) >= (end - start) / most / 1.5
                kept += [time] * is_clear
            return kept[::-1]
        width = (self.grid.width or 1) / self.scale
        least = max((end - start) / most, 0 if self.grid.breaks else width) / (1 + NEAR)
        power = 10.0 ** math.floor(math.log10(least))
        steps = [3.0, 6, 12, 24, 60] * (self.name == "months") + [power * k for k in (1, 2, 5, 10, 20, 3, 4, 6, 2.5)]
        steps = [step for step in steps if least <= step <= min(2.5 * least, (end - start) * (1 + NEAR))]
        multiples = [width * (math.ceil(least / width) + k) for k in range(3)]
        step = [
            *(step for step in steps if _is_whole(step / width)),
            *(step for step in steps if step >= 10 * width or self.scale != 1),
            *(step for step in multiples if step.is_integer() and step <= (end - start) / 2),
            *multiples,
        ][0]
        return [k * step for k in range(math.ceil(start / step - NEAR), math.floor(end / step + 10 * NEAR) + 1)]


def _is_whole(value: float) -> bool:
    return abs(value - round(value)) <= NEAR * min(value, 20)


def _usual_unit(config: Config, grid: Grid, last: int) -> str:
    """Years for a long study, unless the times that its config names would then be odd."""
    named = (config.weights and config.weights.times) or []
    days = [duration(time).nominal for time in named]
    end = Clock(grid.nominal, 1, last).end(last)
    if end > 4 * 365 and all(_is_whole(2 * time / 365.25) for time in days + [end] * (grid.horizon == last)):
        return "years"
    return "months" if grid.calendar else "weeks" if grid.width and grid.width % 7 == 0 else "days"
