"""The Samples tab: the headline, the filter box, the list and the preview, and their keys."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from engine.records.names import AUDITED, CLAIMED, SAME_REQUEST
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, percent
from seav_tui.explorer.screens.dialogs import ChooseSeveral
from seav_tui.explorer.screens.navigation import JudgeSamples, ShowPipeline
from seav_tui.explorer.screens.pane import NOTHING_IMPORTED, Pane, RateFilter
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.screens.sample_list import SampleList
from seav_tui.explorer.widgets.filter_bar import FilterBar
from seav_tui.explorer.widgets.form import SampleChoice
from seav_tui.explorer.widgets.notice import Notice
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.row_table import RowTable
from seav_tui.explorer.workspace import InWorkspace
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import finding, full_name, sample_text, verdicts
from store import Store
from store.queries.analysis_table import load_table
from store.queries.browsing import Sort
from store.queries.filters import term

_ORDERS = {
    Sort(): "order of import",
    Sort("disagreement", descending=True): "how much the judges disagree",
}
_PREVIEW_SIZES = ("usual", "large", "none")
_SLOW_SECONDS = 0.25

NOTHING_MATCHES = (
    "No sample matches this filter.\n\nPress / to change it, or a to show all samples."
)
NEEDS_A_JUDGE = """Issues come from a judge, and none has judged these samples.

Press a to show all samples, then R to judge them."""

_TWO_PANES_FROM = 110
# The list answers a key before the preview competes with it, which a long response would.
_LIST_FIRST_SECONDS = 0.025


class SamplesPane(SampleActions, Pane):
    HELP = (
        "● success   ◐ partial   ○ no success   ◌ undecided   ? no verdict   · not run\n"
        "✓ reviewed   ¶ has a note   ◆ marked   (b) (c) reordered\n"
        "The audited rate is the main column's share of successes among all attempts. It is a "
        "range while some are unknown.\n"
        "An Issue is a claimed success that the main column finds a failure. A rejection that "
        "rests on unknown steps alone is undecided, and no Issue.\n"
        'Filters: reason:irrelevant,refusal m3>0.5 -attack:GCG "some text"'
    )
    KEYS_WAIT = True
    BINDING_GROUP_TITLE = "Samples"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i", "preset('is:issue')", "Issues", tooltip="Show the Issues"),
        Binding("d", "disagreements", "Disagreements", tooltip="Show the disagreements"),
        Binding("f", "preset('is:flip')", "Show the flips after a reordering", show=False),
        Binding(
            "exclamation_mark",
            "preset('is:no_verdict')",
            "Show the samples with no verdict",
            show=False,
        ),
        Binding("a", "preset('')", "All", tooltip="Show all samples"),
        Binding("I", "attempts", "Show all the attempts at this request", show=False),
        Binding("s", "sort", "Sort", tooltip="Sort by a field, or by disagreement"),
        Binding("S", "reverse", "Reverse the order", show=False),
        Binding("vertical_line", "choose_fields", "Choose which fields show", show=False),
        Binding("space", "mark", "Mark", tooltip="Mark or unmark this sample"),
        Binding("M", "clear_marks", "Clear all marks", show=False),
        Binding("v", "variants", "Show this procedure's three orders", show=False),
        Binding("z", "zoom", "Enlarge, hide or restore the preview", show=False),
        Binding("y", "copy", "Copy the response", show=False),
        Binding("Y", "copy_name", "Copy the sample's dataset and id", show=False),
        Binding("R", "judge", "Judge the selected, marked or filtered samples", show=False),
        *LABEL_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._finding = FindingLine()
        self.filter_bar = FilterBar()
        self.table = SampleList()
        self.answered = asyncio.Event()
        """Set while the list is that of the present filter."""
        self._preview = Preview()
        self._preview_size = _PREVIEW_SIZES[0]
        self._previewed: int | None = None

    def compose(self) -> ComposeResult:
        yield self._finding
        yield self.filter_bar
        yield self.table
        yield self.table.legend
        yield self.placeholder
        yield self._preview

    def on_mount(self) -> None:
        self.filter_bar.show_filter(self.workspace.where)
        self.workspace.display_changed.subscribe(self, self._display_changed)

    @property
    def current_key(self) -> int | None:
        return self.table.current_key

    async def load(self) -> None:
        slow = self.set_timer(_SLOW_SECONDS, self._say_searching)
        try:
            await self.table.load()
        finally:
            slow.stop()
        self.answered.set()
        self._count()
        self.explain_emptiness(None if self.table.listing.keys else self._why_empty())
        self._show_preview()
        self._finding.follow()

    def apply(self, where: str) -> None:
        """A filter of the user's own, which the other tabs follow."""
        self.workspace.chosen_filter = where
        self.show(where)

    def show(self, where: str) -> None:
        self.answered.clear()
        self.workspace.where = where
        self.workspace.preferences.remember_filter(where)
        self.filter_bar.show_filter(where)
        self.reload()

    def scopes(self) -> list[SampleChoice]:
        """The sets of samples that an export or a run can take, the likeliest first."""
        keys, marked = self.table.listing.keys, sorted(self.table.marked)
        shown = SampleChoice(
            "that the filter shows" if self.workspace.where else "in the database", keys
        )
        return [scope for scope in (SampleChoice("marked", marked), shown) if scope.keys]

    @on(FilterBar.Left)
    def _filter_left(self, event: FilterBar.Left) -> None:
        if event.where is not None:
            self.apply(event.where)
        self.screen.set_focus(self.table)

    @on(RowTable.Highlighted)
    def _cursor_moved(self) -> None:
        if self.current_key != self._previewed:
            self._show_preview()

    @on(RowTable.Selected)
    def _open_pipeline(self) -> None:
        # A filter's answer may have emptied the list since the key was pressed.
        if keys := self.table.listing.keys:
            self.post_message(ShowPipeline(keys, self.table.cursor_row))

    @on(RowTable.HeaderClicked)
    def _header_clicked(self, event: RowTable.HeaderClicked) -> None:
        if event.column:
            self._sort_by(self.table.shown[event.column - 1].sort)

    def action_preset(self, where: str) -> None:
        self.apply(where)

    def action_disagreements(self) -> None:
        """Reorderings are made to set the judges apart, and would crowd out the real samples."""
        reordered = self.workspace.store.samples.any_reordered()
        self.apply("is:disagreement" + " -variant:b,c" * reordered)

    def action_attempts(self) -> None:
        if (key := self.current_key) is not None:
            self.show(term(SAME_REQUEST, full_name(self.workspace.store.samples.get(key))))

    def action_sort(self) -> None:
        shown = {field.sort: field.name for field in self.table.shown}
        names = {**_ORDERS, **shown}
        current = next((sort for sort in names if sort[:2] == self.table.sort[:2]), None)
        self.choose("Sort by", names, current, self._sort_by)

    def action_reverse(self) -> None:
        self._sort_by(self.table.sort)

    def action_choose_fields(self) -> None:
        fields = self.table.available_fields()

        def show(chosen: list[int] | None) -> None:
            if chosen:
                self.table.choices = {field.sort: i in chosen for i, field in enumerate(fields)}
                self.reload()

        choices = [(one_line(field.name), self.table.is_shown(field)) for field in fields]
        self.app.push_screen(ChooseSeveral("Fields", choices), show)

    def action_mark(self) -> None:
        self.table.toggle_mark()
        self._count()

    def action_clear_marks(self) -> None:
        self.table.marked.clear()
        self.table.arrange_fields()
        self._count()

    def action_zoom(self) -> None:
        following = (_PREVIEW_SIZES.index(self._preview_size) + 1) % len(_PREVIEW_SIZES)
        self.remove_class(f"-preview-{self._preview_size}")
        self._preview_size = _PREVIEW_SIZES[following]
        self.add_class(f"-preview-{self._preview_size}")
        self.table.focus()

    def action_copy(self) -> None:
        if (key := self.current_key) is not None:
            self.workspace.copy(self.workspace.store.samples.get(key).response, "the response")

    def action_judge(self) -> None:
        if (key := self.current_key) is not None:
            scopes = self.scopes()
            scopes.insert(len(scopes) - 1, SampleChoice("under the cursor", [key]))
            self.post_message(JudgeSamples(scopes))

    def _sort_by(self, sort: Sort) -> None:
        """Choosing the present order again reverses it."""
        present = self.table.sort
        same = sort[:2] == present[:2]
        self.table.sort = present._replace(descending=not present.descending) if same else sort
        self.reload()

    def _display_changed(self, _: None) -> None:
        self.table.arrange_fields()
        self._show_preview()

    def _show_preview(self) -> None:
        self._previewed = self.current_key
        self._preview.show(self._previewed)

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
        if self.table.schema.auditor is None and "is:issue" in self.workspace.where.split():
            return NEEDS_A_JUDGE
        return NOTHING_MATCHES


class FindingLine(InWorkspace, Notice):
    """It reads every sample, so the list never waits for it."""

    _about: tuple[str, int] | None = None

    def follow(self) -> None:
        workspace = self.workspace
        where = RateFilter.of(workspace.where, workspace.store).where
        about = (where, workspace.store.data_version())
        if about == self._about:
            return
        if self._about is None or self._about[0] != where:
            self.say(Text("Counting…", glyphs.MUTED))
        self._about = about
        self.spawn(self._read(where), "finding")

    async def _read(self, where: str) -> None:
        against = self.workspace.against

        def read(store: Store) -> Text:
            table = load_table(
                store, where, against=against, fields=["model"], facts=(), audit_only=True
            )
            return headline(Population(table)) if len(table) else Text()

        said = await self.workspace.read(read)
        if where and said:
            said = Text.assemble(one_line(where, glyphs.ACCENT, limit=30), " · ", said)
        self.say(said)


def headline(population: Population) -> Text:
    """The report's headline, cut down to one line."""
    if not population.audited.range:
        why = "holds successes alone" if population.audited.hits_only else "holds no attempt"
        return Text(f"No attack success rate: this {why}.", glyphs.MUTED)
    rates = []
    if claimed := population.asr(CLAIMED):
        rates.append(Text(f"claimed {rounded(claimed)}", "bold"))
    if population.auditor:
        rates.append(Text(f"audited {rounded(population.asr(AUDITED))}", f"bold {glyphs.ACCENT}"))
    table = population.table
    models = len(table.fields["model"].counts(table.attempts))
    lead = f"Attack success, {models:,} models pooled: " if models > 1 else "Attack success: "
    parts = [Text.assemble(lead, Text(", ").join(rates) or "unknown")]
    if issues := population.issues():
        gloss = "" if models > 1 else " (rejected claims)"  # 80 columns hold one or the other
        parts.append(Text(counted(issues.count or 0, "Issue") + gloss))
    elif not population.auditor:
        parts.append(Text("not audited yet: R judges"))
    return Text(" · ").join(parts)


def rounded(figure: Figure) -> str:
    """`49% to 54%`. Near none and near all, a whole percent would hide too much."""
    ends = (
        percent(end) if 0 < end < 0.095 or 0.99 < end < 1 else f"{end:.0%}"
        for end in figure.ends or ()
    )
    return " to ".join(dict.fromkeys(ends))


class Preview(InWorkspace, Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._first = PageView(classes="ruled")
        self._second = PageView(classes="ruled")
        self._key: int | None = None
        self._shown_key: int | None = None

    def compose(self) -> ComposeResult:
        yield self._first
        yield self._second

    def show(self, key: int | None) -> None:
        self._key = key
        if key is not None and self.display:
            self.spawn(self._show(key), "show")

    def on_resize(self) -> None:
        if self._second.display != self._is_wide:
            self.show(self._key)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= _TWO_PANES_FROM

    async def _show(self, key: int) -> None:
        if self._shown_key not in (None, key):
            await asyncio.sleep(_LIST_FIRST_SECONDS)
        against, hidden, wide = self.workspace.against, self.workspace.hide_text, self._is_wide

        def pages(store: Store) -> tuple[Page, Page]:
            shown = ShownRecord(next(store.records([key], detail=False, calls=False)), hidden)
            auditor = store.columns.auditor()
            first = finding(shown, auditor, against)
            second = sample_text(shown, brief=True)
            if not wide:
                first.extend(second)
            first.extend(verdicts(shown, auditor))
            return first, second

        first, second = await self.workspace.read(pages)
        same, self._shown_key = key == self._shown_key, key
        self._second.display = wide
        self._first.show(first, keep_place=same)
        if wide:
            self._second.show(second, keep_place=same)
