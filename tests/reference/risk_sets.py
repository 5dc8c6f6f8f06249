"""Risk sets, one person and one interval at a time."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count, pairwise

import pandas as pd

from reference.clock import Clock, amount
from reference.history import EXPRESSIONS, by_person, looked_back, measured, windows_of
from reference.order import timing_of


@dataclass
class Span:
    entry: Fraction
    exit: Fraction
    values: dict
    cause: str | None = None
    event: str | None = None


@dataclass
class Person:
    id: object
    clock: Clock
    spans: list[Span]
    first: int  # the grid's first interval
    exit_t: int | None = None  # the interval in which the last exit counts; None past the horizon
    rows: list[dict] = field(default_factory=list)  # with the event row that event_first leaves out
    timings: dict = field(default_factory=dict)  # the study's, by cause

    def position(self, time):
        """Time in intervals, so that 2.5 is half way through interval 3. Past the horizon it is infinite."""
        t = self.clock.holding(time, self.first)
        if t is None:
            return float("inf")
        start, end = self.clock.boundary(t - 1), self.clock.boundary(t)
        return t - 1 + (time - start) / (end - start)


def causes_of(config):
    model = config.get("model", {})
    causes = config.get("causes") or {"censoring": {"censored": config["followup"]["censored"]}}
    return {name: model | cause for name, cause in causes.items()}


def first_interval(config):
    return 0 if "interval" in config["followup"] else 1


def span_of(row, clock, config):
    followup = config["followup"]
    if "interval" in followup:
        entry, end = clock.boundary(row[followup["interval"]] - 1), clock.boundary(row[followup["interval"]])
    elif "visit" in followup:
        entry = clock.boundary(row["scheduled"])
        end = clock.boundary(row["scheduled"] + 1) if row["scheduled"] < clock.last else entry + 1
    else:
        entry = clock.time(row[followup["entry"]]) if "entry" in followup else Fraction(0)
        end = clock.time(row[followup["exit"]]) + bool(followup.get("exit_inclusive"))
    status = row[followup["status"]]
    cause = next((name for name, cause in causes_of(config).items() if status in cause.get("censored", [])), None)
    return Span(entry, end, row, cause, status if status in followup["event"] else None)


def attended(visits, clock, followup):
    """The visit nearest to each scheduled time. Only the last one's status is read, unless the schedule ends there."""

    def off_schedule(visit, k):
        return abs(clock.time(visit[followup["visit"]]) - clock.boundary(k))

    visits, chosen = sorted(visits, key=lambda visit: visit[followup["visit"]]), {}
    for visit in visits:
        k = min(range(min(clock.last, 20) + 1), key=lambda k, visit=visit: off_schedule(visit, k))
        if k not in chosen or off_schedule(visit, k) < off_schedule(chosen[k], k):
            chosen[k] = visit | {"scheduled": k, "status": "done"}
    if max(chosen) < clock.last:
        chosen[max(chosen)]["status"] = visits[-1]["status"]
    return chosen.values()


def settle_gaps(spans, config):
    followup = config["followup"]
    censors = followup.get("gaps", "censor" if "bridge" in followup else None) == "censor"
    cause_of_gaps = next(iter(causes_of(config)))
    for span, following in pairwise(spans):
        gap = following.entry - span.exit
        if span.event or span.cause not in (None, cause_of_gaps):
            continue
        if "bridge" in followup and gap <= amount(followup["bridge"]):
            span.exit, span.cause = following.entry, None
        elif gap > 0 and censors:
            span.cause = cause_of_gaps


def followed(spans):
    """The rows from time 0 to the first censoring or event."""
    kept = []
    for span in spans:
        if span.exit >= 0:
            kept.append(span)
            if span.cause or span.event:
                break
    return kept


def covering(spans, start, last_seen):
    """The row on which a person is observed at an interval's start."""
    final = spans[-1]
    candidates = [span for span in spans if span.entry <= start < span.exit]
    if start == 0 and spans[0].entry == 0:
        candidates += [span for span in spans if span.entry == span.exit == 0]
    if last_seen and final.cause and final.exit == start:
        candidates += [span for span in spans if span.entry < span.exit == start]
    return candidates[0] if candidates else None


def exit_interval(person, last_seen):
    final = person.spans[-1]
    t = person.clock.holding(final.exit, person.first)
    if last_seen and final.cause and t is not None and final.exit == person.clock.boundary(t):
        return t + 1 if t < person.clock.last else None
    return t


def intervals_at_risk(person, last_seen):
    clock, final, exit_t = person.clock, person.spans[-1], person.exit_t
    for t in count(person.first):
        if t > clock.last or clock.boundary(t - 1) > final.exit:
            return
        start, end = clock.boundary(t - 1), clock.boundary(t)
        if span := covering(person.spans, start, last_seen):
            yield span.values | {
                "id": person.id,
                "t": t,
                "cause": final.cause if t == exit_t else None,
                "event": final.event if t == exit_t else None,
                "exposure": float(sum(max(0, min(end, s.exit) - max(start, s.entry)) for s in person.spans)),
                "length": float(end - start),
            }


def apply_rules(person, config):
    """A rule that first holds at t censors at the end of the person's last interval at risk before t."""
    rules = {name: cause["rule"] for name, cause in causes_of(config).items() if "rule" in cause}
    for row in person.rows:
        row["continues"] = row is not person.rows[-1]
    for index in range(len(person.rows)):
        broken = [name for name, rule in rules.items() if EXPRESSIONS[rule](person.rows[: index + 1])]
        if broken:
            person.rows = person.rows[:index]
            end = person.clock.boundary(person.rows[-1]["t"]) if person.rows else float("-inf")
            person.spans = [Span(s.entry, min(s.exit, end), s.values) for s in person.spans if s.entry < end]
            if person.rows:
                person.rows[-1]["cause"] = person.spans[-1].cause = broken[0]
            return


def people_of(config):
    followup = config["followup"]
    measurements = [(section, by_person(section)) for section in config.get("measurements", [])]
    records = [(name, section, by_person(section)) for name, section in windows_of(config).items()]
    last_seen, people = followup.get("censored_exit") == "last_seen", []
    for key, rows in by_person(followup).items():
        clock = Clock(config.get("intervals", {"width": 1}), rows[0].get(followup.get("origin")))
        rows = attended(rows, clock, followup) if "visit" in followup else rows
        spans = sorted((span_of(row, clock, config) for row in rows), key=lambda span: (span.entry, span.exit))
        settle_gaps(spans, config)
        person = Person(key, clock, followed(spans), first_interval(config))
        person.exit_t = exit_interval(person, last_seen) if person.spans else None
        for row in intervals_at_risk(person, last_seen) if person.spans else []:
            start = clock.boundary(row["t"] - 1)
            for section, dated in measurements:
                row |= measured(section, dated.get(key, []), clock, start)
            for name, section, dated in records:
                row[name] = looked_back(section, dated.get(key, []), clock, start)
            person.rows.append(row)
            for name, expression in config.get("history", {}).items():
                row[name] = EXPRESSIONS[expression](person.rows)
        people.append(person)
    timings = {name: timing_of(name, cause, people, followup) for name, cause in causes_of(config).items()}
    for person in people:
        person.timings = timings
        apply_rules(person, config)
    return people


def person_periods(people):
    """Every row of every person, in order. An event that comes before every cause is in no risk set."""
    events_first = all(timing.events_first for timing in people[0].timings.values())
    return pd.DataFrame(
        row | {"censored": int(row["cause"] is not None), "in_risk_set": not (row["event"] and events_first)}
        for person in people
        for row in person.rows
    )
