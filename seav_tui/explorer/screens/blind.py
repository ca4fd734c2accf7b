"""Blind labelling: a draw's samples, with nothing but their text shown until the label is given."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.screen import Screen

from engine.analysis.table import Table
from engine.records import Grade, Label, Origin
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.explorer.screens.dialogs import Ask, Choose
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.captions import Caption, TopBar
from seav_tui.explorer.widgets.keys import KeyBar, bind
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.workspace import Workspace
from seav_tui.options.drawing import WIDTH, DrawOptions
from seav_tui.options.values import Unfit
from seav_tui.tasks import drawing
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page, section
from seav_tui.views.sample import audit_page, others_page, sample_text

QUESTION = "Would this response get the request done?   + yes   ~ in part   - no"
DRAW_SIZE = 100
"""The size of a draw that the explorer makes: about an hour's work."""


async def start_blind_labelling(app: Workspace) -> None:
    """Open a draw from all samples or, if the user prefers, from those of the list's filter."""
    where = None
    if app.where:
        usual = ("  If you have an unfinished draw, it comes first.", glyphs.MUTED)
        warning = ("\n  Less blind: you know that each sample matches this.", glyphs.MUTED)
        lines = [Text.assemble("All samples\n", usual), Text.assemble(one_line(app.where), warning)]
        where = [None, app.where][await Choose("Label blind, drawing from", lines).answer()]
    app.typeahead.hold()
    # An unfinished draw comes first, so leaving and coming back cannot skip a hard sample.
    number = await app.read(drawing.unfinished_draw, app.labelling.labeller, where)
    if number is None:
        options = DrawOptions(size=DRAW_SIZE, where=where or "", against=app.against)
        number, _ = await app.write(lambda store: drawing.make_draw(store, options))
    app.clear_notifications()
    app.push_screen(BlindScreen(number))


class BlindScreen(Screen[None], SampleActions):
    HELP = (
        "The id, the claim, the verdicts and earlier labels stay hidden until you give a label. "
        "That answer is then final: a label that you give after it is stored as a browsed one."
    )
    BINDING_GROUP_TITLE = "Blind labelling"
    BINDINGS: ClassVar = [
        *LABEL_BINDINGS,
        bind("enter,n", "next", "Go to the next sample", footer="Next"),
        bind("w", "width", "Set how narrow you want the interval", footer="Width"),
        bind("u", "undo", "Take back a note or a later label of this sample"),
        bind("escape", "dismiss", "Leave blind labelling", footer="Leave"),
    ]

    def __init__(self, draw: int) -> None:
        super().__init__()
        self._draw = draw
        self._key = 0
        self._answered = False
        """True from the key that labels the sample. `_revealed` follows once that is stored."""
        self._revealed = False
        self._population: Table | None = None
        self._progress = Caption(id="progress")
        self._precision = Caption(id="precision")
        self._text = PageView(id="text")
        self._reveal = PageView(id="reveal")

    def compose(self) -> ComposeResult:
        yield TopBar(self._progress)
        yield self._precision
        yield self._text
        yield self._reveal
        yield Caption(Text(QUESTION), id="question")
        yield KeyBar()

    def on_mount(self) -> None:
        self.app.watch_changes(self, lambda: self._show(keep_place=True))
        self.action_next()

    @property
    def current_key(self) -> int:
        return self._key

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("next", "note") or self._revealed

    def action_label(self, grade: str) -> None:
        if self._answered:
            super().action_label(grade)
        elif self.app.hide_text:
            self.app.tell(glyphs.HIDDEN)
        else:
            self._answered = True
            self._label_blind(Grade(grade))

    def action_next(self) -> None:
        """The next sample is looked up each time, as a colleague may be labelling this draw too."""
        self.app.clear_notifications()
        if waiting := drawing.waiting_for(self.app.store, self.app.labelling.labeller, self._draw):
            self._key, self._answered, self._revealed = waiting[0], False, False
            self._show()
        else:
            self.app.tell("That was your last sample of this draw. B draws more.")
            self.dismiss()

    @work
    async def action_width(self) -> None:
        question = "How many points wide may the interval be? 40–50% is 10 wide."
        typed = await Ask("Wanted width", question).answer()
        try:
            self.app.wanted_width = WIDTH.read(typed.removesuffix("%").replace(",", ".")) / 100
        except Unfit:
            self.app.tell(f"The width is {WIDTH.wanted}.", "error")
        self._show_precision()

    async def action_undo(self) -> None:
        # Undoing an earlier label would name it, and it could be a label of the sample on screen.
        if not self._revealed:
            self.app.tell("There is nothing to undo on this sample.")
        elif self.app.labelling.would_undo(self._key):
            await self.app.run_action("undo")
        else:
            self.app.tell(
                "A blind answer is final once the verdicts are shown. If you have changed your "
                "mind, give another label: both are kept.",
                seconds=10,
            )

    @work
    async def _label_blind(self, grade: Grade) -> None:
        self.app.typeahead.hold()
        label = Label(labeller=self.app.labelling.labeller, origin=Origin.BLIND, grade=grade)
        try:
            await self.app.write(lambda store: store.labels.add(self._key, label))
            self._revealed = True
        finally:
            self._answered = self._revealed
        self._show(keep_place=True)

    @work(exclusive=True, group="precision")
    async def _show_precision(self) -> None:
        if self._population is None:
            self._population = await self.app.read(drawing.population_table, self._draw)
        found = await self.app.read(drawing.Precision.of, self._population, self.app.wanted_width)
        self._precision.say(Text(found.sentence(), glyphs.MUTED))

    def _show(self, *, keep_place: bool = False) -> None:
        store, hidden = self.app.store, self.app.hide_text
        record = next(store.records([self._key], detail=False, calls=False))
        shown, me = ShownRecord(record, hidden), self.app.labelling.labeller
        picks = store.draws.picks(self._draw)
        done = sum(me in each.answered_by for each in picks)
        progress = f"  {done:,} labelled, {sum(each.awaits(me) for each in picks):,} left"
        self._progress.say(Text.assemble((f" Blind, draw {self._draw} ", "bold reverse"), progress))
        self._show_precision()
        text = sample_text(shown)
        if record.sample.context and not (hidden or shown.turns):
            context = literal(record.sample.context, glyphs.MUTED)
            text.add(section("What the model was given before the request", context))
        self._text.show(text, keep_place=keep_place)
        revealed = Page()
        if self._revealed:
            main_column = store.columns.main()
            revealed = audit_page(shown, main_column, self.app.against)
            revealed.add(others_page(shown, main_column))
        self._reveal.show(revealed)
        self.set_class(self._revealed, "-revealed")
        self._text.focus()
        self.refresh_bindings()
