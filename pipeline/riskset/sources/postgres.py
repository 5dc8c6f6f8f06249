"""A table or query of a PostgreSQL server, streamed in a read-only transaction."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from riskset.config.redaction import redact
from riskset.config.source import Relation, Sourced
from riskset.engine.database import Database
from riskset.engine.extras import require
from riskset.engine.templates import render
from riskset.errors import ConfigError, DataError
from riskset.sources.databases import bare, name_parts
from riskset.sources.frames import registered
from riskset.sources.source import Source

CONNECT_SECONDS = 30
# The classes of SQLSTATE that mean a mistake in the config: syntax or names, schema, writing, unsupported.
MISTAKES = ("42", "3F", "25", "0A")


class PostgresSource(Source):
    has_row_order = False

    def __init__(self, db: Database, spec: Sourced, key: str) -> None:
        relation: Relation = spec.source
        self.key, self.address, self.is_query = key, str(relation.database), relation.query is not None
        self.kept = [f"query_{uuid4().hex}"]
        with self._cursor() as cursor:
            self.relation = f"(\n{bare(relation.query)}\n)" if relation.query else self._find(cursor, relation.table)
            cursor.execute(render("1_sources/postgres:no_rows", relation=self.relation))
            schema = cursor.fetch_arrow_table().schema
        # The driver has no Arrow type for such as numeric and uuid, so the server sends them as text.
        self.opaque = {f.name: f.type.type_name for f in schema if hasattr(f.type, "type_name")}
        self.binary = [f.name for f in schema if str(f.type) == "binary"]
        label = f"the query of {key}" if relation.query else f"table {relation.table}"
        super().__init__(db, spec, key, f"{label} in {redact(self.address).partition('?')[0]}", schema.names)

    def _find(self, cursor: Any, table: str | None) -> str:
        """The table's quoted name, by PostgreSQL's rules for names or else exactly as it is written."""
        cursor.execute(render("1_sources/postgres:find", parts=name_parts(str(table))))
        if (name := cursor.fetchone()[0]) is None:
            raise ConfigError(f"{self.key}.source: the database has no table '{table}'. Write it as schema.name.")
        return str(name)

    def _state(self) -> Any:
        if self.is_query:
            self._copy(self.kept[0], {name: name for name in self.header})
            return self.header, self.db.row("1_sources/relations:digest", table=self.kept)
        with self._cursor() as cursor:
            cursor.execute(render("1_sources/postgres:digest", relation=self.relation))
            return self.header, cursor.fetchone()

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        if self.is_query:
            self.db.run("1_sources/relations:view", name=name, table=self.kept, columns=columns)
        else:
            self._copy(name, columns)
        for column, spelling in columns.items():
            self.given[column].is_untyped = self.opaque.get(spelling) == "numeric"

    def _copy(self, name: str, columns: dict[str, str]) -> None:
        with self._cursor() as cursor:
            values = {"relation": self.relation, "columns": columns.values(), "as_text": [*self.opaque, *self.binary]}
            cursor.execute(render("1_sources/postgres:select", **values))
            with registered(self.db, cursor.fetch_record_batch()) as stream:
                self.db.run("1_sources/relations:copy", name=name, table=[stream], columns=columns)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        driver = require("adbc_driver_postgresql.dbapi", "postgres")
        patience = f"{'&' if '?' in self.address else '?'}connect_timeout={CONNECT_SECONDS}"
        try:
            with (
                driver.connect(self.address + patience * ("connect_timeout" not in self.address)) as connection,
                connection.cursor() as cursor,
            ):
                cursor.execute(render("1_sources/postgres:read_only"))
                yield cursor
        except driver.Error as error:
            kind = ConfigError if (error.sqlstate or "").startswith(MISTAKES) else DataError
            raise kind(f"{self.key}.source: PostgreSQL could not be read. {self._safely(error)}") from None

    def _safely(self, error: Exception) -> str:
        """The driver's words. It quotes pieces of an address that it cannot parse, the password's among them."""
        password = self.address.partition("://")[2].rpartition("@")[0].partition(":")[2]
        if re.search(r"[@/?]|%(?![0-9a-fA-F]{2})|\s", password):
            return "Write @, /, ?, % and spaces in the password as %40, %2F, %3F, %25 and %20, or set PGPASSWORD."
        return redact(re.split(r"\n+(?:LINE \d|Query was)", str(error))[0].strip())
