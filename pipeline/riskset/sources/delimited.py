"""One text file of delimited cells: where its header is, and on which line a row stands. DuckDB reads the rows."""

import csv
import re
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from riskset.errors import ConfigError, DataError
from riskset.sources.column import is_number
from riskset.sources.decoding import TextFile

DELIMITERS = ",;\t| "
LINES_FOR_HEADER = 200
LONGEST_ROW = 2_000_000

DECIMAL_COMMA = re.compile(r"\s*-?\d+,(\d{1,2}|\d{4,})\s*")
DECIMAL_POINT = re.compile(r"\s*-?\d+\.(\d{1,2}|\d{4,})\s*")


class DelimitedFile:
    def __init__(self, file: TextFile, delimiter: str | None, wanted: set[str], unit: str = "line") -> None:
        self.file, self.key, self.label, self.unit = file, file.key, file.label, unit
        self._readable: Path | None = None
        head = list(islice(self._lines(), LINES_FOR_HEADER))
        if not any(line.strip() for line in head):
            raise DataError(f"{self.key}: {self.label} is empty. It needs a header and rows.")
        start, between = _line_of_names(head, wanted, delimiter or DELIMITERS)
        self.delimiter = delimiter or between or self._detect_delimiter(head)
        rows = list(self._split(head))
        # A quoted cell may span lines.
        self.header_row = _first_full(rows) if start is None else len(list(self._split(head[: start + 1]))) - 1
        header, body = _filled(rows[self.header_row]), [row for row in rows[self.header_row + 1 :] if _filled(row)]
        if not count_among(wanted, header) and _look_like_values(header, body):
            raise ConfigError(
                f"{self.key}: {self.label} has no header: it starts with the values {', '.join(header[:5])}. "
                "Add a first row that names the columns."
            )
        # R's write.table quotes a name for each row, but gives that column no place in the header.
        has_row_names = (
            all(line.startswith('"') for line in head[:2])
            and {len(row) for row in body} == {len(rows[self.header_row]) + 1}
            and any(row[-1].strip() for row in body)
        )
        self.header = [""] * has_row_names + [" ".join(name.splitlines()).strip() for name in header]
        cells = [cell for row in body for cell in row if self.delimiter != ","]
        self.leans_to_decimal_comma = any(map(DECIMAL_COMMA.fullmatch, cells)) or (
            self.delimiter == ";" and not any(map(DECIMAL_POINT.fullmatch, cells))
        )

    def _detect_delimiter(self, lines: list[str]) -> str:
        from clevercsv import Detector

        dialect = Detector().detect("".join(lines).replace("\0", ""), delimiters=list(DELIMITERS))
        if dialect is None:
            raise DataError(f"{self.key}: what separates the cells of {self.label}? Give delimiter beside the source.")
        return dialect.delimiter or ","

    def readable(self, scratch: Path) -> Path:
        """The file, or else its text as plain UTF-8."""
        if self._readable is None and not self.file.is_plain():
            self._readable = scratch / f"{uuid4().hex}.csv"
            with self.file.text() as text, self._readable.open("w", encoding="utf-8", newline="") as copy:
                shutil.copyfileobj(text, copy)
        self._readable = self._readable or self.file.path
        return self._readable

    def places(self) -> Iterator[str]:
        """Of the rows below the header that are not empty."""
        reader, line = self._split(self._lines()), 1
        for number, cells in enumerate(reader):
            if number > self.header_row and "".join(cells).strip():
                yield self.place(line)
            line = reader.line_num + 1

    def place(self, line: int) -> str:
        return f"{self.unit} {line} of {self.label}"

    def refusal(self, file: str, start: int, line: str, fault: str) -> DataError:
        """For a line that DuckDB rejected, which starts at a byte of the readable file."""
        with Path(file).open("rb") as stream:
            before = iter(lambda: stream.read(min(LONGEST_ROW, max(start - 1 - stream.tell(), 0))), b"")
            lines_before = sum(block.count(b"\n") for block in before)
        blank_lines = line[: -len(line.lstrip())].count("\n")
        place = self.place(lines_before + blank_lines + 1)
        if "ENCODING" in fault:
            return self.file.misencoded(place)
        cause = {
            "TOO MANY COLUMNS": f"has too many cells: the header has {len(self.header)}. "
            f"Put quotes around any cell that holds a {self.delimiter!r}, and give every column a name.",
            "MISSING COLUMNS": f"has too few cells: the header has {len(self.header)}. "
            "Complete the row, or delete it if it is a note or a total. The file may have been cut short.",
            "UNQUOTED VALUE": 'has a quote (") that does not close at the end of its cell. '
            'Close it; a quote within a quoted cell is written twice ("").',
        }.get(fault, "is over 2 MB long, or has a quote that is never closed.")
        return DataError(f"{self.key}: {place} {cause}")

    def _split(self, lines: Iterable[str]) -> Any:
        csv.field_size_limit(2**31 - 1)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ")

    def _lines(self) -> Iterator[str]:
        with self.file.text() as text:
            for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW), ""), 1):
                if len(line) == LONGEST_ROW:
                    raise DataError(f"{self.key}: {self.place(number)} is over 2 MB long. Is it a row of a table?")
                yield line


def count_among(wanted: set[str], cells: Iterable[str]) -> int:
    return len(wanted & {cell.strip().lower() for cell in cells})


def _line_of_names(lines: list[str], wanted: set[str], delimiters: str) -> tuple[int | None, str | None]:
    """The first with the most of the wanted names, and what separates them. A title may have them between spaces."""
    found = {
        (number, one): (count_among(wanted, line.replace('"', "").split(one)), one != " ")
        for number, line in enumerate(lines)
        for one in delimiters
    }
    best = max(found, key=found.__getitem__)
    return best if found[best][0] > 1 or found[best][0] == len(wanted) == 1 else (None, None)


def _first_full(rows: list[list[str]]) -> int:
    """The first that is nearly as full as the rest."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4] or max(filled)
    return next(i for i, count in enumerate(filled) if count >= (usual if usual <= 3 else 0.7 * usual))


def _look_like_values(header: list[str], body: list[list[str]]) -> bool:
    """A header has a name above each column of numbers or dates."""
    first, *below = ([is_number(re.sub(r"(?<=\d)[-/.,: ]", "", cell)) for cell in row] for row in [header, *body[:1]])
    return (
        any(first)
        and all(one == other for row in below for one, other in zip(first, row, strict=False))
        and (first[0] or 2 * sum(first) <= len(first) + 1)
    )


def _filled(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)]
