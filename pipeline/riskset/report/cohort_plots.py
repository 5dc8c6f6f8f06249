"""Plots of who was at risk, and of how fresh their measurements were."""

import numpy as np

from riskset.config.duration import DAYS_PER_MONTH
from riskset.report import canvas
from riskset.report.canvas import Plot, column
from riskset.report.stored import Stored, grouped, largest, pooled


def risk_sets(stored: Stored, model: str) -> Plot | None:
    rows = stored.over_time("model_intervals", model=model)
    if not rows or model not in stored.censoring:
        return None
    runs = pooled(rows, canvas.MOST_POINTS // 2)
    figure, (left, right) = canvas.time_panels(
        stored.clock, ["People at risk", f"Exits per {len(runs[0]):,} intervals" if len(runs) < len(rows) else "Exits"]
    )

    # A long follow-up is drawn at the first interval of each run.
    fine = pooled(rows, 3 * canvas.MOST_POINTS)
    at_risk = canvas.steps(canvas.spans_of(stored.clock, fine), [run[0]["at_risk"] for run in fine])
    left.fill_between(*at_risk, color=canvas.BLUE, alpha=0.15, linewidth=0)
    left.plot(*at_risk, color=canvas.BLUE)

    exits = {
        "censored": (f"Censored: {model}" if stored.config.causes else "Censored", "#e98f4e"),
        "events": ("Outcome event", "#52606d"),
        "other_exits": ("Other exit", "#cbd2d9"),
    }
    spans, below, entries = canvas.spans_of(stored.clock, runs), np.zeros(len(runs)), []
    for name, (label, colour) in exits.items():
        # Everyone who is left exits in the last interval, which would dwarf the rest.
        counts = [sum(row[name] for row in run if name != "other_exits" or row is not rows[-1]) for run in runs]
        if any(counts):
            x, low = canvas.steps(spans, below)
            below = below + counts
            entries.append((right.fill_between(x, low, canvas.steps(spans, below)[1], color=colour, lw=0), label))
    for axes in (left, right):
        axes.set_ylim(0, max(1, axes.get_ylim()[1]))
        axes.locator_params(axis="y", integer=True)
    if entries:
        figure.key(entries)
    return figure


def measurement_ages(stored: Stored, model: str) -> Plot | None:
    rows = [row for row in stored.over_time("measurement_ages") if row["mean_age"] is not None]
    variables = list(grouped(rows, "variable").items())
    if not variables:
        return None
    # Columns that are measured together have the same ages, and would hide each other.
    alike: dict[bytes, list[str]] = {}
    for name, ages in variables:
        alike.setdefault(column(ages, "mean_age").round(6).tobytes(), []).append(name)
    by_name = dict(variables)
    shown = largest(list(alike.values()), lambda names: column(by_name[names[0]], "mean_age").mean(), 6)

    clock = stored.clock
    unit = f" ({clock.name})" if clock.name else ""
    # Ages are stored in days, also where intervals are in months.
    scale = clock.scale * (DAYS_PER_MONTH if clock.grid.calendar else 1)
    note = canvas.of_so_many(len(shown), len(alike), "stalest")
    figure, (left, right) = canvas.time_panels(clock, [f"Mean age of measurements{unit}", f"Oldest{note}"])
    entries = []
    for names, colour in zip(shown, canvas.COLOURS, strict=False):
        runs = pooled(by_name[names[0]], canvas.MOST_POINTS)
        spans = canvas.spans_of(stored.clock, runs)
        means = [np.average(column(run, "mean_age"), weights=column(run, "measured")) for run in runs]
        (line,) = left.plot(*canvas.steps(spans, np.divide(means, scale)), color=colour)
        right.plot(*canvas.steps(spans, [column(run, "max_age").max() / scale for run in runs]), color=colour)
        entries.append((line, ", ".join(names)))
    left.set_ylim(bottom=0)
    right.set_ylim(bottom=0)
    figure.key(entries)
    return figure
