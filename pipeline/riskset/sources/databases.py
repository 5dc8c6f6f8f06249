"""A table of a DuckDB file, or a query on such a file or on others."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from riskset.config.query import Query
from riskset.config.redaction import redact
from riskset.config.source import Relation, Sourced
from riskset.engine.database import Database
from riskset.engine.locks import attach
from riskset.errors import ConfigError, DataError, RisksetError, some, suggestion
from riskset.sources.column import USUAL_MISSING_VALUES
from riskset.sources.source import Source

ALIAS = "_riskset_source"


class DuckDBSource(Source):
    """Holds the file only while copying from it, since the results may be bound for the same file."""

    def __init__(self, db: Database, spec: Sourced, key: str, lock_timeout: float) -> None:
        relation: Relation = spec.source
        self.db, self.key, self.lock_timeout = db, key, lock_timeout
        self.path = Path(relation.database) if relation.database else None
        if self.path and not self.path.is_file():
            raise DataError(f"{key}: there is no database {self.path}. Paths count from the config's folder.")
        self.query = relation.query and bare(Query(relation.query).with_csv_options(_careful_csv_options(spec)))
        with self._attached():
            if self.query:
                self.table, label = ["memory", "main", f"query_{uuid4().hex}"], f"the query of {key}"
                self.types = db.types("1_sources/relations:query", query=self.query)
            else:
                self.table, label = self._find(str(relation.table)), f"table {relation.table}"
                self.types = db.types("1_sources/relations:table", name=self.table)
        super().__init__(db, spec, key, f"{label} in {self.path.name}" if self.path else label, list(self.types))

    def _find(self, table: str) -> list[str]:
        tables = [(row["schema"], row["name"]) for row in self.db.rows("1_sources/relations:tables", database=ALIAS)]
        wanted = [part.lower() for part in name_parts(table)]
        for schema, name in tables:
            if [schema.lower(), name.lower()] in (wanted, ["main", *wanted], ["main", table.lower()]):
                return [ALIAS, schema, name]
        names = [name if schema == "main" else f"{schema}.{name}" for schema, name in tables]
        raise ConfigError(
            f"{self.key}.source: {self.path} has no table '{table}'."
            + (suggestion(table, names) or f" It has: {some(names, 20) or 'none'}.")
        )

    def _state(self) -> Any:
        with self._attached():
            if self.query:
                self.db.run("1_sources/relations:keep", table=self.table, query=self.query)
            return self.types, self.db.row("1_sources/relations:digest", table=self.table)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        if self.query:
            self.db.run("1_sources/relations:view", name=name, table=self.table, columns=columns)
        else:
            with self._attached():
                self.db.run("1_sources/relations:copy", name=name, table=self.table, columns=columns)

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            if self.path is None:
                yield
                return
            with attach(self.db, self.path, ALIAS, read_only=True, timeout=self.lock_timeout):
                self.db.run("1_sources/relations:use", database=ALIAS)
                try:
                    yield
                finally:
                    self.db.run("1_sources/relations:use", database="memory")
        except RisksetError as error:
            if error.__cause__ is None:
                raise
            kind = DataError if isinstance(error.__cause__, duckdb.IOException) else type(error)
            raise kind(redact(f"{self.key}.source: {error}")) from None


def bare(query: str) -> str:
    """Without its closing semicolon, so that it can stand within parentheses."""
    return re.sub(r";(\s|;|--[^\n']*)*$", "", query)


def name_parts(table: str) -> list[str]:
    """Of name, schema.name or "a schema"."a name"."""
    return next(csv.reader([table.strip()], delimiter="."), [])


def _careful_csv_options(spec: Sourced) -> dict[str, Any]:
    """Left to itself, DuckDB rounds late decimals, drops rows that start with # and guesses at 01/02/2020."""
    missing = USUAL_MISSING_VALUES if spec.missing_values is None else spec.missing_values
    day = spec.date_format or "%Y-%m-%d"
    return {
        "sample_size": -1,
        "comment": "",
        "nullstr": ["", *missing],
        "dateformat": day.partition(" %H")[0],
        "timestampformat": day if "%H" in day else f"{day} %H:%M:%S",
    }
