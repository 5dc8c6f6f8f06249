"""From a config and its sources' headers to a plan. Every config error that the headers can show is raised here."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from riskset.cohort.expressions import Checked, Checker
from riskset.cohort.formula import column
from riskset.cohort.grid import Grid
from riskset.cohort.history import RESULT_COLUMNS, Names, own_name, shown_name
from riskset.cohort.models import INTERVALS, ModelPlan, plan_models
from riskset.cohort.plan import DatedTable, Plan
from riskset.cohort.statuses import Statuses
from riskset.config.analysis import Cause
from riskset.config.duration import duration
from riskset.config.schema import Config
from riskset.config.source import Sourced
from riskset.config.study import Dated, Measurements, Records
from riskset.errors import ConfigError, DataError, collecting, suggestion
from riskset.sources import Role, Source, open_source
from riskset.warehouse.database import Database
from riskset.warehouse.templates import identifier, literal

ROLES_BY_PRECEDENCE: tuple[Role, ...] = ("id", "time", "value", "status")
SMALL_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER")
DATE_TYPES = ("DATE", "TIMESTAMP")


@dataclass
class Input:
    """A source, and the columns that the study reads from it."""

    name: str
    key: str
    spec: Sourced
    source: Source
    roles: dict[str, Role] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    @property
    def table(self) -> str:
        return f"{self.name}_source"

    def find(self, name: str) -> str | None:
        return next((own for own in self.source.columns if own.lower() == name.strip().lower()), None)

    def use(self, name: str, role: Role, key: str) -> str:
        if (own := self.find(name)) is None:
            hint = suggestion(name, self.source.columns) or f" Its columns are {', '.join(self.source.columns[:30])}."
            raise ConfigError(f"{self.key}.{key}: {self.source.label} has no column '{name}'.{hint}")
        self.roles[own] = min(role, self.roles.get(own, role), key=ROLES_BY_PRECEDENCE.index)
        return own

    def expression(self, checker: Checker, text: str, role: Role, key: str) -> Checked:
        """A column's name, or else SQL over the columns."""
        if self.find(text) or text.isidentifier():
            own = self.use(text, role, key)
            return Checked(identifier(own), (own,), frozenset())
        checked = checker.check(text, f"{self.key}.{key}")
        return replace(checked, columns=tuple(self.use(name, "value", key) for name in checked.columns))


def open_inputs(db: Database, config: Config) -> list[Input]:
    """The follow-up, then the measurements, then the records."""
    followup = config.followup
    own = [followup.id, followup.exit, followup.entry, followup.interval, followup.visit, followup.status]
    wanted: list[tuple[str, str, Sourced, Sequence[object]]] = [("followup", "followup", followup, own)]
    for number, table in enumerate(config.measurements):
        wanted.append((f"measurements_{number}", f"measurements[{number}]", table, [table.id, table.time]))
    for number, (name, records) in enumerate(config.records.items()):
        wanted.append((f"records_{number}", f"records.{name}", records, [records.id, records.time]))
    inputs = []
    with collecting() as attempt:
        for name, key, spec, mentions in wanted:
            with attempt():
                words = [word for word in mentions if isinstance(word, str)]
                source = open_source(db, spec, key, words, lock_timeout=config.lock_timeout)
                inputs.append(Input(name, key, spec, source))
    return inputs


def make_plan(db: Database, config: Config, inputs: list[Input]) -> Plan:
    """Also loads each input, with the columns that the plan reads."""
    followup, (own, *others), checker = config.followup, inputs, Checker(db)
    statuses = Statuses.of(config)
    dated: list[DatedTable] = []
    sql: dict[str, Checked] = {}
    ids: dict[str, str] = {}
    with collecting() as attempt:
        with attempt():
            models = plan_models(config, len(statuses.events))
        direct: dict[str, Role] = {"id": "id", "cluster": "id", "sampling_weight": "value"}
        for key, role in direct.items():
            with attempt():
                ids |= {key: own.use(name, role, key)} if (name := getattr(followup, key)) else {}
        for key in ("exit", "interval", "visit", "entry", "origin", "status"):
            with attempt():
                sql |= {key: _resolved(own, checker, key, text)} if (text := getattr(followup, key)) is not None else {}
        for table, spec in zip(others, [*config.measurements, *config.records.values()], strict=True):
            with attempt():
                dated.append(_dated(table, spec, checker))

    future = {name: key for key in ("status", "exit") if key in sql for name in sql[key].columns}
    known_at_entry = [
        ids["id"],
        *(name for key in ("origin", "entry") if (name := own.find(str(getattr(followup, key))))),
    ]
    future = {
        name: key for name, key in future.items() if name not in known_at_entry or sql[key].sql == identifier(name)
    }
    columns = [name for name in own.source.columns if name.lower() != "t" or own.roles.get(name) != "time"]
    names = Names(checker, columns, future, dates="origin" in sql)
    shown = _resolve_history(config, names, models, dated, ids["id"])
    for name in names.read:
        own.use(name, "value", "source")
    with collecting() as attempt:
        for table in inputs:
            with attempt():
                table.types = table.source.load(table.table, table.roles)
    dated = [
        replace(one, id_type=table.types[one.id], columns=_widened(one.columns, table, names))
        for one, table in zip(dated, others, strict=True)
    ]

    weights, end = config.weights, next(sql[key] for key in ("exit", "interval", "visit") if key in sql)
    return Plan(
        layout=followup.layout,
        grid=Grid.of(config.intervals),
        statuses=statuses,
        models=models,
        id=ids["id"],
        id_type=own.types[ids["id"]],
        exit=end.sql,
        entry=sql["entry"].sql if "entry" in sql else None,
        origin=sql["origin"].sql if "origin" in sql else None,
        status=f"{sql['status'].sql}::VARCHAR" if "status" in sql else None,
        cluster=ids.get("cluster"),
        sampling_weight=ids.get("sampling_weight"),
        as_of=None if config.as_of is None else literal(config.as_of),
        dates=_uses_dates(db, config, inputs, sql, dated),
        covariates=_widened(names.read, own, names),
        event_first=followup.ties == "event_first",
        censored_exit=followup.censored_exit,
        exit_inclusive=followup.exit_inclusive,
        visit_window=None if followup.visit_window is None else duration(followup.visit_window),
        bridge=None if followup.bridge is None else duration(followup.bridge),
        gaps=followup.gaps,
        censors_gaps=followup.censors_gaps,
        measurements=dated[: len(config.measurements)],
        records=dated[len(config.measurements) :],
        history=names.history,
        shown=shown,
        groups=[column(name) for name in config.diagnostics.groups or ()],
        balance=[column(name) for name in weights.balance] if weights else [],
        weighted=weights is not None,
        group=weights.by.strip() if weights and weights.by else None,
    )


def _widened(columns: Iterable[str], table: Input, names: Names) -> dict[str, str]:
    """Their types. A small integer would overflow in an expression as plain as age * age."""
    read = names.history.reads
    return {c: "BIGINT" if c.lower() in read and table.types[c] in SMALL_INTEGERS else table.types[c] for c in columns}


def _resolved(own: Input, checker: Checker, key: str, text: object) -> Checked:
    if isinstance(text, float) and own.find(f"{text:g}"):
        text = f"{text:g}"
    if isinstance(text, str) and not own.find(text):
        with suppress(ValueError):
            text = datetime.fromisoformat(text)
    if isinstance(text, str):
        return own.expression(checker, text, "status" if key == "status" else "time", key)
    return Checked(literal(text), (), frozenset())


def _dated(table: Input, spec: Dated, checker: Checker) -> DatedTable:
    person, time = table.use(spec.id, "id", "id"), table.use(spec.time, "time", "time")
    found = DatedTable(table.name, table.key, person, "", time, {})
    if isinstance(spec, Measurements):
        columns = spec.columns or [name for name in table.source.columns if name and name not in (person, time)]
        if not columns:
            raise ConfigError(f"{table.key}: {table.source.label} has no column to carry forward.")
        return replace(found, columns={table.use(name, "value", "columns"): "" for name in columns})
    assert isinstance(spec, Records)
    return replace(
        found,
        columns={own_name(table.use(spec.column, "value", "column"), table.key): ""} if spec.column else {},
        where=spec.where and table.expression(checker, spec.where, "value", "where").sql,
        variable=table.key.removeprefix("records."),
        aggregate=spec.aggregate,
        window=None if spec.window is None else duration(spec.window),
    )


def _resolve_history(
    config: Config, names: Names, models: list[ModelPlan], dated: list[DatedTable], person: str
) -> list[str]:
    """Returns the columns that `risk_set` shows."""
    with collecting() as attempt:
        for table in dated:
            for name in [table.variable] if table.variable else table.columns:
                with attempt():
                    names.define(name, table.key, measured=not table.variable)
            names.history.moves |= table.aggregate == "since_last"
        for name, expression in config.history.items():
            with attempt():
                names.add(shown_name(name, f"history.{name}"), expression, f"history.{name}")
        shown = list(names.defined.values())
        for name, key in _columns_read(config, models):
            with attempt():
                if (own := names.resolve(name, key)) == person and own.lower() not in names.defined:
                    raise ConfigError(f"{key}: '{name}' is the person's id, which cannot be a covariate. Remove it.")
                shown.append(shown_name(own, key))
        for model in models:
            names.history.moves |= any(factor.uses_t for factor in model.covariates)
            for factor in (factor for factor in model.factors if factor.uses_t and factor is not INTERVALS):
                with attempt():
                    names.mention_t("T" if identifier("T") in factor.sql else "t", model.key)
            if model.parent:
                continue
            if model.eligible and model.settings.eligible:
                with attempt():
                    read = names.add(model.eligible, model.settings.eligible, f"{model.key}.eligible", condition=True)
                    shown += [name for name in read if name.lower() not in RESULT_COLUMNS]
            if isinstance(model.settings, Cause) and model.settings.rule:
                with attempt():
                    names.add(f"_rule_{model.cause}", model.settings.rule, f"{model.key}.rule", condition=True)
    return list(dict.fromkeys(shown))


def _columns_read(config: Config, models: list[ModelPlan]) -> Iterator[tuple[str, str]]:
    for model in models:
        yield from ((name, model.key if model.parent else f"{model.key}.formula") for name in model.columns)
    yield from ((name, "diagnostics.groups") for name in config.diagnostics.groups or ())
    if weights := config.weights:
        yield from ((name, "weights.balance") for name in weights.balance)
        yield from [(weights.by, "weights.by")] if weights.by else []


def _uses_dates(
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
