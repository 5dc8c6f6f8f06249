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


def _codes(codes: Any) -> list[str]:
    for code in (codes := listed(codes)):
        if isinstance(code, bool) or not isinstance(code, str | int):
            raise ValueError(f"{code} is not a code. Write a code in quotes, such as '250.10', which keeps its zeros.")
    if not codes or not all(str(code).strip() for code in codes):
        raise ValueError("a code is missing. Give at least one, and none that is blank.")
    return [str(code).strip() for code in codes]


def _groups(groups: Any) -> Any:
    if isinstance(groups, dict) and groups:
        return {str(name): _codes(codes) for name, codes in groups.items()}
    return groups if groups is None else {code: [code] for code in _codes(groups or [])}


Codes = str | int | list[str | int]
Groups = Annotated[
    dict[str, list[str]] | None, BeforeValidator(_groups, json_schema_input_type=Codes | dict[str, Codes] | None)
]


class Each(Section):
    column: str = Field(description="The column of codes.")
    values: Groups = Field(default=None, description="A list of codes, or named lists. Each makes a window.")
    prefixes: Groups = Field(default=None, description="The same, for all the codes that start with these.")

    @property
    def groups(self) -> dict[str, list[str]]:
        return self.values or self.prefixes or {}

    @model_validator(mode="after")
    def _values_or_prefixes(self) -> Self:
        if (self.values is None) == (self.prefixes is None):
            raise ValueError("give either values or prefixes, such as [E11, I50] or {diabetes: [E10, E11]}.")
        if any("`" in name or not name.strip() for name in self.groups):
            raise ValueError("a group's name is blank or holds a backtick. Name it, as in {diabetes: [E10, E11]}.")
        return self


class Records(Dated):
    aggregate: Literal["count", "any", "sum", "since_last"] = Field(
        default="count", description="How records are summed up."
    )
    column: str | None = Field(default=None, description="The column to sum.")
    window: Length | None = Field(default=None, description="How far to look back. Default: for ever.")
    each: Each | None = Field(default=None, description="Makes a window for each code or group of codes.")

    def names(self, name: str) -> list[str]:
        """Of the columns that it makes, if it is the entry of this name."""
        return [f"{name.strip()}_{group.strip()}" for group in self.each.groups] if self.each else [name]

    @model_validator(mode="after")
    def _column_goes_with_sum(self) -> Self:
        if (self.aggregate == "sum") != bool(self.column):
            raise ValueError("aggregate: sum needs a column, and no other aggregate takes one.")
        if self.window is not None and duration(self.window).amount <= 0:
            raise ValueError("window must be above 0. Leave it out to look back for ever.")
        return self
