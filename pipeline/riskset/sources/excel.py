"""Workbooks. A sheet is written out as text, since its cells are no more typed than those of a CSV."""

import csv
import re
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from riskset.engine.extras import require
from riskset.errors import ConfigError, DataError
from riskset.sources.decoding import TextFile
from riskset.sources.delimited import LINES_FOR_HEADER, DelimitedFile, count_among
from riskset.sources.text import TextSource

ERROR_VALUES = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Num": "#NUM!", "Ref": "#REF!", "Value": "#VALUE!"}
MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00$")


class ExcelSource(TextSource):
    is_sheet = True

    def _table(self, file: Path, label: str) -> DelimitedFile:
        fastexcel = require("fastexcel", "excel")
        try:
            workbook = fastexcel.read_excel(file)
            sheet = self._sheet(workbook, label)
            rows = _rows(workbook, sheet, self.spec.decimal or ".")
        except fastexcel.FastExcelError as error:
            cause = str(error).splitlines()[0]
            raise DataError(f"{self.key}: {label} cannot be read as a workbook ({cause}). Save it again.") from None
        path = self.db.scratch / f"{uuid4().hex}.csv"
        with path.open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows(rows)
        return DelimitedFile(
            TextFile(path, self.key, f"sheet '{sheet}' of {label}", "utf-8"), ",", self.mentions, "row"
        )

    def _sheet(self, workbook: Any, label: str) -> str:
        names: list[str] = workbook.sheet_names
        if (chosen := self.spec.sheet) is not None:
            if matches := [name for name in names if name.strip().lower() == chosen.strip().lower()]:
                return matches[0]
            raise ConfigError(f"{self.key}.sheet: {label} has no sheet '{chosen}', only {', '.join(names)}.")
        if len(names) == 1:
            return names[0]
        heads = {name: _rows(workbook, name, ".", LINES_FOR_HEADER) for name in names}
        found = {name: max(count_among(self.mentions, row) for row in rows) for name, rows in heads.items() if rows}
        best = [name for name in found if found[name] == max(found.values())] or names[:1]
        if len(best) > 1:
            raise ConfigError(
                f"{self.key}: {label} has the sheets {', '.join(best)}. Choose one beside the source, "
                f"such as sheet: {best[0]}"
            )
        return best[0]


def _rows(workbook: Any, sheet: str, decimal: str, limit: int | None = None) -> list[tuple[str, ...]]:
    """Every cell's text. The library rounds numbers that it gives as text, so those are taken as numbers."""
    options = {"header_row": None, "skip_rows": 0, "n_rows": limit}
    texts, errors = workbook.load_sheet(sheet, dtypes="string", **options).to_arrow_with_errors()
    numbers = workbook.load_sheet(sheet, dtypes="float", **options).to_arrow()
    # Text such as '1.234' is given as a number too, but only a numeric cell as a boolean.
    truths = workbook.load_sheet(sheet, dtypes="boolean", **options).to_arrow()
    columns = [
        list(map(partial(_cell, decimal), *(array.to_pylist() for array in arrays)))
        for arrays in zip(texts.columns, numbers.columns, truths.columns, strict=True)
    ]
    for error in errors.errors if errors else []:
        row, column = error.offset_position
        columns[column][row] = next((v for k, v in ERROR_VALUES.items() if f"({k})" in error.detail), "#ERROR!")
    return list(zip(*columns, strict=True))


def _cell(decimal: str, text: str | None, number: float | None, truth: bool | None) -> str:
    """On one line, so that the text's lines are the sheet's rows."""
    if truth is None or text in ("true", "false"):
        return " ".join(MIDNIGHT.sub("", text or "").splitlines())
    return repr(number).removesuffix(".0").replace(".", decimal)
