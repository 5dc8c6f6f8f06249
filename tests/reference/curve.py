"""The weighted Aalen-Johansen curve, one event time after another."""

from collections import Counter

import numpy as np
import pandas as pd

from reference.risk_sets import covering, first_interval
from reference.weights import sampling_weights


def aalen_johansen(spans, weight_at):
    """Steps (time, risk by event) from spans (who, entry, exit, event), each at risk on (entry, exit]."""
    surviving, risk = 1.0, Counter()
    for time in sorted({end for _, _, end, event in spans if event}):
        at_risk = {who: weight_at(who, time) for who, entry, end, _ in spans if entry < time <= end}
        total, before = sum(at_risk.values()), surviving
        for who, _, end, event in spans:
            if event and end == time and total != 0:
                risk[event] += before * at_risk[who] / total
                surviving -= before * at_risk[who] / total
        yield time, risk.copy()


def position(person, time, config):
    """Time in intervals, so that 2.5 is half way through interval 3. Past the horizon it is infinite."""
    t = person.clock.holding(time, first_interval(config))
    if t is None:
        return float("inf")
    start, end = person.clock.boundary(t - 1), person.clock.boundary(t)
    return t - 1 + (time - start) / (end - start)


def when_censoring_acts(people, config, causes):
    """'throughout' an interval, or, if it is only ever seen on boundaries, at its 'start' or its 'end'."""
    followup = config["followup"]
    by_status = {cause.name for cause in causes if "rule" not in cause.settings}
    exits = [(p.spans[-1], position(p, p.spans[-1].exit, config)) for p in people]
    inside = [final for final, at in exits if at != float("inf") and at % 1]
    if any(final.cause in by_status for final in inside):
        return "throughout"
    if followup.get("censored_exit") == "last_seen":
        return "start"
    return "end" if any(final.event for final in inside) or followup.get("ties") == "event_first" else "start"


def spans_of(person, config, censoring_leads, rules):
    final, leaves = person.spans[-1], float("inf")
    if final.cause and final.cause not in rules and censoring_leads:
        leaves = position(person, final.exit, config) - 1
    for span in person.spans:
        entry, end = position(person, span.entry, config), position(person, span.exit, config)
        if span.entry <= 0 and first_interval(config) == 1:
            if leaves <= 0 or not covering(person.spans, 0, last_seen=False):
                continue
            entry = -1  # at risk of an event at time 0 too
        yield person.id, entry, min(end, leaves), span.event if end != float("inf") else None


def curve(config, people, rows, causes, chosen=lambda person: True):
    """Risk by interval and event; NaN from the first time at which a weight is undefined."""
    people = [person for person in people if person.spans]
    acts, sampling = when_censoring_acts(people, config, causes), sampling_weights(config, rows)
    # Censoring then comes before all else in the interval that its exit closes, even an event at time 0.
    censoring_leads = acts == "start" and config["followup"].get("censored_exit") != "last_seen"
    rules = {cause.name for cause in causes if "rule" in cause.settings}
    factors = {person.id: [] for person in people}
    for cause in causes:
        known = cause.at_risk & ~np.isnan(cause.model.hazard)
        sums = pd.DataFrame({"hazard": cause.model.hazard * sampling, "size": sampling})[known].groupby(rows.t).sum()
        mean = rows.t.map(sums.hazard / sums["size"]).fillna(0)
        ratios = ((1 - mean) / (1 - cause.model.hazard)).replace(np.inf, np.nan)
        for who, t, ratio in zip(rows.id, rows.t, ratios, strict=True):
            factors[who].append((t, ratio, "end" if cause.name in rules else acts))

    column = config["followup"].get("sampling_weight")
    size = {person.id: person.spans[0].values[column] if column else 1 for person in people}

    def weight_at(who, time):
        weight = size[who]
        for t, ratio, when in factors[who]:
            if time > t - 1 or (censoring_leads and time == 0 and t == first_interval(config)):
                weight *= ratio ** (1 if time > t else {"start": 1, "end": 0, "throughout": float(time - t + 1)}[when])
        return weight

    spans = [span for person in people if chosen(person) for span in spans_of(person, config, censoring_leads, rules)]
    curves = {"risk": weight_at, "risk_unweighted": lambda who, _: size[who]}
    steps = {name: list(aalen_johansen(spans, weigh)) for name, weigh in curves.items()}

    def risk(name, t, event):
        return next((risks[event] for time, risks in reversed(steps[name]) if time <= t), 0.0)

    return pd.DataFrame(
        {"t": t, "event": event} | {name: risk(name, t, event) for name in curves}
        for t in range(first_interval(config), rows.t.max() + 3)
        for event in config["followup"]["event"]
    )
