"""One part's risk sets: the scripts of `sql/2_risk_sets` in order, each followed by its checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from riskset.config.quoting import column, generated, identifier
from riskset.engine.database import Database, Row
from riskset.engine.parts import Part
from riskset.plan.order import EVENTS, Exits, Order
from riskset.plan.plan import DatedTable, Plan
from riskset.plan.statuses import canonical
from riskset.plan.windows import lanes_of, numbers

IRREGULAR_ROWS_LISTED = 1_000
FEW_THREADS = 4
FEW_TABLES = 2
SHARE_WORTH_SORTING = 0.4  # of rows, which could instead all be read in order
LONGEST_LIFE = 150 * 365.25  # days


class Offence(NamedTuple):
    cases: int
    ids: list[object]


class Census(NamedTuple):
    """What building found. Those of several parts add up."""

    counts: dict[str, int]
    defects: dict[str, int]  # rows, by what is wrong with them
    unlisted: dict[object, int]  # rows, by status
    offences: dict[tuple[str, ...], Offence]
    ends: list[Row]  # of follow-up, as checks/exits.sql has them
    first_intervals: list[int]
    returning: list[Offence]  # people who are at risk again after an interval away
    events_after_deviation: dict[int, int]  # by cause
    clocks: list[dict[str, str]]  # each part's: for a measured column, the one whose times it shares
    irregular: list[Row]

    @property
    def intervals(self) -> range:
        last = max((row["last_t"] for row in self.ends), default=None)
        return range(0) if last is None else range(min(self.first_intervals, default=1), last + 1)

    @property
    def exits(self) -> dict[int, Exits]:
        """Within the horizon: by cause, and of all the events."""
        exits: dict[int, Exits] = {}
        for row in self.ends:
            if row["outcome"] and not row["is_past_horizon"]:
                own = exits.get(kind := max(row["outcome"], EVENTS), Exits())
                exits[kind] = Exits(own.people + row["people"], own.on_boundaries + row["on_boundaries"])
        return exits

    def is_too_long(self, plan: Plan) -> bool:
        outlives = plan.dates and not plan.grid.horizon and any(row["longest"] > LONGEST_LIFE for row in self.ends)
        return outlives or len(self.intervals) > plan.most_intervals


def build(part: Part, plan: Plan, audit: bool, home: str | None) -> Census:
    """Makes no spells if a check fails. With `audit`, irregular rows are listed.

    `home` is a table of another database, to hold the finished histories.
    """
    census = Census({}, {}, {}, {}, [], [], [], {}, [], [])
    with part.database(of_sources=True) as db:
        _find_people(db, plan, census)
        if audit:
            census.irregular.extend(db.rows("checks/irregular_rows", most=IRREGULAR_ROWS_LISTED))
        clocks = {name: own for table in plan.measurements for name, own in _read_measurements(db, plan, table, census)}
        for table in plan.records:
            _read_records(db, table, census)
        if census.defects or census.unlisted or census.offences or census.is_too_long(plan):
            return census
        changes = bool(plan.treatment and plan.treatment.changes)
        _make_histories(db, plan, clocks, None if changes else home)
        db.run("2_risk_sets/15_excluded")
        if changes:
            db.run("2_risk_sets/15_runs", plan=plan)
        _check_histories(db, plan, clocks, census)
        if plan.trials:
            _write_histories(db, "16_trials", plan, home)
            census.counts.update(db.row("checks/treatment:outside_trials"))
        elif changes:
            _write_histories(db, "16_switches", plan, home)
        if plan.has_curve:
            db.run("2_risk_sets/16_observed", plan=plan)
        census.counts.update(db.row("checks/spells"))
        part.keep(db, ["histories", "left_out", *["observed"] * plan.has_curve])
        census.clocks.append(clocks)
        if plan.dated:
            db.run("2_risk_sets/16_dropped", tables=[table.name for table in plan.dated])
            db.log.pop()  # Whoever runs the printed script may want to look at them.
    return census


@contextmanager
def spells_of(part: Part, order: Order) -> Iterator[Database]:
    """A built part's database, with the views that follow from the order within an interval."""
    with part.database() as db:
        db.run("2_risk_sets/17_ties", order=order, histories="histories", left_out="left_out")
        yield db


def define_grid(db: Database, plan: Plan) -> None:
    db.run("2_risk_sets/01_settings", plan=plan)
    db.run(f"2_risk_sets/02_clock_{'dates' if plan.dates else 'numbers'}")
    db.run("2_risk_sets/03_grid", grid=plan.grid)


def read_input(db: Database, plan: Plan) -> list[Row]:
    """Returns the count of its rows by status and defect."""
    define_grid(db, plan)
    for records in plan.records:
        db.run("2_risk_sets/04_picked", table=records)
    for table in (plan.followup, *plan.dated):
        db.run("2_risk_sets/04_stated", table=table)
    db.run(f"2_risk_sets/05_input_{plan.layout.replace('people', 'spans')}", plan=plan)
    return db.rows("checks/defects", layout=plan.layout)


def _find_people(db: Database, plan: Plan, census: Census) -> None:
    outcomes, counts = {}, read_input(db, plan)
    for row in counts:
        status, outcome = row["status"], plan.statuses.outcomes.get(canonical(row["status"]))
        if row["defect"]:
            census.defects[row["defect"]] = census.defects.get(row["defect"], 0) + row["rows"]
        elif outcome is None and not row["unread"]:
            census.unlisted[status] = row["rows"]
        if outcome:
            outcomes[status] = outcome
    census.counts["input_rows"] = sum(row["rows"] for row in counts)
    source = "sound_input" if census.defects else "input"
    db.run("2_risk_sets/06_followup", input=source, outcomes=sorted(outcomes.items(), key=str))
    if plan.layout == "people":
        db.run("2_risk_sets/07_people_one_row")
        faults = [] if _is_in_order(db, "followup", "id", "entry") else db.rows("checks/duplicates")
    else:
        rows, is_in_order = _rows_to_join(db, plan)
        db.run("2_risk_sets/07_people_many_rows", plan=plan, rows=rows, is_in_order=is_in_order)
        faults = db.rows("checks/overlaps", plan=plan)
        census.counts.update(db.row("checks/gaps"))
        if (first := census.counts.pop("first_t")) is not None and plan.layout == "periods":
            census.first_intervals.append(first)
    census.offences.update({(row["fault"],): Offence(row["people"], row["ids"]) for row in faults})
    census.ends.extend(db.rows("checks/exits"))


def _rows_to_join(db: Database, plan: Plan) -> tuple[str, bool]:
    """The follow-up, or as much of it as says where its stretches lie; and whether each person's are in order."""
    if plan.layout != "periods":
        return "followup", _is_in_order(db, "followup", "id", "entry")
    db.run("2_risk_sets/07_condensed_periods", plan=plan)
    left = db.row("checks/condensed")
    if (left["share"] or 0) >= SHARE_WORTH_SORTING and _is_in_order(db, "followup", "id", "entry"):
        return "followup", True
    return "condensed", bool(left["one_each"])


def _is_in_order(db: Database, relation: str, person: str, time: str) -> bool:
    # Threads enough would sort faster than one of them reads in order.
    return db.budget.threads <= FEW_THREADS and not db.rows("checks/disorder", relation=relation, id=person, time=time)


def _note_rows(census: Census, key: str, found: list[Row]) -> None:
    unmatched, matched, incomplete = (sum(row[name] for row in found) for name in ("unmatched", "id", "incomplete"))
    census.counts.update({f"unmatched {key}": unmatched, f"matched {key}": matched})
    if incomplete:
        census.defects[key] = incomplete


def _read_records(db: Database, table: DatedTable, census: Census) -> None:
    db.run("2_risk_sets/08_dated", table=table)
    by_window = {row["number"]: row for row in db.rows("checks/dated:records", table=table)}
    for key, own in table.entries.items():
        _note_rows(census, key, found := [by_window[number] for number in own if number in by_window])
        if missing := sum(row["no_amount"] for row in found):
            census.offences["no_amount", key] = Offence(missing, [])


def _read_measurements(db: Database, plan: Plan, table: DatedTable, census: Census) -> list[tuple[str, str]]:
    """Returns each column with its clock."""
    db.run("2_risk_sets/08_dated", table=table)
    _note_rows(census, table.key, [found := db.row("checks/dated:census", table=table)])
    if not _is_in_order(db, f"{table.name}_stated", "person", "moment"):
        names = {generated(name): name for name in table.columns}
        for row in db.rows("checks/dated:conflicts", table=table):
            census.offences["conflict", table.key, names[row["name"]]] = Offence(row["people"], row["ids"])
    full = [name for name in table.columns if found[generated(name)] == found["id"]]
    return [
        (name, full[0] if name in full and generated(name) not in plan.history.aged else name) for name in table.columns
    ]


def _carry(db: Database, plan: Plan, clocks: dict[str, str]) -> None:
    measured = []
    for table in plan.measurements:
        timed = {column(clocks[name]): column(clocks[name], "at") for name in table.columns}
        db.run("2_risk_sets/09_measurements", table=table, timed=timed)
        measured += [*{generated(clocks[name], "at"): None for name in table.columns}, *map(generated, table.columns)]
    tables = [f"{table.name}_changes" for table in plan.measurements]
    if len(tables) > FEW_TABLES:
        db.run("2_risk_sets/09_measured", tables=tables)
        tables = ["measured_changes"]
    latest, values = [*["span"] * (plan.layout != "people"), *measured], {name: identifier(name) for name in measured}
    sums: dict[str, str] = {}
    for table in plan.records:
        lanes = lanes_of(table.name, table.windows, db.row("checks/dated:most_records", table=table)["records"])
        db.run("2_risk_sets/09_records", table=table, lanes=lanes)
        tables.append(f"{table.name}_changes")
        latest += lanes.latest
        values |= lanes.values | {name: f"{name}::BIGINT" for name in plan.lanes if name in lanes.steps}
        sums |= {name: f"sum({name}) OVER so_far" for name in lanes.steps}
    carried = {name: f"last_value({identifier(name)} IGNORE NULLS) OVER so_far" for name in latest} | sums
    db.run(f"2_risk_sets/10_covered_{'periods' if plan.layout == 'periods' and plan.one_interval_each else 'spans'}")
    db.run("2_risk_sets/11_carried", plan=plan, tables=tables, carried=carried, values=values)


def _make_histories(db: Database, plan: Plan, clocks: dict[str, str], home: str | None = None) -> None:
    _carry(db, plan, clocks)
    if plan.exposure:
        db.run("2_risk_sets/12_exposures")
    if plan.ends_early:
        db.run("2_risk_sets/12_endings")
    _write_histories(db, "13_histories", plan, None if plan.rules else home)
    if plan.rules:
        _write_histories(db, "14_rules", plan, home)
    else:
        db.run("2_risk_sets/14_no_rules")


def _write_histories(db: Database, script: str, plan: Plan, home: str | None) -> None:
    db.run(f"2_risk_sets/{script}", plan=plan, histories=home or "histories")
    if home:
        db.run("5_publish/draft:moved", table=home)


def _check_histories(db: Database, plan: Plan, clocks: dict[str, str], census: Census) -> None:
    if census.counts.get("gaps"):
        census.returning.extend(Offence(row["people"], row["ids"]) for row in db.rows("checks/skipped_intervals"))
    if plan.measurements and plan.layout in ("people", "spans") and not plan.knows_censored_exit:
        tables = [table.name for table in plan.measurements]
        census.counts.update(db.row("checks/dated:exits_on_measurements", tables=tables))
    treatment, is_dated = plan.treatment, bool(plan.dated) or plan.layout == "spans"
    for row in db.rows("checks/treatment:faults", plan=plan) if treatment else ():
        census.offences["treatment", row["fault"]] = Offence(row["people"], row["ids"])
    # Only the rows' own times can show that something came after a change of treatment within an interval.
    sources, causes = (
        (_dated_columns(plan, own) for own in (treatment.sources, treatment.causes)) if treatment else ([], [])
    )
    may_change = bool(treatment and treatment.changes and is_dated and sources)
    if may_change and causes:
        census.counts.update(db.row("checks/treatment:values_after_change", sources=sources, causes=causes))
    is_followed = may_change and bool(plan.about("treatment"))
    if (is_followed or (plan.rules and is_dated)) and EVENTS in census.exits:
        logged = len(db.log)
        db.run("checks/deviations:open")
        for table in plan.dated:
            db.run("2_risk_sets/08_dated", table=table)
        _make_histories(db, plan, clocks)
        census.events_after_deviation.update(
            {row["cause"]: row["events"] for row in db.rows("checks/deviations:count")}
        )
        if is_followed:
            census.counts.update(db.row("checks/treatment:events_after_change", plan=plan))
        db.run("checks/deviations:close")
        del db.log[logged:]  # A check is no part of the script that builds the risk sets.


def _dated_columns(plan: Plan, columns: set[str]) -> list[tuple[DatedTable | None, str | list[int]]]:
    """Those that can change within an interval, each with its table, or None if that is the follow-up.

    A table of records comes once, with the numbers of its windows among them.
    """
    held = {generated(name): table for table in plan.measurements for name in table.columns}
    own = dict.fromkeys(plan.followup.stated if plan.layout == "spans" else ())
    windows = [(table, numbers(one for one in table.windows if one.column in columns)) for table in plan.records]
    return [
        *((table, name) for name, table in (own | held).items() if name in columns),
        *(one for one in windows if one[1]),
    ]
