"""A table or query of a PostgreSQL server, streamed in a read-only transaction."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from riskset.config.query import enclosed
from riskset.config.quoting import identifier, select_list
from riskset.config.redaction import redact
from riskset.config.source import Relation
from riskset.engine.extras import require
from riskset.engine.templates import render
from riskset.errors import ConfigError, DataError
from riskset.sources.databases import name_parts
from riskset.sources.source import Source

CONNECTION = {"connect_timeout": 30, "client_encoding": "UTF8"}
# Any other type is sent as text, since the driver lacks it, or takes infinity for a date and cents for a sum.
SENT_AS_IT_IS = re.compile(r"smallint|integer|bigint|real|double precision|boolean|interval|.*\[\]")
SENT_AS = {"money": "::numeric", "timestamp with time zone": "::timestamp"}
TIMES = {"date": "::DATE", "timestamp without time zone": "::TIMESTAMP", "timestamp with time zone": "::TIMESTAMP"}
# The classes of SQLSTATE that mean a mistake in the config: syntax or names, schema, writing, unsupported.
MISTAKES = ("42", "3F", "25", "0A")


class PostgresSource(Source):
    has_row_order = False

    def _open(self) -> tuple[str, list[str]]:
        relation: Relation = self.spec.source
        self.address = str(relation.database)
        self.kept = relation.query and f"query_{uuid4().hex}"
        with self._cursor() as cursor:
            query = relation.query and (enclosed(relation.query), f"the query of {self.key}")
            self.relation, label = query or self._find(cursor, str(relation.table))
            cursor.execute(render("1_sources/postgres/empty_row", relation=self.relation, columns="no_rows.*"))
            names = cursor.fetch_arrow_table().column_names
            # Through coalesce, a domain shows the type that it stands on.
            types = ", ".join(f"pg_typeof(coalesce({identifier(name)}, NULL))::text" for name in names)
            cursor.execute(render("1_sources/postgres/empty_row", relation=self.relation, columns=types))
            self.types = dict(zip(names, cursor.fetchone(), strict=True))
        return f"{label} in {redact(self.address).partition('?')[0]}", names

    def _find(self, cursor: Any, table: str) -> tuple[str, str]:
        """What SQL selects from, and what a message calls it."""
        cursor.execute(render("1_sources/postgres/find", name=".".join(map(identifier, name_parts(table)))))
        if (found := cursor.fetchone()) is None:
            raise ConfigError(f"{self.key}.source: the database has no table '{table}'. Write it as schema.name.")
        name, granted, is_whole = found
        if granted is None:
            raise ConfigError(f"{self.key}.source: this user may read no column of '{table}'. Ask for GRANT SELECT.")
        select = render("1_sources/postgres/select", relation=name, columns=granted)
        return enclosed(select), f"table {table}" if is_whole else f"the granted part of table {table}"

    def _state(self) -> Any:
        if self.kept:
            self._copy(self.kept, {name: name for name in self.header})
            return self.header, self.db.row("1_sources/digest", relation=self.kept)
        with self._cursor() as cursor:
            cursor.execute(render("1_sources/postgres/digest", relation=self.relation))
            return self.header, cursor.fetchone()

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        if self.kept:
            self.select("VIEW", name, columns, self.kept)
        else:
            self._copy(name, columns)
        for column, spelling in columns.items():
            self.given[column].is_untyped = self.types[spelling] in ("numeric", "money")
            if self.given[column].is_untyped:
                self.given[column].keys = self.spec.model_copy(update={"decimal": "."})

    def _copy(self, name: str, columns: dict[str, str]) -> None:
        sent, received = {}, {}
        for column, spelling in columns.items():
            type_, cell = self.types[spelling], identifier(spelling)
            sent[spelling] = cell if SENT_AS_IT_IS.fullmatch(type_) else f"{cell}{SENT_AS.get(type_, '')}::text"
            received[column] = cell + TIMES.get(type_, "")
        with self._cursor() as cursor:
            cursor.execute(render("1_sources/postgres/select", relation=self.relation, columns=select_list(sent)))
            with self.db.registered(cursor.fetch_record_batch()) as stream:
                self.create("TABLE", name, received, stream)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        driver = require("adbc_driver_postgresql.dbapi", "postgres")
        options = "".join(f"&{name}={value}" for name, value in CONNECTION.items() if name not in self.address)
        address = self.address + (options if "?" in self.address else options.replace("&", "?", 1))
        try:
            with driver.connect(address) as connection, connection.cursor() as cursor:
                cursor.execute(render("1_sources/postgres/session", zone=self.spec.time_zone))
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
