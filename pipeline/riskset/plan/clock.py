"""Whether a study keeps time in dates or in numbers."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from riskset.config.duration import duration
from riskset.config.quoting import generated
from riskset.config.schema import Config
from riskset.config.study import Dated
from riskset.engine.database import Database
from riskset.errors import ConfigError, DataError
from riskset.plan.grid import Grid
from riskset.plan.inputs import Input

DATE_TYPES = ("DATE", "TIMESTAMP")


class Clock(NamedTuple):
    dates: bool
    by_date: bool  # whether a time of day counts from its date


def read_clock(db: Database, config: Config, inputs: list[Input], times: dict[str, tuple[str, str]]) -> Clock:
    """All times must be on one clock: all dates, or all numbers. `times` has the follow-up's SQL and types."""
    if not _has_row(db, inputs[0]):
        filtered = " and `where`" if config.followup.where else ""
        raise DataError(f"followup: {inputs[0].source.label} has no rows. Check the source{filtered}.")
    types = {f"followup.{key}": kind for key, (_, kind) in times.items()}
    for table in inputs[1:]:
        assert isinstance(table.spec, Dated)
        if (kind := table.types[generated(table.spec.time)]).startswith(DATE_TYPES) or _has_row(db, table):
            types[f"{table.key}.time"] = kind
    if config.as_of is not None:
        types["as_of"] = "DATE" if isinstance(config.as_of, date) else "DOUBLE"
    if texts := [key for key, kind in types.items() if not kind.startswith(DATE_TYPES) and not is_numeric_type(kind)]:
        remedy = "Cast it; for a time since a date, name that date under origin."
        raise ConfigError(*(f"{key} is {types[key]}, not a number or a date. {remedy}" for key in texts))
    dates = [key for key, kind in types.items() if kind.startswith(DATE_TYPES)]
    if dates and (numbers := [key for key in types if key not in dates]):
        hint = _serial_date_hint(inputs)
        raise ConfigError(f"{dates[0]} is a date but {numbers[0]} is a number. Put all times on one clock.{hint}")
    if "followup.interval" in dates:
        raise ConfigError("followup.interval must number the intervals. For dates, use entry, exit and origin.")
    if dates and "origin" not in times:
        raise ConfigError("followup.origin is missing. With dates, name each person's time zero: a column or one date.")
    if not dates and (spelled := [key for key, length in _lengths(config) if duration(length).unit]):
        remedy = f"Give it in their unit.{_serial_date_hint(inputs)}"
        raise ConfigError(*(f"{key} has a unit, but times are plain numbers. {remedy}" for key in spelled))
    has_hours = any(kind.startswith("TIMESTAMP") for key, kind in types.items() if key.endswith(".time"))
    off_midnight = " OR ".join(f"{sql} <> {sql}::DATE" for sql, kind in times.values() if kind != "DATE") or "FALSE"
    by_date = has_hours and Grid.of(config.intervals).is_whole and not _has_row(db, inputs[0], off_midnight)
    return Clock(bool(dates), by_date)


def _serial_date_hint(inputs: list[Input]) -> str:
    return "".join(table.source.serial_date_hint(f"{table.name}_loaded") for table in inputs)


def _has_row(db: Database, table: Input, condition: str = "TRUE") -> bool:
    return bool(db.rows("checks/any_row", relation=table.used, condition=condition))


def is_numeric_type(kind: str) -> bool:
    return kind.startswith(("DOUBLE", "FLOAT", "DECIMAL", "BIGNUM")) or kind.endswith(("INT", "INTEGER"))


def _lengths(config: Config) -> Iterator[tuple[str, float | str]]:
    grid, followup = config.intervals, config.followup
    lengths = {"followup.bridge": followup.bridge, "followup.visit_window": followup.visit_window}
    lengths |= {f"records.{name}.window": records.window for name, records in config.records.items()}
    lengths |= {f"weights.times.{k}": time for k, time in enumerate(config.weights.times if config.weights else ())}
    if grid:
        lengths |= {"intervals.width": grid.width, "intervals.horizon": grid.horizon}
        lengths["intervals.breaks"] = grid.breaks[-1] if grid.breaks else None
    return ((key, length) for key, length in lengths.items() if length is not None)
