"""Python's columns handed to DuckDB. They go as NumPy arrays, since making an Arrow array imports pandas."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from riskset.engine.database import Database
from riskset.engine.templates import render

Column: TypeAlias = Sequence[Any] | np.ndarray  # A column of lists has an array for each row.
Columns = Mapping[str, Column]


@contextmanager
def selectable(db: Database, columns: Columns, types: Mapping[str, str]) -> Iterator[str]:
    """A SELECT of the columns with these types, in their order, where None and NaN are NULL."""
    has_rows = any(len(values) for values in columns.values())
    arrays = {name: _array(columns[name] if has_rows else [], kind) for name, kind in types.items()}
    with db.registered(arrays) as incoming:
        yield render("5_publish/typed", relation=incoming, types=types)


def _array(values: Column, kind: str) -> np.ndarray:
    if kind == "VARCHAR":
        return np.array([None if value is None or value != value else str(value) for value in values], object)
    return np.fromiter(values, object) if kind.endswith("[]") else np.ascontiguousarray(values, np.float64)
