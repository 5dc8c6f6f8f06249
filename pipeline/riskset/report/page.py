"""The report: one HTML file that needs no other, and on request each of its figures and tables as a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib.resources import files
from inspect import getmembers, isfunction
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from riskset.config.duration import duration
from riskset.config.paths import is_same_file
from riskset.engine.files import replacing
from riskset.engine.templates import template_environment
from riskset.errors import ConfigError, counted
from riskset.report import effect, model_tables, result_tables, wording
from riskset.report.plots import draw
from riskset.report.stored import MOST_EVENTS, MOST_GROUPS, Stored, Unit, grouped
from riskset.report.table import Table
from riskset.store.reading import StoredResults

if TYPE_CHECKING:
    from riskset.report.canvas import Plot

SUFFIXES = (".html", ".htm")


def write_report(results: StoredResults, file: Path, folder: Path | None = None, time_unit: Unit = None) -> None:
    """Replace `file` by the report of a run, or leave it as it was. `folder` receives its figures and tables."""
    if file.suffix.lower() not in SUFFIXES or is_same_file(file, results.path):
        raise ConfigError(f"The report cannot be written to {file}. Name an .html file other than the results.")
    if folder and folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder. Name the folder for the figures and tables.")
    with results.connect():
        page = _Page(Stored(results, time_unit))
        contents = {file: page.render("report.html").encode()}
        contents |= {folder / name: content for name, content in page.files()} if folder else {}
        origins = {path: results.origins_of(path) for path in contents}
    for path, content in contents.items():
        with replacing(path, origins[path]) as draft:
            draft.write_bytes(content)


def summary_html(results: StoredResults) -> str:
    """What a notebook shows: the answer, the leading model and the findings."""
    with results.connect():
        return _Page(Stored(results)).render("summary.html")


class _Page:
    """Makes the figures and tables that a template asks for, and keeps them under their files' names."""

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._plots: dict[str, tuple[Plot, str]] = {}
        self._tables: dict[str, Table] = {}

    def render(self, template: str) -> str:
        environment = template_environment(files("riskset.report") / "templates", autoescape=True)
        environment.filters.update(getmembers(wording, isfunction), counted=counted, duration=duration, grouped=grouped)
        environment.globals.update(
            stored=self.stored,
            page=self,
            headline=result_tables.headline,
            effect_terms=effect.effect_terms,
            most_events=MOST_EVENTS,
            most_groups=MOST_GROUPS,
        )
        return environment.get_template(template).render()

    def plot(self, name: str, model: str | None = None) -> tuple[str, Markup] | None:
        if (figure := draw(self.stored, name, model)) is None:
            return None
        stem, svg = _stem(name, model, self._plots), figure.svg()
        self._plots[stem] = figure, svg
        # matplotlib numbers each plot's groups afresh, and a page may not hold an id twice.
        return stem, Markup(re.sub(r'<g id="[^"]*"', "<g", svg))

    def table(self, name: str, model: str | None = None) -> tuple[str, Table] | None:
        make = getattr(result_tables, name, None) or getattr(model_tables, name)
        if (made := make(self.stored) if model is None else make(self.stored, model)) is None:
            return None
        self._tables[stem := _stem(name, model, self._tables)] = made
        return stem, made

    def files(self) -> Iterator[tuple[str, bytes]]:
        for stem, (figure, svg) in self._plots.items():
            figure.savefig(pdf := BytesIO(), format="pdf", metadata={"CreationDate": None})
            yield from {f"{stem}.svg": svg.encode(), f"{stem}.pdf": pdf.getvalue()}.items()
        for stem, table in self._tables.items():
            yield f"{stem}.csv", table.csv().encode("utf-8-sig")  # Excel needs the mark to read UTF-8.


def _stem(name: str, model: str | None, taken: dict) -> str:
    """A model's name is the user's, so only its letters and digits reach a file's."""
    stem = name if model is None else f"{name}-{re.sub(r'[^a-z0-9]', '_', model.lower())[:60]}"
    while stem in taken:
        stem += "_"
    return stem
