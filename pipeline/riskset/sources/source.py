"""What every kind of source does: lay its columns out as given, then type them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from riskset.config.quoting import identifier
from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.errors import ConfigError, DataError
from riskset.sources.casts import select_list
from riskset.sources.column import Column, Readings, Role, is_number
from riskset.sources.conversion import Conversion
from riskset.sources.where import Where

ROW = " row"  # Names are trimmed, so no user's column has this one.


class Source(ABC):
    is_costly_to_scan = False  # If so, its typed columns are a copy; otherwise a view.
    is_read_by_workers = False  # If so, nothing is scanned here only to save time later.
    has_row_order = True
    feeds_query = False

    def __init__(self, db: Database, spec: Sourced, key: str, label: str, header: Sequence[str]) -> None:
        self.db, self.spec, self.key, self.label, self.header = db, spec, key, label, list(header)
        self.parquet_files: list[Path] = []
        self.readings: Readings = {}
        # Each column that the config compares with a literal, and that literal. To be filled before `load`.
        self.compared: list[tuple[str, str | float]] = []
        self.given: dict[str, Column] = {}
        # Columns that stay text if a cell cannot be read, and what was wrong with them.
        self.passed_on: set[str] = set()
        self.doubts: dict[str, DataError] = {}
        self._fingerprint: str | None = None
        self.where: Where | None = None
        distinct = {name.strip().lower(): name.strip() for name in reversed(header)}
        self.columns = list(dict.fromkeys(distinct[name.strip().lower()] for name in header if name.strip()))

    def load(
        self, name: str, roles: dict[str, Role], readings: Readings | None = None, numbered: str | None = None
    ) -> dict[str, str]:
        """Create the table or view `name` with these columns of the rows that `where` keeps, and give their types.

        `numbered` names one more column, with each row's number in the source. Some of a source's files are typed
        like the whole if they are given the `readings` that it was left with.
        """
        # Taken first, so that data which change from here on can never pass for unchanged.
        self.fingerprint()
        self.db.run("1_sources/macros")
        if numbered and numbered.lower() in map(str.lower, roles):
            raise ConfigError(
                f"{self.key}: the rows would be numbered as '{numbered}', which is a column. Name the id."
            )
        self.where = where = Where(self, self.spec.where) if self.spec.where else None
        self.doubts = {}
        given, tested = self._as_given(name, roles, where, bool(numbered))
        if where:  # The readings of its columns are kept apart, by a leading space.
            known = None if readings is None else {column.name: readings[f" {column.name}"] for column in tested}
            where.apply(kept := f"{name}_kept", given, tested, known)
        self.readings = {f" {own}": reading for own, reading in where.readings.items()} if where else {}
        conversion = Conversion(self, kept if where else given, [self.given[own] for own in roles], self.place)
        self.readings |= conversion.create(name, {numbered: identifier(ROW)} if numbered else {}, readings)
        if numbered:
            self.parquet_files = []
        # Without rows, a column has no type, and the follow-up's expressions would fail for a reason that misleads.
        if readings is None and hasattr(self.spec, "status") and not self._has_rows(name):
            if where and self._has_rows(given):
                raise DataError(f"{self.key}.where keeps no rows of {self.label}. Check its values and their case.")
            raise DataError(f"{self.key}: {self.label} has no rows, only a header. Check the export.")
        return self.db.types("1_sources/rows", relation=identifier(name))

    def _has_rows(self, name: str) -> bool:
        return bool(self.db.rows("1_sources/summary", given=name, columns="1", rows=1))

    def _as_given(
        self, name: str, roles: dict[str, Role], where: Where | None, is_numbered: bool
    ) -> tuple[str, list[Column]]:
        """The relation with the cells as given, and the columns that `where` tests."""
        given, compared = f"{name}_as_given", where.compared if where else []
        # What `where` says of the rows that it drops says nothing of the rest, but '250.10' still shows a code.
        codes = [(own, text) for own, text in compared if isinstance(text, str) and is_number(text)]
        self.given = {own: self._column(own, role, self.compared + codes) for own, role in roles.items()}
        spelled = {own.lower(): own for own in roles}
        tested = [spelled.get(own.lower(), own) for own in (where.columns if where else [])]
        self.given |= {own: self._column(own, "value", compared) for own in tested if own not in roles}
        self._lay_out(given, {own: self._spelling(own, self.header, self.label) for own in self.given})
        for own, type_ in self.db.types("1_sources/rows", relation=identifier(given)).items():
            if own in self.given:
                self.given[own].given = type_
        if is_numbered and not self.has_row_order:
            self.db.run("1_sources/sorted", name=f"{given}_sorted", given=given)
            given = f"{given}_sorted"
        tests = []
        for column in map(self.given.__getitem__, tested):
            test = replace(column, literals=self._column(column.name, "value", compared).literals)
            tests.append(replace(test, role="value") if test.role == "status" or test.is_matched else test)
        return self._numbered(given) if is_numbered else given, tests

    def _column(self, name: str, role: Role, compared: list[tuple[str, str | float]]) -> Column:
        literals = [value for own, value in compared if own.strip().lower() == name.lower()]
        if role == "status":
            listed = [value for key in ("censored", "event", "other") for value in getattr(self.spec, key, [])]
            literals += [value if isinstance(value, str) else float(value) for value in listed if value is not None]
        return Column(name, role, self.spec, literals)

    def _numbered(self, given: str) -> str:
        if not given.endswith("_numbered"):
            self.db.run("1_sources/numbered", name=f"{given}_numbered", given=given)
        return given.removesuffix("_numbered") + "_numbered"

    def create(self, kind: str, name: str, columns: dict[str, str], relation: str) -> None:
        """A TABLE or VIEW of these expressions."""
        self.db.run("1_sources/create", kind=kind, name=name, columns=select_list(columns), relation=relation)

    def place(self, row: int) -> str:
        """Where a person can find the `row`-th row of what `load` gave, counting from 1."""
        if self.where and self.where.settled:
            given = self._numbered(self.where.given)
            self.where.keep(f"{given}_placed", given)
            row = self.db.row("1_sources/nth_row", kept=f"{given}_placed", n=row)["row"]
        return self._place(row)

    def _place(self, row: int) -> str:
        return f"row {row} of {self.label}"

    def serial_date_hint(self, name: str, roles: dict[str, Role]) -> str:
        """A sentence with a leading space, if the times that were loaded as `name` look like Excel's serial dates."""
        types = self.db.types("1_sources/rows", relation=identifier(name))
        for own in (own for own in roles if roles[own] == "time" and types[own] in ("INTEGER", "BIGINT", "DOUBLE")):
            serial = f"bool_and({identifier(own)} BETWEEN 10000 AND 60000) AS is_serial"  # From 1927 to 2064.
            if self.db.row("1_sources/summary", given=name, columns=serial, rows=None)["is_serial"]:
                return (
                    f" '{own}' of {self.label} seems to hold Excel's serial dates: format it as dates, and save again."
                )
        return ""

    def refuse_damage(self) -> None:  # noqa: B027 (most sources are read whole by `load`)
        """Raise a DataError if what `load` left in its files cannot be read. For when a later scan has failed."""

    def fingerprint(self) -> str:
        """Changes whenever the data may have changed."""
        if self._fingerprint is None:
            self._fingerprint = hashlib.sha256(repr(self._state()).encode()).hexdigest()[:32]
        return self._fingerprint

    @abstractmethod
    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        """Create `name` with `columns` (our name: the header's), and note in `given` what is known of them."""

    @abstractmethod
    def _state(self) -> Any:
        """What the fingerprint is a digest of."""

    def _spelling(self, column: str, header: Sequence[str], label: str) -> str:
        """How one header writes a column's name."""
        spellings = [name for name in header if name.strip().lower() == column.lower()]
        if not spellings:
            raise DataError(f"{self.key}: {label} has no column '{column}'. Every file of a source needs it.")
        if len(spellings) > 1:
            raise DataError(f"{self.key}: {label} has {len(spellings)} columns named '{column}'. Rename all but one.")
        return spellings[0]
