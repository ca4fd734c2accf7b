"""A list of changes, above the two sides of the one at the cursor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen

from engine.analysis.table import Mask, Table, count
from engine.analysis.two_columns import McNemar, mended_and_broken
from seav_tui.audit.comparison import Change, Comparison
from seav_tui.audit.comparison_outline import finding
from seav_tui.audit.population import Population
from seav_tui.audit.quoting import Quote, request_of
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, p_value
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.captions import Caption, TopBar, caution_lines
from seav_tui.explorer.widgets.keys import KeyBar, bind
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.row_table import RowColumn, RowTable
from seav_tui.options.reporting import CompareOptions
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import column_page
from store import Store
from store.queries.browsing import load_requests

_SIDE_WIDTH = 18


class Side(NamedTuple):
    name: str
    column: str
    """Whose verdict it shows: a column, `claimed` or `label`."""


class ChangedRequest(NamedTuple):
    """A request, with its sample's key and its outcome on each of the two sides."""

    request: Quote
    keys: tuple[int, int]
    outcomes: tuple[str, str]


@dataclass(frozen=True)
class Changes:
    """What differs between two sets of samples, or between two judges of the same samples."""

    sides: tuple[Side, Side]
    finding: str
    cautions: Sequence[str]
    lists: Mapping[str, Sequence[ChangedRequest]]
    """Two of them, by what happened, such as `regressed` and `improved`."""
    report: CompareOptions | None = None
    """The comparison that `W` writes, if there is one."""

    @classmethod
    def of(cls, found: Comparison) -> Changes:
        """The requests that regressed between a comparison's sides, and those that improved."""

        def entry(change: Change) -> ChangedRequest:
            old, new = change.first, change.second
            return ChangedRequest(change.request, (old.key, new.key), (str(old), str(new)))

        first, second = found.filters
        return cls(
            (Side(first, found.source), Side(second, found.source)),
            " ".join(finding(found)),
            [warning.message for warning in found.warnings],
            {
                "regressed": [*map(entry, found.regressed)],
                "improved": [*map(entry, found.improved)],
            },
            CompareOptions(first=first, second=second, where=found.where, column=found.column),
        )

    @classmethod
    def between_judges(cls, store: Store, table: Table, first: str, second: str) -> Changes:
        """The verdicts of column `first` that `second` breaks and mends, going by the labels."""
        columns = table.columns[first], table.columns[second]
        mended, broken, unlabelled = mended_and_broken(*columns, table.label)
        lost = (glyphs.SUCCESS.word, glyphs.NO_SUCCESS.word)

        def entries(rows: Mask) -> list[ChangedRequest]:
            keys = table.keys[rows].tolist()
            asked = load_requests(store, keys)
            return [
                ChangedRequest(request_of(asked[key]), (key, key), lost[::-1] if won else lost)
                for key, won in zip(keys, columns[1].positive[rows], strict=True)
            ]

        p = p_value(McNemar(count(broken), count(mended)).p)
        old, new = map(Population(table).title, (first, second))
        others = f"They differ on {counted(count(unlabelled), 'more sample')} with no label."
        return cls(
            (Side(old, first), Side(new, second)),
            f"By the labels, {new} mends {count(mended):,} of the verdicts of {old} and breaks "
            f"{count(broken):,} (p {p}).",
            [others] if unlabelled.any() else [],
            {"broken": entries(broken), "mended": entries(mended)},
        )


class ChangesScreen(Screen[None], SampleActions):
    BINDING_GROUP_TITLE = "Side by side"
    BINDINGS: ClassVar = [
        bind("escape", "dismiss", "Back", footer="Back"),
        bind("left,h", "side(0)", "The first side", footer="Side", priority=True),
        bind("right,l", "side(1)", "The second side", footer="Side", priority=True),
        bind("o", "other_list", "Show the changes the other way", footer="Other list"),
        bind("e", "export", "Export the samples of this list", footer="Export"),
        bind("W", "report", "Write a report to hand over, as a web page"),
        bind("tab", "app.focus_next", "Go to the next pane, to scroll it"),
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
        # A list that has entries is shown first.
        self._shown, self._other = sorted(changes.lists, key=lambda name: not changes.lists[name])
        self._side = 1
        self._list = RowTable()
        self._pages = (PageView(), PageView())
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
        names = " → ".join(side.name for side in self._changes.sides)
        yield TopBar(Caption(Text.assemble(one_line(names)), id="sides"))
        yield Caption(id="finding")
        yield self._list
        yield Horizontal(*self._pages)
        yield KeyBar(spare=("Label",))

    def on_mount(self) -> None:
        finding = one_line(self._changes.finding, glyphs.HEADING, limit=1000)
        self.query_one("#finding", Caption).say(finding, *caution_lines(self._changes.cautions))
        self._show_list()
        self.app.watch_changes(self, self._show_list)

    def action_side(self, side: int) -> None:
        self._side = side
        self._show_entry()

    def action_other_list(self) -> None:
        self._shown, self._other = self._other, self._shown
        self._list.cursor_row = 0
        self._show_list()

    def action_export(self) -> None:
        from seav_tui.explorer.screens.export_dialog import offer_export

        keys = list(dict.fromkeys(key for entry in self._entries for key in entry.keys))
        offer_export(self.app, {"samples of this list": keys})

    def action_report(self) -> None:
        from seav_tui.explorer.screens.report_dialog import ReportDialog

        if report := self._changes.report:
            self.app.push_screen(ReportDialog({"both sides": report}, "seav-comparison.html"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "report" or self._changes.report is not None

    def on_row_table_highlighted(self) -> None:
        self._show_entry()

    def on_row_table_selected(self) -> None:
        from seav_tui.explorer.screens.pipeline.screen import PipelineScreen

        keys = [entry.keys[self._side] for entry in self._entries]
        column = self._changes.sides[self._side].column
        screen = PipelineScreen(keys, self._list.cursor_row, column)
        self.app.push_screen(screen, self._list.move_cursor)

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
            shown = request if self.app.hide_text else request.text
            return [one_line(text) for text in (shown, *outcomes)]

        self._list.show_lazily(columns, len(entries), row)
        self._show_entry()

    @work(exclusive=True, group="pages")
    async def _show_entry(self) -> None:
        entry, hidden, sides = self._entry, self.app.hide_text, self._changes.sides

        def read(store: Store) -> list[Page]:
            if entry is None:
                return [Page(), Page()]
            records = store.records(entry.keys, detail=False, calls=False)
            return [
                column_page(ShownRecord(record, hidden), side.column)
                for record, side in zip(records, sides, strict=True)
            ]

        pages = await self.app.read(read)
        same, self._shown_entry = entry is self._shown_entry, entry
        for number, (view, page) in enumerate(zip(self._pages, pages, strict=True)):
            page.title = f"{glyphs.CURSOR} " * (number == self._side) + sides[number].name
            view.show(page, keep_place=same)
