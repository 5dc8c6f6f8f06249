"""How to read a column of text, decided from the spellings that occur in it."""

import re

from riskset.config.syntax import Bound
from riskset.sources.column import TEXT, Census, Column, Reading, is_number
from riskset.sources.spellings import CLOCK_FORMATS, DATES, DAY_FORMATS, NUMBERS, WHOLE, WITH_COMMA, WITH_POINT

# Numbers in this share of a column's cells make its words strays, however many different words there are.
SHARE_OF_NUMBERS = 0.8
# Text that a typed source declares is taken at its word, up to this many different numbers beside a word.
MOST_NUMBERED_LEVELS = 20
PRINTED_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?")
SERIAL_DATE = re.compile(r"[1-6]\d{4}(\.\d+)?")

WORDS = Reading("words", "VARCHAR")  # Text for as long as no number turns up.


class UnclearError(Exception):
    """A column cannot be read, as the first cell with one of `spellings` shows."""

    def __init__(self, spellings: set[str], cause: str) -> None:
        self.spellings, self.cause = spellings, cause


def reading_of(column: Column, census: Census) -> Reading:
    if column.role == "id":
        return _id_reading(census)
    if column.is_matched and column.role == "value":
        return TEXT
    if not census:
        holds_numbers = column.role == "time" or (column.is_untyped and not column.quoted)
        return Reading("nothing", "DOUBLE" if holds_numbers else "VARCHAR")
    if set(census) == {"compact"} and (column.role == "time" or column.has_compact_dates):
        return _date_reading(column, census)
    numbers, dates = _part(census, NUMBERS), _part(census, DATES)
    if _cells(dates) > _cells(numbers) and (column.role == "time" or 2 * _cells(dates) >= _cells(census)):
        _refuse_strays(column, census, DATES, "a date")
        return _date_reading(column, census)
    if column.role == "time":
        _refuse_strays(column, census, NUMBERS, "a number" if numbers else "a number or a date")
        return _number_reading(column, census)
    return _value_reading(column, census)


def _value_reading(column: Column, census: Census) -> Reading:
    numbers, words = _part(census, NUMBERS), _part(census, set(census) - NUMBERS)
    if not column.is_untyped:
        if _values(numbers) > max(MOST_NUMBERED_LEVELS, _values(words)) and "code" not in census:
            _refuse_strays(column, census, NUMBERS, "a number")
        return TEXT
    if "boolean" in census and 2 * census["boolean"].cells > _cells(census):
        _refuse_strays(column, census, {"boolean"}, "true or false")
        return Reading("boolean", "BOOLEAN")
    if not numbers:
        return WORDS
    if column.quoted and not _compares_alike(column, census):
        return TEXT
    if "code" in census:
        if set(census) & {"point", "comma"} and not words:
            raise UnclearError({"code"}, f"which starts with a zero, among decimal numbers. {_keep_as_text(column)}")
        return TEXT
    if _values(numbers) < _values(words) and _cells(numbers) < SHARE_OF_NUMBERS * _cells(census):
        return TEXT
    _refuse_strays(column, census, NUMBERS, "a number")
    return _number_reading(column, census)


def _compares_alike(column: Column, census: Census) -> bool:
    """Whether the config's comparisons with text would give the same answers on numbers, so that these can stay."""
    numbers = _part(census, NUMBERS).values()
    if "code" not in census and (bounds := [b for b in column.quoted if isinstance(b, Bound) and is_number(b)]):
        digits = {n for tally in numbers for n in tally.whole_digits} | {len(b.partition(".")[0]) for b in bounds}
        if len(digits) > 1 or any(tally.example.startswith("-") for tally in numbers):
            raise UnclearError(
                set(census),
                f"which is compared with '{bounds[0]}' in quotes, but as text '9' is above '10'. "
                f"If the column holds numbers, remove the quotes. {_keep_as_text(column)}",
            )
    return all(tally.round_trips for tally in census.values()) and all(map(PRINTED_NUMBER.fullmatch, column.quoted))


def _number_reading(column: Column, census: Census) -> Reading:
    found = set(census)
    if "long" in found and found <= {"long", "whole", "compact"} and column.role == "value":
        return Reading("digits", "BIGINT")
    decimal = _decimal_mark(column, found)
    if foreign := found & (WITH_COMMA if decimal == "." else WITH_POINT):
        raise UnclearError(foreign, f"but the column's decimal mark is '{decimal}'. Write its numbers one way.")
    is_whole = found <= WHOLE and "." not in (census["code"].example if "code" in found else "")
    type_ = "BIGINT" if is_whole else "DOUBLE"
    unusual = WITH_COMMA | {"grouped", "grouped_point", "comma_or_thousands"}
    mark_is_settled = bool(found & WITH_POINT or column.keys.decimal) or not column.leans_to_decimal_comma
    if decimal == "." and not found & unusual and mark_is_settled:
        return Reading("plain_number", type_)
    return Reading("marked_number", type_, decimal, frozenset(found | {"whole", "compact"}))


def _decimal_mark(column: Column, found: set[str]) -> str:
    if column.keys.decimal or found & (WITH_POINT | WITH_COMMA):
        return column.keys.decimal or ("." if found & WITH_POINT else ",")
    usual, doubtful = (",", "point_or_thousands") if column.leans_to_decimal_comma else (".", "comma_or_thousands")
    if doubtful in found:
        raise UnclearError(
            {doubtful},
            "whose mark could set off decimals or thousands. Give the decimal mark beside the source: "
            "decimal: '.' or decimal: ','.",
        )
    return usual


def _date_reading(column: Column, census: Census) -> Reading:
    found = set(census)
    if "short_year" in found:
        example = census["short_year"].example
        raise UnclearError(
            {"short_year"},
            f"whose century is open. Give date_format beside the source, such as {_formats_like(example, '%y')}; "
            "%y stands for 1969 to 2068.",
        )
    ordered = found & {"day_first", "month_first"}
    converted = [census[spelling] for spelling in found & {"iso_day", "iso_time"}]
    left = ordered | found & {"formatted"}
    if column.is_from_sheet and left and converted and not any(tally.has_iso_day_past_12 for tally in converted):
        raise UnclearError(
            left,
            "as text, among date cells of which none has a day above 12. Excel converted only the dates that it "
            "could read with day and month swapped. Import the original file again, with this column as text.",
        )
    if column.keys.date_format and (unfitting := ordered | found & {"either_first"}):
        raise UnclearError(
            unfitting, f"which does not fit date_format '{column.keys.date_format}'. Correct one of them."
        )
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
    is_clock_asked_for = bool(re.search("%-?[HI]", column.keys.date_format or ""))
    has_clock = is_clock_asked_for or any(tally.has_clock for tally in census.values())
    formats = tuple(day + clock for clock in ["", *(CLOCK_FORMATS if has_clock else [])] for day in days)
    usable = found | ({"either_first", "same_both_ways"} if ordered else set())
    return Reading("date", "TIMESTAMP" if has_clock else "DATE", spellings=frozenset(usable), formats=formats)


def _refuse_strays(column: Column, census: Census, expected: set[str], noun: str) -> None:
    if strays := set(census) - expected:
        count = _cells(_part(census, strays))
        others = f" Nor are {count - 1:,} more of its cells." if count > 2 else " Nor is one more." * (count - 1)
        if column.role == "value":
            remedy = _keep_as_text(column)
        else:
            remedy = "If it is a date, give date_format beside the source, such as '%d/%m/%Y'." * ("date" in noun)
        if noun == "a date" and all(SERIAL_DATE.fullmatch(census[spelling].example) for spelling in strays):
            raise UnclearError(strays, "which is not a date, but may be Excel's serial date. Format it as a date.")
        raise UnclearError(
            strays,
            f"which is not {noun}.{others} Correct it, or if it means 'missing', list it under missing_values "
            f"beside the source. {remedy}".strip(),
        )


def _keep_as_text(column: Column) -> str:
    return f"If the column holds categories, add text_columns: [{column.name}] beside the source."


def _id_reading(census: Census) -> Reading:
    if "rounded" in census:
        raise UnclearError(
            {"rounded"},
            "an id that was rounded when it was saved, so that different ids may have run together. "
            "Export the ids again, as text.",
        )
    is_whole = set(census) <= {"whole", "long", "compact", "point_zero", "r_integer"}
    return Reading("digits", "BIGINT") if is_whole else TEXT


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
