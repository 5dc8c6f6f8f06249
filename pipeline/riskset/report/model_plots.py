"""Plots of a fitted model: its hazards, its estimates and its calibration."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from riskset.report import canvas
from riskset.report.canvas import BLUE, GREY, INK, RED, Plot, column
from riskset.report.stored import MOST_LINES, Row, Stored, grouped, largest, pooled
from riskset.report.wording import MINUS

WIDEST_RATIO = 1000
MISS_EDGES = [-3, -2, -1, 1, 2, 3]
MISS_LABELS = [f"< {MINUS}3", f"{MINUS}3 to {MINUS}2", f"{MINUS}2 to {MINUS}1", "Within 1", "1 to 2", "2 to 3", "> 3"]
MISS_COLOURS = [BLUE, "#6baed6", "#d3e6f3", "#f6f7f9", "#fbe1cd", "#f0a066", RED]


def hazards(stored: Stored, model: str) -> Plot | None:
    # Calibration has limits and sampling weights, but lacks rows at an exact limit; it serves where it has them all.
    calibrated = {row["first_t"]: row for row in stored.rows("model_calibration", model=model, kind="interval")}
    rows = []
    for interval in stored.over_time("model_intervals", model=model):
        own = calibrated.get(interval["t"])
        whole = own if own and own["at_risk"] == interval["at_risk"] else {"conf_low": None, "conf_high": None}
        rows.append(interval | whole)
    if not rows or model not in stored.censoring:
        return None
    runs = pooled(rows, canvas.MOST_POINTS // 2 if len(rows) > canvas.MOST_POINTS else len(rows))
    title = f"Hazard, mean of {len(runs[0]):,} intervals" if len(runs) < len(rows) else "Hazard per interval"
    figure, (left, right) = canvas.time_panels(stored.clock, [title, "Chance of staying uncensored (%)"])

    def mean(name: str) -> list[float]:
        return [np.average(column(run, name), weights=column(run, "at_risk")) for run in runs]

    spans = canvas.spans_of(stored.clock, runs)
    observed, fitted, middle = mean("observed_hazard"), mean("fitted_hazard"), spans.mean(axis=0)
    (line,) = left.plot(*canvas.steps(spans, fitted), color=BLUE)
    (dots,) = left.plot(middle, observed, "o", color=INK, markersize=4 if len(runs) <= 30 else 2.2, clip_on=False)
    top = np.nanmax([*observed, *fitted])
    with_limits = len(runs) == len(rows) and np.isfinite(column(rows, "conf_high")).any()
    if with_limits:
        left.vlines(middle, column(rows, "conf_low"), column(rows, "conf_high"), color=GREY, linewidth=0.7, zorder=1)
        # The wide limits of a thin last interval may not flatten all the others.
        top = min(np.nanmax(column(rows, "conf_high"), initial=top), 2 * top)
    left.set_ylim(0, 1.05 * top or 1)

    canvas.curve(right, stored.clock, rows, "marginal_uncensored", start=1, color=BLUE)
    right.set_ylim(0, 102)
    figure.key([(dots, "Observed, with 95% limits" if with_limits else "Observed"), (line, "Fitted")])
    return figure


def forest(stored: Stored, model: str) -> Plot | None:
    covariates = stored.rows("model_coefficients", model=model, role="covariate")
    if not covariates:
        return None
    rows = stored.leading_terms(model)
    title = f"{stored.ratio_name(model)}, with 95% limits"
    title += canvas.of_so_many(len(rows), len(covariates), "strongest")
    figure, (axes,) = canvas.listed_panels([row["term"] for row in rows], [title], "Ratio (logarithmic scale)")

    finite = np.isfinite(column(rows, "estimate"))
    ratio, low, high = (column(rows, f"odds_ratio{end}") for end in ("", "_low", "_high"))
    drawn = np.clip(np.concatenate([ratio[finite], low[finite], high[finite]]), 1 / WIDEST_RATIO, WIDEST_RATIO)
    least, most = np.nanmin(drawn, initial=0.99), np.nanmax(drawn, initial=1.01)
    margin = (most / least) ** 0.06
    edges = least / margin, most * margin
    axes.set_xscale("log")
    axes.set_xlim(*edges)
    canvas.ratio_ticks(axes.xaxis, *edges, most=10)
    axes.axvline(1, color=GREY, linewidth=0.9)

    lines = np.arange(len(rows))
    axes.hlines(lines[finite], np.clip(low[finite], *edges), np.clip(high[finite], *edges), color=BLUE)
    beyond = {"<": ratio < edges[0], ">": ratio > edges[1]}
    for marker, chosen in {"s": finite & ~beyond["<"] & ~beyond[">"], **beyond}.items():
        colour = BLUE if marker == "s" else RED
        axes.plot(np.clip(ratio[chosen], *edges), lines[chosen], marker, color=colour, clip_on=False)
    for line in lines[~finite]:
        estimate = rows[line]["estimate"]
        notes = {math.inf: (0.98, "right", "∞: at an exact limit"), -math.inf: (0.02, "left", "0: at an exact limit")}
        x, side, note = notes.get(estimate, (0.02, "left", "not estimated"))
        axes.text(x, line, note, transform=axes.get_yaxis_transform(), ha=side, va="center", color=GREY)
    return figure


def calibration(stored: Stored, model: str) -> Plot | None:
    rows = sorted(stored.rows("model_calibration", model=model, kind="decile"), key=lambda row: row["position"])
    if len(rows) < 2:
        return None
    titles = ["Observed, with 95% limits", "Observed less expected, in SDs"]
    figure, (left, right) = canvas.panels(titles, f"Fitted {_chance(stored, model)}")
    fitted = column(rows, "fitted_hazard")
    top = 1.05 * np.nanmax([*fitted, *column(rows, "conf_high")])
    least = np.nanmin([*fitted, *column(rows, "conf_low")])
    # Chances of continuing a treatment lie near 1.
    bottom, top = (0.98 * least if least > top / 2 else 0), min(top, 1) if model not in stored.censoring else top
    left.plot([0, top], [0, top], color=BLUE, linewidth=1)
    left.vlines(fitted, column(rows, "conf_low"), column(rows, "conf_high"), color=GREY, linewidth=0.7)
    left.plot(fitted, column(rows, "observed_hazard"), "o", color=INK, clip_on=False)
    left.set(xlim=(bottom, top), ylim=(bottom, top))

    z, places = np.nan_to_num(column(rows, "z")), range(1, len(rows) + 1)
    reach = max(3.2, 1.1 * np.abs(z).max())
    right.axhspan(-2, 2, color=canvas.RULE, zorder=0)
    right.axhline(0, color=GREY, linewidth=0.6)
    right.vlines(places, 0, z, color=INK, linewidth=6)
    right.set(
        xlabel=f"Decile of fitted {_chance(stored, model)}",
        xticks=places,
        xlim=(0.4, len(rows) + 0.6),
        ylim=(-reach, reach),
    )
    right.grid(False)
    return figure


def calibration_by_group(stored: Stored, model: str) -> Plot | None:
    groups = _groups(stored, model, "group")
    if not groups:
        return None
    shown = largest(groups, _miss, MOST_LINES)
    title = "Observed and fitted, by group" + canvas.of_so_many(len(shown), len(groups), "worst fitted")
    figure, axes = _group_panel(shown, title, _chance(stored, model).capitalize())
    rows, lines = [group[0] for group in shown], range(len(shown))
    axes.hlines(lines, column(rows, "conf_low"), column(rows, "conf_high"), color=GREY, linewidth=0.8)
    (dots,) = axes.plot(column(rows, "observed_hazard"), lines, "o", color=INK, clip_on=False)
    (marks,) = axes.plot(column(rows, "fitted_hazard"), lines, "|", color=BLUE, markersize=10, markeredgewidth=1.6)
    widest = 2.5 * np.nanmax([column(rows, "observed_hazard"), column(rows, "fitted_hazard")])
    axes.set_xlim(0, min(axes.get_xlim()[1], widest or 1))
    figure.key([(dots, "Observed, with 95% limits"), (marks, "Fitted")])
    return figure


def calibration_over_time(stored: Stored, model: str) -> Plot | None:
    groups = _groups(stored, model, "interval_by_group")
    # A map of one colour says nothing.
    if all(len(group) == 1 for group in groups) or max(map(_miss, groups)) <= 1:
        return None
    shown = largest(groups, _miss, MOST_LINES)
    title = "Observed less expected, in SDs" + canvas.of_so_many(len(shown), len(groups), "worst fitted")
    figure, axes = _group_panel(shown, title, stored.clock.label)
    cells, colours = [], []
    for line, group in enumerate(shown):
        for row in group:
            if row["z"] is not None:
                start, end = stored.clock.span(row["first_t"], row["last_t"])
                cells.append([(start, line - 0.5), (end, line - 0.5), (end, line + 0.5), (start, line + 0.5)])
                colours.append(MISS_COLOURS[np.searchsorted(MISS_EDGES, row["z"])])
    axes.add_collection(PolyCollection(cells, facecolors=colours, edgecolors="white", linewidths=0.8), autolim=False)
    canvas.time_axis(stored.clock, axes)
    axes.grid(False)
    figure.key([(Patch(color=colour), label) for colour, label in zip(MISS_COLOURS, MISS_LABELS, strict=True)])
    return figure


def _chance(stored: Stored, model: str) -> str:
    return "hazard of censoring" if model in stored.censoring else "chance of treatment"


def _groups(stored: Stored, model: str, kind: str) -> list[list[Row]]:
    """The rows of each level of each variable."""
    variables = grouped(stored.rows("model_calibration", model=model, kind=kind), "variable")
    return [rows for variable in variables.values() for _, rows in sorted(grouped(variable, "position").items())]


def _miss(rows: Sequence[Row]) -> float:
    return max(abs(row["z"] or 0) for row in rows)


def _group_panel(groups: Sequence[Sequence[Row]], title: str, x_label: str) -> tuple[Plot, Axes]:
    """A line for each group, and a rule between variables."""
    rows = [group[0] for group in groups]
    figure, (axes,) = canvas.listed_panels([f"{row['variable']}: {row['level']}" for row in rows], [title], x_label)
    rules = [line - 0.5 for line in range(1, len(rows)) if rows[line]["variable"] != rows[line - 1]["variable"]]
    axes.hlines(rules, 0, 1, transform=axes.get_yaxis_transform(), color="#b8c0c8", linewidth=0.5, zorder=3)
    return figure, axes
