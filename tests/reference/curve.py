"""The weighted Aalen-Johansen curve, one event time after another."""

from collections import Counter
from itertools import pairwise
from math import ceil, floor, inf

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


def leaving(person):
    """When a person is no longer at risk of an event. Where only intervals are known, the tie rule says."""
    final = person.spans[-1]
    end, timing = person.position(final.exit), person.timings.get(final.cause)
    if end == inf or not timing or timing.against_events == timing.when:
        return end
    return floor(end) + 1 if timing.events_first else max(ceil(end), person.first) - 1


def spans_of(person, censoring_leads):
    leaves = leaving(person)
    for span in person.spans:
        entry, end = person.position(span.entry), person.position(span.exit)
        if span.entry <= 0 and person.first == 1:
            if (leaves <= 0 and person.spans[-1].cause and censoring_leads) or not covering(
                person.spans, 0, last_seen=False
            ):
                continue
            entry = -1  # at risk of an event at time 0 too
        end = leaves if span.exit == person.spans[-1].exit else min(end, leaves)
        yield person.id, entry, end, span.event if end != inf else None


def mean_hazards(config, rows, causes):
    """For each cause, the mean hazard of each row's interval."""
    sampling, means = sampling_weights(config, rows), []
    for cause in causes:
        sums = pd.DataFrame({"hazard": cause.model.hazard * sampling, "size": sampling})
        sums = sums[cause.at_risk & ~np.isnan(cause.model.hazard)].groupby(rows.t).sum()
        means.append(rows.t.map(sums.hazard / sums["size"]).fillna(0))
    return means


def curve(config, people, rows, causes, level=None, means=None):
    """Risk by interval and event, of everyone or of one level of `weights.by`, and its mean within the interval."""
    timings = people[0].timings
    by = config["weights"].get("by")
    people = [one for one in people if one.spans and level in (None, str(one.spans[0].values.get(by)))]
    # Censoring then comes before all else in the interval that its exit closes, even an event at time 0.
    censoring_leads = any(own.when == "end" and own.against_events == "start" for own in timings.values())
    factors, no_weight_from = {person.id: [] for person in people}, inf
    for cause, mean in zip(causes, means or mean_hazards(config, rows, causes), strict=True):
        hazard = cause.model.hazard
        ratios = ((1 - mean) / (1 - hazard)).where(hazard < 1, 1)
        if timings[cause.name].against_events == "end":
            ratios = ratios.where(cause.at_risk, 1 - mean)  # they were gone by then, and could not be censored
        for who, t, ratio, lacks in zip(rows.id, rows.t, ratios, cause.at_risk & ~(hazard < 1), strict=True):
            if who in factors:
                factors[who].append((t, ratio, timings[cause.name].against_events))
                no_weight_from = min(no_weight_from, t if lacks else inf)

    column = config["followup"].get("sampling_weight")
    size = {person.id: person.spans[0].values[column] if column else 1 for person in people}

    def weight_at(who, time):
        weight = size[who]
        for t, ratio, when in factors[who]:
            if time > t - 1 or (censoring_leads and time == 0 and t == first_interval(config)):
                weight *= ratio ** (1 if time > t else {"start": 1, "end": 0, "throughout": float(time - t + 1)}[when])
        return weight

    spans = [span for person in people for span in spans_of(person, censoring_leads)]
    curves = {"risk": weight_at, "risk_unweighted": lambda who, _: size[who]}
    steps = {name: list(aalen_johansen(spans, weigh)) for name, weigh in curves.items()}

    def risk(name, t, event):
        if name == "risk" and t >= no_weight_from:
            return np.nan
        return next((risks[event] for time, risks in reversed(steps[name]) if time <= t), 0.0)

    def mean_risk(t, event):
        times = [t - 1, *(time for time, _ in steps["risk"] if t - 1 < time < t), t]
        return sum(risk("risk", begin, event) * float(end - begin) for begin, end in pairwise(times))

    return pd.DataFrame(
        {"t": t, "event": event, "mean_risk": mean_risk(t, event)} | {name: risk(name, t, event) for name in curves}
        for t in range(first_interval(config), max([rows.t.max(), *(p.exit_t or 0 for p in people)]) + 3)
        for event in config["followup"]["event"]
    )
