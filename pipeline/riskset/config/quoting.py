"""Users' names and values, written so that SQL reads them as nothing else."""

import math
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
