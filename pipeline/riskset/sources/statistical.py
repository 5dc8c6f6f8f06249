"""SAS and Stata files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.engine.extras import require
from riskset.errors import DataError
from riskset.sources.frames import registered
from riskset.sources.source import FileSource, short_name

if TYPE_CHECKING:
    import pyarrow as pa

READERS = {".dta": "read_dta", ".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
BYTES_PER_PYTHON_CELL = 64
SHARE_OF_MEMORY = 0.1

# Both programs keep a date as a number since 1960, and only its display format tells in what unit.
UNITS = {
    "milliseconds": re.compile(r"%-?t[cC].*"),
    "seconds": re.compile(r"(DATETIME|DATEAMPM|MDYAMPM|NLDATM|DTDATE|[BE]8601D[TNZX]|IS8601D[TNZ])[\d.]*"),
    "days": re.compile(
        r"%-?t?d.*|(DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|[BE]8601DA|IS8601DA|NLDATE\w*|EURDF(DD|DE)"
        r"|MONYY|YYMON|YEAR|JULIAN|WEEKDAT[EX]|WORDDAT[EX])[\d.]*"
    ),
}


class StatisticalSource(FileSource):
    def __init__(self, db: Database, spec: Sourced, key: str, files: list[Path]) -> None:
        self.spec, self.key = spec, key
        self.metadata = [self._read(file, metadataonly=True)[1] for file in files]
        self.row_counts: list[int] = []
        super().__init__(db, spec, key, files, [metadata.column_names for metadata in self.metadata])

    def _place(self, row: int) -> str:
        return self._place_among(row, self.row_counts)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        parts, self.row_counts = [], []
        for number, (file, metadata) in enumerate(zip(self.files, self.metadata, strict=True)):
            label = short_name(file, self.files)
            spellings = {column: self._spelling(column, metadata.column_names, label) for column in columns}
            table = f"{name}_{number}"
            self.row_counts.append(self._copy(file, metadata, table, list(spellings.values())))
            described = [self._described(table, column, spelling, metadata) for column, spelling in spellings.items()]
            parts.append({"table": table, "columns": described})
        self.db.run("1_sources/statistical:lay_out", name=name, parts=parts)

    def _copy(self, file: Path, metadata: Any, table: str, variables: list[str]) -> int:
        import pyarrow as pa

        types = {name: _arrow_type(metadata.readstat_variable_types[name]) for name in variables}
        step = max(1, int(self.db.budget.memory * SHARE_OF_MEMORY / BYTES_PER_PYTHON_CELL / len(variables)))
        copied = 0
        while True:
            values, _ = self._read(file, usecols=variables, row_offset=copied, row_limit=step)
            batch = pa.table({name: pa.array(values[name], type, from_pandas=True) for name, type in types.items()})
            with registered(self.db, batch) as rows:
                self.db.run("1_sources/statistical:append", table=table, rows=rows, is_first=copied == 0)
            copied += batch.num_rows
            if batch.num_rows < step or copied == metadata.number_rows:
                return copied

    def _described(self, table: str, column: str, variable: str, metadata: Any) -> dict[str, Any]:
        display = metadata.original_variable_types.get(variable) or ""
        is_number = metadata.readstat_variable_types[variable] != "string"
        unit = next((unit for unit, formats in UNITS.items() if is_number and formats.fullmatch(display)), None)
        labels = {
            code: text
            for code, text in metadata.variable_value_labels.get(variable, {}).items()
            if not isinstance(code, str)
        }
        self.given[column].labels |= labels
        return {"name": column, "variable": variable, "unit": unit, "labels": {}}

    def _read(self, file: Path, **options: Any) -> tuple[dict[str, Any], Any]:
        pyreadstat = require("pyreadstat", "stats")
        if file.suffix.lower() not in READERS:
            raise DataError(f"{self.key}: {file.name} is compressed. Unpack it first.")
        try:
            return getattr(pyreadstat, READERS[file.suffix.lower()])(
                file, encoding=self.spec.encoding, disable_datetime_conversion=True, output_format="dict", **options
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError(
                f"{self.key}: {file.name} cannot be read ({error}). Export it again, or if its text is at fault, "
                "give its encoding beside the source."
            ) from None


def _arrow_type(stored: str) -> pa.DataType:
    import pyarrow as pa

    return {"string": pa.string(), "float": pa.float32(), "double": pa.float64()}.get(stored, pa.int64())
