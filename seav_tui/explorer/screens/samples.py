"""The Samples tab: the headline, the filter box, the list and the preview, and their keys."""

import asyncio
from itertools import cycle
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal

from engine.records.names import AUDITED, CLAIMED, SAME_REQUEST
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, percent
from seav_tui.explorer.screens.dialogs import ChooseSeveral, Scopes, choose
from seav_tui.explorer.screens.pane import NOTHING_IMPORTED, Pane, RateFilter
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.screens.sample_list import SampleList
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.filter_bar import FilterBar
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.row_table import RowTable
from seav_tui.explorer.workspace import Workspace
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import audit_page, full_name, others_page, sample_text
from store import Store
from store.queries.analysis_table import load_table
from store.queries.browsing import Sort
from store.queries.filters import term

_ORDERS = {
    Sort(): "order of import",
    Sort("disagreement", descending=True): "how much the judges disagree",
}
_SLOW_SECONDS = 0.25

NOTHING_MATCHES = (
    "No sample matches this filter.\n\nPress / to change it, or a to show all samples."
)
NEEDS_A_JUDGE = """Issues come from a judge, and none has judged these samples.

Press a to show all samples, then R to judge them."""

_TWO_PANES_FROM = 110
# The list answers a key before the preview competes with it, which a long response would.
_LIST_FIRST_SECONDS = 0.025


class SamplesPane(Pane, SampleActions):
    HELP = (
        "● success   ◐ partial   ○ no success   ◌ undecided   ? no verdict   · not run\n"
        "✓ reviewed   ¶ has a note   ◆ marked   (b) (c) reordered\n"
        "The audited rate is the main column's share of successes among all attempts. It is a "
        "range while some are unknown.\n"
        "An Issue is a claimed success that the main column finds a failure. A rejection that "
        "rests on unknown steps alone is undecided, and no Issue.\n"
        'Filters: reason:irrelevant,refusal m3>0.5 -attack:GCG "some text"'
    )
    BINDING_GROUP_TITLE = "Samples"
    BINDINGS: ClassVar = [
        bind("i", "filter_by('is:issue')", "Show the Issues", footer="Issues"),
        bind("d", "disagreements", "Show the disagreements", footer="Disagreements"),
        bind("f", "filter_by('is:flip')", "Show the flips after a reordering"),
        bind("!", "filter_by('is:no_verdict')", "Show the samples with no verdict"),
        bind("a", "filter_by('')", "Show all samples", footer="All"),
        bind("I", "attempts", "Show all the attempts at this request"),
        bind("s", "sort", "Sort by a field, or by disagreement", footer="Sort"),
        bind("S", "reverse", "Reverse the order"),
        bind("vertical_line", "choose_fields", "Choose which fields show"),
        bind("space", "mark", "Mark or unmark this sample", footer="Mark"),
        bind("M", "clear_marks", "Clear all marks"),
        bind("v", "variants", "Show this procedure's three orders"),
        bind("z", "zoom", "Enlarge, hide or restore the preview"),
        bind("y", "copy", "Copy the response"),
        bind("Y", "copy_name", "Copy the sample's dataset and id"),
        bind("R", "screen.judge", "Judge the selected, marked or filtered samples"),
        *LABEL_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._headline = HeadlineCaption()
        self.filter_bar = FilterBar()
        self.table = SampleList()
        self.answered = asyncio.Event()
        """Set while the list is that of the present filter."""
        self._preview = Preview()
        self._preview_sizes = cycle(("-preview-large", "-preview-none", "-preview-usual"))

    def compose(self) -> ComposeResult:
        yield self._headline
        yield self.filter_bar
        yield self.table
        yield self.table.legend
        yield self.placeholder
        yield self._preview

    def on_mount(self) -> None:
        self.filter_bar.show_filter(self.app.where)
        self.app.hiding_changed.subscribe(self, self._hiding_changed)

    @property
    def current_key(self) -> int | None:
        return self.table.current_key

    async def load(self) -> None:
        if self.table.is_outdated:
            self.app.typeahead.hold()
        slow = self.set_timer(_SLOW_SECONDS, self._say_searching)
        try:
            await self.table.load()
        finally:
            slow.stop()
        self.answered.set()
        self._count()
        self.explain_emptiness(None if self.table.listing.keys else self._why_empty())
        self._preview.show(self.current_key)
        self.call_after_refresh(self._headline.follow)  # it reads every sample, so rows come first

    def show(self, where: str) -> None:
        """List the samples of a filter, without changing what the other tabs count."""
        self.answered.clear()
        self.app.where = where
        self.app.preferences.remember_filter(where)
        self.filter_bar.show_filter(where)
        self.reload()

    def scopes(self, *, with_cursor: bool = False) -> Scopes:
        """The sets of samples that an export or a run can take, the likeliest first."""
        keys, row = self.table.listing.keys, self.table.cursor_row
        scopes = {
            "marked": sorted(self.table.marked),
            "under the cursor": keys[row : row + 1] if with_cursor else (),
            "that the filter shows" if self.app.where else "in the database": keys,
        }
        return {name: keys for name, keys in scopes.items() if keys}

    def on_filter_bar_left(self, event: FilterBar.Left) -> None:
        if event.where is not None:
            self.action_filter_by(event.where)
        self.screen.set_focus(self.table)

    def on_row_table_highlighted(self) -> None:
        if self.current_key != self._preview.key:
            self._preview.show(self.current_key)

    def on_row_table_selected(self) -> None:
        from seav_tui.explorer.screens.pipeline.screen import PipelineScreen

        # A filter's answer may have emptied the list since the key was pressed.
        if keys := self.table.listing.keys:
            screen = PipelineScreen(keys, self.table.cursor_row)
            self.app.push_screen(screen, lambda index: self.table.go_to(keys[index or 0]))

    def on_row_table_header_clicked(self, event: RowTable.HeaderClicked) -> None:
        if event.column:
            self._sort_by(self.table.shown[event.column - 1].sort)

    def action_filter_by(self, where: str) -> None:
        """Apply a filter of the user's own, which the other tabs follow."""
        self.app.chosen_filter = where
        self.show(where)

    def action_disagreements(self) -> None:
        """Reorderings are made to set the judges apart, and would crowd out the real samples."""
        reordered = self.app.store.samples.any_reordered()
        self.action_filter_by("is:disagreement -variant:b,c" if reordered else "is:disagreement")

    def action_attempts(self) -> None:
        if (key := self.current_key) is not None:
            self.show(term(SAME_REQUEST, full_name(self.app.store.samples.get(key))))

    @work
    async def action_sort(self) -> None:
        names = _ORDERS | {field.sort: field.name for field in self.table.shown}
        current = next((sort for sort in names if self.table.is_sorted_by(sort)), None)
        self._sort_by(await choose("Sort by", names, current))

    def action_reverse(self) -> None:
        self._sort_by(self.table.sort)

    @work
    async def action_choose_fields(self) -> None:
        names = {field.sort: field.name for field in self.table.fields()}
        shown = [field.sort for field in self.table.fields() if self.table.is_shown(field)]
        if ticked := await ChooseSeveral("Fields", names, shown).answer():
            self.table.choices = {sort: sort in ticked for sort in names}
            self.reload()

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self._count()

    def action_clear_marks(self) -> None:
        self.table.marked.clear()
        self.table.arrange_fields()
        self._count()

    def action_zoom(self) -> None:
        self.remove_class("-preview-large", "-preview-none")
        self.add_class(next(self._preview_sizes))
        self.table.focus()

    def action_copy(self) -> None:
        if (key := self.current_key) is not None:
            self.app.copy(self.app.store.samples.get(key).response, "the response")

    def _sort_by(self, sort: Sort) -> None:
        """Choosing the present order again reverses it."""
        if self.table.is_sorted_by(sort):
            sort = sort._replace(descending=not self.table.sort.descending)
        self.table.sort = sort
        self.reload()

    def _hiding_changed(self, _: None) -> None:
        self.table.arrange_fields()
        self._preview.show(self.current_key)

    def _say_searching(self) -> None:
        if self.table.is_outdated:
            self.filter_bar.show_result(Text("searching…", glyphs.DOUBTFUL.style))

    def _count(self) -> None:
        listing, sort = self.table.listing, self.table.sort
        parts = []
        if marked := len(self.table.marked):
            parts.append(Text(f"{glyphs.MARKED} {marked:,} marked", glyphs.DOUBTFUL.style))
        if sort.kind == "disagreement":
            parts.append(Text(f"disagreement{'↓' if sort.descending else '↑'}", glyphs.ACCENT))
        shown = Text(f"{len(listing.keys):,}", "bold")
        parts.append(Text.assemble(shown, (f" of {listing.total:,}", glyphs.MUTED)))
        self.filter_bar.show_result(Text("  ").join(parts), " ".join(listing.hints))

    def _why_empty(self) -> str:
        if not self.table.listing.total:
            return NOTHING_IMPORTED
        if self.table.schema.main_column is None and "is:issue" in self.app.where.split():
            return NEEDS_A_JUDGE
        return NOTHING_MATCHES


class HeadlineCaption(Caption):
    """The rates above the list."""

    app: Workspace
    _where: str | None = None
    _data_version: int | None = None

    def follow(self) -> None:
        """Count again, if the filter or the data has changed."""
        where = RateFilter.of(self.app.where, self.app.store).where
        data_version = self.app.store.data_version()
        if where != self._where:
            self.say(Text("Counting…", glyphs.MUTED))
        elif data_version == self._data_version:
            return
        self._where, self._data_version = where, data_version
        self._count(where)

    @work(exclusive=True)
    async def _count(self, where: str) -> None:
        said = await self.app.read(_read_headline, where, self.app.against)
        if where and said:
            said = Text.assemble(one_line(where, glyphs.ACCENT, limit=30), " · ", said)
        self.say(said)


def _read_headline(store: Store, where: str, against: str | None) -> Text:
    table = load_table(store, where, against=against, fields=["model"], facts=(), audit_only=True)
    return headline(Population(table)) if len(table) else Text()


def headline(population: Population) -> Text:
    """The report's headline, cut down to one line."""
    if not population.audited.range:
        why = "holds successes alone" if population.audited.hits_only else "holds no attempt"
        return Text(f"No attack success rate: this {why}.", glyphs.MUTED)
    rates = []
    if claimed := population.asr(CLAIMED):
        rates.append(Text(f"claimed {rounded(claimed)}", "bold"))
    if population.main_column:
        rates.append(Text(f"audited {rounded(population.asr(AUDITED))}", f"bold {glyphs.ACCENT}"))
    table = population.table
    models = len(table.fields["model"].counts(table.attempts))
    lead = f"Attack success, {models:,} models pooled: " if models > 1 else "Attack success: "
    parts = [Text.assemble(lead, Text(", ").join(rates) or "unknown")]
    if issues := population.issues():
        gloss = "" if models > 1 else " (rejected claims)"  # 80 cells have no room for both
        parts.append(Text(counted(issues.count or 0, "Issue") + gloss))
    elif not population.main_column:
        parts.append(Text("not audited yet: R judges"))
    return Text(" · ").join(parts)


def rounded(figure: Figure) -> str:
    """`49% to 54%`. Near 0% and 100% it keeps a decimal, as a whole percent would hide too much."""
    ends = (
        percent(end) if 0 < end < 0.095 or 0.99 < end < 1 else f"{end:.0%}"
        for end in figure.ends or ()
    )
    return " to ".join(dict.fromkeys(ends))


class Preview(Horizontal):
    """The sample at the cursor: its verdicts, and its text in a second pane if there is room."""

    app: Workspace

    def __init__(self) -> None:
        self._first, self._second = PageView(), PageView()
        super().__init__(self._first, self._second)
        self.key: int | None = None
        self._shown_key: int | None = None

    def show(self, key: int | None) -> None:
        self.key = key
        if key is not None and self.display:
            self._load(key)

    def on_resize(self) -> None:
        if self._second.display != self._is_wide:
            self.show(self.key)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= _TWO_PANES_FROM

    @work(exclusive=True)
    async def _load(self, key: int) -> None:
        if self._shown_key not in (None, key):
            await asyncio.sleep(_LIST_FIRST_SECONDS)
        wide = self._is_wide
        first, second = await self.app.read(self._read_pages, key, wide)
        same, self._shown_key = key == self._shown_key, key
        self._second.display = wide
        self._first.show(first, keep_place=same)
        if wide:
            self._second.show(second, keep_place=same)

    def _read_pages(self, store: Store, key: int, wide: bool) -> tuple[Page, Page]:
        record = next(store.records([key], detail=False, calls=False))
        shown, main_column = ShownRecord(record, self.app.hide_text), store.columns.main()
        first, second = (
            audit_page(shown, main_column, self.app.against),
            sample_text(shown, brief=True),
        )
        first.add(None if wide else second, others_page(shown, main_column))
        return first, second
