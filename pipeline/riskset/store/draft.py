"""A new results file, which is private until it is whole."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import duckdb

from riskset.config.load import output_of
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.engine.locks import attach, holds_data
from riskset.engine.scratch import private_folder
from riskset.errors import RisksetError
from riskset.store.ownership import HISTORIES, Object, store_of

ALIAS = "riskset_draft"  # as sql/5_publish/draft.sql spells it too


class Draft:
    """Nothing is made until it is needed."""

    def __init__(self, db: Database, config: Config) -> None:
        self.db, self.config, self.output = db, config, output_of(config)
        self.histories: Object | None = None  # if they are built here
        self._held, self._attached = ExitStack(), ExitStack()
        self._new_parents: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._attached.close()
        self._held.close()
        with suppress(OSError):  # They may hold something by now.
            for folder in self._new_parents if error else ():
                folder.rmdir()
        if self.histories and isinstance(error, RisksetError) and self.folder.name in str(error):
            raise unwritable(self.output, error) from None

    @cached_property
    def folder(self) -> Path:
        """Making it also clears what a killed run left beside the output."""
        self._new_parents = [folder for folder in self.output.parents if not folder.exists()]
        return self._held.enter_context(private_folder(self.output.parent))

    @property
    def file(self) -> Path:
        return self.folder / "draft.duckdb"

    def home_for_histories(self) -> str | None:
        """A file that exists has others' tables and readers, so it is written only at the end."""
        if holds_data(self.output) or self.config.resources.spells == "parquet":
            return None
        self.histories = Object(store_of(self.config.output_schema), HISTORIES)
        self._attached.enter_context(self.readable())
        self.db.run("5_publish/draft:open", schema=self.histories.schema)
        return f"{ALIAS}.{self.histories.local_path}"

    @contextmanager
    def readable(self) -> Iterator[None]:
        """The histories are, for a while, wherever they were built."""
        with attach(self.db, self.file, ALIAS, read_only=False) if self.histories else ExitStack():
            yield

    def finish_histories(self) -> None:
        """Drops what is not stored, and lets go of the file."""
        if self.histories:
            table = f"{ALIAS}.{self.histories.local_path}"
            kept = self.db.types("4_results/histories", histories=table)
            self.db.run("5_publish/draft:trim", table=table, columns=self.db.columns(table).keys() - kept.keys())
        self._attached.close()


def unwritable(output: Path, error: RisksetError) -> RisksetError:
    if not isinstance(error.__cause__, duckdb.IOException | duckdb.TransactionException | duckdb.FatalException):
        return error
    cause = str(error.__cause__).rpartition('": ')[2]
    return RisksetError(f"The results cannot be written to {output}: {cause}. Is its disk full?")
