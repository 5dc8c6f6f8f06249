"""One text file of delimited cells: where its header is, and what its lines hold."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from riskset.errors import DataError

DELIMITERS = ",;\t| "
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
UTF_8 = ("utf-8", "utf8", "utf-8-sig")
BYTES_FOR_ENCODING = 4_000_000
LINES_FOR_HEADER = 200
LONGEST_ROW = 2_000_000

DECIMAL_COMMA = re.compile(r"\s*-?\d+,(\d{1,2}|\d{4,})\s*")
DECIMAL_POINT = re.compile(r"\s*-?\d+\.(\d{1,2}|\d{4,})\s*")


class DelimitedFile:
    def __init__(
        self, path: Path, key: str, label: str, encoding: str | None, mentions: Sequence[str], unit: str = "line"
    ) -> None:
        self.path, self.key, self.label, self.unit = path, key, label, unit
        self.encoding = encoding or self._detect_encoding()
        head = list(islice(self._lines(), LINES_FOR_HEADER))
        if not any(line.strip() for line in head):
            raise DataError(f"{key}: {label} is empty. It needs a header and rows.")
        wanted = {name.strip().lower() for name in mentions}
        tables = {delimiter: _leniently_split(head, delimiter) for delimiter in DELIMITERS}
        headers = {delimiter: _header_of(rows, wanted, delimiter) for delimiter, rows in tables.items()}
        self.delimiter = max(headers, key=lambda delimiter: headers[delimiter][0])
        _, self.header_row = headers[self.delimiter]
        rows = tables[self.delimiter]
        header, body = _filled(rows[self.header_row]), [row for row in rows[self.header_row + 1 :] if _filled(row)]
        if any("\0" in name for name in header):
            raise self._not_text()
        # R's write.table quotes a name for each row, but gives that column no place in the header.
        has_row_names = (
            all(line.startswith('"') for line in head[:2])
            and {len(row) for row in body} == {len(rows[self.header_row]) + 1}
            and any(row[-1].strip() for row in body)
        )
        self.header = [""] * has_row_names + [" ".join(name.splitlines()).strip() for name in header]
        self.leans_to_decimal_comma = self._leans_to_decimal_comma(body)
        # DuckDB takes the first line end for all, even one within quotes, and may then find no rows.
        line_ends = {line[len(line.rstrip("\r\n")) :] for line in head} - {""}
        self.suits_duckdb = len(line_ends) <= 1 and self.delimiter != " "
        self.is_plain_utf8 = self.encoding.lower() in UTF_8 and path.suffix.lower() not in OPENERS

    def save_as_utf8(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as copy:
            copy.writelines(self._blocks())

    def rows(self, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        """The rows below the header that are not empty, each with the line on which it starts."""
        width, line = len(self.header), 1
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        try:
            for number, cells in enumerate(reader):
                if number > self.header_row and "".join(cells).strip():
                    if len(cells) < width or (len(cells) > width and len(_filled(cells)) > width):
                        raise self._ragged(line, cells)
                    yield line, cells[:width]
                line = reader.line_num + 1 if self.unit == "line" else number + 2
        except csv.Error:
            raise DataError(
                f'{self.key}: {self.place(line)} has a quote (") that does not close at the end of its cell. '
                'Close it; a quote within a quoted cell is written twice ("").'
            ) from None

    def place(self, line: int) -> str:
        return f"{self.unit} {line} of {self.label}"

    def _ragged(self, line: int, cells: list[str]) -> DataError:
        if len(cells) > len(self.header):
            remedy = f"Put quotes around any cell that holds a {self.delimiter!r}, and give every column a name."
        else:
            remedy = "Complete the row, or delete it if it is a note or a total. The file may have been cut short."
        return DataError(
            f"{self.key}: {self.place(line)} has {'too many' if len(cells) > len(self.header) else 'too few'} cells: "
            f"{len(cells)}, where the header has {len(self.header)}. {remedy}"
        )

    def _leans_to_decimal_comma(self, body: list[list[str]]) -> bool:
        if self.delimiter == ",":
            return False
        cells = [cell for row in body for cell in row]
        if any(map(DECIMAL_COMMA.fullmatch, cells)):
            return True
        return self.delimiter == ";" and not any(map(DECIMAL_POINT.fullmatch, cells))

    def _detect_encoding(self) -> str:
        with self._bytes() as stream:
            head = stream.read(BYTES_FOR_ENCODING)
        if head.isascii():
            return "utf-8"
        import chardet

        found = chardet.detect(head, max_bytes=len(head), include_encodings=ENCODINGS, no_match_encoding="utf-8")
        if found["encoding"] is None:
            raise self._not_text()
        return found["encoding"]

    def _not_text(self) -> DataError:
        return DataError(
            f"{self.key}: {self.label} is not text. Parquet, Excel, SAS and Stata files need their usual extension, "
            "and a DuckDB file needs source: {database: FILE, table: NAME}. If it is text, give its encoding."
        )

    def _lines(self) -> Iterator[str]:
        with self._text() as text:
            for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW), ""), 1):
                if len(line) == LONGEST_ROW:
                    raise DataError(f"{self.key}: {self.place(number)} is over 2 MB long. Is it a row of a table?")
                yield line

    def _blocks(self) -> Iterator[str]:
        with self._text() as text:
            yield from iter(partial(text.read, LONGEST_ROW), "")

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        encoding = "utf-8-sig" if self.encoding.lower() in UTF_8 else self.encoding
        with self._bytes() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, newline="")
            except UnicodeError:
                raise DataError(
                    f"{self.key}: {self.label} is not {self.encoding} text throughout. Give its encoding beside the "
                    "source, such as encoding: cp1252, or save it as UTF-8."
                ) from None

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{self.key}: {self.label} cannot be read: {cause}.") from None


def _open_zip(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise zipfile.BadZipFile("it must hold exactly one file, without a password. Unpack it first")
        return archive.open(members[0])


def _open_zstandard(path: Path, _mode: str) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(path, compression="zstd"))


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": _open_zstandard,
}


def _leniently_split(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [[line] for line in lines]


def _header_of(rows: list[list[str]], wanted: set[str], delimiter: str) -> tuple[tuple[int, bool, int], int]:
    """How well this way of splitting fits, and which row is then the header.

    That is the first row with the most of the wanted names. With none, it is the first that is nearly as
    full as the fullest, which a title is not.
    """
    names = [{cell.strip().lower() for cell in row} - {""} for row in rows]
    found = [len(wanted & row) for row in names]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) * 3 // 4] or max(filled)
    if max(found) > 1 or (max(found) == 1 and len(wanted) == 1):
        index = found.index(max(found))
    else:
        index = next(i for i, count in enumerate(filled) if count >= (usual if usual <= 3 else 0.7 * usual))
    width = len(rows[index])
    agreeing = sum(len(row) - width in (0, 1) for row in rows[index:]) if width > 1 else 0
    return (found[index], width > 1 and delimiter != " ", agreeing), index


def _filled(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)]
