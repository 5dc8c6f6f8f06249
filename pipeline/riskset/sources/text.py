"""CSV and its relatives."""

from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from riskset.config.quoting import identifier
from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.sources.column import Readings, Role
from riskset.sources.decoding import TextFile
from riskset.sources.delimited import LONGEST_ROW, DelimitedFile
from riskset.sources.files import FileSource, short_name

# For each database, the tables read from text: where from if they can be shared, and with which columns.
_COPIES: WeakKeyDictionary[Database, dict[str, tuple[Any, set[Any]]]] = WeakKeyDictionary()


class TextSource(FileSource):
    is_costly_to_scan = True
    is_sheet = False

    def _open(self) -> tuple[str, list[str]]:
        self.tables = [self._table(file, short_name(file, self.files)) for file in self.files]
        self._rejects: str | None = None
        return self._combined([table.header for table in self.tables])

    def _table(self, file: Path, label: str) -> DelimitedFile:
        return DelimitedFile(TextFile(file, self.key, label, self.spec.encoding), self.spec.delimiter, self.mentions)

    def load(
        self, name: str, roles: dict[str, Role], readings: Readings | None = None, numbered: str | None = None
    ) -> dict[str, str]:
        """A study often names one file under many records. It is read once if their columns allow."""
        _COPIES.setdefault(self.db, {}).pop(name, None)
        origin = None
        if not (numbered or self.spec.where or self.feeds_query or "status" in roles.values()):
            origin = self._origin, [getattr(self.spec, key) for key in Sourced.model_fields], self.compared[:]
            if copy := self._copy_with(origin, set(roles.items())):
                self.select("VIEW", name, {column: column for column in roles}, identifier(copy))
                return self.db.columns(identifier(name))
        try:
            types = super().load(name, roles, readings, numbered)
        finally:  # A broken line comes before whatever its cells, or the lack of them, seem to show.
            self._refuse_broken_lines()
        _COPIES[self.db][name] = origin, set(roles.items())
        return types

    @cached_property
    def _origin(self) -> Any:
        return self.fingerprint(), [(t.label, t.header_row, t.delimiter, t.file.encoding) for t in self.tables]

    def _copy_with(self, origin: Any, columns: set[Any]) -> str | None:
        return next((copy for copy, (own, held) in _COPIES[self.db].items() if own == origin and held >= columns), None)

    def _place(self, row: int) -> str:
        return next(islice((place for table in self.tables for place in table.places()), row - 1, None), self.label)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        for column in self.given.values():
            column.is_untyped, column.is_from_sheet = True, self.is_sheet
            column.leans_to_decimal_comma = any(table.leans_to_decimal_comma for table in self.tables)
        if not self.spec.where:
            return self._scan("VIEW", name, list(columns))
        # `where` takes several passes, so the cells are copied as they are given.
        if not (copy := self._copy_with(self._origin, set(columns))):
            self._scan("TABLE", copy := f"cells_{uuid4().hex}", list(columns))
            self._refuse_broken_lines()
            _COPIES[self.db][copy] = self._origin, set(columns)
        return self.select("VIEW", name, {column: column for column in columns}, copy)

    def _scan(self, kind: str, name: str, columns: list[str]) -> None:
        rejects, parts = f"rejects_{uuid4().hex}", list[str]()
        layouts = [(table, self._layout(number, columns)) for number, table in enumerate(self.tables)]
        for layout, alike in groupby(layouts, key=lambda pair: pair[1]):
            parts.append(f"{name}_{len(parts)}")
            files = [table.readable(self.db.scratch) for table, _ in alike]
            self.db.run("1_sources/text", name=parts[-1], files=files, rejects=rejects, **layout)
        self.db.run("1_sources/union", kind=kind, name=name, parts=parts)
        self._rejects = rejects

    def _layout(self, number: int, columns: list[str]) -> dict[str, Any]:
        table, keyed = self.tables[number], self._partition_values(number)
        at = {c: table.header.index(self._spelling(c, table.header, table.label)) for c in columns if c not in keyed}
        return {
            "columns": {column: keyed.get(column) or f"cell_{at[column]}" for column in columns},
            "usually_filled": next(iter(at.values()), 0),
            "width": len(table.header),
            "delimiter": table.delimiter,
            "skip": table.header_row + 1,
            "longest_row": LONGEST_ROW,
        }

    def _refuse_broken_lines(self) -> None:
        rejects, self._rejects = self._rejects, None
        if rejects and self.db.rows("1_sources/exists", name=rejects):
            for broken in self.db.rows("1_sources/rejected", rejects=rejects):
                table = next(one for one in self.tables if one.readable(self.db.scratch) == Path(broken["file"]))
                raise table.refusal(**broken) from None
