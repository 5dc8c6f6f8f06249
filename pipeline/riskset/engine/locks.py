"""Attaching a database file that someone else may hold."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from riskset.engine.database import Database
from riskset.errors import DataError, RisksetError

RETRY_SECONDS = 0.05


class NotADatabaseError(DataError):
    """The file is missing, damaged or of another kind."""


class HeldHereError(RisksetError):
    """A connection of this very process has the file open."""


@contextmanager
def attach(db: Database, path: Path, alias: str, read_only: bool = True, timeout: float = 30) -> Iterator[None]:
    """Have `path` attached as `alias` for a while, waiting up to `timeout` seconds for another process to let go."""
    deadline = time.monotonic() + timeout
    while holder := _try_to_attach(db, path, alias, read_only):
        if time.monotonic() >= deadline:
            raise RisksetError(
                f"{path} is held by {holder}, and was not released within {timeout:g} s. "
                "Close it there, or raise lock_timeout."
            )
        time.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        # What was committed is safe in the write-ahead log even if this last checkpoint finds the disk full.
        with suppress(RisksetError):
            db.rows("5_publish/attach:detach", alias=alias)


def _try_to_attach(db: Database, path: Path, alias: str, read_only: bool) -> str | None:
    """Who is in the way, if anyone."""
    try:
        db.rows("5_publish/attach:attach", path=path, alias=alias, read_only=read_only, is_new=not path.exists())
    except RisksetError as error:
        cause = str(error.__cause__)
        if "Could not set lock" in cause or "already open in" in cause:
            holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", cause)
            return holder[1] if holder else "another process"
        if isinstance(error.__cause__, duckdb.ResourceInUseException):
            raise HeldHereError(
                f"{path} is open in this Python process, perhaps in a notebook's connection. "
                "Call close() on that connection and try again."
            ) from None
        raise NotADatabaseError(f"{path} cannot be opened as a DuckDB database. {cause}") from None
    return None


def holds_data(path: Path) -> bool:
    """An empty file, as mktemp leaves it, counts as none."""
    return path.exists() and path.stat().st_size > 0
