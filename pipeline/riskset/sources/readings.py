"""How to read a column of text, decided from the spellings that occur in it."""

import re
from dataclasses import dataclass
from typing import Literal

from riskset.sources.spellings import CLOCK_FORMATS, DATES, DAY_FORMATS, NUMBERS, WHOLE, WITH_COMMA, WITH_POINT

Role = Literal["id", "time", "status", "value"]

# Numbers in this share of a column's cells make its words strays, however many different words there are.
SHARE_OF_NUMBERS = 0.8
# Text that a typed source declares is taken at its word, up to this many different numbers beside a word.
MOST_NUMBERED_LEVELS = 20


@dataclass(frozen=True)
class Tally:
    """The cells of a column that share a spelling."""

    cells: int
    values: int
    example: str
    has_clock: bool


Census = dict[str, Tally]


@dataclass(frozen=True)
class Reading:
    """`method` names a way of converting in `sql/1_sources/convert.sql`."""

    method: str
    type: str
    decimal: str = "."
    spellings: frozenset[str] = frozenset()  # those that may be converted
    formats: tuple[str, ...] = ()


Readings = dict[str, Reading]

TEXT = Reading("text", "VARCHAR")
WORDS = Reading("words", "VARCHAR")  # Text for as long as no number turns up.


class UnclearError(Exception):
    """A column cannot be read, as the first cell with one of `spellings` shows."""

    def __init__(self, spellings: set[str], cause: str) -> None:
        self.spellings, self.cause = spellings, cause


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    is_untyped: bool  # False where the source itself declares the column to be text
    decimal: str | None
    leans_to_decimal_comma: bool
    date_format: str | None

    def reading(self, census: Census) -> Reading:
        if self.role == "id":
            return _id_reading(census)
        if not census:
            return Reading("nothing", "DOUBLE" if self.is_untyped or self.role == "time" else "VARCHAR")
        if set(census) == {"compact"} and (self.role == "time" or is_compact(self.date_format)):
            return self._dates(census)
        numbers, dates = _part(census, NUMBERS), _part(census, DATES)
        if _cells(dates) > _cells(numbers) and (self.role == "time" or 2 * _cells(dates) >= _cells(census)):
            self._refuse_strays(census, DATES, "a date")
            return self._dates(census)
        if self.role == "time":
            self._refuse_strays(census, NUMBERS, "a number" if numbers else "a number or a date")
            return self._numbers(census)
        return self._values(census)

    def _values(self, census: Census) -> Reading:
        numbers, words = _part(census, NUMBERS), _part(census, set(census) - NUMBERS)
        if not self.is_untyped:
            if _values(numbers) > max(MOST_NUMBERED_LEVELS, _values(words)) and "code" not in census:
                self._refuse_strays(census, NUMBERS, "a number")
            return TEXT
        if "boolean" in census and 2 * census["boolean"].cells > _cells(census):
            self._refuse_strays(census, {"boolean"}, "true or false")
            return Reading("boolean", "BOOLEAN")
        if not numbers:
            return WORDS
        if "code" in census:
            if set(census) & {"point", "comma"} and not words:
                raise UnclearError({"code"}, f"which starts with a zero, among decimal numbers. {self._keep_as_text}")
            return TEXT
        if _values(numbers) < _values(words) and _cells(numbers) < SHARE_OF_NUMBERS * _cells(census):
            return TEXT
        self._refuse_strays(census, NUMBERS, "a number")
        return self._numbers(census)

    def _numbers(self, census: Census) -> Reading:
        found = set(census)
        if "long" in found and found <= {"long", "whole", "compact"} and self.role == "value":
            return Reading("digits", "BIGINT")
        decimal = self._decimal_mark(found)
        if foreign := found & (WITH_COMMA if decimal == "." else WITH_POINT):
            raise UnclearError(foreign, f"but the column's decimal mark is '{decimal}'. Write its numbers one way.")
        is_whole = found <= WHOLE and "." not in (census["code"].example if "code" in found else "")
        type_ = "BIGINT" if is_whole else "DOUBLE"
        unusual = WITH_COMMA | {"grouped", "grouped_point", "comma_or_thousands"}
        mark_is_settled = bool(found & WITH_POINT or self.decimal) or not self.leans_to_decimal_comma
        if decimal == "." and not found & unusual and mark_is_settled:
            return Reading("plain_number", type_)
        return Reading("marked_number", type_, decimal, frozenset(found | {"whole", "compact"}))

    def _decimal_mark(self, found: set[str]) -> str:
        if self.decimal or found & (WITH_POINT | WITH_COMMA):
            return self.decimal or ("." if found & WITH_POINT else ",")
        usual, doubtful = (",", "point_or_thousands") if self.leans_to_decimal_comma else (".", "comma_or_thousands")
        if doubtful in found:
            raise UnclearError(
                {doubtful},
                "whose mark could set off decimals or thousands. Give the decimal mark beside the source: "
                "decimal: '.' or decimal: ','.",
            )
        return usual

    def _dates(self, census: Census) -> Reading:
        found = set(census)
        if "short_year" in found:
            example = census["short_year"].example
            raise UnclearError(
                {"short_year"},
                f"whose century is open. Give date_format beside the source, such as {_formats_like(example, '%y')}; "
                "%y stands for 1969 to 2068.",
            )
        ordered = found & {"day_first", "month_first"}
        if self.date_format and (unfitting := ordered | found & {"either_first"}):
            raise UnclearError(unfitting, f"which does not fit date_format '{self.date_format}'. Correct one of them.")
        if len(ordered) == 2:
            rarer, other = sorted(ordered, key=lambda spelling: (census[spelling].cells, spelling))
            raise UnclearError(
                {rarer}, f"but also '{census[other].example}', with day and month the other way round. Use one order."
            )
        if "either_first" in found and not ordered:
            raise UnclearError(
                {"either_first"},
                "which could be day first or month first, and no date in the column decides. "
                f"Give date_format beside the source: {_formats_like(census['either_first'].example, '%Y')}.",
            )
        days = [day for spelling in sorted(found) for day in DAY_FORMATS.get(spelling, [])]
        if found & {"day_first", "month_first", "same_both_ways"}:
            days.append("%m %d %Y" if "month_first" in found else "%d %m %Y")
        has_clock = any(tally.has_clock for tally in census.values()) or bool(
            re.search("%-?[HI]", self.date_format or "")
        )
        formats = tuple(day + clock for clock in ["", *(CLOCK_FORMATS if has_clock else [])] for day in days)
        usable = found | ({"either_first", "same_both_ways"} if ordered else set())
        return Reading("date", "TIMESTAMP" if has_clock else "DATE", spellings=frozenset(usable), formats=formats)

    def _refuse_strays(self, census: Census, expected: set[str], noun: str) -> None:
        if strays := set(census) - expected:
            count = _cells(_part(census, strays))
            others = f" Nor are {count - 1:,} more of its cells." if count > 2 else " Nor is one more." * (count - 1)
            if self.role == "value":
                remedy = self._keep_as_text
            else:
                remedy = "If it is a date, give date_format beside the source, such as '%d/%m/%Y'." * ("date" in noun)
            raise UnclearError(
                strays,
                f"which is not {noun}.{others} Correct it, or if it means 'missing', list it under missing_values "
                f"beside the source. {remedy}".strip(),
            )

    @property
    def _keep_as_text(self) -> str:
        return f"If the column holds categories, add text_columns: [{self.name}] beside the source."


def is_compact(date_format: str | None) -> bool:
    """Whether dates in this format look like whole numbers."""
    return bool(re.fullmatch("(%[YymdHMS])+", date_format or ""))


def _id_reading(census: Census) -> Reading:
    return Reading("digits", "BIGINT") if set(census) <= {"whole", "long", "compact", "point_zero"} else TEXT


def _formats_like(example: str, year: str) -> str:
    if named := re.match(r"\d+(\W?)[a-zA-Z]", example):
        return repr(named[1].join(["%d", "%b", year]))
    separator = next(character for character in example if not character.isdigit())
    return f"{separator.join(['%d', '%m', year])!r} or {separator.join(['%m', '%d', year])!r}"


def _part(census: Census, spellings: set[str]) -> Census:
    return {spelling: tally for spelling, tally in census.items() if spelling in spellings}


def _cells(census: Census) -> int:
    return sum(tally.cells for tally in census.values())


def _values(census: Census) -> int:
    return sum(tally.values for tally in census.values())
