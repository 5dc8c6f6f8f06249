"""Where the data can be read in two ways, and a run must stop to ask."""

from reference.curve import curve
from reference.fit import Refusal
from reference.history import EXPRESSIONS, by_person, measured
from reference.risk_sets import causes_of, people_of, person_periods
from reference.weights import fit_causes

RISKS_DIFFER = 0.005


def with_followup(config, **keys):
    return config | {"followup": config["followup"] | keys}


def ask_before_fitting(config, people, rows):
    followup, timings = config["followup"], people[0].timings
    if "weights" in config and "gaps" not in followup and (rows.groupby("id").t.diff() > 1).any():
        raise Refusal(3, "followup.gaps")
    if "cluster" in followup and rows[followup["cluster"]][rows.in_risk_set].nunique() == 1:
        raise Refusal(3, "followup.cluster")
    for name, cause in causes_of(config).items():
        unasked = "rule" in cause and "events_after_deviation" not in cause
        if unasked and events_after_deviation(config, people, cause["rule"]) > rows.event.count() / 100:
            raise Refusal(3, "events_after_deviation")
        if "weights" in config and timings[name].is_deadline:
            if not timings[name].by_interval and cause.get("link") == "exponential":
                raise Refusal(3, "link: exponential")
            if timings[name].by_interval and the_order_matters(config):
                raise Refusal(3, "followup.ties")


def events_after_deviation(config, people, rule):
    """How many events come after a measurement that breaks the rule."""
    (section,), count = config["measurements"], 0
    dated = by_person(section)
    for person in (person for person in people if person.rows and person.rows[-1]["event"]):
        earlier = [row for row in dated.get(person.id, []) if person.clock.time(row["day"]) < person.spans[-1].exit]
        count += EXPRESSIONS[rule]([measured(section, earlier, person.clock, person.spans[-1].exit)])
    return count


def the_order_matters(config):
    def last_risks(ties):
        own = with_followup(config, ties=ties)
        people = people_of(own)
        return curve(own, people, person_periods(people), []).groupby("event").risk_unweighted.last()

    return (last_risks("event_first") - last_risks("censoring_first")).abs().max() > RISKS_DIFFER


def ask_after_fitting(config, people, rows, causes):
    def risks(config, people, rows, causes):
        groups = [None, *rows[config["weights"]["by"]].unique().astype(str)]
        return [curve(config, people, rows, causes, level).risk for level in groups]

    on_boundary = "start" if config["followup"].get("censored_exit") == "last_seen" else "end"
    for name in (name for name, timing in people[0].timings.items() if timing.is_mixed and "weights" in config):
        other = with_followup(config, timing=on_boundary)
        if "causes" in config:
            other = config | {"causes": config["causes"] | {name: config["causes"][name] | {"timing": on_boundary}}}
        other_rows = person_periods(others := people_of(other))
        both = (
            risks(config, people, rows, causes),
            risks(other, others, other_rows, fit_causes(other, others, other_rows)),
        )
        if any((one - two).abs().max() > RISKS_DIFFER for one, two in zip(*both, strict=True)):
            raise Refusal(3, "timing")
