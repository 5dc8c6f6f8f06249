"""The SQL expressions that type a column. A misfit is a cell that is not missing, but that its reading cannot take."""

import re
from collections.abc import Collection, Mapping

from riskset.config.quoting import identifier, literal
from riskset.engine.database import MISFIT, Database
from riskset.engine.templates import render
from riskset.sources.column import USUAL_MISSING_WORDS, Column, Reading, is_number
from riskset.sources.spellings import GAPS, NUMBERS, ROUNDED, SPELLINGS


def define_macros(db: Database) -> None:
    """Once for all of a study's sources."""
    values = {"usually_missing": USUAL_MISSING_WORDS, "any_number": _pattern(NUMBERS)}
    if render("1_sources/macros", **values) not in db.log:
        db.run("1_sources/macros", **values)


def case(branches: Mapping[str, str], otherwise: str = "NULL") -> str:
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches.items())
    rest = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"CASE {whens}{rest} END" if whens else otherwise


def cleaned(text: str, column: Column) -> str:
    """Trimmed, and NULL where it is missing."""
    return f"cell_cleaned({text}{_own_missing_words(column)})"


def spelling(text: str, column: Column) -> str:
    tests = {"r_integer": f"cell_is_r_integer({text})", "rounded": f"regexp_full_match({text}, {literal(ROUNDED)})"}
    tests = tests if column.role == "id" else {}
    tests["compact"] = f"{_compact_date(text, column)} IS NOT NULL"
    if column.keys.date_format and not column.has_compact_dates:
        tests["formatted"] = f"{_formatted(text, column)} IS NOT NULL"
    tests |= {name: _matches(text, [name]) for name in SPELLINGS}
    return case({test: literal(name) for name, test in tests.items()}, "'word'")


def typed(column: Column, reading: Reading, is_copy: bool, misfit: str = f"error({literal(MISFIT)})") -> str:
    """The value, or an error at a misfit."""
    value = _converted(column, reading, misfit, is_copy)
    codes = [float(word) for word in column.missing_words if is_number(word)]
    if codes and re.search("INT|DOUBLE|FLOAT|DECIMAL", reading.type) and not reading.labels:
        return case({f"{value} NOT IN {literal(codes)}": value})
    return value


def tested(column: Column, reading: Reading) -> str:
    """For `where`, which meets misfits only in rows that it drops. An empty column compares with any type."""
    return "NULL" if reading.method == "nothing" else typed(column, reading, False, "NULL")


def is_misfit(column: Column, reading: Reading) -> str:
    cell = identifier(column.name)
    is_present = f"NOT isnan({cell})" if reading.method == "whole_id" else f"{text_of(column)} IS NOT NULL"
    return case({f"({_converted(column, reading, 'NULL', True)}) IS NULL": is_present})


def text_of(column: Column) -> str:
    return cleaned(_raw(column), column)


def _raw(column: Column) -> str:
    return identifier(column.name) + ("" if column.given == "VARCHAR" else "::VARCHAR")


def _converted(column: Column, reading: Reading, otherwise: str, is_copy: bool) -> str:
    cell, raw, text = identifier(column.name), _raw(column), text_of(column)
    match reading.method:
        case "same":
            return f"{cell}::{reading.type}"
        case "local_time":
            return f"timezone({literal(column.keys.time_zone)}, {cell})"
        case "through_text":
            return f"{raw}::DOUBLE"
        case "days":
            return f"epoch({cell}) / 86400"
        case "number_as_text":
            return rf"regexp_replace({text}, '\.0+$', '')"
        case "labels":
            labels = {f"{cell} = {literal(code)}": literal(label or None) for code, label in reading.labels}
            return "try_cast(" + case(labels, rf"regexp_replace({text}, '\.0+$', '')") + f" AS {reading.type})"
        case "levels":
            return f"({text})::{reading.type}"
        case "text" if column.role != "id" and not is_copy:
            # Outside a CASE, DuckDB trims each value of a Parquet dictionary only once.
            return _unless_missing(f"cell_trimmed({raw})", column)
        case "text":
            return text
        case "words":
            return case({f"{raw} >= ':' OR NOT cell_looks_numeric({text})": text}, otherwise)
        case "whole_id":
            whole = f"cell_narrowed({cell}, {2**24 if column.given == 'FLOAT' else 2**53})"
            return case({f"NOT isnan({cell})": f"coalesce({whole}, {otherwise})"})
    # The commonest spellings are converted without being cleaned.
    if reading.method == "digits":
        quick = f"cell_plain_integer({raw})"
    else:
        quick = _parsed(raw if column.keys.missing_values is None else _unless_missing(raw, column), column, reading)
    careful = case({f"{text} IS NOT NULL": _coalesce(_parsed(text, column, reading), otherwise, depth=2)})
    return _coalesce(quick, careful, depth=1)


def _coalesce(first: str, second: str, depth: int) -> str:
    """On lines of their own, for those who read `riskset sql`."""
    margin = "\n" + "    " * depth
    return f"coalesce({margin}    {first},{margin}    {second}{margin})"


def _parsed(text: str, column: Column, reading: Reading) -> str:
    """The value of a text, or NULL if it is missing or a misfit."""
    match reading.method:
        case "digits":
            return f"cell_integer({text})"
        case "date":
            return f"({_date(text, column, reading)})::{reading.type}"
        case "boolean":
            return f"CASE lower({text}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        case "plain_number":
            number = f"cell_number({text})"
        case "marked_number":
            marks = literal((",." if reading.decimal == "," else ".,") + GAPS)
            number = case({_matches(text, reading.spellings): f"try_cast(translate({text}, {marks}, '.') AS DOUBLE)"})
        case _:
            return f"NULL::{reading.type}"
    number = f"cell_narrowed({number}, {2**53})" if reading.type == "BIGINT" else number
    return case({f"NOT cell_is_code({text})": number}) if column.role == "value" else number


def _date(text: str, column: Column, reading: Reading) -> str:
    zone, found, branches = column.keys.time_zone, reading.spellings, {}
    if "iso_day" in found:
        branches[f"{text} LIKE '____-__-__'"] = f"try_cast({text} AS DATE)"
    if "iso_time" in found:
        branches[_matches(text, ["iso_time"])] = f"try_cast({text} AS TIMESTAMP)"
    if "iso_zoned" in found:
        local = f"timezone({literal(zone)}, cell_instant({text}))" if zone else f"cell_wall_time({text})"
        branches[_matches(text, ["iso_zoned"])] = local
    if reading.formats:
        branches[_matches(text, found)] = f"try_strptime(cell_spaced({text}), {literal(reading.formats)})"
    if "compact" in found:
        return case(branches, _compact_date(text, column))
    if "formatted" in found:
        branches["true" if reading.type == "TIMESTAMP" else f"NOT contains({text}, ':')"] = _formatted(text, column)
    return case(branches)


def _formatted(text: str, column: Column) -> str:
    """By date_format, to which a time of day may be added. Without its offset, a time stays on its own clock."""
    day = str(column.keys.date_format)
    if day.endswith("%z") and not column.keys.time_zone:
        day, text = day.removesuffix("%z"), f"regexp_replace({text}, '(Z|[-+][0-9:]{{2,5}})$', '')"
    clocks = [""] if re.search("%-?[HI]", day) else ["", " %H:%M", " %H:%M:%S"]
    parsed = f"cell_formatted({text}, {literal([day + clock for clock in clocks])})"
    return f"timezone({literal(column.keys.time_zone or 'UTC')}, {parsed}::TIMESTAMPTZ)" if "%z" in day else parsed


def _compact_date(text: str, column: Column) -> str:
    if column.has_compact_dates:
        return case({f"length({text}) >= 6": _formatted(text, column)})
    return f"cell_compact_date({text})"


def _unless_missing(text: str, column: Column) -> str:
    return f"cell_present({text}{_own_missing_words(column)})"


def _own_missing_words(column: Column) -> str:
    """A macro's last argument, where its default will not do."""
    return "" if column.missing_words == USUAL_MISSING_WORDS else f", {literal(column.missing_words)}"


def _matches(text: str, names: Collection[str]) -> str:
    return f"regexp_full_match({text}, {literal(_pattern(names))})"


def _pattern(names: Collection[str]) -> str:
    return "|".join(SPELLINGS[name] for name in SPELLINGS if name in names)
