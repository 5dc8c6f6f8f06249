"""Plots of the weights, of the balance that they restore and of the curves that they correct."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from riskset.report import canvas
from riskset.report.canvas import BLUE, COLOURS, GREY, INK, RED, Plot, column
from riskset.report.stored import MOST_EVENTS, MOST_GROUPS, MOST_LINES, Row, Stored, grouped, largest, pooled

BANDS = [
    ("min", "max", "#e3eff7", "Range"),
    ("p01", "p99", "#b3d5e8", "Central 98%"),
    ("p25", "p75", "#66aad1", "Central 50%"),
]


def weights(stored: Stored, model: str) -> Plot | None:
    rows = sorted((row for row in stored.rows("weight_summary") if row["n"]), key=lambda row: row["t"])
    if not rows:
        return None
    kinds = grouped(rows, "kind")
    figure, all_axes = canvas.time_panels(stored, ["Unstabilised weights", "Stabilised weights"])
    for axes, kind in zip(all_axes, ("weight", "stabilized"), strict=True):
        runs = pooled(kinds[kind], canvas.MOST_POINTS)
        spans = canvas.spans_of(stored, runs)
        for lower, upper, colour, _ in BANDS:
            x, low = canvas.steps(spans, [column(run, lower).min() for run in runs])
            _, high = canvas.steps(spans, [column(run, upper).max() for run in runs])
            axes.fill_between(x, low, high, color=colour, linewidth=0)
        (mean,) = axes.plot(*canvas.steps(spans, [column(run, "mean").mean() for run in runs]), color=INK, linewidth=1)
        least, most = column(kinds[kind], "min"), column(kinds[kind], "max")
        edges = least[least > 0].min(initial=1) / 1.05, most.max(initial=1) * 1.05
        axes.set_yscale("log")
        axes.set_ylim(*edges)
        canvas.ratio_ticks(axes.yaxis, *edges)
    figure.key([(mean, "Mean"), *((Patch(color=colour), label) for _, _, colour, label in reversed(BANDS))])
    return figure


def balance(stored: Stored, model: str) -> Plot | None:
    summaries = stored.mean_balance()
    if not summaries:
        return None
    shown = largest(summaries, lambda row: max(abs(row["unweighted"]), abs(row["weighted"])), MOST_LINES)

    title = "The uncensored against their risk set" + canvas.of_so_many(len(shown), len(summaries), "largest")
    x_label = "Standardised difference, mean over intervals"
    figure, (axes,) = canvas.listed_panels([row["variable"] for row in shown], [title], x_label)
    before, after, lines = column(shown, "unweighted"), column(shown, "weighted"), range(len(shown))
    axes.axvline(0, color=GREY, linewidth=0.9)
    axes.hlines(lines, before, after, color=GREY, linewidth=0.7)
    (hollow,) = axes.plot(before, lines, "o", color=RED, markerfacecolor="white", markersize=5)
    (solid,) = axes.plot(after, lines, "o", color=BLUE)
    reach = max(1.1 * np.abs([before, after]).max(), 1e-6)
    axes.set_xlim(-reach, reach)
    figure.key([(hollow, "Unweighted"), (solid, "Weighted")])
    return figure


def survival(stored: Stored, model: str) -> Plot | None:
    events = _events(stored.rows("survival"))
    if not events:
        return None
    figure, all_axes = canvas.time_panels(stored, [f"Cumulative risk: {canvas.plain(event)}" for event in events])
    for axes, rows in zip(all_axes, events.values(), strict=True):
        _risks(stored, axes, rows, BLUE, RED)
        axes.set_ylim(bottom=0)
    figure.key(_line_styles(stored, BLUE, RED))
    return figure


def survival_by_group(stored: Stored, model: str) -> Plot | None:
    events = _events(stored.rows("survival_by_group"))
    if not events:
        return None
    colours = _level_colours(stored)
    figure, all_axes = canvas.time_panels(stored, [f"Cumulative risk: {canvas.plain(event)}" for event in events])
    for axes, rows in zip(all_axes, events.values(), strict=True):
        for level, own in grouped(rows, "level").items():
            if level in colours:
                _risks(stored, axes, own, colours[level], colours[level])
        axes.set_ylim(bottom=0)
    figure.key([*((Patch(color=colour), level) for level, colour in colours.items()), *_line_styles(stored, INK, INK)])
    return figure


def contrasts(stored: Stored, model: str) -> Plot | None:
    events = _events(stored.rows("survival_contrasts"))
    if not events:
        return None
    colours, entries = _level_colours(stored), {}
    figure, all_axes = canvas.time_panels(stored, [f"Risk difference: {canvas.plain(event)}" for event in events])
    for axes, rows in zip(all_axes, events.values(), strict=True):
        axes.axhline(0, color=GREY, linewidth=0.9)
        for level, own in grouped(rows, "level").items():
            if level in colours:
                _band(stored, axes, own, "difference", colours[level])
                (line,) = axes.plot(*canvas.curve(stored, own, "risk_difference"), color=colours[level])
                entries[level] = (line, f"{level} less {own[0]['reference']}")
    figure.key(list(entries.values()))
    return figure


def _events(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return dict(list(grouped(sorted(rows, key=lambda row: row["t"]), "event").items())[:MOST_EVENTS])


def _level_colours(stored: Stored) -> dict[str, str]:
    return dict(zip(grouped(stored.rows("survival_by_group"), "level"), COLOURS[:MOST_GROUPS], strict=False))


def _risks(stored: Stored, axes: Axes, rows: Sequence[Row], weighted: str, unweighted: str) -> None:
    _band(stored, axes, rows, "conf", weighted)
    axes.plot(*canvas.curve(stored, rows, "risk"), color=weighted)
    axes.plot(*canvas.curve(stored, rows, "risk_unweighted"), "--", color=unweighted, linewidth=1.1)


def _band(stored: Stored, axes: Axes, rows: Sequence[Row], prefix: str, colour: str) -> None:
    if stored.has_limits:
        x, low = canvas.curve(stored, rows, f"{prefix}_low")
        axes.fill_between(x, low, canvas.curve(stored, rows, f"{prefix}_high")[1], color=colour, alpha=0.15, lw=0)


def _line_styles(stored: Stored, weighted: str, unweighted: str) -> list[tuple[Line2D, str]]:
    return [
        (Line2D([], [], color=weighted), "Weighted, 95% limits" if stored.has_limits else "Weighted"),
        (Line2D([], [], color=unweighted, linestyle="--", linewidth=1.1), "Unweighted"),
    ]
