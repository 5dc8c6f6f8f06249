"""The entries of `records` on one source: one read for them all, and a condition for each window."""

from collections.abc import Iterator
from dataclasses import replace

from riskset.config.duration import Length, duration
from riskset.config.quoting import column, generated, identifier, literal
from riskset.config.study import Each, Records
from riskset.engine.database import Database
from riskset.errors import ConfigError, DataError
from riskset.plan.clock import is_numeric_type
from riskset.plan.expressions import Checker, UserSQL
from riskset.plan.inputs import Input
from riskset.plan.windows import Window
from riskset.sources import open_source


def check_entry(table: Input, checker: Checker, name: str, entry: Records) -> None:
    own = replace(table, key=f"records.{name}")
    _where(own, checker, entry)
    if entry.column:
        own.use(entry.column, "value", "column")
    if entry.each:
        own.use(entry.each.column, "value", "each.column")


def load_records(db: Database, checker: Checker, table: Input) -> list[Input]:
    """`where` may drop rows whose cells cannot be read, or that give a column another type. If sharing a read fails
    for that or any reason, each `where` has its own, which also says best what is wrong."""
    wheres = list(dict.fromkeys(entry.where for entry in table.entries.values()))
    logged = len(db.log)
    try:
        _load(db, checker, table)
        return [table]
    except (ConfigError, DataError):
        if len(wheres) == 1:
            raise
    del db.log[logged:]
    tables = []
    for number, where in enumerate(wheres):
        entries = {name: entry for name, entry in table.entries.items() if entry.where == where}
        key, spec = f"records.{next(iter(entries))}", next(iter(entries.values()))
        source = open_source(db, spec, key, [spec.id, spec.time], table.source.lock_timeout)
        tables.append(own := Input(f"{table.name}_{number}", key, spec, source, entries=entries))
        own.use(spec.id, "id", "id")
        own.use(spec.time, "time", "time")
        for name, entry in entries.items():
            check_entry(own, checker, name, entry)
        _load(db, checker, own)
    return tables


def _load(db: Database, checker: Checker, table: Input) -> None:
    wheres = {name: _where(table, checker, entry) for name, entry in table.entries.items() if not table.spec.where}
    picks = {name: own for name, own in wheres.items() if own}
    codes = {
        window: checker.check(condition, f"records.{name}.each")
        for name, entry in table.entries.items()
        for window, condition in zip(entry.names(name), _conditions(entry.each), strict=False)
    }
    conditions = [*picks.values(), *codes.values()]
    tested = {generated(table.use(name, "value", "where")): None for own in conditions for name in own.columns}
    table.source.compared += [pair for own in conditions for pair in own.compared]
    table.load(table.table)
    if picks:
        _require_own_types(table, list(picks.values()))
    for name, entry in table.entries.items():
        for window in entry.names(name):
            condition = " AND ".join(own.reading(column) for own in (picks.get(name), codes.get(window)) if own)
            about = entry.aggregate, months_and_length(entry.window), condition or "TRUE", entry.column
            table.windows.append(Window(len(table.windows) + 1, window, f"records.{name}", *about))
    table.tested, logged = list(tested), len(db.log)
    try:
        db.run("2_risk_sets/04_picked", table=table)
    except (ConfigError, DataError) as error:
        if picks or not codes or not error.__cause__:
            raise
        types = ", ".join(f"{name[2:]} is {table.types[name]}" for name in tested)
        cause = str(error.__cause__).splitlines()[0].rpartition(" Error: ")[2]
        raise ConfigError(f"{table.key}.each: its codes do not fit {table.source.label} ({types}). {cause}") from None
    del db.log[logged:]  # Each part will run it for itself.


def _where(table: Input, checker: Checker, entry: Records) -> UserSQL | None:
    if entry.where and (name := table.find(entry.where)):
        return UserSQL(identifier(name), {0: name})
    return checker.check(entry.where, f"{table.key}.where") if entry.where else None


def _conditions(each: Each | None) -> Iterator[str]:
    for codes in each.groups.values() if each else ():
        assert each is not None
        name, texts = identifier(each.column.strip()), list(map(literal, codes))
        starts = " OR ".join(f"starts_with({name}, {text})" for text in texts)
        yield starts if each.prefixes else f"{name} IN ({', '.join(texts)})"


def _require_own_types(table: Input, wheres: list[UserSQL]) -> None:
    """A column that is text in the whole source may hold numbers in the rows that one entry reads it in."""
    as_numbers = {generated(entry.column) for entry in table.entries.values() if entry.column}
    is_mixed = not all(is_numeric_type(table.types[name]) for name in as_numbers)
    for where in wheres:
        as_text = {generated(name) for name, constant in where.compared if isinstance(constant, str)}
        others = set(map(generated, where.columns)) - as_text
        is_mixed |= any(table.types[name].startswith(("VARCHAR", "ENUM")) for name in others)
    if is_mixed:
        raise DataError(f"{table.key}: its entries need different types of one column.")


def months_and_length(length: Length | None) -> str:
    if length is None:
        return "0, NULL"
    own = duration(length)
    return f"{own.months}, 0" if own.months else f"0, {literal(float(own.amount))}"
