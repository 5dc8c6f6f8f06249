"""A query's rows as a Parquet or CSV file."""

import re
from collections.abc import Sequence
from pathlib import Path

from riskset.engine.database import Database
from riskset.engine.files import replacing
from riskset.errors import ConfigError

SUFFIXES = (".parquet", ".csv", ".csv.gz")
FORMULA = r"^\s*[-+=@]|^[\t\r]"  # Spreadsheets run text that starts like this.


def check_format(file: str | Path) -> None:
    if not str(file).lower().endswith(SUFFIXES):
        raise ConfigError(f"{file} does not say which format to write. End its name in {' or '.join(SUFFIXES)}.")


def export(db: Database, select: str, file: str | Path, made_from: Sequence[Path] | None = None) -> None:
    """Stream `select` to `file`, as `replacing` writes one. Its name gives the format."""
    check_format(file)
    with replacing(Path(file), made_from) as draft:
        if str(file).lower().endswith(".parquet"):
            db.run("5_publish/export_parquet", {"file": str(draft)}, select=select)
            return
        names = db.columns(f"({select}\n)")
        header = [f"'{name}" if re.match(FORMULA, name) else name for name in names]
        db.run("5_publish/export_csv", {"file": str(draft), "formula": FORMULA}, select=select, header=header)
