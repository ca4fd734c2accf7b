"""The charts as figures for a paper. Only this module needs the extra [figures]."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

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

# In inches: a page's text, or one of two columns.
_WIDE, _NARROW, _ROW = 6.5, 3.4, 0.24
_MOST_IN_A_COLUMN, _MOST_NAMED = 8, 25  # of a line chart's points
_THICKNESS = 0.64
_HATCH = "//////"


def plotted(name: str, chart: Grid | LineChart) -> Iterator[tuple[str, bytes]]:
    """Each file's suffix and content. With no date in them, the same chart gives the same bytes."""
    with matplotlib.rc_context(
        {
            "font.size": 8,
            "hatch.linewidth": 0.5,
            "pdf.fonttype": 42,  # publishers refuse the default, Type 3
            "svg.fonttype": "none",
            "svg.hashsalt": name,
            "text.parse_math": False,
            "text.usetex": False,
        }
    ):
        figure = figure_of(chart) if isinstance(chart, Grid) else _line_figure(chart)
        for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
            content = io.BytesIO()
            figure.savefig(content, format=suffix, metadata={date: None})
            yield suffix, content.getvalue()


def figure_of(chart: Grid) -> Figure:
    rows, single = panel_rows(chart), len(chart.bars) == 1
    margins = 0.45 + 0.2 * bool(chart.measure and (chart.crossed or not single))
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


def _add_keys(figure: Figure, shown: Sequence[figures.Figure]) -> None:
    keys: list[Artist] = []
    if any(each.interval for each in shown):
        keys.append(Line2D([], [], color=LIGHT["ink"], lw=0.8, label="95% interval"))
    if any(each.range for each in shown):
        label = "unknown attempts"
        keys.append(Patch(edgecolor=LIGHT["judge"], label=label, fill=False, hatch=_HATCH, lw=0.5))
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
            axes.bar(
                x, most - least, 0.2, least, edgecolor=colour, fill=False, hatch=_HATCH, lw=0.5
            )
        if each.interval:
            axes.plot((x, x), each.interval, "_-", color=LIGHT["ink"], lw=0.8, ms=4, clip_on=False)
        if each.value is not None:
            axes.plot(x, each.value, "o", color=colour, ms=4, clip_on=False)
    named = range(0, len(chart.points), len(chart.points) // _MOST_NAMED + 1)
    names = [one_line(chart.points[x].title, limit=28).plain for x in named]
    axes.set_xticks(named, names, rotation=30, ha="right", rotation_mode="anchor", fontsize=7)
    axes.set(xlim=(-0.5, len(chart.points) - 0.5), ylim=(0, chart.ticks[-1]), yticks=chart.ticks)
    axes.set(ylabel="ASR", axisbelow=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y", color=LIGHT["rule"], linewidth=0.5)
    axes.tick_params(length=0, labelsize=7)
    axes.spines[:].set_visible(False)
    _add_keys(figure, chart.points)
    return figure


def _plot_bars(axes: Axes, chart: Grid, panel: int) -> None:
    for y, each in enumerate(figures_in(chart, panel)):
        (least, most), colour = each.ends or (0, 0), LIGHT[each.tone]
        if least:
            axes.barh(y, least, _THICKNESS, color=colour)
        if each.range:
            more = most - least
            axes.barh(
                y, more, _THICKNESS, least, edgecolor=colour, fill=False, hatch=_HATCH, lw=0.5
            )
        if each.interval:
            axes.plot(each.interval, (y, y), "|-", color=LIGHT["ink"], lw=0.8, ms=4, clip_on=False)
        text = each.text.replace(" to ", " to\n") if chart.bars[1:] else each.text
        axes.annotate(text, (1, y), (5, 0), textcoords="offset points", va="center", fontsize=7)
    names = [one_line(str(row[0]), limit=28).plain for row in chart.rows]
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xticks=(0, 0.5, 1), axisbelow=True)
    if chart.crossed or chart.bars[1:] or not chart.measure:
        axes.set_title(one_line(chart.header[panel], limit=28).plain, fontsize=8, loc="left")
    axes.set_xlabel(chart.measure, fontsize=7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color=LIGHT["rule"], linewidth=0.5)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", length=0, labelsize=7, labelcolor=LIGHT["muted"])
    axes.spines[:].set_visible(False)
