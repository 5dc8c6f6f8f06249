"""From a path, folder or glob in a config to the files that it means."""

import glob
import os
from os import PathLike
from pathlib import Path

COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz", ".zip")
SUFFIXES = {
    "text": (".csv", ".tsv", ".txt", ".tab", ".psv"),
    "Parquet": (".parquet", ".parq", ".pq"),
    "Excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "SAS, Stata or SPSS": (".sas7bdat", ".xpt", ".dta", ".sav", ".zsav"),
}
# Work in progress and bookkeeping, as editors, Spark and Excel name them.
UNLISTED_PREFIXES = (".", "_", "~$")


def absolute(path: str | PathLike[str], folder: Path) -> Path:
    return (folder / os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path raises on a name like ~x.csv)


def is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def format_of(file: Path) -> str | None:
    plain = Path(file.stem) if file.suffix.lower() in COMPRESSIONS else file
    return next((name for name, suffixes in SUFFIXES.items() if plain.suffix.lower() in suffixes), None)


def matching_files(pattern: Path) -> list[Path]:
    """In order of name. What exists is taken literally, so that `export [1].csv` is no glob."""
    if pattern.is_dir():
        return sorted(
            file
            for file in pattern.rglob("*")
            if format_of(file)
            and file.is_file()
            and not any(part.startswith(UNLISTED_PREFIXES) for part in file.relative_to(pattern).parts)
        )
    if pattern.exists():
        return [pattern]
    root = next(parent for parent in pattern.absolute().parents if parent.exists())
    names = glob.glob(str(pattern.absolute().relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    matches = [root / name for name in names if not Path(name).name.startswith(("_SUCCESS", "~$"))]
    return sorted({file for match in matches if match.exists() for file in matching_files(match)})
