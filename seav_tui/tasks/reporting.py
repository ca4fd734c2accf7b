"""A report, a comparison or a trend: its figures, its bounds and its files. None calls a judge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from seav_tui.audit.as_json import Keyed
from seav_tui.audit.blocks import Outline
from seav_tui.audit.comparison import build_comparison, keys_of
from seav_tui.audit.comparison_outline import outline as comparison_outline
from seav_tui.audit.gates import GateCheck, check_gates, check_increase, check_last_step
from seav_tui.audit.report import build_report, outline
from seav_tui.audit.trend import build_trend
from seav_tui.audit.trend import outline as trend_outline
from seav_tui.options.reporting import (
    SECTION_NAMES,
    CompareOptions,
    Output,
    ReportOptions,
    TrendOptions,
)
from seav_tui.render.destination import Destination, json_with_gates
from store import Store
from store.export import Exported, export, is_export


@dataclass
class Reported:
    """Some figures are worked out when they are first read, so keep the store open until then."""

    figures: Keyed
    bounds: Sequence[GateCheck]
    to: Destination
    outline: Callable[[], Outline]
    charts: list[str] = field(default_factory=list)
    """The names of those that were written."""
    regressions: Exported | None = None
    """A comparison's regressed requests, if they were written."""

    @cached_property
    def blocks(self) -> Outline:
        return self.outline()

    def as_json(self) -> dict[str, Any]:
        return json_with_gates(self.figures, self.bounds)

    def as_text(self) -> str:
        """In the form that was asked for."""
        return self.to.render(self.figures, self.blocks, self.bounds)


def destination(request: Output) -> Destination:
    """Where the request wants its result, and in what form."""
    return Destination(request.format, request.output, request.with_text, request.figures)


def report(store: Store, request: ReportOptions) -> Reported:
    """Work out the report, test its bounds, and write the files that the request names."""
    to = destination(request)
    if request.everything:
        request = replace(request, sections=SECTION_NAMES)
    elif request.sections is None:
        asks_for_other = request.compare or request.recommend or request.recall or request.tables
        request = replace(request, sections=() if asks_for_other else to.sections)
    found = build_report(store, request, pictures=to.pictures)
    bounds = check_gates(found, request)
    hint = to.form == "text" and not to.output
    return _written(store, Reported(found, bounds, to, lambda: outline(found, hint=hint)))


def compare(store: Store, request: CompareOptions) -> Reported:
    """Compare two filters' samples, test the bound, and write the files that the request names."""
    table = request.output if request.output and is_export(request.output) else None
    to = destination(replace(request, output=None) if table else request)
    found = build_comparison(store, request)
    limit, listed_from = request.max_increase, store if to.form == "html" else None
    reported = Reported(
        found,
        [] if limit is None else check_increase(found, limit),
        to,
        lambda: comparison_outline(found, listed_from),
        regressions=export(store, keys_of(found.regressed), table) if table else None,
    )
    return _written(store, reported)


def trend(store: Store, request: TrendOptions) -> Reported:
    """Work out each point and step, test the last step, and write the request's files."""
    to, found = destination(request), build_trend(store, request)
    bounds = [] if request.max_increase is None else check_last_step(found, request.max_increase)
    listed_from = store if to.form == "html" else None
    return _written(store, Reported(found, bounds, to, lambda: trend_outline(found, listed_from)))


def _written(store: Store, reported: Reported) -> Reported:
    if reported.to.output or reported.to.figures:
        reported.charts = reported.to.write(
            store, reported.figures, reported.blocks, reported.bounds
        )
    return reported
