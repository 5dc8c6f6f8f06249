"""From a file's bytes to its text, whatever its compression, encoding and line ends."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from riskset.errors import DataError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
UTF_8 = ("utf-8", "utf8", "utf-8-sig")
BLOCK_BYTES = 4_000_000


class TextFile:
    def __init__(self, path: Path, key: str, label: str, encoding: str | None) -> None:
        import chardet

        self.path, self.key, self.label = path, key, label
        with self._bytes() as stream:
            head = stream.read(BLOCK_BYTES)
        choices: dict[str, Any] = {
            "max_bytes": BLOCK_BYTES,
            "include_encodings": ENCODINGS,
            "no_match_encoding": "utf-8",
        }
        found = encoding or chardet.detect(head, **choices)["encoding"]
        self.encoding = "utf-8" if found == "ascii" else found  # An accent may yet follow.

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Every line ends in a line feed."""
        if self.encoding is None:
            raise DataError(
                f"{self.key}: {self.label} is not text. Parquet, Excel, SAS, Stata and SPSS files need their usual "
                "extension, and a DuckDB file source: {database: FILE, table: NAME}. If it is text, give its encoding."
            )
        with self._bytes() as stream:
            try:
                yield io.TextIOWrapper(stream, "utf-8-sig" if self.encoding.lower() in UTF_8 else self.encoding)
            except UnicodeError:
                raise self.misencoded(self.label) from None

    def misencoded(self, place: str) -> DataError:
        return DataError(
            f"{self.key}: {place} is not {self.encoding} text throughout. Give the file's encoding beside the "
            "source, such as encoding: cp1252, or save it as UTF-8."
        )

    def is_plain(self) -> bool:
        """Whether DuckDB can read it where it lies: uncompressed UTF-8 with one kind of line end."""
        if str(self.encoding).lower() not in UTF_8 or self.path.suffix.lower() in OPENERS:
            return False
        with self._bytes() as stream:
            ends = {_line_ends(block) for block in iter(lambda: stream.read(BLOCK_BYTES) + stream.readline(), b"")}
        return ends in ({"\n"}, {"\r\n"})

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        try:
            with OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"{self.key}: {self.label} cannot be read: {cause}.") from None


def _line_ends(block: bytes) -> str:
    if b"\r" not in block:
        return "\n"
    codes = np.frombuffer(block, np.uint8)
    are_paired = block[0] != 10 and block[-1] != 13 and np.array_equal(codes[:-1] == 13, codes[1:] == 10)
    return "\r\n" if are_paired else "mixed"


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
