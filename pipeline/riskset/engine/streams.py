"""Query results as Arrow batches, and Arrow columns as NumPy arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from riskset.engine.database import Database, explained
from riskset.engine.templates import render

if TYPE_CHECKING:
    import pyarrow as pa


def stream(db: Database, script: str, /, **values: Any) -> Iterator[pa.RecordBatch]:
    with explained(script), db.connection.sql(render(script, **values)).to_arrow_reader() as reader:
        yield from reader


def columns_of(table: pa.Table) -> dict[str, np.ndarray]:
    return {name: numbers_of(table[name]) for name in table.column_names}


def numbers_of(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A copy of a numeric column without NULLs. Its own to_numpy() would import pandas."""
    chunks = [np.from_dlpack(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return np.concatenate(chunks) if chunks else np.empty(0, str(column.type))
