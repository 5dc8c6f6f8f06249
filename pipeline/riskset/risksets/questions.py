"""Data that can be read in two ways, where the config has not said which. Each question names the key to set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import reduce
from itertools import groupby
from operator import itemgetter

import numpy as np

from riskset.config.analysis import Cause
from riskset.config.schema import Config
from riskset.engine.database import Row
from riskset.engine.parts import Part, Parts
from riskset.engine.totals import Array, added
from riskset.errors import counted, ids_of
from riskset.plan import spellings
from riskset.plan.formula import Expression
from riskset.plan.models import ModelPlan
from riskset.plan.order import ENOUGH_EXITS, Order
from riskset.plan.plan import Plan
from riskset.risksets.building import LONGEST_LIFE, Census
from riskset.risksets.factors import Frozen

RISKS_DIFFER = 0.005
EVENTS_AFTER_DEVIATION = 0.01
FAR_BEYOND, DECADE = 20, 3652  # times all other follow-up, and days


def placeholder_question(plan: Plan, census: Census) -> Iterator[str]:
    """An exit such as 9999-12-31 or 99999, which stands for "still followed" and lies far beyond the real ones."""
    if plan.grid.horizon or plan.layout not in ("people", "spans"):
        return
    bands = [list(rows) for _, rows in groupby(sorted(census.ends, key=itemgetter("band")), itemgetter("band"))]
    for number, band in enumerate(bands):
        below, beyond = ([row for rows in side for row in rows] for side in (bands[:number], bands[number:]))
        usual = max([*(row["longest"] for row in below), plan.grid.lengths(np.array([1]))[0]])
        shortest, latest = min(row["shortest"] for row in band), max(row["latest"] for row in beyond)
        is_far = shortest > FAR_BEYOND * usual and _people(below) >= max(ENOUGH_EXITS, _people(beyond))
        is_impossible = plan.dates and max(row["longest"] for row in band) > LONGEST_LIFE
        if is_far or is_impossible or (below and _looks_made_up(below, beyond)):
            exit, unit = (f"{latest:%Y-%m-%d}", " days") if plan.dates else (f"{latest:.15g}", "")
            others = f", and nobody else beyond {usual:,.6g}" if below else ""
            yield (
                f"followup: with an exit as late as {exit}, {counted(_people(beyond), 'person is', 'people are')} "
                f"followed for {shortest:,.10g}{unit} or more{others}. If that exit or its origin is a placeholder, "
                "correct it, or set as_of to the end of the data. If it is real, set intervals.horizon."
            )
            return


def _people(rows: list[Row]) -> int:
    return sum(row["people"] for row in rows)


def _looks_made_up(below: list[Row], beyond: list[Row]) -> bool:
    earliest, latest = min(row["earliest"] for row in beyond), max(row["latest"] for row in beyond)
    if isinstance(latest, datetime):
        return earliest == latest and (latest - max(row["latest"] for row in below)).days > DECADE
    return earliest == latest >= 999 and not f"{latest:.15g}".strip("9")


def questions(
    config: Config, order: Order, census: Census, parts: Parts, factors: Mapping[Expression, Frozen]
) -> list[str]:
    plan = order.plan
    return [
        *_of_exits(config, plan, census.counts),
        *_of_gaps(config, plan, census),
        *_of_deviations(plan, census),
        *_of_changes(config, census.counts),
        *(_of_levels(factors) if config.similar_levels is None else ()),
        *(_of_ties(order, census.intervals, parts) if plan.weighted else ()),
    ]


def _of_exits(config: Config, plan: Plan, counts: dict[str, int]) -> Iterator[str]:
    if plan.layout == "spans" and config.followup.exit_inclusive is None:
        pairs, one_day = counts["rows"] - counts["last_rows"], counts["one_day_gaps"]
        if one_day > pairs / 2 and (plan.dates or one_day >= ENOUGH_EXITS):
            yield (
                f"{one_day:,} of the {pairs:,} rows that have a next one end one day before it begins. If the exit day "
                "is covered, set followup.exit_inclusive: true; if these are real gaps, set it to false."
            )
    exits, on_measurement = counts.get("exits", 0), counts.get("on_measurement", 0)
    if exits >= ENOUGH_EXITS and on_measurement > exits / 2:
        yield (
            f"{on_measurement:,} of {exits:,} censored exits fall on the person's own measurement. If the exit is the "
            "last time that they were seen, set followup.censored_exit: last_seen; if it is when they were lost, set "
            "it to when_lost."
        )


def _of_gaps(config: Config, plan: Plan, census: Census) -> Iterator[str]:
    if plan.weighted and census.returning and config.followup.gaps is None:
        people, ids = reduce(added, census.returning)
        yield (
            f"{counted(people, 'person is', 'people are')} at risk again after a gap ({ids_of(ids)}), and weights "
            "across a gap need a choice. Set followup.gaps: censor to end follow-up there, or uninformative to carry "
            "the weight over it."
        )


def _of_deviations(plan: Plan, census: Census) -> Iterator[str]:
    late = {
        model.key: count
        for model in plan.causes
        if (count := census.events_after_deviation.get(model.cause))
        and isinstance(model.settings, Cause)
        and model.settings.events_after_deviation is None
    }
    if sum(late.values()) > EVENTS_AFTER_DEVIATION * census.counts["events"]:
        yield (
            f"{sum(late.values()):,} of {counted(census.counts['events'], 'event')} came after a rule was broken "
            "within their own interval. A rule is tested at an interval's start, so they would count for the strategy "
            "that was left. Use narrower intervals, or accept this with "
            f"{' and '.join(f'{key}.events_after_deviation: count' for key in late)}."
        )


def _of_changes(config: Config, counts: dict[str, int]) -> Iterator[str]:
    if (treatment := config.treatment) is None:
        return
    events, changes = counts.get("events_after_change", 0), counts.get("values_after_change", 0)
    if events > EVENTS_AFTER_DEVIATION * counts.get("all_events", 0) and not treatment.events_after_change:
        yield (
            f"{events:,} of {counted(counts['all_events'], 'event')} came after a change of treatment within their own "
            "interval. Treatment is read at an interval's start, so they would count for the one that was left. Use "
            "narrower intervals, or accept this with treatment.events_after_change: count."
        )
    if changes > EVENTS_AFTER_DEVIATION * counts.get("changes", 0) and not treatment.values_after_change:
        yield (
            f"{changes:,} of {counted(counts['changes'], 'change')} of treatment are followed, within their interval, "
            "by a new value of a confounder, which the model would take for their cause. Use narrower intervals, read "
            "the confounder through lag, or accept this with treatment.values_after_change: use."
        )


def _of_levels(factors: Mapping[Expression, Frozen]) -> Iterator[str]:
    for factor in factors.values():
        by_value = defaultdict(list)
        for level in factor.labels or ():
            by_value[level.strip().lower()].append(level)
        if alike := [own for own in by_value.values() if len(own) > 1]:
            yield spellings.question(factor.name, alike)


def _of_ties(order: Order, intervals: range, parts: Parts) -> Iterator[str]:
    deadlines = [model for model in order.plan.causes if not model.by_rule and order.is_deadline(model)]
    if not deadlines:
        return
    if not order.only_intervals:
        yield from (
            f"{model.key}: its exits lie on boundaries, after the events of their interval, but link: exponential "
            "spreads them over it. Use link: cloglog, or accept this with followup.timing: throughout."
            for model in deadlines
            if not order.events_first(model)
        )
        return
    at_risk, leaving = parts.total(_flow, order.plan, intervals)
    events = np.array([own for outcome, own in sorted(leaving.items(), reverse=True) if outcome < 0])
    if not len(events):
        return
    censored = sum(leaving.get(model.cause, 0) for model in deadlines)
    last, first = _last_risks(events, at_risk - censored), _last_risks(events, at_risk)
    if np.abs(first - last).max() > RISKS_DIFFER:
        worst = np.abs(first - last).argmax()
        yield (
            "Censorings and events are known only by their interval, and their order there moves the last risk: it is "
            f"{first[worst]:.3f} if events come first, and {last[worst]:.3f} if censoring does. Set followup.ties. It "
            "is event_first if the censored were followed to their interval's end, as in Kaplan-Meier or with a flag "
            'that means "gone after this row", and censoring_first if an event in that interval would have been missed.'
        )


def timing_question(order: Order, model: ModelPlan) -> str:
    exits = order.exits[model.cause]
    key = f"{model.key}.timing" if model.role == "cause" else "followup.timing"
    return (
        f"{exits.on_boundaries:,} of the {exits.people:,} exits of {model.name} lie on boundaries. These are probably "
        "two causes, one at a deadline or visit and one throughout: give each a status, and list both under causes. "
        f"If they are one, set {key} to throughout or {order.on_boundary}."
    )


def _flow(part: Part, plan: Plan, intervals: range) -> tuple[Array, dict[int, Array]]:
    """By interval: those at risk, and those who leave by each outcome."""
    change = np.zeros(len(intervals) + 1)
    leaving: dict[int, Array] = defaultdict(lambda: np.zeros(len(intervals)))
    with part.database() as db:
        for row in db.rows("checks/flow", plan=plan):
            change[row["t"] - intervals.start] += row["entering"]
            change[row["t"] - intervals.start + 1] -= row["leaving"]
            leaving[row["outcome"]][row["t"] - intervals.start] += row["leaving"]
    return np.cumsum(change)[:-1], dict(leaving)


def _last_risks(events: Array, at_risk: Array) -> Array:
    hazards = events / np.maximum(at_risk, 1e-9)
    return hazards @ np.append(1, np.cumprod(1 - hazards.sum(axis=0))[:-1])
