"""A table of a DuckDB file."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from riskset.config.quoting import identifier
from riskset.config.redaction import redact
from riskset.engine.locks import attach
from riskset.errors import ConfigError, DataError, RisksetError, some, suggestion
from riskset.sources.source import Source
from riskset.sources.where import plainly

ALIAS = "_riskset_source"


class DuckDBSource(Source):
    """Holds the file only while copying from it, since the results may be bound for the same file."""

    def _open(self) -> tuple[str, list[str]]:
        self.path = Path(self.spec.source.database) if self.spec.source.database else None
        if self.path and not self.path.is_file():
            raise DataError(f"{self.key}: there is no database {self.path}. Paths count from the config's folder.")
        self.relation, label = self._find()
        with self._attached():
            self.types = self.db.columns(self.relation)
        return f"{label} in {self.path.name}" if self.path else label, list(self.types)

    def _find(self) -> tuple[str, str]:
        """What SQL selects from, and what a message calls it."""
        with self._attached():
            tables = [(row["schema"], row["name"]) for row in self.db.rows("1_sources/tables")]
        table = self.spec.source.table
        wanted = [part.lower() for part in name_parts(table)]
        for schema, name in tables:
            if [schema.lower(), name.lower()] in (wanted, ["main", *wanted], ["main", table.lower()]):
                return ".".join(map(identifier, [ALIAS, schema, name])), f"table {table}"
        names = [name if schema == "main" else f"{schema}.{name}" for schema, name in tables]
        raise ConfigError(
            f"{self.key}.source: {self.path} has no table '{table}'."
            + (suggestion(table, names) or f" It has: {some(names, 20) or 'none'}.")
        )

    def _state(self) -> Any:
        with self._attached():
            return self.types, self.db.row("1_sources/digest", relation=self.relation)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        with self._attached():
            self.select("TABLE", name, columns, self.relation)

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            if self.path is None:
                yield
                return
            with attach(self.db, self.path, ALIAS, read_only=True, timeout=self.lock_timeout):
                self.db.run("1_sources/use", database=ALIAS)
                try:
                    yield
                finally:
                    self.db.run("1_sources/use", database="memory")
        except RisksetError as error:
            if error.__cause__ is None or isinstance(error.__cause__, duckdb.OutOfMemoryException):
                raise
            raise self._explained(error) from None

    def _explained(self, error: RisksetError) -> RisksetError:
        kind = DataError if isinstance(error.__cause__, duckdb.IOException) else type(error)
        return kind(redact(f"{self.key}.source: this cannot be read. {plainly(error)}"))


def name_parts(table: str) -> list[str]:
    """Of name, schema.name or "a schema"."a name"."""
    return next(csv.reader([table.strip()], delimiter="."), [])
