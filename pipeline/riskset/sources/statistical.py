"""SAS, Stata and SPSS files."""

import re
from pathlib import Path
from typing import Any

from riskset.config.quoting import identifier, literal
from riskset.engine.extras import require
from riskset.errors import DataError
from riskset.sources.casts import case
from riskset.sources.files import FileSource, short_name

READERS = {".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav"}
ARROW_TYPES = {"string": "string", "float": "float32", "double": "float64"}
BYTES_PER_PYTHON_CELL = 64
SHARE_OF_MEMORY = 0.1

# Each program keeps a date as a number, and only its display format tells in what unit: the first that matches.
SAS_DATES = {
    r"DATETIME|DATEAMPM|MDYAMPM|NLDATM[A-Z]*|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|[BE]8601(D[NTXZ]|LX)|IS8601D[NTZ]"
    r"|[A-Z]{3}DFDT": "cell_sas_time",
    r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|([BE]|IS)8601DA|NLDATE[A-Z]*|MONYY|YYMON|YEAR|QTRR?"
    r"|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|JULIAN|JULDAY|PDJUL[GI]|WEEKDAT[EX]|WORDDAT[EX]|WEEKDAY|(YY)?WEEK[UVW]"
    r"|DOWNAME|MONNAME|MONTH|MINGUO|NENGO|HDATE|HEBDATE": "cell_sas_date",
}
STATA_DATES = {r"%-?tc.*": "cell_stata_time", r"%-?tC.*": "cell_stata_leap_time", r"%-?t?d.*": "cell_sas_date"}
SPSS_DATES = {"DATETIME|YMDHMS": "cell_spss_time", "[AEJS]?DATE|QYR|MOYR|WKYR": "cell_spss_date"}


class StatisticalSource(FileSource):
    def _open(self) -> tuple[str, list[str]]:
        self.metadata = [self._read(file, metadataonly=True)[1] for file in self.files]
        self.row_counts = [0] * len(self.files)
        return self._combined([metadata.column_names for metadata in self.metadata])

    def _place(self, row: int) -> str:
        return self._place_among(row, self.row_counts)

    def _lay_out(self, name: str, columns: dict[str, str]) -> None:
        parts = []
        for number, (file, metadata) in enumerate(zip(self.files, self.metadata, strict=True)):
            label, keyed = short_name(file, self.files), self._partition_values(number)
            variables = {c: self._spelling(c, metadata.column_names, label) for c in columns if c not in keyed}
            cells = {c: keyed.get(c) or self._decoded(c, variables[c], file, metadata) for c in columns}
            parts += self._copy(number, f"{name}_{number}", list(variables.values()), cells)
        self.db.run("1_sources/union", kind="VIEW", name=name, parts=parts)

    def _copy(self, number: int, name: str, variables: list[str], cells: dict[str, str]) -> list[str]:
        """In pieces that fit in memory as Python's objects. Gives their tables."""
        import pyarrow as pa

        metadata, tables, copied = self.metadata[number], list[str](), 0
        types = {
            v: ARROW_TYPES.get(metadata.readstat_variable_types[v], "int64")
            for v in variables or metadata.column_names[:1]
        }
        step = max(1, int(self.db.budget.memory * SHARE_OF_MEMORY / BYTES_PER_PYTHON_CELL / len(types)))
        while True:
            values, _ = self._read(self.files[number], usecols=list(types), row_offset=copied, row_limit=step)
            batch = pa.table({own: pa.array(values[own], type_, from_pandas=True) for own, type_ in types.items()})
            tables.append(f"{name}_{len(tables)}")
            with self.db.registered(batch) as rows:
                self.create("TABLE", tables[-1], cells, rows)
            self.row_counts[number] = copied = copied + batch.num_rows
            if batch.num_rows < step or copied == metadata.number_rows:
                return tables

    def _decoded(self, column: str, variable: str, file: Path, metadata: Any) -> str:
        cell, display = identifier(variable), metadata.original_variable_types.get(variable) or ""
        is_text = metadata.readstat_variable_types[variable] == "string"
        dates = {"dta": STATA_DATES, "sav": SPSS_DATES}.get(READERS[file.suffix.lower()], SAS_DATES)
        for formats, macro in () if is_text else dates.items():
            if re.fullmatch(rf"({formats})[\d.]*", display if dates is STATA_DATES else display.upper()):
                return f"{macro}({cell}::DOUBLE)"
        # Stata's labels for .a and the like are keyed by letters.
        labels = metadata.variable_value_labels.get(variable, {})
        labels = dict(sorted(pair for pair in labels.items() if isinstance(pair[0], str) == is_text))
        others = [one.variable_value_labels.get(variable, {}) for one in self.metadata]
        if any(one.get(code, text) != text for one in others for other in others for code, text in other.items()):
            # The files code their labels differently, so only the labels mean anything.
            return case(
                {f"{cell} = {literal(code)}": literal(text) for code, text in labels.items()}, f"{cell}::VARCHAR"
            )
        self.given[column].labels |= labels
        return cell

    def _read(self, file: Path, **options: Any) -> tuple[dict[str, Any], Any]:
        pyreadstat = require("pyreadstat", "stats")
        if file.suffix.lower() not in READERS:
            raise DataError(f"{self.key}: {file.name} is compressed. Unpack it first.")
        try:
            return getattr(pyreadstat, f"read_{READERS[file.suffix.lower()]}")(
                file, encoding=self.spec.encoding, disable_datetime_conversion=True, output_format="dict", **options
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError(
                f"{self.key}: {file.name} cannot be read ({error}). Export it again, or if its text is at fault, "
                "give its encoding beside the source."
            ) from None
