"""Parquet files, read where they lie."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from riskset.config.quoting import identifier, literal
from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.engine.templates import render
from riskset.errors import DataError, RisksetError
from riskset.sources.arrow import restored
from riskset.sources.casts import select_list
from riskset.sources.column import Readings, Role
from riskset.sources.files import FileSource, short_name


class ParquetSource(FileSource):
    def __init__(self, db: Database, spec: Sourced, key: str, files: list[Path]) -> None:
        self.db, self.key = db, key
        self.schemas: list[dict[str, str]] = [self._ask(db.types, "rows", file) for file in files]
        super().__init__(db, spec, key, files, [list(schema) for schema in self.schemas])
        self.parquet_files = files

    def load(
        self, name: str, roles: dict[str, Role], readings: Readings | None = None, numbered: str | None = None
    ) -> dict[str, str]:
        try:
            types = super().load(name, roles, readings, numbered)
        except RisksetError as error:
            if isinstance(error.__cause__, duckdb.Error):
                self.refuse_damage()
            raise
        if self.is_small:
            self.refuse_damage()
        return types

    def refuse_damage(self) -> None:
        for file, schema in zip(self.files, self.schemas, strict=True):
            used = [identifier(name) for name in schema if name.strip().lower() in map(str.lower, self.given)]
            self._ask(self.db.row, "digest", file, ", ".join(used) or "1")

    def _ask(self, ask: Any, script: str, file: Path, columns: str = "*") -> Any:
        try:
            relation = render("1_sources/parquet_file", file=file, columns=columns)
            return ask(f"1_sources/{script}", relation=f"(\n{relation}\n)")
        except RisksetError as error:
            if isinstance(error.__cause__, duckdb.OutOfMemoryException):
                raise
            cause = str(error.__cause__).split("\n")[0].rpartition("Error: ")[2].strip(": .")
            raise DataError(
                f"{self.key}: {file} cannot be read as Parquet ({cause}). It is damaged, cut short or of another "
                "kind. Copy or export it again."
            ) from None

    def _place(self, row: int) -> str:
        return self._place_among(row, [self._ask(self.db.row, "count", file)["n_rows"] for file in self.files])

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        import pyarrow.parquet

        fields = {}
        with suppress(pyarrow.ArrowException, OSError):  # What Arrow cannot open has no types of Arrow's.
            fields = {field.name.strip().lower(): field for field in pyarrow.parquet.read_schema(self.files[0])}
        keyed = [self._partition_values(number) for number in range(len(self.files))]
        labels, cells = [short_name(file, self.files) for file in self.files], {}
        for column, spelling in columns.items():
            if column in keyed[0]:
                values = ", ".join(one[column] for one in keyed)
                cells[column] = f'[{values}][list_position({literal(self.files)}, " file")]'
                continue
            types = {s[self._spelling(column, list(s), label)] for s, label in zip(self.schemas, labels, strict=True)}
            # DuckDB gives text where the files disagree, as when one of them has a stray word.
            self.given[column].is_untyped = "VARCHAR" in types and len(types) > 1
            field, cell = fields.get(column.lower()), identifier(spelling)
            cells[column] = restored(cell, field, self, types == {"BIGINT"}) if field else cell
        differ = any(list(schema.items()) != list(self.schemas[0].items()) for schema in self.schemas)
        self.db.run("1_sources/parquet", name=name, columns=select_list(cells), files=self.files, by_name=differ)
