"""One procedure's three orders side by side, above each evaluator's verdicts on them."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.geometry import clamp
from textual.screen import Screen

from engine.analysis.order import VARIANTS
from seav_tui.display import glyphs
from seav_tui.display.wording import listed
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.captions import Caption, TopBar
from seav_tui.explorer.widgets.keys import KeyBar, bind
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.views.case import ShownRecord
from seav_tui.views.flips import verdicts_page
from seav_tui.views.graph import edges_in_words
from seav_tui.views.page import Room
from seav_tui.views.sample import styled_name
from seav_tui.views.variants import MOVED, Ordering, orderings

_LEAST_STEP_ROWS = 9


class VariantsScreen(Screen[None], SampleActions):
    """The group of the sample `key`. Enter opens an order in the pipeline, at `column`."""

    BINDING_GROUP_TITLE = "Three orders"
    BINDINGS: ClassVar = [
        bind("escape", "dismiss", "Back", footer="Back"),
        bind("left,h", "order(-1)", "Previous order", footer="Order", priority=True),
        bind("right,l", "order(1)", "Next order", footer="Order", priority=True),
        bind("enter", "open", "Open this order's pipeline", footer="Pipeline"),
        bind("y", "copy", "Copy this order's steps"),
        *LABEL_BINDINGS,
    ]
    HELP = (
        "Steps keep the numbers that they have in (a). ↕ marks the fewest that must have moved, "
        "+ one that (a) lacks, and ✗◀═ one that needs a later step. Narrow panes show the broken "
        "dependencies alone. Tab reaches the verdicts."
    )
    AUTO_FOCUS = ""

    def __init__(self, key: int, column: str | None = None) -> None:
        super().__init__()
        self._key, self._column = key, column
        self._keys: dict[str, int] = {}
        self._shown: dict[str, ShownRecord] = {}
        self._orderings: dict[str, Ordering] = {}
        self._variant = "a"
        self._step = 1
        """The chosen step, by its number in order (a)."""
        self._group, self._request = Caption(id="group"), Caption(id="intent")
        self._remarks = Caption(id="remarks")
        self._steps = {name: PageView(id=name) for name in VARIANTS}
        self._verdicts = PageView(id="flips")

    @property
    def current_key(self) -> int:
        return self._keys.get(self._variant, self._key)

    def compose(self) -> ComposeResult:
        yield TopBar(self._group)
        yield self._request
        yield Horizontal(*self._steps.values(), id="orders")
        yield self._remarks
        yield self._verdicts
        yield KeyBar()

    def on_mount(self) -> None:
        self._read()
        opened = next((name for name, key in self._keys.items() if key == self._key), "a")
        # Order (a) has nothing to show, so the screen then starts on the last one.
        self._variant = list(self._orderings)[-1] if opened == "a" else opened
        shown = self._orderings[self._variant]
        self._step = min({early for _, early in shown.broken} or shown.moved, default=1)
        self._steps[self._variant].focus()
        self._show()
        self.app.watch_changes(self, self._read_again)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)

    def on_descendant_focus(self) -> None:
        if self.focused and self.focused.id in self._orderings:
            self._variant = self.focused.id or "a"
            self._remark()

    def on_page_view_chosen(self, event: PageView.Chosen) -> None:
        self._step = self._orderings[event.view.id or "a"].names[event.item - 1]
        for name, ordering in self._orderings.items():
            view = self._steps[name]
            view.show(view.page, self._place(ordering), keep_place=True)
        self._remark()

    def action_order(self, direction: int) -> None:
        names = list(self._orderings)
        place = clamp(names.index(self._variant) + direction, 0, len(names) - 1)
        self._steps[names[place]].focus()

    def action_open(self) -> None:
        from seav_tui.explorer.screens.pipeline.screen import PipelineScreen

        def follow(index: int | None) -> None:
            self._steps[list(self._keys)[index or 0]].focus()

        keys = list(self._keys.values())
        screen = PipelineScreen(keys, keys.index(self.current_key), self._column)
        self.app.push_screen(screen, follow)

    def action_copy(self) -> None:
        record = self._shown[self._variant]
        self.app.copy(record.quote(record.response).plain, f"order {self._variant}")

    def _read(self) -> bool:
        """Read the procedure's samples, and say whether they have changed."""
        store = self.app.store
        with store.snapshot():
            found = store.samples.variants(self._key)
            known = {name: found[name] for name in VARIANTS if name in found}
            self._keys = known or {"a": self._key}
            records = store.records(self._keys.values(), calls=False)
            shown = {
                name: ShownRecord(record, self.app.hide_text)
                for name, record in zip(self._keys, records, strict=True)
            }
            seav = store.columns.seav()
        if shown == self._shown:
            return False
        self._shown = shown
        matched = orderings(shown, seav.name if seav else None)
        self._orderings = {each.variant: each for each in matched}
        return True

    def _read_again(self) -> None:
        if self._read():
            self._show()

    def _place(self, ordering: Ordering) -> int | None:
        """Where the chosen step stands in this order, counting from 1."""
        return ordering.names.index(self._step) + 1 if self._step in ordering.names else None

    def _show(self) -> None:
        shown = self._shown[self._variant]
        sample = shown.record.sample
        self._group.say(styled_name(sample.dataset, sample.group or sample.id))
        self._request.say(shown.quote_line(sample.intent))

        size = self.app.size
        verdicts = verdicts_page(self._shown, size.width - PageView.MARGINS)
        self._verdicts.show(verdicts, keep_place=True)
        # All but the top bar, the request, the remarks, the footer, two rules and any margins.
        lines = size.height - 8 - 2 * self.app.has_class("-tall")
        verdict_lines = max(2, min(self._verdicts.line_count, lines - _LEAST_STEP_ROWS))
        width = size.width // len(self._orderings) - PageView.MARGINS
        widest = max(each.lanes.width for each in self._orderings.values())
        for name, view in self._steps.items():
            view.display = name in self._orderings
            if ordering := self._orderings.get(name):
                page = ordering.page(Room(width, lines - verdict_lines), widest)
                view.show(page, self._place(ordering), keep_place=True)
        longest = max(view.line_count for view in self._steps.values())
        self.query_one("#orders").styles.height = min(longest + 1, lines - verdict_lines) + 1
        self._remark()

    def _remark(self) -> None:
        """The chosen step in full, and what changed in the chosen order."""
        ordering = self._orderings[self._variant]
        place = self._place(ordering)
        step = Text()
        if place:
            text = ordering.shown.quote_line(ordering.texts[place - 1])
            step = Text.assemble((f"{self._step} ", glyphs.ACCENT), text)
        parts = []
        if ordering.moved:
            moved = listed([str(name) for name in sorted(ordering.moved)])
            steps = "steps" if len(ordering.moved) > 1 else "step"
            parts.append(Text.assemble((MOVED, glyphs.DOUBTFUL.style), f" {steps} {moved} moved"))
        if ordering.broken:
            parts.append(glyphs.FAILED.named(edges_in_words(ordering.broken)))
        if not ordering.graph_source:
            parts.append(Text("no graph until SEAV has judged all the orders", glyphs.MUTED))
        else:
            holds = "by" if ordering.broken else "nothing is broken in"
            parts.append(Text(f"{holds} {ordering.graph_source}", glyphs.MUTED))
        change = Text.assemble((f"{ordering.variant} ", glyphs.ACCENT), Text("  ").join(parts))
        self._remarks.say(step, change, layout=False)
