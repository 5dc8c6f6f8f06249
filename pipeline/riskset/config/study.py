"""The keys that say who was observed, on what grid, and what was known about them."""

from datetime import date, datetime
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from riskset.config.base import Section
from riskset.config.duration import Length, duration
from riskset.config.source import Sourced


def listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | set) else [value]


Status = bool | int | float | str | None
Statuses = Annotated[list[Status], BeforeValidator(listed, json_schema_input_type=Status | list[Status])]
Names = Annotated[list[str], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Timing = Literal["start", "throughout", "end"]
Time = float | date | datetime | str


class Followup(Sourced):
    id: str | None = Field(default=None, description="The column that identifies a person. Default: the row's number.")
    exit: Time | None = Field(default=None, description="When a row ends: a column or an SQL expression.")
    entry: Time | None = Field(
        default=None, description="When a row starts, for late entry or start-stop rows. Default 0."
    )
    origin: Time | None = Field(
        default=None, description="Each person's time zero: a column, an SQL expression or one date."
    )
    interval: str | None = Field(
        default=None, description="The interval's number, where rows are person-periods already."
    )
    visit: str | None = Field(default=None, description="The time of a visit, where rows are attended visits.")
    visit_window: Length | None = Field(default=None, description="How far from its scheduled time a visit may be.")
    status: str | None = Field(default=None, description="How a row ended: a column or an SQL expression.")
    censored: Statuses = Field(default=[], description="Status values of the censoring that is modelled.")
    event: Statuses = Field(default=[], description="Status values of outcome events.")
    other: Statuses = Field(default=[], description="Status values that are neither.")
    ties: Literal["censoring_first", "event_first"] | None = Field(
        default=None, description="Whether the interval that holds an event stays in the risk set."
    )
    timing: Timing | None = Field(default=None, description="When censoring acts. Default: as its exits show.")
    censored_exit: Literal["when_lost", "last_seen"] | None = Field(
        default=None, description="What the time of a censored exit means. Default when_lost."
    )
    exit_inclusive: bool | None = Field(
        default=None, description="Whether the exit day itself is covered. Default false."
    )
    bridge: Length | None = Field(default=None, description="Gaps up to this length are bridged; a longer one censors.")
    gaps: Literal["censor", "uninformative"] | None = Field(default=None, description="What a gap in follow-up means.")
    cluster: str | None = Field(default=None, description="The independent unit, where several ids share one.")
    sampling_weight: str | None = Field(default=None, description="A column with each person's sampling weight.")

    @property
    def layout(self) -> Literal["people", "spans", "periods", "visits"]:
        if self.exit is None:
            return "periods" if self.interval else "visits"
        return "people" if self.entry is None else "spans"

    @property
    def censors_gaps(self) -> bool:
        return self.gaps == "censor" or (self.bridge is not None and self.gaps is None)

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if sum(key is not None for key in (self.exit, self.interval, self.visit)) != 1:
            raise ValueError("give exactly one of exit, interval (person-period rows) and visit (attended visits).")
        foreign = {
            "periods": ["entry", "origin", "exit_inclusive", "visit_window"],
            "visits": ["entry", "exit_inclusive"],
        }.get(self.layout, ["visit_window"])
        if given := [key for key in foreign if getattr(self, key) not in (None, False)]:
            raise ValueError(f"{' and '.join(given)} cannot be used with this layout of rows. Remove it.")
        if self.censored_exit == "last_seen" and self.exit is None:
            raise ValueError("censored_exit: last_seen needs exit times. Remove it, or use exit.")
        if self.id is None and self.layout != "people":
            raise ValueError("id is missing. Name the column that says whose each row is.")
        if self.status is None and (self.layout != "visits" or self.censored or self.event or self.other):
            raise ValueError("status is missing. Name the column or SQL expression that says how a row ended.")
        return self


class Intervals(Section):
    width: Length | None = Field(default=None, description="The length of every interval: 30, 30 days, 1 month.")
    breaks: list[Length] | None = Field(
        default=None, description="Interval boundaries from 0; the last is the horizon."
    )
    horizon: Length | None = Field(default=None, description="Where follow-up is cut: a multiple of width.")

    @model_validator(mode="after")
    def _one_grid(self) -> Self:
        if (self.width is None) == (self.breaks is None):
            raise ValueError("give either width or breaks.")
        if self.breaks is not None:
            lengths = [duration(spelling) for spelling in self.breaks]
            if len(lengths) < 2 or lengths[0].amount != 0 or any(a.nominal >= b.nominal for a, b in pairwise(lengths)):
                raise ValueError("breaks must start at 0 and increase, such as [0, 30, 90].")
            if len({length.unit == "month" for length in lengths[1:]}) > 1:
                raise ValueError("breaks mix months with days. Spell them all in one unit.")
            if self.horizon is not None and duration(self.horizon).nominal != lengths[-1].nominal:
                raise ValueError("the last of the breaks is the horizon. Remove horizon.")
        elif self.width is not None:
            width = duration(self.width)
            if width.amount <= 0:
                raise ValueError("width must be above 0.")
            if self.horizon is not None:
                horizon = duration(self.horizon)
                count = horizon.amount / width.amount
                if (horizon.unit == "month") != (width.unit == "month") or not 0.5 < count < 1e15:
                    raise ValueError("horizon must be a multiple of width, and spelled like it.")
                if abs(count - round(count)) > 1e-9:
                    nearest = f"{max(round(count), 1) * width.amount:.12g} {width.unit + 's' if width.unit else ''}"
                    raise ValueError(f"horizon must be a multiple of width, such as {nearest.strip()}.")
        return self


class Covariates(Sourced):
    id: str = Field(description="The column that identifies a person.")
    columns: Names | None = Field(default=None, description="The columns to take. Default: whichever the config names.")


class Dated(Sourced):
    id: str = Field(description="The column that identifies a person.")
    time: str = Field(description="The column with each row's time, on the clock of the follow-up.")


class Measurements(Dated):
    columns: Names | None = Field(default=None, description="The columns to carry forward. Default: all the others.")


class Records(Dated):
    aggregate: Literal["count", "any", "sum", "since_last"] = Field(
        default="count", description="How records are summed up."
    )
    column: str | None = Field(default=None, description="The column to sum.")
    window: Length | None = Field(default=None, description="How far to look back. Default: for ever.")

    @model_validator(mode="after")
    def _column_goes_with_sum(self) -> Self:
        if (self.aggregate == "sum") != bool(self.column):
            raise ValueError("aggregate: sum needs a column, and no other aggregate takes one.")
        if self.window is not None and duration(self.window).amount <= 0:
            raise ValueError("window must be above 0. Leave it out to look back for ever.")
        return self
