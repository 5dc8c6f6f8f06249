"""From a config and its sources' headers to a plan. Every config error that the headers can show is raised here."""

from collections.abc import Iterable
from dataclasses import replace

from riskset.config.duration import duration
from riskset.config.quoting import identifier, literal
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.errors import collecting
from riskset.plan.clock import uses_dates
from riskset.plan.expressions import Checked, Checker
from riskset.plan.formula import column
from riskset.plan.grid import Grid
from riskset.plan.history import Names, resolve_history
from riskset.plan.inputs import Input, dated_table, followup_key
from riskset.plan.models import plan_models
from riskset.plan.plan import DatedTable, Plan
from riskset.plan.statuses import Statuses
from riskset.sources import Role

SMALL_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER")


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
                sql |= (
                    {key: followup_key(own, checker, key, text)} if (text := getattr(followup, key)) is not None else {}
                )
        for table, spec in zip(others, [*config.measurements, *config.records.values()], strict=True):
            with attempt():
                dated.append(dated_table(table, spec, checker))

    columns = [name for name in own.source.columns if name.lower() != "t" or own.roles.get(name) != "time"]
    names = Names(checker, columns, _future(sql, ids["id"]), dates="origin" in sql)
    shown = resolve_history(config, names, models, dated, ids["id"])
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
        dates=uses_dates(db, config, inputs, sql, dated),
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


def _future(sql: dict[str, Checked], person: str) -> dict[str, str]:
    """Each column that exit or status reads, with that key. A person's id, origin and entry are known all the same."""
    known = {identifier(person), *(sql[key].sql for key in ("origin", "entry") if key in sql)}
    readers = [key for key in ("status", "exit") if key in sql]
    known -= {sql[key].sql for key in readers}
    return {name: key for key in readers for name in sql[key].columns if identifier(name) not in known}
