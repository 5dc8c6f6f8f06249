"""The look that all plots share. Margins are fixed in inches, since a layout engine would draw everything twice."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from riskset.report.clock import Clock
from riskset.report.stored import Row, pooled
from riskset.report.wording import in_full, number, shortened

INK, GREY, RULE = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = BLUE, RED, *_ = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2))) * 2  # These tell lines apart in grey too.

WIDTH, TOP, BOTTOM, LEFT, RIGHT, GUTTER = 7.0, 0.28, 0.48, 0.72, 0.28, 0.78
PANEL_HEIGHT, LINE_HEIGHT = 1.8, 0.18
MOST_LETTERS, MOST_POINTS = 40, 120

STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": INK,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": INK,
    "xtick.major.width": 0.6,
    "ytick.color": INK,
    "ytick.major.width": 0.6,
}
_styling = threading.RLock()  # matplotlib's settings are the whole process's.


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's own settings."""
    with _styling, style.context(["default", STYLE]), warnings.catch_warnings():
        # SVG keeps text as text, so the browser finds a font for what matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


class Plot(Figure):
    """A figure that notebooks show without pyplot."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # The salt makes ids repeat from run to run, and differ between the plots of a page.
        with styled(), style.context({"svg.hashsalt": str(self.get_label())}):
            super().savefig(*args, **options)

    def svg(self) -> str:
        text = StringIO()
        self.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return "<svg" + text.getvalue().partition("<svg")[2]

    def _repr_svg_(self) -> str:
        return self.svg()

    def key(self, entries: Sequence[tuple[Any, str]]) -> None:
        """Grow the figure by a legend under its panels."""
        handles: list[Artist] = [handle for handle, _ in entries]
        labels = [plain(label) for _, label in entries]
        widths = sorted((0.55 + inches(label) for label in labels), reverse=True)
        columns = int(np.searchsorted(np.cumsum(widths), WIDTH))
        height, grid = self.get_figheight(), self.subplotpars
        added = LINE_HEIGHT * -(-len(labels) // columns) + 0.05
        self.set_figheight(height + added)
        top, bottom = ((share * height + added) / (height + added) for share in (grid.top, grid.bottom))
        self.subplots_adjust(top=top, bottom=bottom)
        self.legend(handles, labels, loc="lower center", ncols=columns, borderaxespad=0, columnspacing=1.4)


def plain(text: object) -> str:
    """A user's text as a label: short, and on one line."""
    return shortened(text, MOST_LETTERS)


def inches(label: str) -> float:
    return text_to_path.get_text_width_height_descent(label, FontProperties(), ismath=False)[0] / 72


def panels(
    titles: Sequence[str],
    x_label: str,
    y_label: str = "",
    *,
    height: float = PANEL_HEIGHT,
    left: float = LEFT,
    columns: int = 2,
    below: float = 0,
) -> tuple[Plot, list[Axes]]:
    """A figure with a titled panel for each title, and `below` inches free beneath them."""
    columns = min(len(titles), columns)
    rows, between = -(-len(titles) // columns), 0.6
    total = TOP + rows * height + (rows - 1) * between + BOTTOM + below
    figure = Plot(figsize=(WIDTH, total))
    figure.subplots_adjust(
        left=left / WIDTH,
        right=1 - RIGHT / WIDTH,
        top=1 - TOP / total,
        bottom=(BOTTOM + below) / total,
        wspace=2 * GUTTER / (WIDTH - left - RIGHT - GUTTER),
        hspace=between / height,
    )
    for index, title in enumerate(titles):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(shortened(title, 80 // columns))
        axes.set_xlabel(x_label if index + columns >= len(titles) else "")
        axes.set_ylabel("" if index % columns else y_label)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(lambda value, _: in_full(value)))
    return figure, figure.axes


def time_panels(clock: Clock, titles: Sequence[str], y_label: str = "", **layout: Any) -> tuple[Plot, list[Axes]]:
    figure, all_axes = panels(titles, clock.label, y_label, **layout)
    for axes in all_axes:
        time_axis(clock, axes)
    return figure, all_axes


def time_axis(clock: Clock, axes: Axes) -> None:
    axes.set_xlim(*clock.span(clock.first, clock.last))
    ticks = clock.ticks(8 if axes.get_position().width > 0.5 else 6)
    axes.set_xticks(ticks, [number(tick, 6 if clock.scale == 1 else 3) for tick in ticks])


def listed_panels(labels: Sequence[str], titles: Sequence[str], x_label: str) -> tuple[Plot, list[Axes]]:
    """Panels with a line for each label: the first, at y = 0, on top."""
    labels = [plain(label) for label in labels]
    left = 0.3 + max(map(inches, labels))
    height = LINE_HEIGHT * (len(labels) + 0.4) + 0.2
    figure, all_axes = panels(titles, x_label, height=height, left=left)
    for axes in all_axes:
        axes.set_ylim(len(labels) - 0.3, -0.7)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        axes.xaxis.grid(True)
    # Plain text costs a fraction of what ticks do.
    first = all_axes[0]
    for line, label in enumerate(labels):
        first.text(-0.02, line, label, transform=first.get_yaxis_transform(), ha="right", va="center")
    return figure, all_axes


def ratio_ticks(axis: Axis, low: float, high: float, most: int = 6) -> None:
    """Plain, round numbers along a logarithmic axis, however narrow or wide."""
    if high / low < 5:
        locator: Any = MaxNLocator(most, steps=[1, 2, 5, 10])
    else:
        locator = LogLocator(subs=(1, 2, 5)) if high / low < 500 else LogLocator(numticks=most)
    axis.set_major_locator(FixedLocator([tick for tick in locator.tick_values(low, high) if low <= tick <= high]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def column(rows: Sequence[Row], name: str) -> NDArray[np.float64]:
    """A column as numbers. NULL, or a column that format version 1 lacks, becomes NaN, which is not drawn."""
    return np.array([row.get(name) for row in rows], dtype=float)


def spans_of(clock: Clock, runs: Sequence[Sequence[Row]]) -> NDArray[np.float64]:
    """The starts and the ends of runs of intervals."""
    return np.array([clock.span(run[0]["t"], run[-1]["t"]) for run in runs], dtype=float).T


def steps(spans: NDArray[np.float64], values: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The corners of a line that is level over each span, and broken where nobody was at risk."""
    x, y = spans.T.ravel(), np.repeat(np.asarray(values, dtype=float), 2)
    breaks = 2 * (np.flatnonzero(~np.isclose(spans[0, 1:], spans[1, :-1], rtol=1e-9, atol=0)) + 1)
    return np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)


def curve(
    axes: Axes,
    clock: Clock,
    rows: Sequence[Row],
    name: str,
    limits: str | None = None,
    *,
    start: float = 0,
    shade: float = 0.16,
    **line: Any,
) -> Line2D:
    """A cumulative share in percent, through its values at the intervals' ends, in the band of its `limits`."""
    runs = pooled(rows, 2 * MOST_POINTS)
    starts, ends = spans_of(clock, runs)

    def percent(name: str) -> NDArray[np.float64]:
        return 100 * np.insert(column([run[-1] for run in runs], name), 0, start)

    (drawn,) = axes.plot(times := [starts[0], *ends], percent(name), **line)
    if limits:
        low, high = percent(f"{limits}_low"), percent(f"{limits}_high")
        axes.fill_between(times, low, high, color=drawn.get_color(), alpha=shade, linewidth=0)
    return drawn


def of_so_many(shown: int, total: int, which: str) -> str:
    """The end of a title that owns up to leaving some out."""
    return f" (the {shown} {which} of {total:,})" if shown < total else ""
