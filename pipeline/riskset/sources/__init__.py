"""Users' tables, from wherever they are kept, as typed columns in DuckDB."""

import errno
from collections.abc import Sequence
from functools import partial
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


def open_source(
    db: Database, spec: Sourced, key: str, mentions: Sequence[str] = (), lock_timeout: float = 30
) -> Source:
    """Read only the names of the columns.

    `key` is the source's place in the config. `mentions` are the columns that the config expects, which tell
    the header from a title above it.
    """
    if isinstance(relation := spec.source, Relation):
        if relation.is_postgres:
            return PostgresSource(db, spec, key)
        if relation.query:
            return QuerySource(db, spec, key, lock_timeout, mentions, partial(open_source, lock_timeout=lock_timeout))
        return DuckDBSource(db, spec, key, lock_timeout)
    if not isinstance(spec.source, Path | list):
        return FrameSource(db, spec, key)
    try:
        files = find_files(spec, key)
        match format_of(files[0]):
            case "Parquet":
                return ParquetSource(db, spec, key, files)
            case "Excel":
                return ExcelSource(db, spec, key, files, mentions)
            case "SAS, Stata or SPSS":
                return StatisticalSource(db, spec, key, files)
        return TextSource(db, spec, key, files, mentions)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # Of scratch space, and no fault of the data.
            raise
        raise DataError(f"{key}: {error.filename or 'the source'} cannot be read: {error.strerror or error}.") from None
