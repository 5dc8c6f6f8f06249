"""A run's published tables, read from their file on demand."""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from riskset.config.paths import is_same_file
from riskset.config.schema import Resources
from riskset.config.source import Sourced
from riskset.engine.budget import local_budget
from riskset.engine.database import Database, Row, explained
from riskset.engine.locks import NotADatabaseError, attach
from riskset.engine.scratch import scratch_folder
from riskset.engine.templates import render
from riskset.errors import ConfigError, RisksetError, counted, suggestion
from riskset.store.catalogue import catalogue
from riskset.store.export import export
from riskset.store.ownership import MANIFEST, RESULTS, Inventory, Object, store_of, take_inventory

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure

    from riskset.store.covariances import Covariance


class Results:
    """Each table is also an attribute, as a pandas frame. No connection stays open between calls."""

    def __init__(self, path: str | Path, schema: str = "main", resources: Resources | None = None) -> None:
        self.path, self.schema = Path(path).expanduser().resolve(), schema
        self.skipped = False
        self._resources = resources or Resources.model_validate({})
        self._open: dict[int, tuple[Database, Inventory]] = {}  # By thread.

    @classmethod
    def temporary(cls, schema: str = "main", resources: Resources | None = None) -> Results:
        """Results whose file, still to be published to `path`, is private and lives as long as they do."""
        cleanup = ExitStack()
        results = cls(cleanup.enter_context(scratch_folder(resources)) / "results.duckdb", schema, resources)
        weakref.finalize(results, cleanup.close)
        return results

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
            return db.row("5_publish/runs:latest", runs=Object(self.schema, "runs").path)

    def rows(self, name: str) -> list[Row]:
        with self.connect() as db:
            return db.rows("5_publish/read:query", select=self._select(name))

    def arrow(self, name: str) -> pa.Table:
        with self.connect() as db:
            return db.arrow("5_publish/read:query", select=self._select(name))

    def pandas(self, name: str) -> pd.DataFrame:
        with self.connect():
            return self.query(self._select(name))

    def query(self, sql: str) -> pd.DataFrame:
        with self.connect() as db, explained("query"):
            relation = db.connection.sql(sql)
            if relation is None:
                raise ConfigError("The query gives no table. Write a SELECT.")
            return relation.df()

    def covariance_matrices(self, model: str | None = None) -> Covariance:
        """The terms, the sandwich and the inverse information, of the first model unless one is named."""
        from riskset.store.covariances import read_covariance

        with self.connect() as db:
            return read_covariance(db, self.schema, self.model_name(model))

    def model_name(self, model: str | None = None) -> str:
        """The model named, which must exist, or else the first."""
        names = [row["model"] for row in self.rows("model_fit")]
        if model is not None and model not in names:
            raise ConfigError(f"There is no model '{model}'. The models are {', '.join(names)}.")
        return model or names[0]

    def export(self, name: str, file: str | Path) -> None:
        """Write a table to a .parquet, .csv or .csv.gz file."""
        with self.connect() as db:
            export(db, self._select(name), self._destination(file))

    def report(self, file: str | Path) -> None:
        from riskset.report import write_report

        with self.connect():
            write_report(self, self._destination(file))

    def plot(self, name: str, model: str | None = None) -> Figure:
        from riskset.report import plot

        with self.connect():
            return plot(self, name, model)

    def _destination(self, file: str | Path) -> Path:
        """`file`, unless writing there would destroy these results or the data that they come from."""
        path = Path(file).expanduser()
        if is_same_file(path, self.path):
            raise ConfigError(f"{file} is the results file itself. Name another file.")
        if path.exists() and any(is_same_file(path, source) for source in _input_files(self.last_run["config"])):
            raise ConfigError(f"{file} is an input of this study. Name another file.")
        return path

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in catalogue():
            raise AttributeError(f"Results have no attribute '{name}'.{suggestion(name, catalogue())}")
        if name not in self.tables:
            raise AttributeError(f"These results have no table '{name}': the config did not ask for it.")
        return self.pandas(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *catalogue()]

    def __repr__(self) -> str:
        place = f"{self.path}" if self.schema == "main" else f"{self.path}, schema {self.schema}"
        try:
            with self.connect():
                cohort, tables = self.rows("cohort")[0], self.tables
        except RisksetError as error:
            return f"<Results in {place}: {error}>"
        counts = f"{counted(cohort['people'], 'person', 'people')}, {counted(cohort['person_periods'], 'row')}"
        return f"<Results in {place}: {counts}, {cohort['censored']:,} censored. Tables: {', '.join(tables)}>"

    def _repr_html_(self) -> str:
        columns = ["term", "estimate", "std_error", "conf_low", "conf_high", "p_value"]
        with self.connect():
            terms, findings = self.pandas("coefficients"), self.rows("findings")
            heading = escape(repr(self)[1:-1])
        covariates = terms[terms["role"] != "baseline"]
        table = (covariates if len(covariates) else terms)[columns].to_html(index=False, max_rows=40)
        items = "".join(f"<li><b>{escape(row['severity'])}</b> {escape(row['message'])}</li>" for row in findings)
        return f"<p>{heading}</p>{table}<ul>{items}</ul>"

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
            db.run("5_publish/read:use", database=RESULTS, schema=self.schema)
            self._open[thread] = db, inventory
            stack.callback(self._open.pop, thread)
            yield db, inventory

    def _select(self, name: str) -> str:
        if name not in (tables := self.tables):
            hint = suggestion(name, tables) if name not in catalogue() else ""
            raise ConfigError(f"The results have no table '{name}'.{hint} They hold {', '.join(tables)}.")
        return render("5_publish/selects:everything", relation=Object(self.schema, name).path)


def _input_files(stored_config: str) -> Iterator[Path]:
    config = json.loads(stored_config)
    for section in (config["followup"], *config["measurements"], *config["records"].values()):
        # A query may no longer parse once its password is hidden.
        with suppress(ValueError):
            yield from Sourced.model_validate({"source": section["source"]}).input_files()


def _elsewhere(inventory: Inventory) -> str:
    keys = {found.key for found in inventory.others}
    schemas = sorted(
        {found.schema for found in inventory.others if Object(store_of(found.schema), MANIFEST).key in keys}
    )
    return f" Name one that does: {', '.join(schemas)}." if schemas else " Name the output of `riskset run`."


def open_results(path: str | Path, schema: str = "main") -> Results:
    """The results of an earlier run."""
    results = Results(path, schema)
    with results.connect():
        return results
