"""The scripts in `sql/`, rendered with users' names and values quoted."""

import glob
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined

from riskset.config.quoting import identifier, literal


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(str(files("riskset.sql"))),
        bytecode_cache=FileSystemBytecodeCache(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(identifier=identifier, literal=literal, pattern=lambda path: glob.escape(str(path)))
    return environment


def render(script: str, /, **values: Any) -> str:
    """The SQL of `sql/<script>.sql`; `script:macro` renders one Jinja macro of that file."""
    name, _, macro = script.partition(":")
    template = _environment().get_template(f"{name}.sql")
    return str(getattr(template.module, macro)(**values) if macro else template.render(values)).strip()
