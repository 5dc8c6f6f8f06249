"""The one gateway to DuckDB: every query is a named script, and a failure says which.

A script's keyword arguments fill its Jinja placeholders, and `parameters` its $names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import duckdb

from riskset.engine.budget import Budget
from riskset.engine.templates import render
from riskset.errors import ConfigError, DataError, RisksetError

if TYPE_CHECKING:
    import pyarrow as pa

DUCKDB_SHARE_OF_MEMORY = 0.5
MEMORY_PER_THREAD = 200_000_000  # with less, DuckDB runs out of memory before it can spill
MISFIT = "riskset: a cell does not fit its column"  # the one error that our own SQL raises

Row = dict[str, Any]


class Database:
    """An in-memory DuckDB that spills to scratch space."""

    def __init__(self, budget: Budget, scratch: Path) -> None:
        self.budget, self.scratch = budget, scratch
        self.log: list[str] = []
        # Each reads through some files that a view leaves where they lie, and raises if one is damaged.
        self.suspects: list[Callable[[], None]] = []
        self.connection = duckdb.connect(
            config={
                "memory_limit": f"{int(budget.memory * DUCKDB_SHARE_OF_MEMORY)}B",
                "threads": min(budget.threads, max(budget.memory // MEMORY_PER_THREAD, 1)),
                "temp_directory": str(scratch / f"spill-{uuid4().hex}"),
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self.run("session")
        # In Jupyter without ipywidgets there is no bar, and even to switch it off is an error.
        with suppress(RisksetError):
            self.rows("quiet")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def session(self) -> Self:
        """Another connection to the same databases, for another thread."""
        other = copy(self)
        other.connection = self.connection.cursor()
        other.run("session")
        return other

    def run(self, script: str, parameters: Row | None = None, /, **values: Any) -> None:
        """Run a script that creates or changes something. `log` keeps its SQL."""
        sql = render(script, **values)
        self.log.append(sql)
        with self._explained(script):
            self.connection.execute(sql, parameters)

    def rows(self, script: str, parameters: Row | None = None, /, **values: Any) -> list[Row]:
        with self._explained(script):
            result = self.connection.execute(render(script, **values), parameters)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def row(self, script: str, parameters: Row | None = None, /, **values: Any) -> Row:
        return self.rows(script, parameters, **values)[0]

    def arrow(self, script: str, parameters: Row | None = None, /, **values: Any) -> pa.Table:
        with self._explained(script):
            return self.connection.sql(render(script, **values), params=parameters).to_arrow_table()

    def types(self, script: str, /, **values: Any) -> dict[str, str]:
        """The columns that a query would give, without running it."""
        with self._explained(script):
            relation = self.connection.sql(render(script, **values))
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def columns(self, relation: str) -> dict[str, str]:
        """Of a table, a view or a query in parentheses, with their types."""
        return self.types("rows", relation=relation)

    @contextmanager
    def registered(self, rows: object) -> Iterator[str]:
        """The name under which SQL can read Arrow data or NumPy arrays for a while."""
        self.connection.register(name := f"incoming_{uuid4().hex}", rows)
        try:
            yield name
        finally:
            with suppress(duckdb.Error):  # As when a failure has aborted the transaction.
                self.connection.unregister(name)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.suspects.clear()  # Once a transaction has failed, so would their queries.
        self.connection.begin()
        try:
            yield
            with explained("commit"):
                self.connection.commit()
        except BaseException:
            with suppress(duckdb.Error):
                self.connection.rollback()
            raise

    @contextmanager
    def _explained(self, script: str) -> Iterator[None]:
        """A damaged file fails whichever step first reads that far, in words that name neither."""
        try:
            with explained(script):
                yield
        except RisksetError as error:
            while self.suspects and may_be_damage(error):
                self.suspects.pop()()
            raise


def may_be_damage(error: RisksetError) -> bool:
    has_other_cause = isinstance(error.__cause__, duckdb.OutOfMemoryException | duckdb.InternalException | None)
    return not (has_other_cause or isinstance(error, ConfigError) or MISFIT in str(error))


@contextmanager
def explained(script: str) -> Iterator[None]:
    """Turn DuckDB's errors into ours. Users' SQL is what fails to bind, and their data what fails to convert."""
    try:
        yield
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from error
        raise
    except duckdb.Error as error:
        cause = str(error).split("\n\nLINE ")[0].strip() + f" (in step {script})"
        if isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from error
        if isinstance(error, duckdb.OutOfMemoryException):
            remedy = "Raise resources.memory_limit, or free space in resources.temp_directory."
            raise RisksetError(f"{cause.splitlines()[0]} {remedy}") from error
        if isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
            raise ConfigError(cause) from error
        if isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
            raise DataError(cause) from error
        raise RisksetError(cause) from error
