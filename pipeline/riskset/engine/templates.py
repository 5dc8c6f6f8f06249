"""The scripts in `sql/`, rendered with users' names and values quoted."""

import glob
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import BytecodeCache, Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from riskset.config.quoting import column, identifier, literal, select_list


class _OptionalCache(BytecodeCache):
    """Jinja's folder of compiled templates only saves time, and may be removed or unusable at any moment."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, RuntimeError):
            FileSystemBytecodeCache().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, RuntimeError):
            FileSystemBytecodeCache().dump_bytecode(bucket)


def template_environment(folder: object, autoescape: bool = False) -> Environment:
    return Environment(
        loader=FileSystemLoader(str(folder)),
        bytecode_cache=_OptionalCache(),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


@cache
def _environment() -> Environment:
    environment = template_environment(files("riskset.sql"))
    environment.filters.update(
        identifier=identifier,
        column=column,
        columns=select_list,
        literal=literal,
        pattern=lambda path: glob.escape(str(path)),
    )
    return environment


def render(script: str, /, **values: Any) -> str:
    """The SQL of `sql/<script>.sql`; `script:macro` renders one Jinja macro of that file."""
    name, _, macro = script.partition(":")
    template = _environment().get_template(f"{name}.sql")
    return str(getattr(template.module, macro)(**values) if macro else template.render(values)).strip()
