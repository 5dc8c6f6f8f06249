"""Where every input row went, and findings about the risk sets themselves."""

from collections.abc import Iterator

import numpy as np

from riskset.engine.tables import Table, from_rows, ratio, table
from riskset.errors import counted, some
from riskset.findings import Finding
from riskset.glm.flow import Flow
from riskset.plan.models import INTERVALS
from riskset.risksets.cohort import Cohort

REASONS = {
    "after_as_of": "It starts after as_of.",
    "unscheduled_visit": "The visit is outside every scheduled visit's window.",
    "repeated_visit": "Another visit is nearer to the same scheduled time.",
    "before_time_zero": "It ends before time 0.",
    "after_exit": "It comes after the person's first censoring or event.",
    "after_rule": "A censoring rule already held at its start.",
    "past_horizon": "It lies past the horizon.",
    "no_interval_start": "It covers no interval's start.",
    "outside_trials": "Its interval lies in no trial, and ends none by deviating.",
    "event_first": "Its interval holds an event, which came before any censoring could.",
}
FEW_AT_RISK, MOST_BREAKS_SUGGESTED = 20, 25


def cohort_row(cohort: Cohort) -> dict[str, object]:
    counts, plan = cohort.census.counts, cohort.plan
    return {
        "input_rows": counts["input_rows"],
        "input_people": int(cohort.flow.people) + sum(people for _, people in cohort.accounts.excluded.values()),
        "people": int(cohort.flow.people),
        "clusters": int(cohort.flow.units) if plan.cluster else None,
        "person_periods": int(cohort.flow.at_risk.sum()),
        **{name: counts.get(name, 0) for name in ("spells", "censored", "events", "gaps")},
        "time_unit": "months" if plan.grid.calendar else "days" if plan.dates else None,
    }


def flow_table(cohort: Cohort, counted: Flow) -> Table:
    grid, used = cohort.plan.grid, counted.at_risk > 0
    names = ("at_risk", "entries", "censored", "events", "other_exits")
    counts = {name: getattr(counted, "ones" if name == "censored" else name)[used].astype(int) for name in names}
    t = cohort.t[used]
    observed = ratio(counted.ones, counted.at_risk)[used]
    return table(t=t, interval_start=grid.ends(t - 1), interval_end=grid.ends(t), **counts, observed_hazard=observed)


def _excluded(cohort: Cohort) -> dict[str, tuple[int, ...]]:
    """By reason: the rows, people and censored or event exits that reached no risk set."""
    counts, exits = cohort.census.counts, sum(row["people"] for row in cohort.census.ends if row["outcome"])
    lost = {reason: counts.get(reason, 0) for reason in ("after_rule", "past_horizon", "outside_trials")}
    lost["no_interval_start"] = (
        exits - sum(lost.values()) - counts["placed_exits"] - counts.get("rules_outside_trials", 0)
    )
    lost["event_first"] = counts["events"] * cohort.order.event_first
    found = {reason: (*cohort.accounts.excluded.get(reason, (0, 0)), lost.get(reason, 0)) for reason in REASONS}
    return {reason: own for reason, own in found.items() if any(own)}


def exclusions_table(cohort: Cohort) -> Table:
    return from_rows(
        {"reason": reason, "description": REASONS[reason], **dict(zip(("rows", "people", "exits"), own, strict=True))}
        for reason, own in _excluded(cohort).items()
    )


def ages_table(cohort: Cohort) -> Table:
    return from_rows(
        {"variable": name, "t": t, "measured": count, "mean_age": total / count, "max_age": longest.value}
        for (name, t), (count, total, longest) in sorted(cohort.accounts.ages.items())
    )


def cohort_findings(cohort: Cohort) -> Iterator[Finding]:
    yield from _exclusions(cohort)
    yield from _gaps(cohort)
    yield from _unmatched(cohort)
    yield from _sparse(cohort)
    yield from _stale(cohort)


def _exclusions(cohort: Cohort) -> Iterator[Finding]:
    if found := _excluded(cohort):
        totals = zip(
            np.sum(list(found.values()), axis=0), ("input row", "person", "exit"), (None, "people", None), strict=True
        )
        what = ", ".join(counted(*total) for total in totals if total[0])
        padded = "after_exit" in found and not cohort.plan.censors_gaps
        lost = found.get("no_interval_start", (0, 0, 0))[2]
        exits = cohort.census.counts["censored"] + cohort.census.counts["events"]
        yield Finding(
            "warning" if padded or lost > exits / 10 else "info",
            "rows_excluded",
            f"Left out of the risk sets: {what} ({', '.join(found)}). Check in exclusions that this is meant.",
        )


def _gaps(cohort: Cohort) -> Iterator[Finding]:
    counts, returning = cohort.census.counts, sum(own.cases for own in cohort.census.returning)
    if gaps := counts.get("gaps"):
        yield Finding(
            "info",
            "gaps",
            f"Follow-up has {counted(gaps, 'gap')}, which count as uninformative; people are not at risk during one, "
            f"and {returning:,} miss a risk set. To end follow-up there set followup.gaps: censor, or to close short "
            "ones followup.bridge.",
        )
    if bridged := counts.get("bridged"):
        message = f"followup.bridge closed {counted(bridged, 'gap')}. Vary it to see if that matters."
        yield Finding("info", "gaps_bridged", message)
    if returning and cohort.plan.history.lags:
        yield Finding(
            "warning",
            "lag_across_gap",
            "After a gap, lag() reads the last interval at risk, not the interval before. To "
            "blank it there, write CASE WHEN lag(t) OVER past = t - 1 THEN ... END; or set followup.gaps: censor.",
        )


def _unmatched(cohort: Cohort) -> Iterator[Finding]:
    counts = cohort.census.counts
    keys = [key for table in cohort.plan.dated for key in table.entries]
    if unmatched := {key: count for key in keys if (count := counts[f"unmatched {key}"])}:
        listed = some([f"{counted(count, 'row')} of {key}" for key, count in unmatched.items()])
        yield Finding("info", "unmatched_rows", f"{listed} are about people who are not followed, and were not used.")


def _sparse(cohort: Cohort) -> Iterator[Finding]:
    """Late intervals with intercepts of their own, but few people or no censoring of any cause."""
    at_risk, censored, grid = cohort.flow.at_risk, cohort.flow.ones, cohort.plan.grid
    used = at_risk.nonzero()[0]
    thin = (at_risk[used] < FEW_AT_RISK) | (censored[used] == 0)
    late = thin & (np.arange(len(used)) >= len(used) / 2)
    if not late.any() or thin.all() or not any(INTERVALS in model.factors for model in cohort.plan.about("censoring")):
        return
    ends, people, censorings = [], 0, 0
    for k in used:
        people, censorings = people or at_risk[k], censorings + censored[k]
        if censorings and people >= FEW_AT_RISK:
            ends.append(k)
            people = censorings = 0
    breaks = [0, *grid.ends(cohort.t[[*ends[:-1], used[-1]]])]
    sound = grid.ends(cohort.t[used[~thin][-1:]])[0]
    horizon = f"horizon: {sound:.12g}{' months' * grid.calendar}" if thin[-1] and grid.width else "an earlier horizon"
    advice = f"Use a smooth baseline, such as rcs(t, 4), or {horizon}."
    if cohort.plan.layout in ("people", "spans") and len(breaks) <= MOST_BREAKS_SUGGESTED:
        spelled = ", ".join(f"{end:.12g}" + " months" * grid.calendar for end in breaks)
        advice = f"Use a smooth baseline, {horizon}, or breaks: [{spelled}]."
    yield Finding(
        "info",
        "sparse_intervals",
        f"There is no censoring, or fewer than {FEW_AT_RISK} are at risk, in {counted(thin.sum(), 'interval')}, "
        f"{late.sum():,} of them in the second half of follow-up. {advice}",
    )


def _stale(cohort: Cohort) -> Iterator[Finding]:
    totals: dict[str, np.ndarray] = {}
    for (name, _), (count, total, _) in cohort.accounts.ages.items():
        totals[name] = totals.get(name, 0) + np.array([total, count])
    span = cohort.space.lengths[: cohort.flow.at_risk.nonzero()[0][-1] + 1].sum()
    limit = max(span / 4, 2 * cohort.space.lengths.mean())
    if stale := [f"{name} ({total / count:,.3g})" for name, (total, count) in totals.items() if total / count > limit]:
        yield Finding(
            "info",
            "stale_measurements",
            f"On average, values carried forward are older than a quarter of follow-up: {some(stale)}. See "
            "measurement_ages, and consider a value's age as a covariate: its name followed by _age.",
        )
