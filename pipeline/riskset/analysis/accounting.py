"""Where every input row went, and findings about the risk sets themselves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from riskset.analysis.tables import Finding, Table, from_rows
from riskset.errors import counted, some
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
    "event_first": "Its interval holds an event, which ties: event_first leaves out.",
}
FEW_AT_RISK, MOST_UNMATCHED, MOST_BREAKS_SUGGESTED = 20, 0.5, 25


def cohort_row(cohort: Cohort) -> dict[str, object]:
    report, counted_flow, plan = cohort.risk_sets.report, cohort.flow, cohort.plan
    return {
        "input_rows": report.counts["input_rows"],
        "input_people": int(counted_flow.people) + sum(people for _, people, _ in report.exclusions.values()),
        "people": int(counted_flow.people),
        "person_periods": int(counted_flow.at_risk.sum()),
        "spells": report.counts["spells"],
        "censored": int(counted_flow.all_censored),
        "events": int(counted_flow.all_events),
        "gaps": report.counts.get("gaps", 0),
        "time_unit": "months" if plan.grid.calendar else "days" if plan.dates else None,
    }


def exclusions_table(cohort: Cohort) -> Table:
    found = cohort.risk_sets.report.exclusions
    return from_rows(
        {"reason": reason, "description": words, **dict(zip(("rows", "people", "exits"), found[reason], strict=True))}
        for reason, words in REASONS.items()
        if any(found.get(reason, ()))
    )


def ages_table(cohort: Cohort) -> Table:
    return from_rows(
        {"variable": name, "t": t, "measured": count, "mean_age": total / count, "max_age": longest.value}
        for (name, t), (count, total, longest) in sorted(cohort.risk_sets.report.ages.items())
    )


def cohort_findings(cohort: Cohort) -> Iterator[Finding]:
    yield from _exclusions(cohort)
    yield from _gaps(cohort)
    yield from _unmatched(cohort)
    yield from _similar_levels(cohort)
    if cohort.plan.history.hides_t:
        message = "t means the interval's number, not the follow-up's column t. To use that, rename it in a query."
        yield Finding("warning", "column_t_hidden", message)
    yield from _sparse(cohort)
    yield from _stale(cohort)


def _exclusions(cohort: Cohort) -> Iterator[Finding]:
    found = {reason: own for reason, own in cohort.risk_sets.report.exclusions.items() if any(own)}
    if found:
        totals = zip(
            np.sum(list(found.values()), axis=0), ("input row", "person", "exit"), (None, "people", None), strict=True
        )
        what = ", ".join(counted(*total) for total in totals if total[0])
        padded = "after_exit" in found and not cohort.plan.censors_gaps
        lost = found.get("no_interval_start", (0, 0, 0))[2]
        yield Finding(
            "warning" if padded or lost > (cohort.flow.all_censored + cohort.flow.all_events) / 10 else "info",
            "rows_excluded",
            f"Left out of the risk sets: {what} ({', '.join(reason for reason in REASONS if reason in found)}). "
            "Check in exclusions that this is meant.",
        )


def _gaps(cohort: Cohort) -> Iterator[Finding]:
    counts, skips = cohort.risk_sets.report.counts, cohort.flow.skips
    if gaps := counts.get("gaps"):
        advice = "To end follow-up there set followup.gaps: censor, or to close short ones followup.bridge."
        yield Finding(
            "info",
            "gaps",
            f"Follow-up has {counted(gaps, 'gap')}; people are not at risk during one, and miss a risk set in "
            f"{skips:,.0f}. " + ("They are taken as uninformative." if cohort.plan.gaps else advice),
        )
    if bridged := counts.get("bridged"):
        message = f"followup.bridge closed {counted(bridged, 'gap')}. Vary it to see if that matters."
        yield Finding("info", "gaps_bridged", message)
    if skips and cohort.plan.history.lags:
        yield Finding(
            "warning",
            "lag_across_gap",
            f"After {counted(skips, 'gap')}, lag() reads the last interval at risk, not the interval before. To "
            "blank it there, write CASE WHEN lag(t) OVER past = t - 1 THEN ... END; or set followup.gaps: censor.",
        )


def _unmatched(cohort: Cohort) -> Iterator[Finding]:
    counts, tables = cohort.risk_sets.report.counts, cohort.plan.dated
    unmatched = {table.key: count for table in tables if (count := counts[f"unmatched {table.key}"])}
    if unmatched:
        most = any(count > MOST_UNMATCHED * (count + counts[f"matched {key}"]) for key, count in unmatched.items())
        listed = some([f"{counted(count, 'row')} of {key}" for key, count in unmatched.items()])
        yield Finding(
            "error" if most else "info",
            "unmatched_rows",
            f"{listed} match no person who is followed. Check that ids are spelled alike: 007 is not 7.",
        )


def _similar_levels(cohort: Cohort) -> Iterator[Finding]:
    for factor in cohort.factors.values():
        spellings = defaultdict(list)
        for level in factor.labels or ():
            spellings[level.strip().casefold()].append(repr(level))
        if alike := [" and ".join(own) for own in spellings.values() if len(own) > 1]:
            yield Finding(
                "warning",
                "similar_levels",
                f"Levels of {factor.name} differ only in letter case or spaces: {some(alike)}. If they are the same, "
                "merge them under history with lower(trim(...)).",
            )


def _sparse(cohort: Cohort) -> Iterator[Finding]:
    """Late intervals with intercepts of their own, but few people or no censoring."""
    at_risk, censored, grid = cohort.flow.at_risk, cohort.flow.censored, cohort.plan.grid
    used = at_risk.nonzero()[0]
    thin = (at_risk[used] < FEW_AT_RISK) | (censored[used] == 0)
    late = thin & (np.arange(len(used)) >= len(used) / 2)
    if not late.any() or thin.all() or not any(INTERVALS in model.factors for model in cohort.plan.models):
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
    for (name, _), (count, total, _) in cohort.risk_sets.report.ages.items():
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
