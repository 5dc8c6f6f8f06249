"""One part's risk sets: the scripts of `sql/2_risk_sets` in order, each followed by its checks."""

from dataclasses import replace
from typing import NamedTuple

from riskset.engine.database import Database, Row
from riskset.engine.parts import Part
from riskset.engine.totals import Largest
from riskset.errors import ConfigError
from riskset.plan.plan import DatedTable, Plan
from riskset.plan.statuses import canonical

IRREGULAR_ROWS_LISTED = 1_000
FEW_THREADS = 4
TRIAL_STEP = " (in step checks/trial)"


class Offence(NamedTuple):
    cases: int
    ids: list[object]


class Report(NamedTuple):
    """What building found. Reports of several parts add up."""

    counts: dict[str, int]
    defects: dict[str, int]  # rows, by what is wrong with them
    unlisted: dict[object, int]  # rows, by status
    offences: dict[tuple[str, ...], Offence]
    extent: dict[str, Largest]
    exclusions: dict[str, tuple[int, int, int]]
    ages: dict[tuple[str, int], tuple[float, float, Largest]]
    irregular: list[Row]

    @property
    def intervals(self) -> range:
        return range(-self.extent["-first"].value, self.extent["last"].value + 1) if self.extent else range(0)


def build(part: Part, plan: Plan, audit: bool) -> Report:
    """Makes no spells if a check fails. With `audit`, irregular rows are listed."""
    report = Report({}, {}, {}, {}, {}, {}, {}, [])
    with part.database(of_sources=True) as db:
        _read_followup(db, plan, report)
        if audit:
            report.irregular.extend(db.rows("checks/irregular_rows", plan=plan, most=IRREGULAR_ROWS_LISTED))
        _join_rows(db, plan, report)
        clocks = {name: clock for table in plan.dated for name, clock in _read_dated(db, plan, table, report).items()}
        if report.defects or report.unlisted or report.offences or len(report.intervals) > plan.most_intervals:
            return report
        _make_spells(db, plan, clocks)
        _count(db, plan, clocks, report)
        part.keep(db, ["spells", "excluded", *["observed"] * plan.weighted])
    return report


def spell_types(db: Database, plan: Plan) -> dict[str, str]:
    """Bind the history to empty tables, so that its errors come before the heavy work. Returns the spells' columns."""
    clocks = {name: name for table in plan.measurements for name in table.columns}
    db.run("2_risk_sets/01_grid", plan=plan)
    try:
        return db.types("checks/trial", plan=plan, clocks=clocks)
    except ConfigError as error:
        entries = [entry for step in plan.history.steps for entry in step]
        for count, entry in enumerate(entries, 1):
            shorter = replace(plan, history=replace(plan.history, steps=[[one] for one in entries[:count]]))
            try:
                db.types("checks/trial", plan=shorter, clocks=clocks)
            except ConfigError as own:
                raise ConfigError(f"{entry.key}: {str(own).splitlines()[0].removesuffix(TRIAL_STEP)}") from None
        raise error


def _read_followup(db: Database, plan: Plan, report: Report) -> None:
    db.run("2_risk_sets/01_grid", plan=plan)
    db.run("2_risk_sets/02_input", plan=plan)
    if plan.layout == "visits":
        db.run("2_risk_sets/03_visits", plan=plan)
    outcomes, rows = {}, 0
    for row in db.rows("checks/defects:census", plan=plan):
        status, outcome = row["status"], plan.statuses.outcomes.get(canonical(row["status"]))
        rows += row["rows"]
        if row["defect"]:
            report.defects[row["defect"]] = report.defects.get(row["defect"], 0) + row["rows"]
        elif outcome is None and not row["unread"]:
            report.unlisted[status] = row["rows"]
        outcomes[status] = outcome
    report.counts["input_rows"] = rows
    db.run("2_risk_sets/04_followup", plan=plan, sound=not report.defects, outcomes=sorted(outcomes.items(), key=str))


def _join_rows(db: Database, plan: Plan, report: Report) -> None:
    in_order = _in_order(db, "followup", "_id", "_entry")
    if plan.layout != "people":
        db.run("2_risk_sets/05_edges", plan=plan, in_order=in_order)
    for row in () if in_order and plan.layout == "people" else db.rows("checks/people", plan=plan):
        report.offences[row["fault"],] = Offence(row["people"], row["ids"])
    db.run("2_risk_sets/06_stretches", plan=plan)
    if plan.layout != "people":
        report.counts.update(db.row("checks/gaps"))
    extent = db.row("checks/extent", plan=plan)
    if extent["stretches"]:
        report.extent.update({"-first": Largest(-extent["first_t"]), "last": Largest(extent["last_t"])})


def _in_order(db: Database, relation: str, person: str, time: str) -> bool:
    # Threads enough would sort faster than one of them reads in order.
    return db.budget.threads <= FEW_THREADS and not db.rows("checks/disorder", relation=relation, id=person, time=time)


def _read_dated(db: Database, plan: Plan, table: DatedTable, report: Report) -> dict[str, str]:
    """Returns each measured column's clock: the column whose times it shares."""
    db.run("2_risk_sets/08_dated", plan=plan, table=table)
    census = db.row("checks/dated:census", table=table)
    report.counts[f"unmatched {table.key}"], report.counts[f"matched {table.key}"] = (
        census["unmatched"],
        census["matched"],
    )
    if census["incomplete"]:
        report.defects[table.key] = census["incomplete"]
    if table.variable:
        if missing := sum(census["matched"] - filled for filled in census["filled"]):
            report.offences["no_amount", table.key] = Offence(missing, [])
        return {}
    if not _in_order(db, f"{table.name}_source", table.id, table.time):
        for row in db.rows("checks/dated:conflicts", table=table):
            report.offences["conflict", table.key, row["name"]] = Offence(row["people"], row["ids"])
    full = [name for name, filled in zip(table.columns, census["filled"], strict=True) if filled == census["matched"]]
    return {name: full[0] if name in full else name for name in table.columns}


def _make_spells(db: Database, plan: Plan, clocks: dict[str, str]) -> None:
    db.run("2_risk_sets/07_covered", plan=plan)
    for table in plan.records:
        db.run("2_risk_sets/09_records", plan=plan, table=table)
    db.run("2_risk_sets/10_carried", plan=plan, clocks=clocks)
    db.run("2_risk_sets/11_history", plan=plan, clocks=clocks)
    if plan.rules:
        db.run("2_risk_sets/12_rules", plan=plan)
    db.run("2_risk_sets/13_excluded", plan=plan)
    if plan.weighted:
        db.run("2_risk_sets/14_observed", plan=plan)


def _count(db: Database, plan: Plan, clocks: dict[str, str], report: Report) -> None:
    placed = db.row("checks/spells", plan=plan)
    for row in db.rows("checks/exclusions", plan=plan, placed=placed):
        report.exclusions[row["reason"]] = row["rows"], row["people"], row["exits"]
    report.counts.update(spells=placed["spells"], censored=placed["censored"])
    if not plan.measurements:
        return
    if plan.censored_exit is None and plan.layout in ("people", "spans"):
        report.counts.update(db.row("checks/dated:exits_on_measurements", plan=plan))
    distinct = list(dict.fromkeys(clocks.values()))
    for row in db.rows("checks/measurement_ages", plan=plan, clocks=distinct):
        for name, clock in clocks.items():
            count, total, longest = row["ages"][distinct.index(clock)]
            if count:
                report.ages[name, row["t"]] = count, total, Largest(longest)
