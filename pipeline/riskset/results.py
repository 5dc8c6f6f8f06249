"""Stored results as Python's users get them: frames, files and plots."""

from __future__ import annotations

import weakref
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from riskset.config.schema import Resources
from riskset.engine.database import explained
from riskset.engine.scratch import scratch_folder
from riskset.engine.templates import render
from riskset.errors import ConfigError, RisksetError, counted, suggestion
from riskset.report import Unit, plot, summary_html, write_report
from riskset.store.catalogue import catalogue
from riskset.store.export import export
from riskset.store.reading import StoredResults

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results(StoredResults):
    """Each table is also an attribute, as a pandas frame. No connection stays open between calls."""

    skipped = False

    @classmethod
    def temporary(cls, schema: str = "main", resources: Resources | None = None) -> Results:
        """Results whose file, still to be published to `path`, is private and lives as long as they do."""
        cleanup = ExitStack()
        results = cls(cleanup.enter_context(scratch_folder(resources)) / "results.duckdb", schema, resources)
        weakref.finalize(results, cleanup.close)
        return results

    def pandas(self, name: str) -> pd.DataFrame:
        with self.connect():
            return self.query(render("rows", relation=self._relation(name)))

    def query(self, sql: str) -> pd.DataFrame:
        with self.connect() as db, explained("query"):
            relation = db.connection.sql(sql)
            if relation is None:
                raise ConfigError("The query gives no table. Write a SELECT.")
            return relation.df()

    def export(self, name: str, file: str | Path) -> None:
        """Write a table to a .parquet, .csv or .csv.gz file."""
        with self.connect() as db:
            export(db, render("rows", relation=self._relation(name)), file, self.origins_of(file))

    def report(self, file: str | Path, files: str | Path | None = None, time_unit: Unit = None) -> None:
        """The folder `files` receives each figure as SVG and PDF, and each table as CSV."""
        write_report(self, Path(file).expanduser(), Path(files).expanduser() if files else None, time_unit)

    def plot(self, name: str, model: str | None = None, time_unit: Unit = None) -> Figure:
        return plot(self, name, model, time_unit)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in catalogue():
            raise AttributeError(f"Results have no attribute '{name}'.{suggestion(name, catalogue())}")
        with self.connect():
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
        with self.connect():
            return f"{summary_html(self)}<p>{escape(repr(self)[1:-1])}</p>"


def open_results(path: str | Path, schema: str = "main") -> Results:
    """The results of an earlier run."""
    results = Results(path, schema)
    with results.connect():
        return results
