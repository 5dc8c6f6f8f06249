"""Result tables in the making: each a dict of columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Table = dict[str, Any]


def table(**columns: Any) -> Table:
    """A single value stands for a whole column."""
    length = max((len(values) for values in columns.values() if np.ndim(values)), default=1)
    return {name: values if np.ndim(values) else [values] * length for name, values in columns.items()}


def from_rows(rows: Iterable[Mapping[str, Any]]) -> Table:
    return stacked({name: [value] for name, value in row.items()} for row in rows)


def to_rows(columns: Table) -> list[dict[str, Any]]:
    plain = [values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def stacked(tables: Iterable[Table]) -> Table:
    whole: Table = {}
    for one in tables:
        for name, values in one.items():
            whole.setdefault(name, []).extend(values.tolist() if isinstance(values, np.ndarray) else values)
    return whole


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN, which is published as NULL, where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
