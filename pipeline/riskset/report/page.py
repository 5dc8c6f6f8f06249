"""The report: one HTML file that needs no other."""

import re
from functools import partial
from importlib.resources import files
from inspect import getmembers, isfunction
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from riskset.config.duration import duration
from riskset.config.paths import is_same_file
from riskset.engine.files import replacing
from riskset.engine.templates import template_environment
from riskset.errors import ConfigError, counted
from riskset.report import wording
from riskset.report.plots import draw
from riskset.report.stored import MOST_EVENTS, MOST_GROUPS, Stored, grouped, spread
from riskset.store.reading import StoredResults

SUFFIXES = (".html", ".htm")


def write_report(results: StoredResults, file: Path) -> None:
    """Replace `file` by the report of a run, or leave it as it was."""
    if file.suffix.lower() not in SUFFIXES or is_same_file(file, results.path):
        raise ConfigError(f"The report cannot be written to {file}. Name an .html file other than the results.")
    with results.connect():
        origins, stored = results.origins_of(file), Stored(results)
        page = _environment().get_template("report.html").render(stored=stored, svg=partial(_svg, stored))
    with replacing(file, origins) as draft:
        draft.write_text(page, encoding="utf-8")


def _svg(stored: Stored, name: str, model: str | None = None) -> Markup | None:
    figure = draw(stored, name, model)
    # matplotlib numbers each plot's groups afresh, and a page may not hold an id twice.
    return None if figure is None else Markup(re.sub(r'<g id="[^"]*"', "<g", figure.svg()))


def _environment() -> Environment:
    environment = template_environment(files("riskset.report") / "templates", autoescape=True)
    environment.filters.update(getmembers(wording, isfunction))
    environment.filters.update(counted=counted, duration=duration, grouped=grouped, spread=spread)
    environment.globals.update(most_events=MOST_EVENTS, most_groups=MOST_GROUPS)
    return environment
