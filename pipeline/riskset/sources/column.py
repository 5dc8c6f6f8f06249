"""What is known of a column before it is typed, and how it is then read."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from riskset.config.source import Sourced
from riskset.config.syntax import Pattern
from riskset.errors import DataError

Role = Literal["id", "time", "status", "value"]

USUAL_MISSING_WORDS = ["", "NA", "N/A", "#N/A", "NULL", "."]


@dataclass
class Column:
    name: str
    role: Role
    keys: Sourced  # those beside the source that it comes from
    literals: list[str | float]  # what the config compares it with
    given: str = ""  # its type in the source
    is_untyped: bool = False  # False where the source itself declares the column to be text
    is_from_sheet: bool = False
    leans_to_decimal_comma: bool = False
    labels: dict[Any, str] = field(default_factory=dict)  # by code, in the order of the categories
    doubt: DataError | None = None  # what kept its own file from typing it, where a query passes it on

    @property
    def quoted(self) -> list[str]:
        return [text for text in self.literals if isinstance(text, str)]

    @property
    def is_matched(self) -> bool:
        return any(isinstance(text, Pattern) for text in self.literals)

    @property
    def has_compact_dates(self) -> bool:
        """Whether date_format makes dates look like whole numbers."""
        return bool(re.fullmatch("(%[YymdHMS])+", self.keys.date_format or ""))

    @property
    def missing_words(self) -> list[str]:
        if self.keys.missing_values is None:
            listed = {text.strip().upper() for text in self.quoted if self.role == "status"}
            return [word for word in USUAL_MISSING_WORDS if not word or word not in listed]
        # An id of 999 is a person, even where 999 marks a missing value.
        return ["", *(w.strip() for w in self.keys.missing_values if self.role != "id" or not is_number(w))]


@dataclass(frozen=True)
class Tally:
    """The cells of a column that share a spelling, as `sql/1_sources/census.sql` counts them."""

    cells: int
    values: int
    example: str
    has_clock: bool
    has_iso_day_past_12: bool
    round_trips: bool
    whole_digits: list[int]  # the fewest and the most


@dataclass(frozen=True)
class Reading:
    """`method` names a way of converting in `casts.py`."""

    method: str
    type: str
    decimal: str = "."
    spellings: frozenset[str] = frozenset()  # those that may be converted
    formats: tuple[str, ...] = ()
    labels: tuple[tuple[Any, str], ...] = ()


Census = dict[str, Tally]
Readings = dict[str, Reading]

TEXT = Reading("text", "VARCHAR")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", text))
