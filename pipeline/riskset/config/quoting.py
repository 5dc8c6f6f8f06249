"""Users' names and values, written so that SQL reads them as nothing else."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any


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


def enum_type(levels: Iterable[Any]) -> str:
    return f"ENUM({', '.join(map(literal, dict.fromkeys(levels)))})"


def generated(name: str, prefix: str = "x") -> str:
    """What a study's column is called in SQL. Users choose only what follows the prefix, so it meets none of ours."""
    return f"{prefix}_{name.strip().lower()}"


def column(name: str, prefix: str = "x") -> str:
    return identifier(generated(name, prefix))


def select_list(columns: Mapping[str, str], indent: int = 4) -> str:
    """From each column's name and SQL."""
    names = {name: name if re.fullmatch("[a-z][a-z0-9]*_[a-z0-9_]+", name) else identifier(name) for name in columns}
    items = [sql if sql == identifier(name) else f"{sql} AS {names[name]}" for name, sql in columns.items()]
    return (",\n" + " " * indent).join(items)
