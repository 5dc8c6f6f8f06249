"""From columns as given to typed columns.

The first rows suggest how to read each column, and every cell is then checked against that reading as it is
converted. Only a column with a misfit is surveyed in full, to find a better reading or the cell at fault.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NoReturn

from riskset.errors import DataError
from riskset.sources.readings import TEXT, Census, Column, Reading, Readings, Role, Tally, UnclearError, is_compact
from riskset.sources.spellings import GAPS, NUMBERS, SPELLINGS

if TYPE_CHECKING:
    from riskset.sources.source import Source

SAMPLE_ROWS = 2048
MISFIT = "riskset: a cell does not fit its column"
USUAL_MISSING_VALUES = ["NA", "."]
INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
WIDE_INTEGERS = {"UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM"}
FALLIBLE = {"words", "nothing", "boolean", "digits", "plain_number", "marked_number", "date", "whole_id"}


class Conversion:
    def __init__(self, source: Source, given: str, roles: dict[str, Role], untyped: set[str]) -> None:
        self.source, self.db, self.given = source, source.db, given
        spec = source.spec
        self.types = self.db.types("1_sources/relations:table", name=given)
        self.columns = {
            name: Column(name, role, name in untyped, spec.decimal, source.leans_to_decimal_comma, spec.date_format)
            for name, role in roles.items()
        }
        missing = USUAL_MISSING_VALUES if spec.missing_values is None else spec.missing_values
        self.style = {
            "spellings": SPELLINGS,
            "missing": ["", *(text.strip() for text in missing)],
            "numeric_missing": [text.strip() for text in missing if re.fullmatch(r"\s*-?\d+(\.\d*)?\s*", text)],
            "numbers": NUMBERS,
            "gaps": GAPS,
            "has_usual_missing": spec.missing_values is None,
            "date_format": spec.date_format,
            "date_format_is_compact": is_compact(spec.date_format),
            "misfit": MISFIT,
            "is_copy": source.is_costly_to_scan,
        }

    def create(self, name: str) -> Readings:
        """Create `name` with the readings that the cells call for, and give those."""
        readings = self._first_readings()
        if not (self.source.is_costly_to_scan and self._copied(name, readings)):
            readings |= self._corrections(readings)
            readings |= self._without_cleaning(readings)
            self.create_with(name, readings)
        return readings

    def _without_cleaning(self, readings: Readings) -> Readings:
        """The text columns in which no cell needs it. A view would clean them again on every scan."""
        texts = [n for n, reading in readings.items() if reading == TEXT and self.types[n] == "VARCHAR"]
        texts = [name for name in texts if self.columns[name].role != "id"]
        if not texts or self.source.is_costly_to_scan or self.source.is_read_by_workers:
            return {}
        clean = self.db.row("1_sources/census:clean", given=self.given, style=self.style, columns=texts)
        return {name: Reading("same", "VARCHAR") for name in texts if clean[name]}

    def _first_readings(self) -> Readings:
        settled = {name: self._reading_by_type(column) for name, column in self.columns.items()}
        # A time that is an integer may be a date, such as 20200131.
        integer_times = [name for name, c in self.columns.items() if c.role == "time" and self.types[name] in INTEGERS]
        samples = self._censuses([name for name in settled if not settled[name]] + integer_times, SAMPLE_ROWS)
        readings = {}
        for name, reading in settled.items():
            if reading is None or set(samples.get(name, ())) == {"compact"}:
                try:
                    reading = self.columns[name].reading(samples[name])
                except UnclearError:
                    reading = self._reading_by_census(name)
            readings[name] = reading
        return readings | self._empty_dates(readings)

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

    def _reading_by_type(self, column: Column) -> Reading | None:
        """None where only the cells can tell."""
        given, role = self.types[column.name], column.role
        kept_as_text = {name.strip().lower() for name in self.source.spec.text_columns}
        is_fraction = given in ("FLOAT", "DOUBLE") or given.startswith("DECIMAL")
        if given.endswith("]") or given.startswith(("STRUCT", "MAP", "UNION")):
            self._refuse_type(column, "one value a cell")
        if role == "value" and column.name.lower() in kept_as_text:
            return Reading("number_as_text", "VARCHAR") if is_fraction else TEXT
        if role == "status":
            return Reading("same", given) if given in INTEGERS or given == "BOOLEAN" or is_fraction else TEXT
        if given in INTEGERS or (given == "BOOLEAN" and role == "value"):
            return Reading("same", given)
        if role == "id":
            if given in ("FLOAT", "DOUBLE"):
                return Reading("whole_id", "BIGINT")
            return None if is_fraction or given in WIDE_INTEGERS or given.startswith(("VARCHAR", "ENUM")) else TEXT
        if is_fraction or given in WIDE_INTEGERS:
            is_exact_as_text = given.startswith("DECIMAL") or (given == "FLOAT" and role == "time")
            return Reading("through_text" if is_exact_as_text else "same", "DOUBLE")
        if given == "DATE" or given.startswith("TIMESTAMP"):
            return Reading("same", "DATE" if given == "DATE" else "TIMESTAMP")
        if given == "INTERVAL":
            return Reading("days", "DOUBLE")
        if role == "time" and not given.startswith(("VARCHAR", "ENUM", '"NULL"')):
            self._refuse_type(column, "numbers or dates")
        return None if role == "time" or given == "VARCHAR" else TEXT

    def _copied(self, name: str, readings: Readings) -> bool:
        """The usual way with a text file: one scan, which stops at the first misfit."""
        try:
            self.create_with(name, readings)
        except DataError as error:
            if MISFIT not in str(error):
                raise
            return False
        return True

    def _corrections(self, readings: Readings) -> Readings:
        corrections = {}
        for name in self._with_misfits(readings):
            if readings[name].method == "whole_id":
                self._refuse_misfit(
                    name,
                    readings[name],
                    "which is not a whole number that its type holds exactly, so "
                    "different ids may have run together. Store the ids as text or as integers.",
                )
            corrections[name] = self._reading_by_census(name)
        for name in self._with_misfits(corrections):
            if corrections[name].method == "digits":
                corrections[name] = TEXT
            else:
                noun = "date" if corrections[name].method == "date" else "number"
                self._refuse_misfit(name, corrections[name], f"which is not a valid {noun}. Correct it.")
        return corrections

    def _reading_by_census(self, name: str) -> Reading:
        try:
            return self.columns[name].reading(self._censuses([name], None)[name])
        except UnclearError as unclear:
            cell = self._ask("census:first_spelled", column=self.columns[name], spellings=sorted(unclear.spellings))[0]
            self._refuse_cell(name, cell, unclear.cause)

    def _censuses(self, names: list[str], rows: int | None) -> dict[str, Census]:
        censuses: dict[str, Census] = {name: {} for name in names}
        for row in (
            self._ask("census:tally", columns=[self.columns[name] for name in names], rows=rows) if names else []
        ):
            censuses[names[row.pop("position")]][row["spelling"]] = Tally(*row["tally"])
        return censuses

    def _with_misfits(self, readings: Readings) -> list[str]:
        fallible = {name: reading for name, reading in readings.items() if reading.method in FALLIBLE}
        found = self._ask("convert:misfits", columns=self._described(fallible))[0] if fallible else {}
        return [name for name, has_misfit in found.items() if has_misfit]

    def create_with(self, name: str, readings: Readings) -> None:
        columns = self._described(readings)
        self.db.run("1_sources/convert:create", given=self.given, style=self.style, name=name, columns=columns)

    def _described(self, readings: Readings) -> list[dict[str, Any]]:
        return [
            {**vars(reading), "name": name, "role": self.columns[name].role, "given": self.types[name]}
            for name, reading in readings.items()
        ]

    def _ask(self, script: str, **values: Any) -> list[dict[str, Any]]:
        return self.db.rows(f"1_sources/{script}", given=self.given, style=self.style, **values)

    def _refuse_misfit(self, name: str, reading: Reading, cause: str) -> NoReturn:
        self._refuse_cell(name, self._ask("convert:first_misfit", column=self._described({name: reading})[0])[0], cause)

    def _refuse_cell(self, name: str, cell: dict[str, Any], cause: str) -> NoReturn:
        place = self.source.place(cell["position"])
        raise DataError(f"{self.source.key}: in {place}, column '{name}' has {cell['text'][:60]!r}, {cause}")

    def _refuse_type(self, column: Column, wanted: str) -> NoReturn:
        raise DataError(
            f"{self.source.key}: column '{column.name}' of {self.source.label} has the type "
            f"{self.types[column.name]}, but must hold {wanted}. Convert it, in a query for example."
        )
