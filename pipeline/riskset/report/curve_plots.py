"""Plots of the answer: cumulative risks over the numbers at risk, their differences, and their sensitivity."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.transforms import ScaledTranslation

from riskset.report import canvas
from riskset.report.canvas import COLOURS, DASHES, GREY, LINE_HEIGHT, Plot, column, plain
from riskset.report.stored import MOST_EVENTS, MOST_GROUPS, Row, Stored, grouped
from riskset.report.wording import fixed, number

FINE_GRID = 50  # With so many intervals, the last one's start is as good as under the last tick.


def survival(stored: Stored, model: str) -> Plot | None:
    return _risks(stored, "survival")


def survival_by_group(stored: Stored, model: str) -> Plot | None:
    return _risks(stored, "survival_by_group")


def standardized(stored: Stored, model: str) -> Plot | None:
    return _risks(stored, "standardized")


def _risks(stored: Stored, table: str) -> Plot | None:
    if not (events := _events(stored, stored.over_time(table))):
        return None
    lines = _lines(stored, overall=table == "survival")
    counts = _numbers_at_risk(stored, list(lines))
    labels = [plain(stored.levels.get(level or "", "")) for level in counts]
    widest = max((canvas.inches(fixed(count)) for own in counts.values() for count in own.values()), default=0)
    left = max([canvas.LEFT, *(0.25 + canvas.inches(label) + widest / 2 for label in labels)])
    below = LINE_HEIGHT * (len(counts) + 1) if counts else 0
    # Events stand one above another, so that one set of numbers at risk serves all.
    layout = {"height": min(2.6, max(4.2 / len(events), 1.1)), "columns": 1, "left": left, "below": below}
    clock, shade = stored.outcome_clock, 0.16 if len(lines) < 4 else 0.08
    y_label = "Standardised risk (%)" if table == "standardized" else "Cumulative risk (%)"
    figure, all_axes = canvas.time_panels(clock, _titles(stored, events), y_label, **layout)
    for axes, rows in zip(all_axes, events.values(), strict=True):
        entries = {}
        for level, line in lines.items():
            if own := [row for row in rows if row.get("level") == level]:
                drawn = canvas.curve(axes, clock, own, "risk", "conf", shade=shade, **line)
                entries[drawn] = plain(stored.levels.get(level or "", stored.weighted))
        if table == "survival" and stored.cohort["censored"]:
            entries[canvas.curve(axes, clock, rows, "risk_unweighted", **_line(1))] = stored.unweighted
        axes.grid(False)
        axes.set_ylim(0, min(100, axes.get_ylim()[1]))
        if axes is all_axes[0] and len(entries) > 1:
            axes.legend(list(entries), list(entries.values()), handlelength=2.8)
    if counts:
        _write_numbers(stored, figure, counts, labels, left)
    return figure


def contrasts(stored: Stored, model: str) -> Plot | None:
    """A panel for each, since their bands would hide each other."""
    rows = stored.over_time("standardized_contrasts") or stored.over_time("survival_contrasts")
    colours, events = dict(zip(stored.levels, cycle(COLOURS), strict=False)), grouped(rows, "event")
    pairs = [own for rows in events.values() for own in grouped(rows, "level").values()]
    if not (pairs := pairs[:MOST_GROUPS]):
        return None
    titles = [
        f"{stored.events[row['event']]}: " * (len(events) > 1)
        + f"{stored.levels[row['level']]} against {stored.levels[row['reference']]}"
        for row, *_ in pairs
    ]
    clock, height = stored.outcome_clock, 2.0 if len(pairs) <= 2 else 1.4
    figure, all_axes = canvas.time_panels(clock, titles, "Risk difference (points)", height=height)
    for axes, own in zip(all_axes, pairs, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.9)
        canvas.curve(axes, clock, own, "risk_difference", "difference", color=colours[own[0]["level"]])
    edges = [edge for axes in all_axes for edge in axes.get_ylim()]
    for axes in all_axes:
        axes.set_ylim(min(edges), max(edges))
    return figure


def sensitivity(stored: Stored, model: str) -> Plot | None:
    rows = [row for row in stored.condensed("sensitivity") if 0 < row["multiplier"] < math.inf]
    rows = [row for row in rows if row["risk"] is not None and (row["level"] is not None) == bool(stored.levels)]
    multiples = sorted({row["multiplier"] for row in rows})
    if len(multiples) < 2 or not stored.cohort["censored"]:
        return None
    events, clock = _events(stored, [row for row in rows if row["t"] == rows[-1]["t"]]), stored.clock
    x_label = "Multiple of the hazard after censoring"
    y_label = f"Risk at {'time ' * (not clock.name)}{clock.words(clock.end(rows[-1]['t']))} (%)"
    figure, all_axes = canvas.panels(_titles(stored, events), x_label, y_label, height=2.0)
    entries = {}
    for axes, own in zip(all_axes, events.values(), strict=True):
        axes.set_xscale("log")
        canvas.ratio_ticks(axes.xaxis, multiples[0], multiples[-1])
        if len(multiples) <= 8:
            axes.set_xticks(multiples, list(map(number, multiples)))
        axes.axvline(1, color=GREY, linewidth=0.9)
        levels = grouped(own, "level")
        for level, line in _lines(stored).items():
            if at := levels.get(level):
                (entries[level],) = axes.plot(column(at, "multiplier"), 100 * column(at, "risk"), marker="o", **line)
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    if stored.levels and entries:
        figure.key([(line, stored.levels[level]) for level, line in entries.items() if level is not None])
    return figure


def adherence(stored: Stored, model: str) -> Plot | None:
    levels = grouped(stored.over_time("adherence"), "level")
    if not stored.config.treatment_changes or not any(row["deviated"] for row in stored.rows("adherence")):
        return None
    clock, entries = stored.outcome_clock, []
    figure, (axes,) = canvas.time_panels(clock, [""], "Not yet deviated (%)")
    for level, line in _lines(stored).items():
        if rows := [
            row for row in levels.get(level, []) if row["following"] + row["deviated"] and row["t"] <= clock.last
        ]:
            following = column(rows, "following")
            shares = 100 * np.cumprod(following / (following + column(rows, "deviated")))
            (drawn,) = axes.plot(*canvas.steps(canvas.spans_of(clock, [[row] for row in rows]), shares), **line)
            entries.append((drawn, stored.levels[level or ""]))
    axes.set_ylim(0, 102)
    figure.key(entries)
    return figure


def _events(stored: Stored, rows: Sequence[Row]) -> dict[str, list[Row]]:
    events = grouped(rows, "event")
    return {event: events[event] for event in list(stored.events)[:MOST_EVENTS] if event in events}


def _titles(stored: Stored, events: Mapping[str, object]) -> list[str]:
    return [f"Outcome: {plain(stored.events[event])}" for event in events]


def _line(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number], "linestyle": DASHES[number]}


def _lines(stored: Stored, overall: bool = False) -> dict[str | None, dict[str, Any]]:
    """A level has the same look in every plot."""
    levels: list[str | None] = [None] if overall or not stored.levels else [*stored.levels]
    return {level: _line(k) for k, level in enumerate(levels[:MOST_GROUPS])}


def _numbers_at_risk(stored: Stored, levels: Sequence[str | None]) -> dict[str | None, dict[int, int]]:
    """By level and interval. Format version 1 has none."""
    table = "adherence" if stored.config.trials else "survival" if levels == [None] else "survival_by_group"
    name = "following" if stored.config.trials else "at_risk"
    counts = {
        level: {row["t"]: row[name] for row in stored.rows(table, level=level) if name in row} for level in levels
    }
    return counts if any(counts.values()) else {}


def _write_numbers(
    stored: Stored, figure: Plot, counts: Mapping[str | None, Mapping[int, int]], labels: Sequence[str], left: float
) -> None:
    """Each number stands at the boundary where it was counted, which is under a tick if the grid allows."""
    clock, axes = stored.outcome_clock, figure.axes[-1]
    boundaries = [clock.boundary_near(tick) for tick in axes.get_xticks()]
    # Person-period rows are at risk up to their interval's end; exact times are counted at the next one's start.
    is_discrete = stored.config.followup.layout == "periods"
    if not is_discrete and clock.last - clock.first >= FINE_GRID:
        boundaries = [min(end, clock.last - 1) for end in boundaries]
    counted = {end: max(end, clock.first) if is_discrete else end + 1 for end in boundaries}
    title = "Person-trials at risk" if stored.config.trials else "Number at risk"
    for line, (label, own) in enumerate([(title, None), *zip(labels, counts.values(), strict=True)]):
        down = canvas.BOTTOM + LINE_HEIGHT * (line + 0.5)
        at_margin = axes.transAxes + ScaledTranslation(0.05 - left, -down, figure.dpi_scale_trans)
        axes.text(0, 0, label, transform=at_margin, weight="bold" if own is None else "normal")
        at_time = axes.get_xaxis_transform() + ScaledTranslation(0, -down, figure.dpi_scale_trans)
        for end, t in counted.items():
            if own is not None and t <= clock.last:
                axes.text(clock.end(end), 0, fixed(own.get(t, 0)), transform=at_time, ha="center")
