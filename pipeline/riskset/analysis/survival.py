"""The cumulative risk had nobody been censored: overall and by group, with bootstrap limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskset.analysis.curve import Method, Slots, Timing, cell_risks, cumulative_risks, event_times, risk_sums, slots_of
from riskset.analysis.fitted import Fitted
from riskset.analysis.resampling import Draw, Resampled
from riskset.analysis.tables import Finding, Table, ratio, table
from riskset.analysis.weights import Weighting
from riskset.config.analysis import Weights
from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.errors import ModelError, counted
from riskset.glm.batch import Batch
from riskset.glm.fit import estimate
from riskset.risksets.cohort import Cohort

BYTES_PER_SLOT = 600
LARGE_HAZARD, MANY_FAILURES = 0.1, 0.05


class Census(NamedTuple):
    inexact: dict[int, int]  # by outcome, exits that are not on a boundary
    events: Array  # by group (the last is no group) and interval
    exits: Array
    ungrouped: int


@dataclass(frozen=True)
class Curves:
    """Risks by [group, interval, event]; group 0 is everyone."""

    weighted: Array
    unweighted: Array
    replicates: Array
    observed: Array  # [group, interval]: whether anyone is followed that long
    findings: list[Finding]


def curves(cohort: Cohort, models: Sequence[Fitted], weighting: Weighting, settings: Weights, note: Note) -> Curves:
    groups = len(cohort.groups.levels or ()) if cohort.groups else 0
    census = cohort.batches.total(_census, len(cohort.intervals), groups)
    overall = _method(cohort, models, census)
    windows = [(overall, list(_windows(cohort, census.events.sum(axis=0))))]
    if groups:
        windows.append((replace(overall, groups=groups), list(_windows(cohort, census.events[:-1].ravel()))))
    only_slots = [_slots(cohort, method, own[0]) if len(own) == 1 else None for method, own in windows]

    def risks(weights: Weighting | None, draw: Draw | None = None) -> Array:
        found = []
        for (method, own), known in zip(windows, only_slots, strict=True):
            slots = (known or _slots(cohort, method, cells) for cells in own)
            cells = sum(cell_risks(method, s, cohort.parts.total(risk_sums, method, s, weights, draw)) for s in slots)
            found.append(cumulative_risks(method, np.asarray(cells)))
        return np.concatenate(found)

    weighted, replicates = risks(weighting), []
    for replicate in range(settings.bootstrap):
        note(f"bootstrap {replicate + 1} of {settings.bootstrap}")
        draw = Draw(settings.seed, replicate)
        if refitted := _refitted(cohort, models, weighting, draw):
            replicates.append(risks(refitted, draw))
    by_rule = sum(model.flow.censored.sum() for model in models if model.plan.by_rule and not model.plan.parent)
    exits = np.vstack([census.exits.sum(axis=0) + cohort.flow.at_risk, census.exits[:-1]])
    return Curves(
        weighted,
        risks(None),
        np.reshape(replicates, (len(replicates), *weighted.shape)),
        np.cumsum(exits[:, ::-1], axis=1)[:, ::-1] > 0,
        list(_findings(cohort, census, settings, len(replicates), by_rule)),
    )


def _census(batch: Batch, intervals: int, groups: int) -> Census:
    own = batch.stretches
    assert own is not None
    cell = own.group % (groups + 1) * intervals + own.exit
    events, exits = (np.bincount(cells, minlength=(groups + 1) * intervals) for cells in (cell[own.outcome < 0], cell))
    inexact = dict.fromkeys(np.unique(own.outcome[own.exit_share % 1 > 0]).tolist(), 1)
    ungrouped = len(np.unique(own.person[own.group < 0]))
    return Census(inexact, events.reshape(-1, intervals), exits.reshape(-1, intervals), ungrouped)


def _method(cohort: Cohort, models: Sequence[Fitted], census: Census) -> Method:
    """A cause whose exits all lie on boundaries acts there. If the events do too, only the tie rule can order them."""
    plan, timings, leave_first = cohort.plan, [], []
    exact_events = any(outcome < 0 for outcome in census.inexact)
    for model in (model.plan for model in models if model.plan.parent):
        if model.by_rule:
            timings.append(Timing.END)
        elif model.cause in census.inexact:
            timings.append(Timing.THROUGHOUT)
        elif plan.last_seen:
            timings.append(Timing.START)
        elif exact_events or plan.event_first:
            timings.append(Timing.END)
        else:
            timings.append(Timing.START)
            leave_first.append(model.cause)
    return Method(len(cohort.intervals), len(plan.statuses.events), 0, timings, leave_first)


def _windows(cohort: Cohort, events: Array) -> Iterator[range]:
    """Runs of cells whose event times fit in memory together."""
    window = (np.cumsum(events) - events) // (cohort.parts.executor.budget.memory // BYTES_PER_SLOT)
    edges = [0, *(np.diff(window).nonzero()[0] + 1).tolist(), len(events)]
    return map(range, edges, edges[1:])


def _slots(cohort: Cohort, method: Method, cells: range) -> Slots:
    return slots_of(cohort.batches.total(event_times, method, cells), method)


def _refitted(cohort: Cohort, models: Sequence[Fitted], weighting: Weighting, draw: Draw) -> Weighting | None:
    sample = Resampled(cohort.batches, draw)
    try:
        fits = [model.fit for model in models[: len(weighting.causes)]]
        return replace(
            weighting, causes=[estimate(sample, f.problem, lambda _: None, f.predictor).predictor for f in fits]
        )
    except ModelError:
        return None


def _findings(cohort: Cohort, census: Census, settings: Weights, replicates: int, by_rule: float) -> Iterator[Finding]:
    flow = cohort.flow
    rows = flow.at_risk.sum()
    only_intervals = not any(census.inexact.keys() - {0})
    # A rule censors exactly at an interval's end, whatever the grid.
    censoring, events = (flow.all_censored - by_rule) / rows, flow.all_events / rows
    models = [model.parent for model in cohort.plan.models if model.parent]
    is_exact = not only_intervals and all(own.settings.link == "exponential" or not own.covariates for own in models)
    if censoring and events and not is_exact and max(censoring, events) > LARGE_HAZARD:
        known = "Only intervals are known, so the tie rule decides who was at risk"
        yield Finding(
            "warning" if only_intervals else "info",
            "coarse_grid",
            f"The grid is coarse: {censoring:.0%} are censored and {events:.0%} have an event per interval. "
            + (
                f"{known}; give exact times or narrower intervals."
                if only_intervals
                else "Check the curve with narrower intervals."
            ),
        )
    if failed := settings.bootstrap - replicates:
        yield Finding(
            "warning" if failed > MANY_FAILURES * settings.bootstrap else "info",
            "bootstrap_failures",
            f"The model could not be fitted in {failed} of {settings.bootstrap} bootstrap samples, which the limits "
            "leave out. Simplify it, or set penalty: firth.",
        )
    if settings.by and census.ungrouped:
        message = f"{counted(census.ungrouped, 'person', 'people')} with no baseline value of {settings.by} "
        yield Finding(
            "warning", "missing_group", message + "count in survival but in no group. Fill it in under history."
        )


def survival_tables(cohort: Cohort, found: Curves) -> dict[str, Table]:
    events = np.array(cohort.plan.statuses.events, object)
    levels = np.array([None, *(cohort.groups.labels or ())] if cohort.groups else [None], object)

    def rows(wanted: Array) -> tuple[tuple[Array, ...], Table]:
        place = np.broadcast_to(wanted[..., None], found.weighted.shape).nonzero()
        t = cohort.t[place[1]]
        return place, table(level=levels[place[0]], t=t, interval_end=cohort.plan.grid.ends(t), event=events[place[2]])

    def curve(wanted: Array) -> Table:
        place, keys = rows(wanted)
        error, low, high = _spread(found.replicates)
        values = {"risk": found.weighted, "risk_unweighted": found.unweighted, "std_error": error}
        return keys | {name: own[place] for name, own in (values | {"conf_low": low, "conf_high": high}).items()}

    group = np.arange(len(levels))[:, None]
    tables = {"survival": curve(found.observed & (group == 0))}
    if cohort.groups:
        reference = slice(len(levels) > 1, 1 + (len(levels) > 1))
        place, contrasts = rows(found.observed & found.observed[reference] & (group > 1))
        contrasts["reference"] = [levels[reference][0]] * len(place[0])
        for name, contrast in ("difference", np.subtract), ("ratio", ratio):
            _, low, high = _spread(contrast(found.replicates, found.replicates[:, reference]))
            contrasts[f"risk_{name}"] = contrast(found.weighted, found.weighted[reference])[place]
            contrasts[f"{name}_low"], contrasts[f"{name}_high"] = low[place], high[place]
        tables |= {"survival_by_group": curve(found.observed & (group > 0)), "survival_contrasts": contrasts}
    return tables


def _spread(replicates: Array) -> Array:
    """The standard deviation and the percentile limits; NaN where any replicate is undefined."""
    if len(replicates) < 2:
        return np.full((3, *replicates.shape[1:]), np.nan)
    # The (B + 1)p-th value: with few replicates, the default rule would give limits that are too narrow.
    return np.array(
        [replicates.std(axis=0, ddof=1), *np.quantile(replicates, [0.025, 0.975], axis=0, method="weibull")]
    )
