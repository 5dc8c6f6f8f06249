"""A source's `where`: the columns that it reads, and the rows that it keeps."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from riskset.config.quoting import identifier
from riskset.config.syntax import Node, columns_in, compared_with, conjuncts, parse_tree
from riskset.errors import ConfigError, RisksetError, suggestion
from riskset.sources import casts
from riskset.sources.column import Column, Readings
from riskset.sources.conversion import Conversion

if TYPE_CHECKING:
    from riskset.sources.source import Source


class Where:
    def __init__(self, source: Source, condition: str) -> None:
        self.source, self.key = source, f"{source.key}.where"
        own = {name.lower(): name for name in [*map(str.strip, source.header), *source.columns]}
        tree = self._parsed(condition)
        for name in columns_in(tree):
            if name.lower() not in own:
                hint = suggestion(name, source.columns) or f" Text stands in single quotes: '{name}'."
                raise ConfigError(f"{self.key}: {source.label} has no column '{name}'.{hint}")
        self.columns = list(dict.fromkeys(own[name.lower()] for name in columns_in(tree)))
        self.compared = list(compared_with(tree))
        self.parts = conjuncts(source.db.connection, tree)
        self.settled: list[str] = []  # the parts whose columns have been typed
        self.typed: dict[str, str] = {}
        self.readings: Readings = {}

    def _parsed(self, condition: str) -> Node:
        """Without parentheses, which the text could close to go on with a query of its own."""
        tree = parse_tree(self.source.db.connection, f"SELECT 1 WHERE {condition}\nLIMIT 1")
        selects = [one["node"] for one in tree.get("statements", []) if "where_clause" in one["node"]]
        if [len(select["modifiers"]) for select in selects] != [1]:
            message = tree.get("error_message", "it goes on after the condition")
            cause = message.split("\n")[0].replace('"LIMIT"', "its end")
            raise ConfigError(f"{self.key}: this is not one SQL condition ({cause}). An example is PARAMCD = 'OS'.")
        return tree

    def apply(self, name: str, given: str, columns: list[Column], known: Readings | None) -> None:
        """Create `name`. In PARAMCD = 'A' AND AVAL > 5, AVAL is typed on the rows that the parts before it keep."""
        self.given = left = given
        for condition, tree in self.parts:
            read = {one.lower() for one in columns_in(tree)}
            new = [column for column in columns if column.name.lower() in read and column.name not in self.typed]
            self.readings |= Conversion(self.source, left, new).readings() if known is None else known
            self.typed |= {column.name: casts.tested(column, self.readings[column.name]) for column in new}
            self.settled.append(f"({condition})")
            self.keep(left := name, given)

    def keep(self, name: str, given: str) -> None:
        condition = " AND ".join(self.settled)
        try:
            self.source.db.run("1_sources/kept", name=name, given=given, columns=self.typed, condition=condition)
            self.source.count(identifier(name))
        except RisksetError as error:
            if not str(error.__cause__).startswith(("Binder", "Catalog", "Conversion", "Parser")):
                raise
            types = ", ".join(f"{own} is {reading.type}" for own, reading in self.readings.items())
            raise ConfigError(f"{self.key}: this fails on {self.source.label} ({types}). {plainly(error)}") from None


def plainly(error: RisksetError) -> str:
    """DuckDB's words about a user's SQL, without the name of its error or the SQL that we made of it."""
    kind, _, cause = str(error.__cause__).split("\n\n")[0].rpartition(" Error: ")
    cause = " ".join(re.split('Candidate functions|Did you mean "pg_', cause)[0].split()).rstrip(".!?")
    is_of_types = kind == "Conversion" or "type" in cause
    return f"{cause}." + " Compare like with like: text stands in single quotes, and try_cast converts." * is_of_types
