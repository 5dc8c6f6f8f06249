"""A source's `where`: the columns that it reads, and the rows that it keeps."""

from __future__ import annotations

from typing import TYPE_CHECKING

from riskset.config.quoting import identifier
from riskset.config.syntax import Node, columns_in, compared_with, parse_tree
from riskset.errors import ConfigError, RisksetError, suggestion
from riskset.sources import casts
from riskset.sources.column import Readings
from riskset.sources.conversion import Conversion

if TYPE_CHECKING:
    from riskset.sources.source import Source

CLOCK_WORDS = {"current_date", "current_timestamp"}


class Where:
    def __init__(self, source: Source, condition: str) -> None:
        self.source, self.condition, self.key = source, condition, f"{source.key}.where"
        own = {name.lower(): name for name in [*map(str.strip, source.header), *source.columns]}
        tree = self._parsed()
        names = [name.lower() for name in columns_in(tree) if name.lower() not in CLOCK_WORDS - set(own)]
        for name in (name for name in columns_in(tree) if name.lower() in set(names) - set(own)):
            hint = suggestion(name, source.columns) or f" Text stands in single quotes: '{name}'."
            raise ConfigError(f"{self.key}: {source.label} has no column '{name}'.{hint}")
        self.columns = list(dict.fromkeys(own[name] for name in names))
        self.compared = list(compared_with(tree))
        self.typed: dict[str, str] = {}

    def _parsed(self) -> Node:
        """Without parentheses, which the text could close to go on with a query of its own."""
        tree = parse_tree(self.source.db.connection, f"SELECT 1 WHERE {self.condition}\nLIMIT 1")
        if tree["error"] or [
            len(one["node"]["modifiers"]) for one in tree["statements"] if "where_clause" in one["node"]
        ] != [1]:
            cause = (
                tree.get("error_message", "it goes on after the condition").split("\n")[0].replace('"LIMIT"', "its end")
            )
            raise ConfigError(f"{self.key}: this is not one SQL condition ({cause}). An example is PARAMCD = 'OS'.")
        return dict(tree["statements"][0]["node"]["where_clause"])

    def settle(self, conversion: Conversion, readings: Readings | None) -> Readings:
        """Type the columns that the condition reads, on every row."""
        readings = conversion.readings() if readings is None else readings
        self.given = conversion.given
        self.typed = {name: casts.typed(column, readings[name]) for name, column in conversion.columns.items()}
        self.types = ", ".join(f"{name} is {reading.type}" for name, reading in readings.items())
        return readings

    def keep(self, name: str, given: str) -> None:
        db, columns = self.source.db, casts.select_list(self.typed)
        try:
            db.run("1_sources/kept", name=name, given=given, columns=columns, condition=self.condition)
            db.rows("1_sources/count", relation=identifier(name))
        except RisksetError as error:
            if not str(error.__cause__).startswith(("Binder", "Catalog", "Conversion", "Parser")):
                raise
            raise ConfigError(
                f"{self.key}: this fails on {self.source.label} ({self.types}). {plainly(error)}"
            ) from None


def plainly(error: RisksetError) -> str:
    """DuckDB's words about a user's SQL, without the name of its error or the SQL that we made of it."""
    kind, _, cause = str(error.__cause__).split("\n\n")[0].rpartition(" Error: ")
    cause = " ".join(cause.partition("Candidate functions")[0].split()).rstrip(".")
    is_of_types = kind == "Conversion" or "type" in cause
    return f"{cause}." + " Compare like with like: text stands in single quotes, and try_cast converts." * is_of_types
