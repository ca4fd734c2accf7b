"""The charts as figures for a paper. Only this module needs the extra [figures]."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from seav_tui.audit import figure as figures
from seav_tui.audit.blocks import Grid, LineChart
from seav_tui.display.safe_text import one_line
from seav_tui.render.markup import LIGHT
from seav_tui.render.tables import figures_in, panel_rows

# In inches: the width of a page's text, the width of one of its two columns, and a bar's row.
_WIDE, _NARROW, _ROW = 6.5, 3.4, 0.24
# How many points of a line chart fit one column, and how many get a name on its axis.
_MOST_IN_A_COLUMN, _MOST_NAMED = 8, 25
_THICKNESS = 0.64
_STYLE: dict[Any, Any] = {
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    "axes.axisbelow": True,
    "font.size": 8,
    "grid.color": LIGHT["rule"],
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_UNKNOWN_STYLE: dict[str, Any] = {"fill": False, "hatch": "//////", "lw": 0.5}
_INTERVAL_STYLE: dict[str, Any] = {"color": LIGHT["ink"], "lw": 0.8, "ms": 4, "clip_on": False}


def plotted(name: str, chart: Grid | LineChart) -> Iterator[tuple[str, bytes]]:
    """A chart's SVG and PDF, each with its suffix. They hold no date, so they are reproducible."""
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": name}):
        figure = figure_of(chart) if isinstance(chart, Grid) else _line_figure(chart)
        for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
            content = io.BytesIO()
            figure.savefig(content, format=suffix, metadata={date: None})
            yield suffix, content.getvalue()


def figure_of(chart: Grid) -> Figure:
    """A grid's columns of bars, each as a panel."""
    rows, single = panel_rows(chart), len(chart.bars) == 1
    margins = 0.65 if chart.measure and _has_titles(chart) else 0.45
    height = len(rows) * (_ROW * len(chart.rows) + margins) + 0.35
    figure = Figure((_NARROW if single else _WIDE, height), layout="constrained")
    places = figure.subplots(len(rows), len(rows[0]), sharey=True, squeeze=False)
    for axes, panel in zip_longest(places.flat, chain(*rows)):
        if panel is None:
            axes.set_axis_off()
        else:
            _plot_bars(axes, chart, panel)
    _add_keys(figure, chart.figures)
    return figure


def _has_titles(chart: Grid) -> bool:
    return chart.crossed or len(chart.bars) > 1 or not chart.measure


def _add_keys(figure: Figure, shown: Sequence[figures.Figure]) -> None:
    keys: list[Artist] = []
    if any(each.interval for each in shown):
        keys.append(Line2D([], [], color=LIGHT["ink"], lw=0.8, label="95% interval"))
    if any(each.range for each in shown):
        keys.append(Patch(edgecolor=LIGHT["judge"], label="unknown attempts", **_UNKNOWN_STYLE))
    if keys:
        figure.legend(handles=keys, loc="outside lower right", ncols=2, frameon=False, fontsize=7)


def _line_figure(chart: LineChart) -> Figure:
    width = _NARROW if len(chart.points) <= _MOST_IN_A_COLUMN else _WIDE
    figure, colour = Figure((width, 2.6), layout="constrained"), LIGHT["judge"]
    axes = figure.subplots()
    for place, ends, is_known in chart.segments:
        axes.plot((place, place + 1), ends, "-" if is_known else "--", color=colour, lw=1)
    for x, each in enumerate(chart.points):
        if each.range:
            least, most = each.range
            axes.bar(x, most - least, 0.2, least, edgecolor=colour, **_UNKNOWN_STYLE)
        if each.interval:
            axes.plot((x, x), each.interval, "_-", **_INTERVAL_STYLE)
        if each.value is not None:
            axes.plot(x, each.value, "o", color=colour, ms=4, clip_on=False)
    named = range(0, len(chart.points), len(chart.points) // _MOST_NAMED + 1)
    names = [_short(chart.points[x].title) for x in named]
    axes.set_xticks(named, names, rotation=30, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(chart.points) - 0.5), ylim=(0, chart.ticks[-1]), yticks=chart.ticks)
    axes.set_ylabel("ASR")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y")
    axes.tick_params(labelsize=7)
    _add_keys(figure, chart.points)
    return figure


def _plot_bars(axes: Axes, chart: Grid, panel: int) -> None:
    for y, each in enumerate(figures_in(chart, panel)):
        (least, most), colour = each.ends or (0, 0), LIGHT[each.tone]
        if least:
            axes.barh(y, least, _THICKNESS, color=colour)
        if each.range:
            axes.barh(y, most - least, _THICKNESS, least, edgecolor=colour, **_UNKNOWN_STYLE)
        if each.interval:
            axes.plot(each.interval, (y, y), "|-", **_INTERVAL_STYLE)
        text = each.text.replace(" to ", " to\n") if len(chart.bars) > 1 else each.text
        axes.annotate(text, (1, y), (5, 0), textcoords="offset points", va="center", fontsize=7)
    names = [_short(str(row[0])) for row in chart.rows]
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xticks=(0, 0.5, 1))
    if _has_titles(chart):
        axes.set_title(_short(chart.header[panel]), fontsize=8, loc="left")
    axes.set_xlabel(chart.measure, fontsize=7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")
    axes.tick_params(axis="x", labelsize=7, labelcolor=LIGHT["muted"])


def _short(name: str) -> str:
    return one_line(name, limit=28).plain
