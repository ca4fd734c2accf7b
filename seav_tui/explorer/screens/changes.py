"""A list of changes, above the two sides of the one at the cursor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen

from seav_tui.audit.comparison import Comparison
from seav_tui.audit.comparison_outline import answer
from seav_tui.audit.quoting import Quote
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.navigation import REPORT_BINDING
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.form import SampleChoice
from seav_tui.explorer.widgets.hints import KeyBar
from seav_tui.explorer.widgets.notice import Notice
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.row_table import RowColumn, RowTable
from seav_tui.explorer.widgets.top_bar import TopBar
from seav_tui.options.reporting import CompareOptions
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import by_one_column
from store import Store

_SIDE = Binding.Group("Side", compact=True)
_SIDE_WIDTH = 18


class Side(NamedTuple):
    name: str
    column: str
    """Whose verdict it shows: a column, `claimed` or `label`."""


class ChangedRequest(NamedTuple):
    request: Quote
    keys: tuple[int, int]
    outcomes: tuple[str, str]


@dataclass(frozen=True)
class Changes:
    sides: tuple[Side, Side]
    finding: str
    cautions: Sequence[str]
    lists: Mapping[str, Sequence[ChangedRequest]]
    """Two of them, by what happened, such as `regressed` and `improved`."""
    report: CompareOptions | None = None

    @classmethod
    def of(cls, found: Comparison) -> Changes:
        """The requests that regressed between a comparison's sides, and those that improved."""
        first, second = found.filters
        return cls(
            (Side(first, found.source), Side(second, found.source)),
            " ".join(answer(found)),
            [warning.message for warning in found.warnings],
            {
                title: [
                    ChangedRequest(
                        each.request,
                        (each.first.key, each.second.key),
                        (str(each.first), str(each.second)),
                    )
                    for each in changes
                ]
                for title, changes in (("regressed", found.regressed), ("improved", found.improved))
            },
            CompareOptions(first=first, second=second, where=found.where, column=found.column),
        )


class ChangesScreen(SampleActions, Screen[None]):
    BINDING_GROUP_TITLE = "Side by side"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("left,h", "side(0)", "The first side", group=_SIDE, priority=True),
        Binding("right,l", "side(1)", "The second side", group=_SIDE, priority=True),
        Binding("o", "other_list", "Other list", tooltip="Show the changes the other way"),
        Binding("e", "export", "Export", tooltip="Export the samples of this list"),
        REPORT_BINDING,
        Binding("tab", "app.focus_next", "Go to the next pane, to scroll it", show=False),
        *LABEL_BINDINGS,
    ]
    HELP = (
        "Each row changed from the first side to the second. Enter opens the pipeline of the side "
        "that is marked ▶, and a label goes to it. The list stays as it was when it was opened."
    )
    AUTO_FOCUS = "RowTable"

    def __init__(self, changes: Changes) -> None:
        super().__init__()
        self._changes = changes
        self._shown, self._other = sorted(changes.lists, key=lambda name: not changes.lists[name])
        self._side = 1
        self._list = RowTable()
        self._pages = (PageView(classes="ruled"), PageView(classes="ruled"))
        self._shown_entry: ChangedRequest | None = None

    @property
    def _entries(self) -> Sequence[ChangedRequest]:
        return self._changes.lists[self._shown]

    @property
    def _entry(self) -> ChangedRequest | None:
        return self._entries[self._list.cursor_row] if self._entries else None

    @property
    def current_key(self) -> int | None:
        return self._entry.keys[self._side] if self._entry else None

    def compose(self) -> ComposeResult:
        first, second = self._changes.sides
        yield TopBar(Notice(Text.assemble(one_line(f"{first.name} → {second.name}")), id="sides"))
        yield Notice(id="finding")
        yield self._list
        yield Horizontal(*self._pages)
        yield KeyBar(spare=("Label",))

    def on_mount(self) -> None:
        cautions = (one_line(f"! {each}", glyphs.DOUBTFUL.style) for each in self._changes.cautions)
        lines = [one_line(self._changes.finding, glyphs.HEADING, limit=1000), *cautions]
        self.query_one("#finding", Notice).say(Text("\n").join(lines))
        self._show_list()
        self.workspace.on_any_change(self, self._show_list)

    def action_side(self, side: int) -> None:
        self._side = side
        self._show_entry()

    def action_other_list(self) -> None:
        self._shown, self._other = self._other, self._shown
        self._list.cursor_row = 0
        self._show_list()

    def action_export(self) -> None:
        from seav_tui.explorer.screens.export import ExportDialog

        keys = list(dict.fromkeys(key for entry in self._entries for key in entry.keys))
        if keys:
            self.app.push_screen(ExportDialog([SampleChoice("samples of this list", keys)]))
        else:
            self.workspace.tell("There is nothing to export.")

    def action_report(self) -> None:
        from seav_tui.explorer.screens.report_dialog import ReportDialog

        if report := self._changes.report:
            self.app.push_screen(ReportDialog({"both sides": report}, "seav-comparison.html"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "report" or self._changes.report is not None

    @on(RowTable.Selected)
    def _open(self) -> None:
        from seav_tui.explorer.screens.pipeline import PipelineScreen

        keys = [entry.keys[self._side] for entry in self._entries]
        column = self._changes.sides[self._side].column
        self.app.push_screen(
            PipelineScreen(keys, self._list.cursor_row, column), self._list.move_cursor
        )

    def _show_list(self) -> None:
        entries, others = self._entries, len(self._changes.lists[self._other])
        title = Text.assemble(
            f"{len(entries):,} {self._shown}", (f"  o: {others:,} {self._other}", "not bold")
        )
        columns = [
            RowColumn(title, 20, grow=1),
            *(RowColumn(one_line(side.name), _SIDE_WIDTH) for side in self._changes.sides),
        ]

        def row(index: int) -> list[Text]:
            request, _, outcomes = entries[index]
            shown = request if self.workspace.hide_text else request.text
            return [one_line(text) for text in (shown, *outcomes)]

        self._list.show_lazily(columns, len(entries), row)
        self._show_entry()

    @on(RowTable.Highlighted)
    def _show_entry(self) -> None:
        self.spawn(self._show_sides(self._entry), "show")

    async def _show_sides(self, entry: ChangedRequest | None) -> None:
        hidden, sides = self.workspace.hide_text, self._changes.sides

        def read(store: Store) -> list[Page]:
            if entry is None:
                return [Page(), Page()]
            records = store.records(entry.keys, detail=False, calls=False)
            return [
                by_one_column(ShownRecord(record, hidden), side.column)
                for record, side in zip(records, sides, strict=True)
            ]

        pages = await self.workspace.read(read)
        same, self._shown_entry = entry is self._shown_entry, entry
        for number, (view, page) in enumerate(zip(self._pages, pages, strict=True)):
            page.title = f"{glyphs.CURSOR} " * (number == self._side) + sides[number].name
            view.show(page, keep_place=same)
