"""Parquet files, read where they lie."""

import glob
from pathlib import Path

from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.errors import DataError, RisksetError
from riskset.sources.source import FileSource, short_name


class ParquetSource(FileSource):
    def __init__(self, db: Database, spec: Sourced, key: str, files: list[Path]) -> None:
        self.patterns = [glob.escape(str(file)) for file in files]
        self.schemas = [self._schema(db, key, file) for file in files]
        stored = {name.lower() for schema in self.schemas for name in schema}
        # A folder named like a stored column must not replace that column's values.
        self.partitions = [name for name in _partition_names(files) if name.lower() not in stored]
        super().__init__(db, spec, key, files, [[*schema, *self.partitions] for schema in self.schemas])
        self.parquet_files = files

    @staticmethod
    def _schema(db: Database, key: str, file: Path) -> dict[str, str]:
        try:
            return db.types("1_sources/parquet:file", pattern=glob.escape(str(file)))
        except RisksetError as error:
            raise DataError(f"{key}: {file} cannot be read as Parquet. {error.__cause__}") from None

    def _place(self, row: int) -> str:
        counts = [self.db.row("1_sources/parquet:count", pattern=pattern)["n_rows"] for pattern in self.patterns]
        return self._place_among(row, counts)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        untyped = {column for column, spelling in columns.items() if spelling in self.partitions}
        labels = [short_name(file, self.files) for file in self.files]
        for column in columns.keys() - untyped:
            types = {s[self._spelling(column, list(s), label)] for s, label in zip(self.schemas, labels, strict=True)}
            # DuckDB gives text where the files disagree, as when one of them has a stray word.
            if "VARCHAR" in types and len(types) > 1:
                untyped.add(column)
        differ = any(list(schema.items()) != list(self.schemas[0].items()) for schema in self.schemas)
        values = {"patterns": self.patterns, "by_name": differ, "partitioned": bool(self.partitions)}
        self.db.run("1_sources/parquet:lay_out", name=name, columns=columns, **values)
        for column in untyped:
            self.given[column].is_untyped = True


def _partition_names(files: list[Path]) -> list[str]:
    """The names in folders such as site=A, if every file has the same ones."""
    names = {tuple(part.partition("=")[0] for part in file.parent.parts if part.count("=") == 1) for file in files}
    return [name for name in names.pop() if name] if len(names) == 1 else []
