"""Query results as Arrow batches, and Arrow columns as NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np

from riskset.engine.database import Database, explained
from riskset.engine.templates import render

if TYPE_CHECKING:
    import pyarrow as pa

CHUNK_ROWS = 1 << 16


@contextmanager
def stream(db: Database, script: str, /, **values: Any) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    with explained(script), db.connection.sql(render(script, **values)).to_arrow_reader(CHUNK_ROWS) as reader:
        yield reader.schema, _chunks(reader)


def _chunks(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    try:
        yield from reader
    except OSError as error:  # Arrow passes on only the text of DuckDB's error, which starts with its kind.
        kind = str(error).partition(" Error")[0].title().replace(" ", "")
        raise getattr(duckdb, f"{kind}Exception", duckdb.IOException)(str(error)) from None


def columns_of(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: numbers_of(table[name]) for name in table.column_names}


def numbers_of(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A copy of a numeric column without NULLs. Its own to_numpy() would import pandas."""
    chunks = [np.from_dlpack(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return np.concatenate(chunks) if chunks else np.empty(0, str(column.type))
