"""Users' tables, from wherever they are kept, as typed columns in DuckDB."""

import errno
from collections.abc import Sequence
from pathlib import Path

from riskset.config.paths import format_of
from riskset.config.source import Relation, Sourced
from riskset.engine.database import Database
from riskset.errors import DataError
from riskset.sources.column import Readings, Role
from riskset.sources.databases import DuckDBSource
from riskset.sources.excel import ExcelSource
from riskset.sources.files import find_files
from riskset.sources.frames import FrameSource
from riskset.sources.parquet import ParquetSource
from riskset.sources.postgres import PostgresSource
from riskset.sources.queries import QuerySource
from riskset.sources.source import Source
from riskset.sources.statistical import StatisticalSource
from riskset.sources.text import TextSource

__all__ = ["Readings", "Role", "Source", "open_source"]

FILE_SOURCES: dict[str, type[Source]] = {
    "text": TextSource,
    "Parquet": ParquetSource,
    "Excel": ExcelSource,
    "SAS, Stata or SPSS": StatisticalSource,
}


def open_source(
    db: Database, spec: Sourced, key: str, mentions: Sequence[str] = (), lock_timeout: float = 30
) -> Source:
    """Read only the names of the columns."""
    try:
        files = find_files(spec, key) if isinstance(spec.source, Path | list) else []
        kind = FILE_SOURCES[format_of(files[0]) or "text"] if files else _kind_of(spec.source)
        return kind(db, spec, key, files, {name.strip().lower() for name in mentions}, lock_timeout)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # Of scratch space, and no fault of the data.
            raise
        raise DataError(f"{key}: {error.filename or 'the source'} cannot be read: {error.strerror or error}.") from None


def _kind_of(source: object) -> type[Source]:
    if not isinstance(source, Relation):
        return FrameSource
    return PostgresSource if source.is_postgres else QuerySource if source.query else DuckDBSource
