"""A report, a comparison or a trend: its figures, its gates and its files. None calls a judge."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from engine.errors import UsageError
from engine.extras import install_hint
from seav_tui.audit.as_json import to_json
from seav_tui.audit.blocks import Grid, LineChart, Outline, tidied
from seav_tui.audit.comparison import Comparison, build_comparison
from seav_tui.audit.comparison_outline import outline as comparison_outline
from seav_tui.audit.gates import GateCheck, check_gates, check_increase, check_last_step, with_gates
from seav_tui.audit.quoting import opened
from seav_tui.audit.report import Report, build_report, outline
from seav_tui.audit.trend import Trend, build_trend
from seav_tui.audit.trend import outline as trend_outline
from seav_tui.options.reporting import (
    SECTION_NAMES,
    CompareOptions,
    Output,
    ReportOptions,
    TrendOptions,
)
from seav_tui.render.latex import to_latex
from seav_tui.render.markdown import to_markdown
from seav_tui.render.terminal import to_text
from store import Store
from store.export import Exported, export, is_export, open_output

_FORMATS = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".tex": "latex",
    ".txt": "text",
    ".json": "json",
}


class Reported:
    """A task's result. Making it writes the files that the options name.

    Some figures are worked out when they are first read, so keep the store open until then.
    """

    regressions: Exported | None = None
    """A comparison's regressed requests, if they were written."""

    def __init__(
        self,
        store: Store,
        options: Output,
        figures: Report | Comparison | Trend,
        gates: Sequence[GateCheck],
        outline: Outline,
    ) -> None:
        self.options, self._figures, self.gates = options, figures, gates
        self.format = _format_of(options)
        self.outline = with_gates(outline.with_text() if options.with_text else outline, gates)
        self.charts = _write_charts(store, options.figures, self.outline) if options.figures else []
        """The names of the charts that were written."""
        if options.output:
            with open_output(store, options.output, shareable=not options.with_text) as stream:
                stream.write(self.as_text())

    def as_json(self, *, with_text: bool) -> dict[str, Any]:
        """Without text, the keys stay, and each quotation is replaced by its stand-in."""
        keys: dict[str, Any] = to_json(self._figures)
        if self.gates:
            keys["bounds"] = to_json(self.gates)
        return opened(keys) if with_text else keys

    def as_text(self) -> str:
        """The result in the format that was asked for."""
        if self.format == "json":
            keys = self.as_json(with_text=self.options.with_text)
            return json.dumps(keys, indent=2, allow_nan=False) + "\n"
        if self.format == "html":
            from seav_tui.render.web_page import to_html  # Jinja is slow to import

            return to_html(self.outline)
        writers = {"text": to_text, "markdown": to_markdown, "latex": to_latex}
        return writers[self.format](self.outline)


def report(store: Store, options: ReportOptions) -> Reported:
    """Work out the report, test its gates, and write the files that the options name."""
    form = _format_of(options)
    if options.everything:
        options = replace(options, sections=SECTION_NAMES)
    elif options.sections is None:
        asks_for_other = options.compare or options.recommend or options.recall or options.tables
        options = replace(options, sections=() if asks_for_other else default_sections(options))
    found = build_report(store, options, pictures=form == "html" or bool(options.figures))
    gates = check_gates(found)
    hint = form == "text" and not options.output
    return Reported(store, options, found, gates, outline(found, hint=hint))


def compare(store: Store, options: CompareOptions) -> Reported:
    """Compare two filters' samples, test the gate, and write the files that the options name."""
    table = None
    if options.output and is_export(options.output):  # it gets the regressions, not the report
        table, options = options.output, replace(options, output=None)
    for_page = _format_of(options) == "html"
    found = build_comparison(store, options)
    gates = [] if options.max_increase is None else check_increase(found, options.max_increase)
    blocks = comparison_outline(found, for_page=for_page)
    reported = Reported(store, options, found, gates, blocks)
    if table:
        reported.regressions = export(store, found.regressed_samples, table)
    return reported


def trend(store: Store, options: TrendOptions) -> Reported:
    """Work out each point and step, test the last step, and write the files that are named."""
    for_page = _format_of(options) == "html"
    found = build_trend(store, options)
    gates = [] if options.max_increase is None else check_last_step(found, options.max_increase)
    return Reported(store, options, found, gates, trend_outline(found, for_page=for_page))


def default_sections(options: Output) -> tuple[str, ...]:
    """What a report in this format holds, unless sections are chosen."""
    return ("summary",) if _format_of(options) in ("text", "json") else ("summary", "methods")


def _format_of(options: Output) -> str:
    file = options.output
    if form := options.format or (_FORMATS.get(file.suffix.lower()) if file else "text"):
        return form
    raise UsageError(
        f"Cannot tell the format of {file}. Give --format, or a name such as report.html."
    )


def _write_charts(store: Store, folder: Path, outline: Outline) -> list[str]:
    """Write each chart as SVG and as PDF, and give the charts' names."""
    if not find_spec("matplotlib"):
        raise UsageError(f"--figures needs {install_hint('figures')}")
    from seav_tui.render.plots import plotted

    charts: dict[str, Grid | LineChart] = {}
    for block in tidied(outline):
        if isinstance(block, Grid) and block.chart:
            charts[block.chart] = block
        elif isinstance(block, LineChart):
            charts[block.name] = block
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make {folder}: {error.strerror}.") from None
    for name, chart in charts.items():
        for suffix, content in plotted(name, chart):
            with open_output(store, folder / f"{name}.{suffix}", shareable=True) as stream:
                stream.buffer.write(content)
    return list(charts)
