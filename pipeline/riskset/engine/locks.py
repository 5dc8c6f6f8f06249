"""Attaching a database file that another process or thread may hold."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from riskset.engine.database import Database
from riskset.errors import DataError, RisksetError

RETRY_SECONDS = 0.05
LINGERING_SECONDS = 1  # On a busy machine, DuckDB's own threads may let go of a file only after it was detached.

_OWN = "this process"
_turns = threading.Condition()
_holds: list[tuple[Path, int, bool]] = []  # The file, the thread that has it attached, and whether only to read.


class NotADatabaseError(DataError):
    """The file is missing, damaged or of another kind."""


@contextmanager
def attach(db: Database, path: Path, alias: str, read_only: bool = True, timeout: float = 30) -> Iterator[None]:
    """Have `path` attached as `alias` for a while, waiting up to `timeout` seconds for others to let go."""
    deadline = time.monotonic() + timeout
    with _turn(path.resolve(), read_only, timeout):
        settled = time.monotonic() + LINGERING_SECONDS
        while holder := _try_to_attach(db, path, alias, read_only):
            if holder == _OWN and time.monotonic() >= settled:
                raise RisksetError(
                    f"{path} is open in this Python process, perhaps in a notebook's connection. "
                    "Call close() on that connection and try again."
                )
            if holder != _OWN and time.monotonic() >= deadline:
                raise _held(path, holder, timeout)
            time.sleep(RETRY_SECONDS)
        try:
            yield
        finally:
            # What was committed is safe in the write-ahead log even if this last checkpoint finds the disk full.
            with suppress(RisksetError):
                db.rows("5_publish/detach", alias=alias)


@contextmanager
def _turn(path: Path, read_only: bool, timeout: float) -> Iterator[None]:
    """Among this process's threads, as among processes: one writer, or any number of readers."""
    own = threading.get_ident()

    def is_free() -> bool:
        return all(file != path or thread == own or (reads and read_only) for file, thread, reads in _holds)

    with _turns:
        if not _turns.wait_for(is_free, min(timeout, threading.TIMEOUT_MAX)):
            raise _held(path, "another thread of this process", timeout)
        _holds.append((path, own, read_only))
    try:
        yield
    finally:
        with _turns:
            _holds.remove((path, own, read_only))
            _turns.notify_all()


def _held(path: Path, holder: str, timeout: float) -> RisksetError:
    return RisksetError(
        f"{path} is held by {holder}, and was not released within {timeout:g} s. Close it there, or raise lock_timeout."
    )


def _try_to_attach(db: Database, path: Path, alias: str, read_only: bool) -> str | None:
    """Who is in the way, if anyone."""
    try:
        db.rows("5_publish/attach", path=path, alias=alias, read_only=read_only, is_new=not path.exists())
    except RisksetError as error:
        cause = str(error.__cause__)
        if "Could not set lock" in cause or "already open in" in cause:
            holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", cause)
            return holder[1] if holder else "another process"
        if isinstance(error.__cause__, duckdb.ResourceInUseException):
            return _OWN
        raise NotADatabaseError(f"{path} cannot be opened as a DuckDB database. {cause}") from None
    return None


def holds_data(path: Path) -> bool:
    """An empty file, as mktemp leaves it, counts as none."""
    return path.exists() and path.stat().st_size > 0


def log_of(database: Path) -> Path:
    """Its write-ahead log, which may hold committed rows."""
    return database.with_name(f"{database.name}.wal")
