"""Plots of the weights, of the overlap that they need and of the balance that they restore."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.patches import Patch

from riskset.report import canvas
from riskset.report.canvas import BLUE, COLOURS, DASHES, GREY, INK, RED, Plot, column, plain
from riskset.report.clock import Clock
from riskset.report.stored import MOST_GROUPS, MOST_LINES, Row, Stored, grouped, largest, pooled
from riskset.report.wording import number

BANDS = [
    ("min", "max", "#e3eff7", "Range"),
    ("p01", "p99", "#b3d5e8", "Central 98%"),
    ("p25", "p75", "#66aad1", "Central 50%"),
]
IMBALANCE, BAND_WIDTH, MOST_COVARIATES = 0.1, 0.2, 6
DECISIONS = {"initial": "At baseline", "starting": "Starting", "continuing": "Continuing"}


def weights(stored: Stored, model: str) -> Plot | None:
    kinds = grouped([row for row in stored.over_time("weight_summary") if row["n"]], "kind")
    titles = {"weight": "Unstabilised", "stabilized": "Stabilised"}
    return _spreads(stored.clock, [(titles[kind], kinds[kind]) for kind in titles if kind in kinds], "Censoring weight")


def arm_weights(stored: Stored, model: str) -> Plot | None:
    levels = grouped(stored.over_time("arm_weights"), "level")
    shown = [(plain(label), levels[level]) for level, label in stored.levels.items() if level in levels]
    return _spreads(stored.outcome_clock, shown[:MOST_GROUPS], "Weight")


def _spreads(clock: Clock, panels: Sequence[tuple[str, Sequence[Row]]], y_label: str) -> Plot | None:
    if not panels:
        return None
    height = canvas.PANEL_HEIGHT if len(panels) <= 2 else 1.2
    figure, all_axes = canvas.time_panels(clock, [title for title, _ in panels], y_label, height=height)
    for axes, (_, rows) in zip(all_axes, panels, strict=True):
        runs = pooled(rows, canvas.MOST_POINTS)
        spans = canvas.spans_of(clock, runs)
        for lower, upper, colour, _ in BANDS:
            x, low = canvas.steps(spans, [column(run, lower).min() for run in runs])
            high = canvas.steps(spans, [column(run, upper).max() for run in runs])[1]
            axes.fill_between(x, low, high, color=colour, linewidth=0)
        (mean,) = axes.plot(*canvas.steps(spans, [column(run, "mean").mean() for run in runs]), color=INK, linewidth=1)
        least, most = column(rows, "min"), column(rows, "max")
        edges = least[least > 0].min(initial=1) / 1.05, most.max(initial=1) * 1.05
        axes.set_yscale("log")
        axes.set_ylim(*edges)
        canvas.ratio_ticks(axes.yaxis, *edges)
    figure.key([(mean, "Mean"), *((Patch(color=colour), label) for _, _, colour, label in reversed(BANDS))])
    return figure


def balance(stored: Stored, model: str) -> Plot | None:
    return _love(stored, stored.condensed("balance"), "The uncensored against their risk set", None)


def baseline_balance(stored: Stored, model: str) -> Plot | None:
    rows = [row for row in stored.rows("table_one") if row["smd_unweighted"] is not None]
    return _love(stored, rows, "The treated against the untreated", IMBALANCE)


def _love(stored: Stored, rows: Sequence[Row], title: str, threshold: float | None) -> Plot | None:
    if not rows:
        return None
    shown = largest(rows, lambda row: max(abs(row["smd_unweighted"]), abs(row["smd_weighted"] or 0)), MOST_LINES)
    shown.sort(key=lambda row: -abs(row["smd_unweighted"]))
    title += canvas.of_so_many(len(shown), len(rows), "largest")
    x_label = "Absolute standardised mean difference"
    figure, (axes,) = canvas.listed_panels([row["variable"] for row in shown], [title], x_label)
    before, after = np.abs(column(shown, "smd_unweighted")), np.abs(column(shown, "smd_weighted"))
    lines = range(len(shown))
    axes.hlines(lines, 0, 1, transform=axes.get_yaxis_transform(), color=canvas.RULE, linewidth=0.6, zorder=0)
    (hollow,) = axes.plot(before, lines, "o", color=RED, markerfacecolor="white", markersize=5, clip_on=False)
    (solid,) = axes.plot(after, lines, "o", color=BLUE, clip_on=False)
    if threshold:
        axes.axvline(threshold, color=GREY, linewidth=0.9, linestyle="--")
    axes.set_xlim(0, 1.08 * np.nanmax([*before, *after, threshold or 1e-6]))
    axes.spines["left"].set_visible(True)
    axes.grid(False)
    figure.key([(hollow, stored.unweighted), *[(solid, stored.weighted)] * bool(np.isfinite(after).any())])
    return figure


def treatment_balance(stored: Stored, model: str) -> Plot | None:
    rows = [row for row in stored.condensed("treatment_balance") if row["model"] != "initial"]
    found, variables = grouped(rows, "model"), grouped(rows, "variable")
    if not (models := [name for name in stored.models("treatment") if name in found]):
        return None

    def imbalance(name: str) -> float:
        return float(np.average(np.abs(column(variables[name], "unweighted")), weights=column(variables[name], "size")))

    shown, clock = largest(list(variables), imbalance, MOST_COVARIATES), stored.clock
    kinds = {"unweighted": stored.unweighted.lower(), "weighted": stored.weighted.lower()}
    places = [(name, kind) for name in models for kind in kinds]
    titles = [f"{DECISIONS[name]}: {kinds[kind]}" for name, kind in places]
    figure, all_axes = canvas.time_panels(clock, titles, "Standardised difference", height=1.5)
    entries = {}
    for axes, (name, kind) in zip(all_axes, places, strict=True):
        axes.axhspan(-IMBALANCE, IMBALANCE, color=canvas.RULE, zorder=0)
        for variable, colour, dashes in zip(shown, COLOURS, DASHES, strict=False):
            own = [row for row in variables[variable] if row["model"] == name]
            times = [np.mean(clock.span(row["first_t"], row["last_t"])) for row in own]
            style: dict = {"color": colour, "linestyle": dashes, "linewidth": 1, "marker": "o", "markersize": 2}
            (entries[variable],) = axes.plot(times, column(own, kind), **style)
        reach = 1.1 * max(
            2 * IMBALANCE, *(abs(row[k]) for row in found[name] if row["variable"] in shown for k in kinds)
        )
        axes.set_ylim(-reach, reach)
        axes.grid(False)
    figure.key([(line, variable) for variable, line in entries.items()])
    return figure


def overlap(stored: Stored, model: str) -> Plot | None:
    if not (models := stored.models("treatment")):
        return None
    titles = [DECISIONS[name] for name in models] if stored.config.treatment_changes else [""]
    figure, all_axes = canvas.panels(titles, "Fitted chance of treatment (logit scale)", "Share of the arm (%)")
    for axes, name in zip(all_axes, models, strict=True):
        rows = stored.rows("propensity", model=name)
        bands = [_band(row) for row in rows]
        edges = BAND_WIDTH * np.arange(min(bands) - 1, max(bands) + 3)
        for treated, own in grouped(rows, "treated").items():
            places, sign = [_band(row) - min(bands) + 1 for row in own], 100 if treated else -100
            looks: Mapping[str, dict] = {
                "rows": {"fill": True, "color": COLOURS[treated], "alpha": 0.45, "linewidth": 0},
                "weight": {"color": INK, "linewidth": 0.8},
            }
            for kind, look in looks.items():
                heights = np.bincount(places, column(own, kind), len(edges) - 1)
                axes.stairs(sign * heights / (heights.sum() or 1), edges, **look)
        axes.axhline(0, color=INK, linewidth=0.6)
        axes.yaxis.set_major_formatter(lambda value, _: number(abs(value)))
        tails = [0.25, 0.1, 0.03, 0.01, 0.001] if np.ptp(edges) * min(len(models), 2) < 14 else [0.1, 0.01, 0.0001]
        chances = np.array([*tails, 0.5, *(1 - np.array(tails))])
        axes.set_xticks(np.log(chances / (1 - chances)), [number(chance, 4) for chance in chances])
        axes.set_xlim(edges[0] - 0.3, edges[-1] + 0.3)
    arms = [(Patch(color=COLOURS[k], alpha=0.45, lw=0), label) for k, label in ((1, "Treated"), (0, "Untreated"))]
    figure.key([*arms, (Patch(fill=False, color=INK, linewidth=0.8), stored.weighted)])
    return figure


def _band(row: Row) -> int:
    """Its number, from its lower edge in log odds. The lowest band is open below."""
    edge = row["low"] or row["high"]
    return round(np.log(edge / (1 - edge)) / BAND_WIDTH) - (not row["low"])
