"""What the data did wrong, in words: the cause, the place and the remedy."""

from collections.abc import Iterator, Sequence

from riskset.config.study import Followup
from riskset.engine.database import Database
from riskset.errors import ConfigError, counted, some, suggestion
from riskset.plan.grid import MOST_INTERVALS
from riskset.plan.inputs import Input
from riskset.plan.models import MOST_PARAMETERS
from riskset.plan.plan import Plan
from riskset.risksets.building import Offence, Report

ENOUGH_TO_TELL = 20
CONSTANT_IN_A_PERSON = {"_origin": "origin", "_cluster": "cluster", "_weight": "sampling_weight"}


def data_problems(db: Database, followup: Followup, plan: Plan, inputs: Sequence[Input], report: Report) -> list[str]:
    problems = [
        *_defects(db, followup, plan, inputs, report),
        *_unlisted(followup, report),
        *(_offence(plan, kind, offence) for kind, offence in report.offences.items()),
    ]
    if not problems and len(report.intervals) > plan.most_intervals:
        raise ConfigError(
            f"Follow-up spans {len(report.intervals):,} intervals, and the limit is {MOST_PARAMETERS:,} with an "
            f"intercept each, or {MOST_INTERVALS:,} with a baseline such as rcs(t, 5). Is intervals.width in the unit "
            "of the times? If an exit such as 9999-12-31 means 'still followed', set intervals.horizon or as_of."
        )
    return problems or list(_questions(plan, report.counts))


def ids_of(ids: Sequence[object]) -> str:
    return f"id {some(sorted(ids, key=lambda one: (isinstance(one, str), one)))}"


def _defects(db: Database, followup: Followup, plan: Plan, inputs: Sequence[Input], report: Report) -> Iterator[str]:
    if not report.defects:
        return
    db.run("2_risk_sets/02_input", plan=plan)
    end = {"periods": "interval", "visits": "visit"}.get(plan.layout, "exit")
    keys = {"id": "id", "origin": "origin", "exit": end, "entry": "entry", "cluster": "cluster"}
    what = {defect: f"no usable {key} ('{getattr(followup, key)}')" for defect, key in keys.items()} | {
        "weight": f"a sampling weight ('{followup.sampling_weight}') that is missing or not above 0",
        "fraction": f"an interval ('{followup.interval}') that is not a whole number",
        "backwards": f"an exit ('{followup.exit}') before the entry ('{followup.entry or followup.origin or 0}')",
    }
    for row in db.rows("checks/defects:places", plan=plan):
        defect, places = row["defect"], some([inputs[0].source.place(number) for number in row["rows"]], 3)
        ids = f" ({ids_of(row['ids'])})" if row["ids"] else ""
        open_ended = " If the person is still followed, set as_of." if defect == end == "exit" else ""
        yield (
            f"followup: {counted(report.defects.get(defect, len(row['rows'])), 'row')} with {what[defect]}, at "
            f"{places}{ids}. Correct or remove such rows.{open_ended}"
        )
    for table, own in zip(plan.dated, inputs[1:], strict=True):
        if count := report.defects.get(table.key):
            rows = db.row("checks/defects:dated_places", table=table)["rows"]
            yield (
                f"{table.key}: {counted(count, 'row')} with no id ('{table.id}') or no time ('{table.time}'), at "
                f"{some([own.source.place(number) for number in rows], 3)}. Correct or remove such rows."
            )


def _unlisted(followup: Followup, report: Report) -> Iterator[str]:
    if report.unlisted:
        commonest = sorted(report.unlisted, key=lambda status: (-report.unlisted[status], str(status)))
        shown = [
            f"{'null' if status is None else repr(status)} ({counted(report.unlisted[status], 'row')})"
            for status in commonest
        ]
        listed = map(str, [*followup.censored, *followup.event, *followup.other])
        yield (
            f"followup.status has values that the config does not list: {some(shown, 20)}. List each under censored, "
            f"event or other.{suggestion(str(commonest[0] or ''), listed)}"
        )


def _offence(plan: Plan, kind: tuple[str, ...], offence: Offence) -> str:
    who = f"{counted(offence.cases, 'person', 'people')} ({ids_of(offence.ids)})"
    match kind:
        case ("duplicate",):
            return f"followup: duplicate rows for {who}. Keep one row a person, or name entry for start-stop rows."
        case ("overlap",):
            inclusive = " With exit_inclusive, a row covers its exit day too." if plan.exit_inclusive else ""
            return f"followup: duplicate or overlapping rows for {who}. Remove or merge them.{inclusive}"
        case ("conflict", key, name):
            return (
                f"{key}: two different values of '{name}' at one time for {who}. Keep one, or average them in a query."
            )
        case ("no_amount", key):
            return f"{key}: {counted(offence.cases, 'record')} with nothing to sum. Fill them in, or set where."
    return f"followup.{CONSTANT_IN_A_PERSON[kind[0]]} differs between the rows of {who}. Give each person one value."


def _questions(plan: Plan, counts: dict[str, int]) -> Iterator[str]:
    """Data that can be read in two ways, where the config has not said which."""
    if plan.layout == "spans" and plan.exit_inclusive is None:
        pairs, one_day = counts["rows"] - counts["last_rows"], counts["one_day_gaps"]
        if one_day > pairs / 2 and (plan.dates or one_day >= ENOUGH_TO_TELL):
            yield (
                f"{one_day:,} of the {pairs:,} rows that have a next one end one day before it begins. If the exit day "
                "is covered, set followup.exit_inclusive: true; if these are real gaps, set it to false."
            )
    exits, on_measurement = counts.get("exits", 0), counts.get("on_measurement", 0)
    if exits >= ENOUGH_TO_TELL and on_measurement > exits / 2:
        yield (
            f"{on_measurement:,} of {exits:,} censored exits fall on the person's own measurement. If the exit is the "
            "last time that they were seen, set followup.censored_exit: last_seen; if it is when they were lost, set "
            "it to when_lost."
        )
