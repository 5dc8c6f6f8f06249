"""Whether a study keeps time in dates or in numbers."""

from collections.abc import Iterator
from datetime import date

from riskset.config.duration import duration
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.errors import ConfigError, DataError
from riskset.plan.expressions import Checked
from riskset.plan.inputs import Input
from riskset.plan.plan import DatedTable

DATE_TYPES = ("DATE", "TIMESTAMP")


def uses_dates(
    db: Database, config: Config, inputs: list[Input], sql: dict[str, Checked], dated: list[DatedTable]
) -> bool:
    """All times must be on one clock: all dates, or all numbers."""
    times = {f"followup.{key}": checked.sql for key, checked in sql.items() if key != "status"}
    found = db.types("checks/expression:types", expressions=list(times.values()), relation=inputs[0].table)
    types = dict(zip(times, found.values(), strict=True))
    for table, source in zip(dated, inputs[1:], strict=True):
        if source.types[table.time].startswith(DATE_TYPES) or not _is_empty(db, source):
            types[f"{table.key}.time"] = source.types[table.time]
    if config.as_of is not None:
        types["as_of"] = "DATE" if isinstance(config.as_of, date) else "DOUBLE"
    if _is_empty(db, inputs[0]):
        raise DataError(f"followup: {inputs[0].source.label} has no rows. Check the source.")
    if texts := [key for key, kind in types.items() if not kind.startswith(DATE_TYPES) and not is_number(kind)]:
        remedy = "Cast it; for a time since a date, name that date under origin."
        raise ConfigError(*(f"{key} is {types[key]}, not a number or a date. {remedy}" for key in texts))
    dates = [key for key, kind in types.items() if kind.startswith(DATE_TYPES)]
    if dates and (numbers := [key for key in types if key not in dates]):
        raise ConfigError(f"{dates[0]} is a date but {numbers[0]} is a number. Put all times on one clock.")
    if "followup.interval" in dates:
        raise ConfigError("followup.interval must number the intervals. For dates, use entry, exit and origin.")
    if dates and "origin" not in sql:
        raise ConfigError("followup.origin is missing. With dates, name each person's time zero: a column or one date.")
    if not dates and (spelled := [key for key, length in _lengths(config) if duration(length).unit]):
        raise ConfigError(
            *(f"{key} has a unit, but times are plain numbers. Give it in their unit." for key in spelled)
        )
    return bool(dates)


def _is_empty(db: Database, table: Input) -> bool:
    return not db.rows("checks/expression:any_row", relation=table.table)


def is_number(kind: str) -> bool:
    return kind.startswith(("DOUBLE", "FLOAT", "DECIMAL", "BIGNUM")) or kind.endswith(("INT", "INTEGER"))


def _lengths(config: Config) -> Iterator[tuple[str, float | str]]:
    grid, followup = config.intervals, config.followup
    lengths = {"followup.bridge": followup.bridge, "followup.visit_window": followup.visit_window}
    lengths |= {f"records.{name}.window": records.window for name, records in config.records.items()}
    if grid:
        lengths |= {"intervals.width": grid.width, "intervals.horizon": grid.horizon}
        lengths["intervals.breaks"] = grid.breaks[-1] if grid.breaks else None
    return ((key, length) for key, length in lengths.items() if length is not None)
