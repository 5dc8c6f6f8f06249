"""CSV and its relatives."""

import csv
import glob
from collections.abc import Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import duckdb

from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.errors import DataError
from riskset.sources.column import Readings, Role
from riskset.sources.delimited import LONGEST_ROW, DelimitedFile
from riskset.sources.source import FileSource, short_name

# For each database, the tables read from text: where from, and with which columns.
_LOADED: WeakKeyDictionary[Database, dict[str, tuple[Any, dict[str, Role]]]] = WeakKeyDictionary()


class TextSource(FileSource):
    """DuckDB reads a regular UTF-8 file where it lies. Any other is first rewritten as one, in scratch space."""

    is_costly_to_scan = True

    def __init__(self, db: Database, spec: Sourced, key: str, files: list[Path], mentions: Sequence[str]) -> None:
        self.db, self.spec, self.key = db, spec, key
        self.tables = [self._open(file, short_name(file, files), mentions) for file in files]
        super().__init__(db, spec, key, files, [table.header for table in self.tables])
        self.leans_to_decimal_comma = any(table.leans_to_decimal_comma for table in self.tables)
        self._is_regular = True
        self._rewritten: list[Path] = []

    def _open(self, file: Path, label: str, mentions: Sequence[str]) -> DelimitedFile:
        return DelimitedFile(file, self.key, label, self.spec.encoding, mentions)

    def load(
        self, name: str, roles: dict[str, Role], readings: Readings | None = None, numbered: str | None = None
    ) -> dict[str, str]:
        """A study often names one file under many records. It is read once if their columns allow."""
        loaded = _LOADED.setdefault(self.db, {})
        loaded.pop(name, None)
        origin = (self.fingerprint(), self._settings(), self.compared[:], numbered)
        for table, (earlier_origin, earlier_roles) in loaded.items():
            if (
                not (numbered or self.spec.where)
                and earlier_origin == origin
                and roles.items() <= earlier_roles.items()
            ):
                self.db.run("1_sources/relations:view", name=name, table=table, columns={c: c for c in roles})
                return self.db.types("1_sources/relations:table", name=name)
        types = self._read(name, roles, readings, numbered)
        loaded[name] = (origin, dict(roles))
        return types

    def _settings(self) -> list[Any]:
        headers = [(table.label, table.header_row, table.delimiter) for table in self.tables]
        return [*headers, *(getattr(self.spec, key) for key in Sourced.model_fields)]

    def _read(
        self, name: str, roles: dict[str, Role], readings: Readings | None, numbered: str | None
    ) -> dict[str, str]:
        try:
            return super().load(name, roles, readings, numbered)
        except DataError as error:
            if not (self._is_regular and isinstance(error.__cause__, duckdb.InvalidInputException)):
                raise
            # Rewriting mends what is harmless, such as mixed line ends, and names the line of what is not.
            self._is_regular = False
            return super().load(name, roles, readings, numbered)

    def _place(self, row: int) -> str:
        lines = ((table, line) for table in self.tables for line, _ in table.rows(strict=False))
        return next((table.place(line) for table, line in islice(lines, row - 1, None)), self.label)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        layouts = [self._layout(table, list(columns)) for table in self.tables]
        scans = [
            {**layout, "files": [glob.escape(str(path)) for path, _ in alike]}
            for layout, alike in groupby(layouts, key=lambda pair: pair[1])
        ]
        self.db.run("1_sources/text", name=name, scans=scans, columns=list(columns), longest_row=LONGEST_ROW)
        for column in self.given.values():
            column.is_untyped, column.leans_to_decimal_comma = True, self.leans_to_decimal_comma

    def _layout(self, table: DelimitedFile, columns: list[str]) -> tuple[Path, dict[str, Any]]:
        positions = [table.header.index(self._spelling(column, table.header, table.label)) for column in columns]
        if self._is_regular and table.suits_duckdb:
            path = table.path
            if not table.is_plain_utf8:
                table.save_as_utf8(path := self._scratch_file())
            width, skip = len(table.header), table.header_row + 1
            return path, {"delimiter": table.delimiter, "skip": skip, "width": width, "positions": positions}
        path = self._scratch_file()
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            # The first row fixes the line end, and the first cell keeps a row whose needed cells are all blank.
            writer.writerow(["line"])
            writer.writerows([line, *map(cells.__getitem__, positions)] for line, cells in table.rows())
        width = len(columns) + 1
        return path, {"delimiter": ",", "skip": 1, "width": width, "positions": list(range(1, width))}

    def _scratch_file(self) -> Path:
        self._rewritten.append(self.db.scratch / f"{uuid4().hex}.csv")
        return self._rewritten[-1]
