"""What sources of one or more files share: finding them, their key=value folders, and their fingerprint."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from riskset.config.paths import format_of, matching_files
from riskset.config.quoting import literal
from riskset.config.source import Sourced
from riskset.errors import DataError, counted, suggestion
from riskset.sources.source import Source

MOST_BYTES_HASHED = 16_000_000


class FileSource(Source):
    """One or more files, whose rows follow one another."""

    def _combined(self, headers: Sequence[Sequence[str]]) -> tuple[str, list[str]]:
        """The label and the header of files with these headers."""
        files = self.files
        label = files[0].name if len(files) == 1 else f"{counted(len(files), 'file')} in {_common_folder(files).name}"
        stored = {name.strip().lower(): name for header in reversed(headers) for name in header}
        first = {name.strip().lower() for name in headers[0]}
        later = [name for lower, name in stored.items() if lower not in first]
        self.folders = [{"filename": str(file)} | _keyed(file.parent.parts) for file in files]
        shared = [name for name in self.folders[0] if all(name in folders for folders in self.folders)]
        # A folder named like a stored column must not replace that column's values.
        self.partitions = [name for name in shared if name.lower() not in stored]
        # Folders that the config spells out are not offered as columns, but a share of the files still reads them.
        above = takewhile(lambda part: "*" not in part, Path(os.path.commonpath(_patterns(self.spec))).parts)
        self._unlisted = {"filename", *_keyed(above)}.intersection(self.partitions)
        return label, [*headers[0], *later, *self.partitions]

    def _state(self) -> Any:
        stats = {str(file): file.stat() for file in self.files}
        if sum(stat.st_size for stat in stats.values()) <= MOST_BYTES_HASHED:
            return [(str(file), hashlib.sha256(file.read_bytes()).hexdigest()) for file in self.files]
        # Copying tools restore the time of modification, but cannot restore the time of change.
        return [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()]

    def _partition_values(self, number: int) -> dict[str, str]:
        """As SQL, for those of the needed columns that the folders of one file give."""
        needed = [name for name in self.partitions if name in self.given]
        for name in needed:
            self.given[name].is_untyped = True
        return {name: f"{literal(self.folders[number][name])}::VARCHAR" for name in needed}

    def _place_among(self, row: int, row_counts: Sequence[int]) -> str:
        for file, count in zip(self.files, row_counts, strict=True):
            if row <= count:
                return f"row {row} of {short_name(file, self.files)}"
            row -= count
        return self.label


def find_files(spec: Sourced, key: str) -> list[Path]:
    files = []
    for pattern in _patterns(spec):
        found = matching_files(pattern)
        if not found and pattern.is_dir():
            raise DataError(f"{key}: the folder {pattern} holds no CSV, Parquet, Excel, SAS, Stata or SPSS file.")
        if not found:
            nearest = suggestion(pattern.name, [file.name for file in pattern.parent.glob("*")])
            raise DataError(f"{key}: there is no file {pattern}. Paths count from the config's folder.{nearest}")
        files += found
    if special := [file for file in files if not file.is_file()]:
        raise DataError(f"{key}: {special[0]} is a pipe or a device, which cannot be read twice. Save it to a file.")
    if len(examples := {format_of(file) or "text": file.name for file in files}) > 1:
        raise DataError(
            f"{key}: the source mixes kinds of file ({', '.join(examples.values())}). "
            "Pick one kind with a glob, such as data/*.csv."
        )
    return list(dict.fromkeys(files))


def short_name(file: Path, files: Sequence[Path]) -> str:
    """Enough of a file's path to tell it from the others, which are in order of name."""
    return file.relative_to(_common_folder([files[0], file, files[-1]])).as_posix()


def _patterns(spec: Sourced) -> list[Path]:
    return list(map(Path, spec.source if isinstance(spec.source, list) else [spec.source]))


def _keyed(folders: Iterable[str]) -> dict[str, str]:
    pairs = (folder.split("=") for folder in folders if folder.count("=") == 1)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs if key}


def _common_folder(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([file.parent for file in files]))
