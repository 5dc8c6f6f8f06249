"""What every kind of source does: lay its columns out as given, then type them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from riskset.config.quoting import identifier
from riskset.config.source import Sourced
from riskset.engine.database import Database, Row
from riskset.errors import ConfigError, DataError
from riskset.sources.casts import define_macros
from riskset.sources.column import Column, Readings, Role, is_number
from riskset.sources.conversion import Conversion
from riskset.sources.where import Where

ROW = " row"  # Names are trimmed, so no user's column has this one.


@dataclass(eq=False, repr=False)
class Source(ABC):
    db: Database
    spec: Sourced
    key: str  # its place in the config
    files: list[Path]  # none but in a source of files
    mentions: set[str]  # the columns that the config expects, in lower case, which tell a header from a title
    lock_timeout: float

    is_costly_to_scan = False  # If so, its typed columns are a copy; otherwise a view.
    is_read_by_workers = False  # If so, nothing is scanned here only to save time later.
    has_row_order = True
    feeds_query = False

    def __post_init__(self) -> None:
        self.parquet_files: list[Path] = []
        self.readings: Readings = {}
        # Each column that the config compares with a literal, and that literal. To be filled before `load`.
        self.compared: list[tuple[str, str | float]] = []
        self.given: dict[str, Column] = {}
        # Columns that stay text if a cell cannot be read, and what was wrong with them.
        self.passed_on: set[str] = set()
        self.doubts: dict[str, DataError] = {}
        self.where: Where | None = None
        self._fingerprint: str | None = None
        self._unlisted: set[str] = set()  # in the header, but read only on request
        self.label, self.header = self._open()
        names = [name.strip() for name in self.header if name.strip() and name not in self._unlisted]
        first_spellings = {name.lower(): name for name in reversed(names)}
        self.columns = list(dict.fromkeys(first_spellings[name.lower()] for name in names))

    def load(
        self, name: str, roles: dict[str, Role], readings: Readings | None = None, numbered: str | None = None
    ) -> dict[str, str]:
        """Create the table or view `name` with these columns of the rows that `where` keeps, and give their types.

        `numbered` names one more column, with each row's number in the source. Some of a source's files are typed
        like the whole if they are given the `readings` that it was left with.
        """
        # Taken first, so that data which change from here on can never pass for unchanged.
        self.fingerprint()
        define_macros(self.db)
        if numbered and numbered.lower() in map(str.lower, roles):
            raise ConfigError(
                f"{self.key}: the rows would be numbered as '{numbered}', which is a column. Name the id."
            )
        self.where = where = Where(self, self.spec.where) if self.spec.where else None
        self.doubts = {}
        given, tested = self._as_given(name, roles, where, bool(numbered))
        kept, self.readings = given, {}
        if where:  # The readings of its columns are kept apart, by a leading space.
            known = None if readings is None else {column.name: readings[f" {column.name}"] for column in tested}
            where.apply(kept := f"{name}_kept", given, tested, known)
            self.readings = {f" {own}": reading for own, reading in where.readings.items()}
        conversion = Conversion(self, kept, [self.given[own] for own in roles])
        self.readings |= conversion.create(name, {numbered: identifier(ROW)} if numbered else {}, readings)
        if numbered:
            self.parquet_files = []
        if readings is None:
            self._require_rows(name, given)
        return self.db.columns(identifier(name))

    def _require_rows(self, name: str, given: str) -> None:
        """Without rows, a column has no type, and the config's expressions would fail for a reason that misleads."""
        is_followup = hasattr(self.spec, "status")
        has_untyped_values = hasattr(self.spec, "columns") and self.is_costly_to_scan
        if not (is_followup or has_untyped_values) or self.count(identifier(name), most=1):
            return
        if not self.count(identifier(given), most=1):
            raise DataError(f"{self.key}: {self.label} has no rows, only a header. Check the export.")
        if is_followup:
            raise DataError(f"{self.key}.where keeps no rows of {self.label}. Check its values and their case.")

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
        for own, type_ in self.db.columns(identifier(given)).items():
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
        self.db.run("1_sources/create", kind=kind, name=name, columns=columns, relation=relation)

    def select(self, kind: str, name: str, columns: dict[str, str], relation: str) -> None:
        """A TABLE or VIEW of these columns (our name: the relation's)."""
        self.create(kind, name, {own: identifier(spelling) for own, spelling in columns.items()}, relation)

    def summary(self, relation: str, aggregates: dict[str, str], rows: int | None = None) -> Row:
        """Of the first rows, or of all."""
        return self.db.row("1_sources/summary", relation=relation, columns=aggregates, rows=rows)

    def count(self, relation: str, most: int | None = None) -> int:
        return int(self.summary(relation, {"n_rows": "count(*)"}, most)["n_rows"])

    def place(self, row: int) -> str:
        """Where a person can find the `row`-th row of what `load` gave, counting from 1."""
        if self.where and self.where.settled:
            given = self._numbered(self.where.given)
            self.where.keep(f"{given}_placed", given)
            row = self.db.row("1_sources/nth_row", kept=f"{given}_placed", n=row)["row"]
        return self._place(row)

    def _place(self, row: int) -> str:
        return f"row {row} of {self.label}"

    def serial_date_hint(self, name: str) -> str:
        """A sentence with a leading space, if the times that were loaded as `name` look like Excel's serial dates."""
        for own, type_ in self.db.columns(identifier(name)).items():
            is_time = own in self.given and self.given[own].role == "time"
            test = {"is_serial": f"bool_and({identifier(own)} BETWEEN 10000 AND 60000)"}  # From 1927 to 2064.
            if (
                is_time
                and type_ in ("INTEGER", "BIGINT", "DOUBLE")
                and self.summary(identifier(name), test)["is_serial"]
            ):
                return f" '{own}' of {self.label} seems to hold Excel's serial dates: save it formatted as dates."
        return ""

    def fingerprint(self) -> str:
        """Changes whenever the data may have changed."""
        if self._fingerprint is None:
            self._fingerprint = hashlib.sha256(repr(self._state()).encode()).hexdigest()[:32]
        return self._fingerprint

    @abstractmethod
    def _open(self) -> tuple[str, list[str]]:
        """What a message calls the source, and the names in its header."""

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
