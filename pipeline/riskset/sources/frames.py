"""pandas, Polars and Arrow tables in memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from riskset.config.source import Sourced, frame_label
from riskset.engine.database import Database
from riskset.sources.source import Source

if TYPE_CHECKING:
    import pyarrow as pa


class FrameSource(Source):
    def __init__(self, db: Database, spec: Sourced, key: str) -> None:
        import pyarrow as pa

        frame = spec.source
        self.mixed: set[int] = set()
        self.labels: dict[int, dict[Any, str]] = {}
        if hasattr(frame, "iloc"):
            levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
            frame = frame.reset_index(levels) if levels else frame
            header = list(map(str, frame.columns))
            arrays = [self._from_pandas(frame.iloc[:, position], position) for position in range(len(header))]
        else:
            table = pa.table(frame)
            header = table.column_names
            arrays = [
                array.cast(pa.dictionary(pa.int32(), pa.string())) if pa.types.is_dictionary(array.type) else array
                for array in table.columns
            ]
        # Numbered, because DuckDB would rename columns that differ only in letter case.
        self.table = pa.table(arrays, names=[str(position) for position in range(len(header))])
        super().__init__(db, spec, key, frame_label(spec.source), header)

    def _from_pandas(self, series: Any, position: int) -> pa.Array:
        import pyarrow as pa

        if series.dtype.name == "category":  # Categories stay categories, even if they are numbers or ranges.
            self.labels[position] = {str(level): str(level) for level in series.cat.categories}
            series = series.cat.rename_categories(str).astype("string")
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            self.mixed.add(position)
            return pa.array(series.astype("string"), from_pandas=True)
        return array.cast(pa.float32()) if array.type == pa.float16() else array

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        positions = {column: self.header.index(spelling) for column, spelling in columns.items()}
        with registered(self.db, self.table) as table:
            numbers = {column: str(position) for column, position in positions.items()}
            self.db.run("1_sources/relations:copy", name=name, table=[table], columns=numbers)
        for column, position in positions.items():
            self.given[column].is_untyped = position in self.mixed
            self.given[column].labels = self.labels.get(position, {})

    def _state(self) -> Any:
        with registered(self.db, self.table) as table:
            return self.header, str(self.table.schema.types), self.db.row("1_sources/relations:digest", table=[table])


@contextmanager
def registered(db: Database, arrow: pa.Table | pa.RecordBatchReader) -> Iterator[str]:
    """The name under which SQL can read Arrow data for a while."""
    name = f"arrow_{uuid4().hex}"
    db.connection.register(name, arrow)
    try:
        yield name
    finally:
        db.connection.unregister(name)
