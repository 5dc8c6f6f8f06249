"""What every kind of source does: lay its columns out as given, then type them."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from riskset.config.source import Sourced
from riskset.engine.database import Database
from riskset.errors import DataError, counted
from riskset.sources.conversion import Conversion
from riskset.sources.readings import Readings, Role

LARGEST_HASHED_BYTES = 16_000_000


class Source(ABC):
    is_costly_to_scan = False  # If so, its typed columns are a copy; otherwise a view.
    leans_to_decimal_comma = False
    is_read_by_workers = False  # If so, nothing is scanned here only to save time later.

    def __init__(self, db: Database, spec: Sourced, key: str, label: str, header: Sequence[str]) -> None:
        self.db, self.spec, self.key, self.label, self.header = db, spec, key, label, list(header)
        self.parquet_files: list[Path] = []
        self.roles: dict[str, Role] = {}
        self.readings: Readings = {}
        self._fingerprint: str | None = None
        distinct = {name.strip().lower(): name.strip() for name in reversed(header)}
        self.columns = list(dict.fromkeys(distinct[name.strip().lower()] for name in header if name.strip()))

    def load(self, name: str, roles: dict[str, Role], readings: Readings | None = None) -> dict[str, str]:
        """Create the table or view `name` with these columns only, and give their types.

        Some of a source's files are typed like the whole if they are given the `readings` that it was left with.
        """
        # Taken first, so that data which change from here on can never pass for unchanged.
        self.fingerprint()
        self.roles = roles
        given = f"{name}_as_given"
        untyped = self._lay_out(given, {column: self._spelling(column, self.header, self.label) for column in roles})
        conversion = Conversion(self, given, roles, untyped)
        if readings:
            conversion.create_with(name, readings)
        self.readings = readings or conversion.create(name)
        return self.db.types("1_sources/relations:table", name=name)

    def place(self, row: int) -> str:
        """Where a person can find the `row`-th row of what `load` gave, counting from 1."""
        return f"row {row} of {self.label}"

    def fingerprint(self) -> str:
        """Changes whenever the data may have changed."""
        if self._fingerprint is None:
            self._fingerprint = hashlib.sha256(repr(self._state()).encode()).hexdigest()[:32]
        return self._fingerprint

    @abstractmethod
    def _lay_out(self, name: str, columns: dict[str, str]) -> set[str]:
        """Create `name` with `columns` (our name: the header's). Give those whose text stands for any type."""

    @abstractmethod
    def _state(self) -> Any:
        """What the fingerprint is a digest of."""

    def _spelling(self, column: str, header: Sequence[str], label: str) -> str:
        """How one header writes a column's name."""
        spellings = [name for name in header if name.strip().lower() == column.lower()]
        if not spellings:
            raise DataError(f"{self.key}: {label} has no column '{column}'. Every file of a source needs it.")
        if len(spellings) > 1:
            raise DataError(f"{self.key}: {label} has {len(spellings)} columns named '{column}'. Rename all but one.")
        return spellings[0]


class FileSource(Source):
    """One or more files, whose rows follow one another."""

    def __init__(
        self, db: Database, spec: Sourced, key: str, files: list[Path], headers: Sequence[Sequence[str]]
    ) -> None:
        self.files = files
        label = files[0].name if len(files) == 1 else f"{counted(len(files), 'file')} in {_common_folder(files).name}"
        super().__init__(db, spec, key, label, headers[0])
        known = {column.lower() for column in self.columns}
        for name in (name.strip() for header in headers[1:] for name in header):
            if name and name.lower() not in known:
                known.add(name.lower())
                self.columns.append(name)
                self.header.append(name)

    def _state(self) -> Any:
        if sum(file.stat().st_size for file in self.files) <= LARGEST_HASHED_BYTES:
            return [(str(file), hashlib.sha256(file.read_bytes()).hexdigest()) for file in self.files]
        # Copying tools restore the time of modification, but cannot restore the time of change.
        stats = {str(file): file.stat() for file in self.files}
        return [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()]

    def _place_among(self, row: int, row_counts: Sequence[int]) -> str:
        for file, count in zip(self.files, row_counts, strict=True):
            if row <= count:
                return f"row {row} of {short_name(file, self.files)}"
            row -= count
        return self.label


def _common_folder(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([file.parent for file in files]))


def short_name(file: Path, files: Sequence[Path]) -> str:
    """Enough of a file's path to tell it from the others, which are in order of name."""
    folder = _common_folder([files[0], file, files[-1]])
    return file.relative_to(folder).as_posix()
