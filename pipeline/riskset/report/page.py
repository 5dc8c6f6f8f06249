"""The report: one HTML file that needs no other."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup

from riskset.config.duration import duration
from riskset.config.paths import is_same_file
from riskset.engine.files import replacing
from riskset.errors import ConfigError, counted
from riskset.report import wording
from riskset.report.plots import draw
from riskset.report.stored import MOST_EVENTS, MOST_GROUPS, Stored, grouped, spread

if TYPE_CHECKING:
    from riskset.results import Results

SUFFIXES = (".html", ".htm")


def write_report(results: Results, file: Path) -> None:
    """Replace `file` by the report of a run, or leave it as it was."""
    if file.suffix.lower() not in SUFFIXES or is_same_file(file, results.path):
        raise ConfigError(f"The report cannot be written to {file}. Name an .html file other than the results.")
    stored = Stored(results)
    page = _environment().get_template("report.html").render(stored=stored, svg=partial(_svg, stored))
    with replacing(file) as draft:
        draft.write_text(page, encoding="utf-8")


def _svg(stored: Stored, name: str, model: str | None = None) -> Markup | None:
    figure = draw(stored, name, model)
    # matplotlib numbers each plot's groups afresh, and a page may not hold an id twice.
    return None if figure is None else Markup(re.sub(r'<g id="[^"]*"', "<g", figure.svg()))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("riskset.report"),
        bytecode_cache=FileSystemBytecodeCache(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        boundary=wording.boundary,
        counted=counted,
        duration=duration,
        figure=wording.figure,
        fixed=wording.fixed,
        grouped=grouped,
        listing=wording.listing,
        number=wording.number,
        p_value=wording.p_value,
        percent=wording.percent,
        ratio=wording.ratio,
        shortened=wording.shortened,
        spread=spread,
    )
    environment.globals.update(most_events=MOST_EVENTS, most_groups=MOST_GROUPS)
    return environment
