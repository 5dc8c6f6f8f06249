"""Users' tables, from wherever they are kept, as typed columns in DuckDB."""

import errno
from collections.abc import Sequence
from pathlib import Path

from riskset.config.paths import format_of, matching_files
from riskset.config.source import Relation, Sourced
from riskset.engine.database import Database
from riskset.errors import DataError, suggestion
from riskset.sources.column import Readings, Role
from riskset.sources.databases import DuckDBSource
from riskset.sources.excel import ExcelSource
from riskset.sources.frames import FrameSource
from riskset.sources.parquet import ParquetSource
from riskset.sources.postgres import PostgresSource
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
    if isinstance(spec.source, Relation):
        return PostgresSource(db, spec, key) if spec.source.is_postgres else DuckDBSource(db, spec, key, lock_timeout)
    if not isinstance(spec.source, Path | list):
        return FrameSource(db, spec, key)
    try:
        files = _files(spec, key)
        match _one_format(files, key):
            case "Parquet":
                return ParquetSource(db, spec, key, files)
            case "Excel":
                return ExcelSource(db, spec, key, files, mentions)
            case "SAS or Stata":
                return StatisticalSource(db, spec, key, files)
        return TextSource(db, spec, key, files, mentions)
    except OSError as error:
        if error.errno == errno.ENOSPC:  # Of scratch space, and no fault of the data.
            raise
        raise DataError(f"{key}: {error.filename or 'the source'} cannot be read: {error.strerror or error}.") from None


def _files(spec: Sourced, key: str) -> list[Path]:
    files = []
    for pattern in map(Path, spec.source if isinstance(spec.source, list) else [spec.source]):
        found = matching_files(pattern)
        if not found and pattern.is_dir():
            raise DataError(f"{key}: the folder {pattern} holds no CSV, Parquet, Excel, SAS or Stata file.")
        if not found:
            nearest = suggestion(pattern.name, [file.name for file in pattern.parent.glob("*")])
            raise DataError(f"{key}: there is no file {pattern}. Paths count from the config's folder.{nearest}")
        files += found
    if special := [file for file in files if not file.is_file()]:
        raise DataError(f"{key}: {special[0]} is a pipe or a device, which cannot be read twice. Save it to a file.")
    return list(dict.fromkeys(files))


def _one_format(files: list[Path], key: str) -> str:
    examples = {format_of(file) or "text": file.name for file in files}
    if len(examples) > 1:
        raise DataError(
            f"{key}: the source mixes kinds of file ({', '.join(examples.values())}). "
            "Pick one kind with a glob, such as data/*.csv."
        )
    return next(iter(examples))
