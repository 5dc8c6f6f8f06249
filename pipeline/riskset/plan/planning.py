"""From a config and its sources to a plan. Every config error that their columns can show is raised here."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from riskset.config.duration import duration
from riskset.config.quoting import column, generated, identifier, literal
from riskset.config.schema import Config
from riskset.config.study import Covariates, Dated, Measurements, Records
from riskset.config.syntax import compared_with, parse_tree
from riskset.engine.database import Database
from riskset.errors import ConfigError, collecting
from riskset.plan import formula, spellings
from riskset.plan.clock import Clock, read_clock
from riskset.plan.comparison import define_own_columns, made_of, require_sound_outcome, resolve_treatment
from riskset.plan.expressions import Checker, UserSQL
from riskset.plan.families import families_of, written_out
from riskset.plan.grid import Grid
from riskset.plan.history import START, Names, define_history, own_name, resolve_models
from riskset.plan.inputs import Input
from riskset.plan.joining import join_covariates, misspelled_ids
from riskset.plan.models import ModelPlan, plan_models
from riskset.plan.plan import PERSON_COLUMNS, DatedTable, Plan, Table
from riskset.plan.records import check_entry, load_records, months_and_length
from riskset.plan.statuses import Statuses
from riskset.plan.windows import numbers
from riskset.sources import Role

SMALL_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER")
TIMES = ("exit", "interval", "visit", "entry", "origin")
COLUMN_KEYS: dict[str, Role] = {"id": "id", "cluster": "id", "sampling_weight": "value"}
WINDOW_TYPES = {"count": "INTEGER", "any": "INTEGER", "sum": "DOUBLE", "since_last": "DOUBLE"}
Values = dict[str, tuple[str, str]]  # each column's SQL and type


def make_plan(db: Database, config: Config, inputs: list[Input]) -> tuple[Plan, list[str]]:
    """Also loads each input, with the columns that the plan reads. Returns what must be asked of those too."""
    config = written_out(config)
    followup, own, checker = config.followup, inputs[0], Checker(db)
    statuses = Statuses.of(config)
    given: dict[str, UserSQL] = {}
    with collecting() as attempt:
        with attempt():
            models = plan_models(config)
        for key in (*COLUMN_KEYS, *TIMES, "status"):
            with attempt():
                if (text := getattr(followup, key)) is not None:
                    given[key] = _followup_key(own, checker, key, text)
        for table in (*inputs, *own.covariates):
            with attempt():
                _check_other_keys(table, checker)
            for name, entry in table.entries.items():
                with attempt():
                    check_entry(table, checker, name, entry)
    person = given["id"].columns[0] if "id" in given else "row" + "_" * max(map(len, own.columns))  # nobody's name
    is_time = own.roles.get(own.find("t") or "") == "time"
    names = Names(checker, config, [name for name in own.columns if not is_time or name.lower() != "t"], _future(given))
    _define_dated(names, inputs[1:])
    with collecting() as attempt:
        with attempt():
            define_history(config, names)
        with attempt():
            hidden = define_own_columns(config, names, models)
        with attempt():
            shown = resolve_models(config, names, models, person)
    treatment = resolve_treatment(config, names, models)
    require_sound_outcome(config, models)
    for name in names.read:
        own.use(name, "value", "source")
    _note_comparisons(config, inputs, given, [*names.compared, *_compared_in_formulas(db, models)])
    others = _load(db, checker, inputs, person, numbered="id" not in given)

    sql = {key: checked.reading(column) for key, checked in given.items()} | {"id": column(person)}
    types = checker.types_of({f"followup.{key}": own_sql for key, own_sql in sql.items()}, own.types)
    clock = read_clock(db, config, inputs, {key: (sql[key], types[f"followup.{key}"]) for key in TIMES if key in sql})
    in_expressions = {name for entry in names.history.entries for name in entry.reads}
    read = [(own, names.read), *zip(others, map(_measured, others), strict=True)]
    values = [_values(db, config, table, columns, in_expressions) for table, columns in read]
    dated = [_dated(table, own, types["followup.id"]) for table, own in zip(others, values[1:], strict=True)]
    kinds = {name: kind for own in values for name, (_, kind) in own.items()}
    kinds |= {own.column: WINDOW_TYPES[own.aggregate] for table in others for own in table.windows}
    held = names.history.types(checker, kinds)
    questions = [problem for other in others for problem in misspelled_ids(db, own, own.table, person, other)]
    for table in inputs[: 1 + len(config.measurements)] if config.similar_levels is None else ():
        questions += spellings.missed_comparisons(db, table)
    weights, grid = config.weights, Grid.of(config.intervals)
    as_of = config.as_of
    if isinstance(as_of, float) and followup.layout == "periods":
        as_of *= grid.width or 1
    plan = Plan(
        layout=followup.layout,
        grid=grid,
        statuses=statuses,
        models=models,
        followup=Table(
            own.name, own.key, own.table, _stated(sql, clock) | {name: sql for name, (sql, _) in values[0].items()}
        ),
        person_columns=tuple(key for key in PERSON_COLUMNS if key in sql),
        as_of=literal(as_of),
        dates=clock.dates,
        by_date=clock.by_date,
        exit_day=int(bool(followup.exit_inclusive)),
        last_seen=followup.censored_exit == "last_seen",
        knows_censored_exit=followup.censored_exit is not None,
        visit_window=None if followup.visit_window is None else duration(followup.visit_window).nominal,
        bridge=months_and_length(followup.bridge),
        censors_gaps=followup.censors_gaps,
        censored_may_continue=not followup.other and followup.layout != "visits",
        measurements=dated[: len(config.measurements)],
        records=dated[len(config.measurements) :],
        history=names.history,
        shown=shown,
        hidden=hidden,
        types={name: held[names.history.columns.get(name, name)] for name in map(generated, shown)},
        groups=[formula.column(name) for name in config.diagnostics.groups or ()],
        balance=[formula.column(name) for name in weights.balance] if weights else [],
        weighted=weights is not None,
        reported=sorted({grid.ending_at(time) for time in weights.times}) if weights else [],
        group=formula.column(weights.by.strip()) if weights and weights.by else None,
        treatment=treatment,
        trials=config.trials,
        outcome=config.outcome,
        compared=config.compared,
        made_of_compared=made_of(names, config.compared) if config.outcome else [],
    )
    return plan, questions


def _followup_key(own: Input, checker: Checker, key: str, text: object) -> UserSQL:
    """A column, or for a time or the status also a constant or an expression."""
    if isinstance(text, float) and own.find(f"{text:g}"):
        text = f"{text:g}"
    if isinstance(text, str) and not own.find(text) and key not in COLUMN_KEYS:
        with suppress(ValueError):
            text = datetime.fromisoformat(text)
    if not isinstance(text, str):
        return UserSQL(literal(text), {})
    if own.find(text) or text.isidentifier() or key in COLUMN_KEYS:
        name = own.use(text, COLUMN_KEYS.get(key, "status" if key == "status" else "time"), key)
        return UserSQL(identifier(name), {0: name})
    checked = checker.check(text, f"{own.key}.{key}")
    for name in checked.columns:
        own.use(name, "value", key)
    return checked


def _check_other_keys(table: Input, checker: Checker) -> None:
    spec = table.spec
    if spec.where and not table.entries and not table.find(spec.where):
        checker.check(spec.where, f"{table.key}.where")
    if table.name != "followup":
        table.use(table.id, "id", "id")
    for name in spec.columns or () if isinstance(spec, Covariates) else ():
        table.require(name, "columns")
    if isinstance(spec, Dated):
        table.use(spec.time, "time", "time")
    if isinstance(spec, Measurements):
        if not (columns := spec.columns or [name for name in table.columns if name not in table.roles]):
            raise ConfigError(f"{table.key}: {table.source.label} has no column to carry forward.")
        for name in columns:
            table.use(name, "value", "columns")


def _measured(table: Input) -> list[str]:
    if not isinstance(table.spec, Measurements):
        return []
    listed = [str(table.find(name)) for name in table.spec.columns or ()]
    return list(dict.fromkeys(listed)) or [name for name, role in table.roles.items() if role == "value"]


def _future(given: dict[str, UserSQL]) -> dict[str, str]:
    """Each column that exit or status reads, with that key. A person's id, origin and entry are known all the same."""
    readers = [key for key in ("status", "exit") if key in given]
    known = {given[key].reading(column) for key in ("id", "origin", "entry") if key in given}
    known -= {given[key].reading(column) for key in readers}
    return {name: key for key in readers for name in given[key].columns if f"({column(name)})" not in known}


def _define_dated(names: Names, tables: Sequence[Input]) -> None:
    with collecting() as attempt:
        for table in tables:
            with attempt():
                for name in _measured(table):
                    names.define(name, table.key, measured=True)
            for name, entry in table.entries.items():
                with attempt():
                    _define_windows(names, name, entry)
        for name in families_of(names.config):
            if generated(name) in {*names.defined, *names.followup, *map(generated, names.config.history)}:
                with attempt():
                    raise ConfigError(
                        f"records.{name}: a formula could mean its windows or the column '{name}'. Rename it."
                    )


def _define_windows(names: Names, name: str, entry: Records) -> None:
    key = f"records.{name}"
    for window in entry.names(own_name(name, key)):
        names.define(window, key)
        if entry.aggregate == "since_last":  # What is carried forward is the record's time.
            names.derive(window, key, f"{START} - {column(window)}", [generated(window)], "DOUBLE")
            names.history.moves = True


def _compared_in_formulas(db: Database, models: Sequence[ModelPlan]) -> Iterator[tuple[str, str | float]]:
    for factor in {factor for model in models for factor in model.covariates if factor.sql.count("(")}:
        tree = parse_tree(db.connection, f"SELECT {factor.sql}")
        yield from ((name.removeprefix("x_"), constant) for name, constant in compared_with(tree))


def _note_comparisons(
    config: Config, inputs: list[Input], given: dict[str, UserSQL], history: list[tuple[str, str | float]]
) -> None:
    """What a column is compared with tells a source whether it holds text or codes."""
    own = [pair for checked in given.values() for pair in checked.compared]
    for table in (inputs[0], *inputs[0].covariates):
        table.source.compared += [*own, *history]
    for table in inputs[1 : 1 + len(config.measurements)]:
        table.source.compared += history


def _load(db: Database, checker: Checker, inputs: list[Input], person: str, numbered: bool) -> list[Input]:
    """Returns the dated inputs. Records that cannot share a read become several, in `inputs` too."""
    own, dated = inputs[0], []
    alone = "followup_alone" if own.covariates else own.table
    with collecting() as attempt:
        with attempt():
            own.load(alone, numbered=person if numbered else None)
        for table in (*own.covariates, *(table for table in inputs[1:] if not table.entries)):
            with attempt():
                table.load(table.table)
        for table in inputs[1:]:
            with attempt():
                dated += load_records(db, checker, table) if table.entries else [table]
    if own.covariates:
        join_covariates(db, own, alone, person)
    inputs[1:] = dated
    return dated


def _stated(sql: dict[str, str], clock: Clock) -> dict[str, str]:
    end = next(sql[key] for key in ("exit", "interval", "visit") if key in sql)
    return {
        "id": sql["id"],
        "cluster": sql.get("cluster", "0"),
        "sampling_weight": f"{sql.get('sampling_weight', '1')}::DOUBLE",
        "origin": f"{sql.get('origin', '0')}::{'TIMESTAMP' if clock.dates else 'DOUBLE'}",
        "stated_entry": sql.get("entry", "NULL"),
        "stated_exit": end,
        "status": f"{sql.get('status', 'NULL')}::VARCHAR",
    }


def _values(db: Database, config: Config, table: Input, columns: Iterable[str], in_expressions: set[str]) -> Values:
    """A source's columns as the history sees them."""
    values = {}
    for name in map(generated, columns):
        sql, kind = identifier(name), table.types[name]
        if config.similar_levels == "merge":
            sql, kind = spellings.merged(db, table, name)
        if kind == "DOUBLE":
            sql = f"nullif({sql}, 'NaN'::DOUBLE)"  # which some programs write for a missing number
        elif name in in_expressions and kind in SMALL_INTEGERS:
            sql, kind = f"{sql}::BIGINT", "BIGINT"  # or it would overflow in an expression as plain as age * age
        elif kind.startswith("ENUM"):
            sql = f"{sql}::{kind}"  # a part's Parquet file keeps only the text
        values[name] = sql, kind
    return values


def _dated(table: Input, values: Values, id_type: str) -> DatedTable:
    spec = table.spec
    assert isinstance(spec, Dated)
    person, time, own = column(spec.id), column(spec.time), {name: sql for name, (sql, _) in values.items()}
    # Without a time, a row is blank only if its values are too, or it can hold nothing else.
    is_blank = " AND ".join(f"{sql} IS NULL" for sql in (time, *own.values()))
    if table.windows:
        summed = dict.fromkeys(window.amount for window in table.windows if window.amount)
        cases = [
            f"WHEN number IN {numbers(one for one in table.windows if one.amount == name)} THEN {column(name)}::DOUBLE"
            for name in summed
        ]
        amount = f"nullif(CASE {' '.join(cases)} END, 'NaN'::DOUBLE)" if cases else "NULL::BOOLEAN"
        own = {name: name for name in ("number", "aggregate", "months", "length")} | {"amount": amount}
        is_blank += f" AND if(aggregate = 'sum', {amount} IS NULL, {literal(len(table.columns) == 2)})"
    stated = {
        "person": table.id_as(id_type),
        "moment": time,
        "is_incomplete": f"{person} IS NULL OR NOT coalesce(isfinite({time}), FALSE)",
        "is_blank": is_blank,
    }
    about = spec.time, tuple(_measured(table)), tuple(table.windows), table.kind
    return DatedTable(table.name, table.key, table.used, stated | own, *about)
