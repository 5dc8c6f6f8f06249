"""The scripts in `sql/`, rendered with users' names and values quoted."""

import glob
import math
from datetime import date, datetime
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case int():
            return str(value)
        case float():
            # Without an exponent, SQL would read a decimal.
            text = repr(float(value))
            return f"'{text}'::DOUBLE" if not math.isfinite(value) else text if "e" in text else f"{text}e0"
        case datetime() | date():
            return f"TIMESTAMP '{value}'"
        case list() | tuple():
            return "[" + ", ".join(map(literal, value)) + "]"
    return "'" + str(value).replace("'", "''") + "'"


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
