"""Python's columns handed to DuckDB. Arrow arrays are built from buffers, as any other way imports pandas."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from riskset.engine.database import Database
from riskset.engine.templates import render

Column: TypeAlias = Sequence[Any] | np.ndarray | pa.Array
Columns = Mapping[str, Column]

INCOMING = "riskset_incoming"


@dataclass
class _Stream:
    """DuckDB would scan a pyarrow.Table itself through pyarrow.dataset, which imports pandas."""

    table: pa.Table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


@contextmanager
def selectable(db: Database, columns: Columns, types: Mapping[str, str]) -> Iterator[str]:
    """A SELECT of the columns with these types, in their order, where None and NaN are NULL."""
    if not any(len(values) for values in columns.values()):
        yield render("5_publish/selects:empty", types=types)
        return
    arrays = [_array(columns[name], kind) for name, kind in types.items()]
    db.connection.register(INCOMING, _Stream(pa.Table.from_arrays(arrays, names=list(types))))
    yield render(
        "5_publish/selects:typed", select=render("5_publish/selects:everything", relation=INCOMING), types=types
    )
    db.connection.unregister(INCOMING)


def _array(values: Column, kind: str) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return _texts(values) if kind == "VARCHAR" else numbers(values)


def numbers(values: Column) -> pa.Array:
    doubles = np.ascontiguousarray(values, dtype=np.float64)
    return pa.Array.from_buffers(pa.float64(), len(doubles), [_bitmap(~np.isnan(doubles)), pa.py_buffer(doubles)])


def lists(values: pa.Array, lengths: Column) -> pa.Array:
    return pa.Array.from_buffers(pa.large_list(values.type), len(lengths), [None, _offsets(lengths)], children=[values])


def _texts(values: Column) -> pa.Array:
    present = [value is not None and value == value for value in values]
    encoded = [str(value).encode() for value in values]
    buffers = [_bitmap(present), _offsets(list(map(len, encoded))), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def _bitmap(present: Column) -> pa.Buffer:
    return pa.py_buffer(np.packbits(present, bitorder="little"))


def _offsets(lengths: Column) -> pa.Buffer:
    return pa.py_buffer(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))
