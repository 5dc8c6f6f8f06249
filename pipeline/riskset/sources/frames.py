"""pandas, Polars and Arrow tables in memory."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import duckdb

from riskset.errors import DataError
from riskset.sources.arrow import restored
from riskset.sources.source import Source

if TYPE_CHECKING:
    import pyarrow as pa


class FrameSource(Source):
    def _open(self) -> tuple[str, list[str]]:
        import pyarrow as pa

        frame = self.spec.source
        self.mixed: set[int] = set()
        self.labels: dict[int, dict[Any, str]] = {}
        if hasattr(frame, "iloc"):
            levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
            frame = frame.reset_index(levels) if levels else frame
            names, convert = frame.columns, lambda at: self._from_pandas(frame.iloc[:, at], at)
        elif hasattr(frame, "to_series"):
            names, convert = frame.columns, lambda at: self._from_polars(frame.to_series(at), at)
        else:
            frame = pa.table(frame)
            names, convert = frame.column_names, lambda at: self._from_arrow(frame.column(at), at)
        # Numbered, because DuckDB would rename columns that differ only in letter case.
        arrays = {"-1": pa.nulls(frame.shape[0])}
        for position in range(len(names)):
            with suppress(pa.ArrowException, duckdb.Error):  # An odd type matters only in a column that is used.
                self.db.connection.from_arrow(pa.table({"x": (array := convert(position))[:0]}))
                arrays[str(position)] = array
        self.table = pa.table(arrays)
        return f"the {type(self.spec.source).__module__.partition('.')[0]} table in memory", list(map(str, names))

    def _from_pandas(self, series: Any, position: int) -> pa.Array:
        import pyarrow as pa

        if series.dtype.name == "category":  # Categories stay categories, even if they are numbers or ranges.
            if series.cat.categories.dtype.kind not in "iuf":
                series = series.cat.rename_categories(str)
            self.labels[position] = {level: str(level) for level in series.cat.categories.tolist()}
            return pa.chunked_array([pa.array(series)]).combine_chunks().dictionary_decode()
        if series.dtype.name.startswith("period"):
            start = series.dt.start_time
            return pa.array(start.dt.date if start.equals(start.dt.normalize()) else start, from_pandas=True)
        if series.dtype == object and not self.spec.time_zone and isinstance(next(iter(series.dropna()), 0), datetime):
            # Arrow would put every time in the first one's zone.
            series = series.map(lambda cell: cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell)
        try:
            return self._from_arrow(pa.array(series, from_pandas=True), position)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            self.mixed.add(position)
            return pa.array(series.astype("string"), from_pandas=True)

    def _from_polars(self, series: Any, position: int) -> pa.Array:
        if "Int128" in str(series.dtype) and not series.dtype.is_nested():  # Arrow has no such type.
            self.mixed.add(position)
            series = series.cast(str)
        if str(series.dtype).startswith("Enum"):
            self.labels[position] = {level: level for level in series.dtype.categories}
            series = series.cast(str)
        return self._from_arrow(series.to_arrow(), position)

    def _from_arrow(self, array: Any, position: int) -> pa.Array:
        import pyarrow as pa

        if pa.types.is_dictionary(array.type):
            if array.type.ordered:
                levels = pa.table({"x": array}).unify_dictionaries()["x"].combine_chunks().dictionary
                self.labels[position] = {level: level for level in levels.cast(pa.string()).drop_null().to_pylist()}
            return array.cast(pa.dictionary(pa.int32(), pa.string()))
        return array.cast(pa.float32()) if array.type == pa.float16() else array

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        cells = {}
        for column, spelling in columns.items():
            if str(position := self.header.index(spelling)) not in self.table.column_names:
                raise DataError(
                    f"{self.key}: column '{column}' of {self.label} has a type that cannot be read. Cast it."
                )
            self.given[column].is_untyped = position in self.mixed
            self.given[column].labels = self.labels.get(position, {})
            cells[column] = restored(f'"{position}"', self.table.field(str(position)).with_name(column), self)
        with self.db.registered(self.table) as table:
            self.create("TABLE", name, cells, table)

    def _state(self) -> Any:
        with self.db.registered(self.table) as table:
            digest = self.db.row("1_sources/digest", relation=table)
        return self.header, str(self.table.schema.types), self.labels, digest
