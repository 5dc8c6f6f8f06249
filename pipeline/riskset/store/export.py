"""A query's rows as a Parquet or CSV file."""

import re
from pathlib import Path

from riskset.engine.database import Database
from riskset.engine.files import replacing
from riskset.errors import ConfigError

SUFFIXES = (".parquet", ".csv", ".csv.gz")

# Spreadsheets run text that starts like this, but for a plain signed number, which may be an id and must not change.
FORMULA = r"^\s*[-+=@]|^[\t\r]"
NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def check_format(file: str | Path) -> None:
    if not str(file).lower().endswith(SUFFIXES):
        raise ConfigError(f"{file} does not say which format to write. End its name in {' or '.join(SUFFIXES)}.")


def export(db: Database, select: str, file: str | Path) -> None:
    """Stream `select` to `file`, which appears whole or not at all. Its name gives the format."""
    check_format(file)
    with replacing(Path(file)) as draft:
        if str(file).lower().endswith(".parquet"):
            db.run("5_publish/export:parquet", select=select, file=draft)
            return
        columns = [
            {
                "name": name,
                "header": f"'{name}" if re.match(FORMULA, name) else name,
                "is_text": kind == "VARCHAR" or kind.startswith("ENUM"),
            }
            for name, kind in db.types("5_publish/read:query", select=select).items()
        ]
        db.run("5_publish/export:csv", select=select, file=draft, columns=columns, formula=FORMULA, number=NUMBER)
