"""A run's published tables, read from their file on demand."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from riskset.config.paths import is_same_file
from riskset.config.schema import Resources
from riskset.engine.budget import local_budget
from riskset.engine.database import Database, Row
from riskset.engine.locks import NotADatabaseError, attach
from riskset.engine.scratch import scratch_folder
from riskset.errors import ConfigError, suggestion
from riskset.store.catalogue import catalogue
from riskset.store.covariances import Covariance, read_covariance
from riskset.store.inputs import input_files
from riskset.store.ownership import MANIFEST, RESULTS, Inventory, Object, store_of, take_inventory

if TYPE_CHECKING:
    import pyarrow as pa


class StoredResults:
    """No connection stays open between calls."""

    def __init__(self, path: str | Path, schema: str = "main", resources: Resources | None = None) -> None:
        self.path, self.schema = Path(path).expanduser().resolve(), schema
        self._resources = resources or Resources()
        self._open: dict[int, tuple[Database, Inventory]] = {}  # By thread.

    @contextmanager
    def connect(self) -> Iterator[Database]:
        """The results, read-only, as the default schema. All calls in the block share it, so they see one run."""
        with self._opened() as (db, _):
            yield db

    @property
    def tables(self) -> list[str]:
        with self._opened() as (_, inventory):
            ours = {found.key for found in inventory.ours}
        return [name for name in catalogue() if Object(self.schema, name).key in ours]

    @property
    def last_run(self) -> Row:
        """The row of `runs` that belongs to these results."""
        with self.connect() as db:
            return db.row("5_publish/last_run", {"runs": Object(self.schema, "runs").path})

    def rows(self, name: str) -> list[Row]:
        with self.connect() as db:
            return db.rows("rows", relation=self._relation(name))

    def arrow(self, name: str) -> pa.Table:
        with self.connect() as db:
            return db.arrow("rows", relation=self._relation(name))

    def covariance_matrices(self, model: str | None = None) -> Covariance:
        """The terms, the sandwich and the inverse information, of the first model unless one is named."""
        with self.connect() as db:
            return read_covariance(db, self.schema, self.model_name(model))

    def model_name(self, model: str | None = None) -> str:
        return model_among([row["model"] for row in self.rows("model_fit")], model)

    def origins_of(self, file: str | Path) -> list[Path]:
        """The files behind one that is to be made from these results: theirs and their inputs. It may replace none."""
        path = Path(file).expanduser()
        if is_same_file(path, self.path):
            raise ConfigError(f"{file} is the results file itself. Name another file.")
        inputs: list[Path] = []
        # Whoever was given the results may have no way into the inputs' folder.
        with suppress(OSError):
            inputs = input_files(json.loads(self.last_run["config"]))
        if any(is_same_file(path, source) for source in inputs):
            raise ConfigError(f"{file} is an input of this study. Name another file.")
        return [self.path, *inputs]

    @contextmanager
    def _opened(self) -> Iterator[tuple[Database, Inventory]]:
        thread = threading.get_ident()
        if thread in self._open:
            yield self._open[thread]
            return
        if not self.path.is_file():
            raise ConfigError(f"There is no file {self.path}. Name the output of `riskset run`.")
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(self._resources))
            db = stack.enter_context(Database(local_budget(self._resources), scratch))
            try:
                stack.enter_context(attach(db, self.path, RESULTS, read_only=True))
            except NotADatabaseError as error:
                raise ConfigError(f"{error} Name the output of `riskset run`.") from None
            inventory = take_inventory(db, self.path, self.schema)
            if not inventory.ours:
                raise ConfigError(f"{self.path} holds no results in the schema {self.schema}.{_elsewhere(inventory)}")
            db.run("5_publish/use", schema=self.schema)
            self._open[thread] = db, inventory
            stack.callback(self._open.pop, thread)
            yield db, inventory

    def _relation(self, name: str) -> str:
        if name not in (tables := self.tables):
            hint = suggestion(name, tables) if name not in catalogue() else ""
            raise ConfigError(f"The results have no table '{name}'.{hint} They hold {', '.join(tables)}.")
        return Object(self.schema, name).path


def model_among(names: list[str], model: str | None) -> str:
    """The model named, which must exist, or else the first."""
    if model is not None and model not in names:
        raise ConfigError(f"There is no model '{model}'.{suggestion(model, names)} The models are {', '.join(names)}.")
    return model or names[0]


def _elsewhere(inventory: Inventory) -> str:
    keys = {found.key for found in inventory.others}
    schemas = sorted({one.schema for one in inventory.others if Object(store_of(one.schema), MANIFEST).key in keys})
    return f" Name one that does: {', '.join(schemas)}." if schemas else " Name the output of `riskset run`."
