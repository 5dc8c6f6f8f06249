"""What DuckDB loses of Arrow's types."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from riskset.config.quoting import literal
from riskset.errors import DataError
from riskset.sources.source import Source

if TYPE_CHECKING:
    import pyarrow as pa

MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
PERIODS = {"D": "1 day", "M": "1 month", "Q-DEC": "3 months", "Y-DEC": "1 year", "A-DEC": "1 year"}


def restored(cell: str, field: pa.Field, source: Source, is_stored_as_integer: bool = False) -> str:
    """A zoned time on its own clock, a pandas Period as its first day, and a duration as one."""
    kind, extension = field.type, dict(field.metadata or {})
    if (zone := getattr(kind, "tz", None)) and not source.spec.time_zone:
        if offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)", zone):
            return f"{cell}::TIMESTAMP {offset[1]} to_minutes({60 * int(offset[2]) + int(offset[3])})"
        return f"timezone({literal(zone)}, {cell})"
    if str(kind).startswith("duration") and is_stored_as_integer:
        return f"to_microseconds(({cell} * {literal(MICROSECONDS[kind.unit])})::BIGINT)"
    # The type is pandas' own once pandas has registered it, and until then only metadata.
    if hasattr(kind, "freq") or extension.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = getattr(kind, "freq", None) or json.loads(extension[b"ARROW:extension:metadata"])["freq"]
        if frequency not in PERIODS:
            raise DataError(f"{source.key}: column '{field.name}' has pandas Periods. Save their .dt.start_time.")
        return f"(DATE '1970-01-01' + {cell} * INTERVAL '{PERIODS[frequency]}')::DATE"
    return cell
