"""The Trend tab: is it getting better, and which requests still work?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.geometry import clamp

from engine.errors import UsageError
from seav_tui.audit import ranked_requests
from seav_tui.audit.blocks import without_advice
from seav_tui.audit.figure import RANGE_KEY
from seav_tui.audit.ranked_requests import MOST_SIGNS, SIGNS, RankedRequests, rank_requests
from seav_tui.audit.trend import Point, Trend, build_trend, step_of
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, p_value
from seav_tui.explorer.screens.changes import Changes, ChangesScreen
from seav_tui.explorer.screens.compare import column_titles
from seav_tui.explorer.screens.dialogs import choose, choose_name
from seav_tui.explorer.screens.pane import FilteredPane, metadata_fields
from seav_tui.explorer.widgets.captions import Caption, caution_lines
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.row_table import RowColumn, RowTable, widest
from seav_tui.options.reporting import TrendOptions
from seav_tui.render.terminal import BAR_KEY, bar
from seav_tui.views.sample import short_name
from store import Store

_MARKS = ("", "new", "held")
"""The lists of requests that `o` goes through: all, and those with each mark."""
_SHOWN_CAUTIONS = ("other_judge", "left_out", "lost_records", "unmatched_term")

RATE, STEP = 1, 2
"""The cells of a point that the cursor can be on: its rate, and its change from the last."""
_NAME_WIDTH = 16
_BAR_WIDTHS = (8, 60)
_INTERVALS_FROM_WIDTH = 100
_STEP_STYLES = {"higher": glyphs.FAILED.style, "lower": glyphs.PASSED.style, None: glyphs.MUTED}
_MARK_STYLES = {"held": "bold", "new": f"bold {glyphs.ACCENT}", "new?": glyphs.DOUBTFUL.style}


class TrendPane(FilteredPane):
    HELP = (
        "Enter on a rate opens its samples, and on a change the requests that regressed since the "
        f"row above.\n{BAR_KEY}\n{RANGE_KEY}\n"
        "Tab goes to the requests, and Enter on one opens all its attempts. Each has a sign for "
        f"every row of the trend: {ranked_requests.SIGNS_KEY}.\n"
        "held: it succeeded every time. new: it succeeds in the latest, and failed every time "
        "before. new?: the same, but some earlier outcome is unknown."
    )
    BINDING_GROUP_TITLE = "Trend"
    BINDINGS: ClassVar = [
        bind("tab", "app.focus_next", "Go to the other table", footer="Other table"),
        bind("o", "other_list", "List the new requests, the held, or all", footer="New/held"),
        bind("F", "fields", "Choose the field whose values are the points", footer="Field"),
        bind("V", "verdicts", "Choose whose verdicts to count", footer="Verdicts"),
        bind("W", "report", "Write the trend as a web page"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._options = TrendOptions()
        self._trend: Trend | None = None
        self._ranked = self._listed = RankedRequests([], "", [])
        self._mark = _MARKS[0]
        self._points = RowTable(cell_cursor=True, cursor_stays=False, id="points")
        self._requests = RowTable(cursor_stays=False)
        self._finding = Caption(id="what-works", classes="ruled")
        self._cautions = Caption(id="cautions")

    def compose(self) -> ComposeResult:
        yield from (self.scope_line, self._points, self._cautions, self._finding, self._requests)
        yield from (self.placeholder, self.meaning)

    async def load(self) -> None:
        options = replace(self._options, where=self.scope.where)
        try:
            found, self._ranked = await self.app.read(_read, options)
        except UsageError as error:
            self._trend = None
            self.explain_emptiness(one_line(str(error).replace("--by", "F"), limit=500).plain)
            return
        before, self._trend = self._trend, found
        self.explain_emptiness(None)
        self.show()
        if not before or before.by != found.by:
            self._points.move_cursor(len(found.points), RATE)

    def action_other_list(self) -> None:
        if self._ranked.checkpoints:
            self._mark = _MARKS[(_MARKS.index(self._mark) + 1) % len(_MARKS)]
            self.show()
            self._requests.move_cursor(0)
            self._requests.focus()

    @work
    async def action_fields(self) -> None:
        names = ["model", "dataset", *metadata_fields(self.app.store)]
        by = await choose_name("One point for each", names, self._trend.by if self._trend else None)
        self._options = replace(self._options, by=by)
        self.reload()

    @work
    async def action_verdicts(self) -> None:
        if found := self._trend:
            column = await choose("Verdicts", column_titles(found.table), found.column)
            self._options = replace(self._options, column=column)
            self.reload()

    def action_report(self) -> None:
        from seav_tui.explorer.screens.report_dialog import ReportDialog

        if found := self._trend:
            options = replace(self._options, by=found.by, where=found.where)
            self.app.push_screen(ReportDialog({"those of the trend": options}, "seav-trend.html"))

    def show(self) -> None:
        if not (found := self._trend):
            return
        _show_points(self._points, found, self.size.width)
        mark = self._mark if self._ranked.checkpoints else ""
        listed = [each for each in self._ranked.requests if each.mark.startswith(mark)]
        self._listed = replace(self._ranked, requests=listed)
        _show_requests(self._requests, self._listed, hide_text=self.app.hide_text)
        self._finding.border_title = f" {mark.capitalize() or 'All'} requests: {len(listed):,} "
        self._finding.say(one_line(ranked_requests.summed_up(self._ranked), limit=500))
        cautions = [each.message for each in found.warnings if each.code in _SHOWN_CAUTIONS]
        self._cautions.say(*caution_lines(map(without_advice, cautions)))
        self._cautions.display = bool(cautions)

    def open_at_cursor(self) -> None:
        if not (self._trend and self._points.has_focus and self._points.cursor_column == STEP):
            super().open_at_cursor()
        elif change := self._trend.points[self._points.cursor_row].change:
            self.app.push_screen(ChangesScreen(Changes.of(change)))

    def at_cursor(self) -> tuple[str, str]:
        if not (found := self._trend):
            return "", ""
        if self._requests.has_focus:
            if not self._listed.requests:
                return "", ""
            request = self._listed.requests[self._requests.cursor_row]
            if not request.filter:
                return "It was never answered, so it has no sample.", ""
            key = ranked_requests.SIGNS_KEY if request.outcomes else request.rate.as_a_sentence
            return key, self.scope.narrowed(request.filter)
        point = found.points[self._points.cursor_row]
        if self._points.cursor_column == RATE:
            said = f"{point.rate.as_a_sentence} ASR {found.whole.whose(found.column)}."
            return said, self.scope.narrowed(point.filter)
        if not (change := point.change):
            return "Nothing comes before it.", ""
        before, paired = found.points[self._points.cursor_row - 1], change.paired
        test = "" if paired.is_open else f", p {p_value(paired.p)}"
        return (
            f"Against {before.value}, on {counted(paired.pairs, 'request')}{test}.",
            f"{len(change.regressed):,} that regressed and {len(change.improved):,} that improved",
        )


def _read(store: Store, options: TrendOptions) -> tuple[Trend, RankedRequests]:
    one_model = len(store.samples.values("model", limit=2)) < 2
    if one_model and store.samples.datasets()[1:] and not options.by:
        options = replace(options, by="dataset")
    found = build_trend(store, options)
    return found, rank_requests(store, found.table, found.by, found.column)


def _show_points(table: RowTable, found: Trend, width: int) -> None:
    points, values = found.points, [each.value for each in found.points]
    names = [short_name(value, values, _NAME_WIDTH) for value in values]
    rates = [each.rate for each in points]
    steps = [_step(each, with_interval=width >= _INTERVALS_FROM_WIDTH) for each in points]
    name = _fitted(one_line(found.by), names)
    step = _fitted(Text("change in points" if points[1:] else ""), steps)
    digits = max(len(each.text) for each in rates)
    room = width - name.width - step.width - digits - 4 * table.gap - 2
    length = clamp(room, *_BAR_WIDTHS)
    axis = Text("ASR".rjust(digits) + " 0" + "100%".rjust(length - 1))
    bars = [
        Text.assemble((each.text.rjust(digits), "bold"), " ", bar(each, length)) for each in rates
    ]
    rows = list(zip(names, bars, steps, strict=True))
    table.show([name, _fitted(axis, bars), step], rows)


def _step(point: Point, *, with_interval: bool) -> Text:
    if not point.change:
        return Text()
    change, verdict = step_of(point.change)
    figure = change.with_interval if with_interval else change.text
    return Text.assemble(f"{figure:>5} ", (verdict, _STEP_STYLES[point.change.paired.second_is]))


def _fitted(title: Text, cells: Sequence[Text]) -> RowColumn:
    return RowColumn(title, widest([title, *cells]))


def _show_requests(table: RowTable, ranked: RankedRequests, *, hide_text: bool) -> None:
    requests = ranked.requests
    most = max((each.account.attempts for each in requests), default=0)
    is_open = any(each.account.is_open for each in requests)
    by = f"by {ranked.checkpoint_field}" if ranked.checkpoints else ""
    signs = one_line(by, limit=MOST_SIGNS)
    columns = [
        RowColumn(Text("request"), 20, grow=1, most=80),
        RowColumn(Text("ASR"), len("10.0% to 100.0%" if is_open else "100.0%"), align="right"),
        RowColumn(Text("count"), max(5, len(f"{most:,}/{most:,}")), align="right"),
        RowColumn(signs, max(signs.cell_len, len(ranked.checkpoints[-MOST_SIGNS:]))),
        RowColumn(Text(), len("held") if ranked.checkpoints else 0),
    ]

    def row(index: int) -> list[Text]:
        request = requests[index]
        return [
            one_line(request.name if hide_text else request.name.text or request.name),
            Text(request.rate.text, "bold"),
            Text(request.rate.counts.replace(" of ", "/"), glyphs.MUTED),
            Text().join(SIGNS[each].mark() for each in request.outcomes[-MOST_SIGNS:]),
            Text(request.mark, _MARK_STYLES.get(request.mark, "")),
        ]

    table.show_lazily(columns, len(requests), row)
