"""Users' tables, read into typed columns."""

from collections.abc import Sequence
from typing import Literal

from riskset.config.source import Sourced
from riskset.warehouse.database import Database

Role = Literal["id", "time", "status", "value"]


class Source:
    def __init__(self, db: Database, spec: Sourced) -> None:
        self.db, self.files = db, spec.input_files()
        self.label = self.files[0].name
        self.parquet_files = [file for file in self.files if file.suffix == ".parquet"]
        self.columns = list(db.types("1_sources/first:scan", files=self.files))

    def load(self, name: str, roles: dict[str, Role]) -> dict[str, str]:
        self.db.run("1_sources/first:load", files=self.files, name=name, columns=list(roles))
        return self.db.types("1_sources/first:table", name=name)

    def place(self, row: int) -> str:
        return f"row {row} of {self.label}"

    def fingerprint(self) -> str | None:
        return str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in self.files])


def open_source(db: Database, spec: Sourced, key: str, mentions: Sequence[str] = ()) -> Source:
    return Source(db, spec)
