"""From columns as given to typed columns.

The first rows suggest how to read each column, and every cell is then checked against that reading as it is
converted. Only a column with a misfit is surveyed in full, to find a better reading or the cell at fault.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from riskset.config.quoting import identifier, literal
from riskset.engine.database import MISFIT
from riskset.errors import DataError
from riskset.sources import casts
from riskset.sources.column import TEXT, Census, Column, Reading, Readings, Tally
from riskset.sources.labels import label_reading
from riskset.sources.readings import UnclearError, reading_of
from riskset.sources.spellings import NUMBERS

if TYPE_CHECKING:
    from riskset.sources.source import Source

SAMPLE_ROWS = 2048
INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
WIDE_INTEGERS = {"UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM"}
FALLIBLE = {"words", "nothing", "boolean", "digits", "plain_number", "marked_number", "date", "whole_id"}
MISFITS = {
    "date": "which is not a valid date. Correct it.",
    "whole_id": "which is not a whole number that its type holds exactly, so different ids may have run together. "
    "Store the ids as text or as integers.",
}


class Conversion:
    def __init__(self, source: Source, given: str, columns: Iterable[Column]) -> None:
        self.source, self.given = source, given
        self.columns = {column.name: column for column in columns}

    def create(self, name: str, carried: dict[str, str], readings: Readings | None) -> Readings:
        """Create `name` with these readings, or else with those that the cells call for, and give them."""
        is_copy = self.source.is_costly_to_scan

        def create_with(readings: Readings) -> Readings:
            typed = {own: casts.typed(column, readings[own], is_copy) for own, column in self.columns.items()}
            self.source.create("TABLE" if is_copy else "VIEW", name, typed | carried, identifier(self.given))
            return readings

        if readings is not None:
            return create_with(readings)
        readings = self._first_readings()
        if not is_copy:
            return create_with(self._without_cleaning(self._corrected(readings)))
        try:  # The usual way with a text file: one scan, which stops at the first misfit.
            return create_with(readings)
        except DataError as error:
            if MISFIT not in str(error):
                raise
        return create_with(self._corrected(readings))

    def readings(self) -> Readings:
        return self._corrected(self._first_readings())

    def _without_cleaning(self, readings: Readings) -> Readings:
        """The text columns in which no cell needs it. A view would clean them again on every scan."""
        if self.source.is_read_by_workers or self.source.feeds_query:
            return readings
        for name, column in self.columns.items():
            if readings[name] == TEXT and column.given == "VARCHAR" and column.role != "id":
                clean = self._ask("clean", column=name, cleaned=casts.cleaned("cell", column))[0]["is_clean"]
                readings[name] = Reading("same", "VARCHAR") if clean else TEXT
        return readings

    def _first_readings(self) -> Readings:
        settled = {name: self._declared_reading(column) for name, column in self.columns.items()}
        # A time that is an integer may be a date, such as 20200131.
        integer_times = [name for name, c in self.columns.items() if c.role == "time" and c.given in INTEGERS]
        samples = self._censuses([name for name in settled if not settled[name]] + integer_times, SAMPLE_ROWS)
        readings = {}
        for name, reading in settled.items():
            if reading is None or set(samples.get(name, ())) == {"compact"}:
                try:
                    reading = reading_of(self.columns[name], samples[name])
                except UnclearError:
                    reading = None
                # Whether numbers are codes can hang on one late cell, such as 250.10.
                if reading is None or (self.columns[name].quoted and reading != TEXT and set(samples[name]) & NUMBERS):
                    reading = self._reading_by_census(name)
            readings[name] = reading
        return readings | self._empty_dates(readings) | self._unrounded_floats(readings)

    def _empty_dates(self, readings: Readings) -> Readings:
        """In `least(end_date, death_date)`, death_date is a column of dates even before anyone has died."""
        if not any(reading.type in ("DATE", "TIMESTAMP") for reading in readings.values()):
            return {}
        times = " ".join(str(getattr(self.source.spec, key, "") or "") for key in ("entry", "exit", "origin"))
        return {
            name: Reading("nothing", "DATE")
            for name, reading in readings.items()
            if reading.method == "nothing" and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", times, re.I)
        }

    def _unrounded_floats(self, readings: Readings) -> Readings:
        """Single precision is read as the decimal that was typed. That is slow, and computed values have none."""
        floats = [n for n, c in self.columns.items() if c.given == "FLOAT" and c.role == "value" and not c.literals]
        floats = [name for name in floats if readings[name].method == "through_text"]
        digits = {name: rf"avg(length(trim(replace({identifier(name)}::VARCHAR, '.', ''), '-0')))" for name in floats}
        found = self._summary(digits, SAMPLE_ROWS)
        return {name: Reading("same", "DOUBLE") for name in floats if (found[name] or 0) > 6.5}

    def _declared_reading(self, column: Column) -> Reading | None:
        """None where only the cells can tell."""
        given, role = column.given, column.role
        is_fraction = given in ("FLOAT", "DOUBLE") or given.startswith("DECIMAL")
        is_nested = given.endswith("]") or given.startswith(("STRUCT", "MAP", "UNION"))
        if self.source.feeds_query and (is_nested or given in ("INTERVAL", "TIME", "BLOB")):
            return Reading("same", given)
        if is_nested:
            raise self._wrong_type(column, "one value a cell")
        if given.startswith("ENUM"):
            levels = self._summary({"levels": f"any_value(enum_range(NULL::{given}))"}, rows=1)["levels"]
            column.labels = {level: level for level in levels or []}
        if labelled := label_reading(column, self.source.key, lambda: self._codes(column)):
            return labelled
        if role != "time" and column.name.lower() in {name.strip().lower() for name in column.keys.text_columns}:
            return Reading("number_as_text", "VARCHAR") if is_fraction else TEXT
        if role == "status":
            return Reading("same", given) if given in INTEGERS or given == "BOOLEAN" or is_fraction else TEXT
        if role == "value" and column.is_matched and given in INTEGERS:
            return TEXT
        if given in INTEGERS or (given == "BOOLEAN" and role == "value"):
            return Reading("same", given)
        if role == "id":
            if given in ("FLOAT", "DOUBLE"):
                return Reading("whole_id", "BIGINT")
            return None if is_fraction or given in WIDE_INTEGERS or given.startswith(("VARCHAR", "ENUM")) else TEXT
        if is_fraction or given in WIDE_INTEGERS:
            return Reading("through_text" if given.startswith(("DECIMAL", "FLOAT")) else "same", "DOUBLE")
        if given.startswith("TIMESTAMP") and given.endswith("ZONE") and column.keys.time_zone:
            return Reading("local_time", "TIMESTAMP")
        if given == "DATE" or given.startswith("TIMESTAMP"):
            return Reading("same", "DATE" if given == "DATE" else "TIMESTAMP")
        if given == "INTERVAL":
            return Reading("days", "DOUBLE")
        if role == "time" and not self.source.feeds_query and not given.startswith(("VARCHAR", "ENUM", '"NULL"')):
            raise self._wrong_type(column, "numbers or dates")
        return None if role == "time" or given == "VARCHAR" else TEXT

    def _corrected(self, readings: Readings) -> Readings:
        corrections = {
            name: readings[name] if readings[name].method == "whole_id" else self._reading_by_census(name)
            for name in self._with_misfits(readings)
        }
        for name in self._with_misfits(corrections):
            method, misfit = corrections[name].method, casts.is_misfit(self.columns[name], corrections[name])
            cause = MISFITS.get(method, "which is not a valid number. Correct it.")
            corrections[name] = TEXT if method == "digits" else self._refuse(name, misfit, cause)
        return readings | corrections

    def _reading_by_census(self, name: str) -> Reading:
        column = self.columns[name]
        try:
            return reading_of(column, self._censuses([name], None)[name])
        except UnclearError as unclear:
            text = casts.text_of(column)
            spelled = f"{text} IS NOT NULL AND {casts.spelling(text, column)} IN {literal(sorted(unclear.spellings))}"
            return self._refuse(name, spelled, unclear.cause)

    def _censuses(self, names: list[str], rows: int | None) -> dict[str, Census]:
        alike: dict[tuple[str, str], list[str]] = {}
        for column in map(self.columns.__getitem__, names):
            alike.setdefault((casts.cleaned('" cell"', column), casts.spelling("text", column)), []).append(column.name)
        censuses: dict[str, Census] = {name: {} for name in names}
        for (cleaned, spelling), some in alike.items():
            for row in self._ask("census", names=some, rows=rows, cleaned=cleaned, spelling=spelling):
                name, spelled = row.pop("name"), row.pop("spelling")
                censuses[name][spelled] = Tally(**row)
        return censuses

    def _with_misfits(self, readings: Readings) -> list[str]:
        fallible = {name: reading for name, reading in readings.items() if reading.method in FALLIBLE}
        found = self._summary({n: f"bool_or({casts.is_misfit(self.columns[n], r)})" for n, r in fallible.items()})
        return [name for name, has_misfit in found.items() if has_misfit]

    def _codes(self, column: Column) -> list[Any]:
        codes = self._summary({"codes": f"list(DISTINCT {identifier(column.name)})"})["codes"]
        return sorted(code for code in codes or [] if code is not None)

    def _summary(self, aggregates: dict[str, str], rows: int | None = None) -> dict[str, Any]:
        return self.source.summary(identifier(self.given), aggregates, rows) if aggregates else {}

    def _ask(self, script: str, **values: Any) -> list[dict[str, Any]]:
        return self.source.db.rows(f"1_sources/{script}", given=self.given, **values)

    def _refuse(self, name: str, condition: str, cause: str) -> Reading:
        """Name the first cell at fault. In a column that a query only passes on, that waits: it may be dropped."""
        [cell] = self._ask("first_cell", column=name, condition=condition)
        place, has = self.source.place(cell["row"]), f"has {cell['text'][:60]!r}"
        error = DataError(f"{self.source.key}: in {place}, column '{name}' {has}, {cause}")
        # A file names its own cell better than a query can, if that is the cell.
        if (doubt := self.columns[name].doubt) and has in str(doubt):
            error = doubt
        if name not in self.source.passed_on:
            raise error
        self.source.doubts[name] = error
        return TEXT

    def _wrong_type(self, column: Column, wanted: str) -> DataError:
        return DataError(
            f"{self.source.key}: column '{column.name}' of {self.source.label} has the type "
            f"{column.given}, but must hold {wanted}. Convert it, in a query for example."
        )
