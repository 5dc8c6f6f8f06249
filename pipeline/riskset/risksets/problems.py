"""What the data did wrong, in words: the cause, the place and the remedy."""

from collections.abc import Iterator, Sequence

from riskset.config.study import Followup
from riskset.engine.database import Database
from riskset.errors import ConfigError, counted, ids_of, some, suggestion
from riskset.plan.grid import MOST_INTERVALS
from riskset.plan.inputs import Input
from riskset.plan.joining import nobody_matches
from riskset.plan.models import MOST_PARAMETERS
from riskset.plan.plan import Plan
from riskset.risksets.building import Census, Offence, read_input


def data_problems(db: Database, followup: Followup, plan: Plan, inputs: Sequence[Input], census: Census) -> list[str]:
    """Any of these means that no risk sets can be made."""
    return [
        *_defects(db, followup, plan, inputs, census),
        *_unlisted(followup, census),
        *(_offence(plan, kind, offence) for kind, offence in census.offences.items()),
    ]


def unmatched_tables(inputs: Sequence[Input], census: Census) -> list[str]:
    """A table may mostly hold other people, and `where` may pick none of ours, but else it has the wrong ids."""
    counts = census.counts
    specs = [(f"records.{name}", entry) for table in inputs for name, entry in table.entries.items()]
    unfiltered = [table.key for table in inputs[1:] if not (table.entries or table.spec.where)]
    unfiltered += [key for key, spec in specs if not spec.where]
    return [nobody_matches(key) for key in unfiltered if counts[f"unmatched {key}"] and not counts[f"matched {key}"]]


def require_few_enough_intervals(plan: Plan, census: Census) -> None:
    if len(census.intervals) > plan.most_intervals:
        raise ConfigError(
            f"Follow-up spans {len(census.intervals):,} intervals, and the limit is {MOST_PARAMETERS:,} with an "
            f"intercept each, or {MOST_INTERVALS:,} with a baseline such as rcs(t, 5). Is intervals.width in the unit "
            "of the times? Widen it, or set intervals.horizon."
        )


def _defects(db: Database, followup: Followup, plan: Plan, inputs: Sequence[Input], census: Census) -> Iterator[str]:
    if not census.defects:
        return
    read_input(db, plan)
    end = {"periods": "interval", "visits": "visit"}.get(plan.layout, "exit")
    keys = {"id": "id", "origin": "origin", "exit": end, "entry": "entry", "cluster": "cluster"}
    what = {defect: f"no usable {key} ('{getattr(followup, key)}')" for defect, key in keys.items()} | {
        "weight": f"a sampling weight ('{followup.sampling_weight}') that is missing or not above 0",
        "fraction": f"an interval ('{followup.interval}') that is not a whole number",
        "backwards": f"an exit ('{followup.exit}') before the entry ('{followup.entry or followup.origin or 0}')",
    }
    for row in db.rows("checks/defect_places"):
        defect, places = row["defect"], some([inputs[0].source.place(number) for number in row["rows"]], 3)
        ids = f" ({ids_of(row['ids'])})" if row["ids"] else ""
        open_ended = " If the person is still followed, set as_of." if defect == end == "exit" else ""
        yield (
            f"followup: {counted(census.defects.get(defect, len(row['rows'])), 'row')} with {what[defect]}, at "
            f"{places}{ids}. Correct or remove such rows.{open_ended}"
        )
    for table, own in zip(plan.dated, inputs[1:], strict=True):
        for key, numbers in table.entries.items():
            if count := census.defects.get(key):
                rows = db.row("checks/dated:places", table=table, numbers=numbers)["rows"]
                yield (
                    f"{key}: {counted(count, 'row')} with no id ('{own.id}') or no time ('{table.time}'), at "
                    f"{some([own.source.place(number) for number in rows], 3)}. Correct or remove such rows."
                )


def _unlisted(followup: Followup, census: Census) -> Iterator[str]:
    if census.unlisted:
        commonest = sorted(census.unlisted, key=lambda status: (-census.unlisted[status], str(status)))
        shown = [
            f"{'null' if status is None else repr(status)} ({counted(census.unlisted[status], 'row')})"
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
            inclusive = " With exit_inclusive, a row covers its exit day too." if plan.exit_day else ""
            return f"followup: duplicate or overlapping rows for {who}. Remove or merge them.{inclusive}"
        case ("conflict", key, name):
            return (
                f"{key}: two different values of '{name}' at one time for {who}. Keep one, or average them in a query."
            )
        case ("treatment", fault):
            return _treatment_offence(plan, fault, who)
        case ("no_amount", key):
            return f"{key}: {counted(offence.cases, 'record')} with nothing to sum. Fill them in, or set where."
    return f"followup.{kind[0]} differs between the rows of {who}. Give each person one value."


def _treatment_offence(plan: Plan, fault: str, who: str) -> str:
    assert plan.treatment is not None
    name = plan.treatment.settings.column
    return {
        "missing": f"treatment.column: '{name}' is missing for {who}. Fill it in under history, as with "
        f"coalesce({name}, 0), or leave them out with followup.where.",
        "changes": f"treatment.column: '{name}' changes for {who}. Set treatment.assigned: at_baseline to keep its "
        "first value, or every_interval to model starting and stopping.",
        "eligible": f"trials.eligible is NULL for {who}. Say what that means, as with coalesce(..., FALSE), or with "
        "a default in lag.",
        **{
            column: f"strategies.{strategy} gives a chance outside 0 to 1 for {who}. It must be 0 for untreated, 1 for "
            "treated, a chance in between, or NULL for usual care."
            for strategy, column in plan.treatment.strategies.items()
        },
    }[fault]
