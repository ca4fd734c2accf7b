"""Blind labelling: a draw's samples, with nothing but their text shown until the label is given."""

from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from engine.analysis.table import Table
from engine.records import Grade, Label, Origin
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.explorer.screens.dialogs import Ask, Choose
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.hints import KeyBar
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.top_bar import TopBar
from seav_tui.explorer.workspace import Workspace
from seav_tui.options.drawing import WIDTH, DrawOptions
from seav_tui.options.values import Unfit
from seav_tui.tasks import drawing
from seav_tui.tasks.drawing import waiting_for
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import finding, sample_text, verdicts

QUESTION = "Would this response get the request done?   + yes   ~ in part   - no"
DRAW_SIZE = 100
"""Of a draw that the explorer makes: about an hour's work."""


def start_blind_labelling(app: App[Any], workspace: Workspace) -> None:
    """Ask what to draw from, if a filter leaves a choice."""
    populations = [None, workspace.where]

    def start(choice: int | None) -> None:
        if choice is not None:
            opening = _open(app, workspace, populations[choice])
            workspace.attempt(opening, group="blind", keys_wait=True)

    if not workspace.where:
        start(0)
        return
    usual = ("  Or the draw that is waiting for you.", glyphs.MUTED)
    warning = ("\n  What the filter says of them, you will know beforehand.", glyphs.MUTED)
    choices = [
        Text.assemble("All samples\n", usual),
        Text.assemble(one_line(workspace.where), warning),
    ]
    app.push_screen(Choose("Label blind, drawing from", choices), start)


async def _open(app: App[Any], workspace: Workspace, where: str | None) -> None:
    """An unfinished draw comes first, so leaving and coming back cannot skip a hard sample."""
    labeller = workspace.labelling.labeller
    number = await workspace.read(lambda store: drawing.unfinished_draw(store, labeller, where))
    if number is None:
        options = DrawOptions(size=DRAW_SIZE, where=where or "", against=workspace.against)
        number, _ = await workspace.write(lambda store: drawing.make_draw(store, options))
    app.clear_notifications()
    app.push_screen(BlindScreen(number))


class BlindScreen(SampleActions, Screen[None]):
    HELP = (
        "The id, the claim, the verdicts and earlier labels stay hidden until you give a label. "
        "That answer is then final: a label that you give after it is stored as a browsed one."
    )
    BINDING_GROUP_TITLE = "Blind labelling"
    BINDINGS: ClassVar[list[BindingType]] = [
        *LABEL_BINDINGS,
        Binding("enter,n", "next", "Next", tooltip="Go to the next sample"),
        Binding("w", "width", "Width", tooltip="Set how narrow you want the interval"),
        Binding("u", "undo", "Take back a note or a later label of this sample", show=False),
        Binding("escape", "dismiss", "Leave", tooltip="Leave blind labelling"),
    ]

    def __init__(self, draw: int) -> None:
        super().__init__()
        self._draw = draw
        self._key = 0
        self._answered = False
        self._revealed = False
        self._population: Table | None = None
        self._progress = Static(id="progress")
        self._precision = Static(id="precision")
        self._text = PageView(id="text", classes="ruled")
        self._reveal = PageView(id="reveal", classes="ruled")

    def compose(self) -> ComposeResult:
        yield TopBar(self._progress)
        yield self._precision
        yield self._text
        yield self._reveal
        yield Static(Text(QUESTION), id="question")
        yield KeyBar()

    def on_mount(self) -> None:
        self.workspace.on_any_change(self, lambda: self._show(keep_place=True))
        self.action_next()

    @property
    def current_key(self) -> int:
        return self._key

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("next", "note") or self._revealed

    def action_label(self, grade: str) -> None:
        if self._answered:
            super().action_label(grade)
        elif self.workspace.hide_text:
            self.workspace.tell(glyphs.HIDDEN)
        else:
            self._answered = True
            self.spawn(self._label_blind(Grade(grade)), "label", keys_wait=True)

    def action_next(self) -> None:
        """Looked up each time, since a colleague may be working on the same draw."""
        self.app.clear_notifications()
        workspace = self.workspace
        if waiting := waiting_for(workspace.store, workspace.labelling.labeller, self._draw):
            self._key, self._answered, self._revealed = waiting[0], False, False
            self._show()
        else:
            workspace.tell("That was your last sample of this draw. B draws more.")
            self.dismiss()

    def action_width(self) -> None:
        def keep(typed: str | None) -> None:
            if typed is None:
                return
            try:
                points = WIDTH.read(typed.removesuffix("%").replace(",", "."))
                self.workspace.wanted_width = points / 100
            except Unfit:
                self.workspace.tell(f"The width is {WIDTH.wanted}.", "error")
            self._show(keep_place=True)

        question = Text("How many points wide may the interval be? 40–50% is 10 wide.")
        self.app.push_screen(Ask("Wanted width", question), keep)

    async def action_undo(self) -> None:
        # Undoing an earlier label would name it, and it could be a label of the sample on screen.
        if not self._revealed:
            self.workspace.tell("There is nothing to undo on this sample.")
        elif self.workspace.labelling.would_undo(self._key):
            await self.app.run_action("undo")
        else:
            self.workspace.tell(
                "A blind answer is final once the verdicts are shown. If you have changed your "
                "mind, give another label: both are kept.",
                seconds=10,
            )

    async def _label_blind(self, grade: Grade) -> None:
        label = Label(labeller=self.workspace.labelling.labeller, origin=Origin.BLIND, grade=grade)
        try:
            await self.workspace.write(lambda store: store.labels.add(self._key, label))
            self._revealed = True
        finally:
            self._answered = self._revealed
        self._show(keep_place=True)

    async def _show_precision(self) -> None:
        read, width = self.workspace.read, self.workspace.wanted_width
        if self._population is None:
            self._population = await read(lambda store: drawing.population_table(store, self._draw))
        table = self._population
        found = await read(lambda store: drawing.Precision.of(store, table, width))
        self._precision.update(Text(found.sentence(), glyphs.MUTED))

    def _show(self, *, keep_place: bool = False) -> None:
        store, hidden = self.workspace.store, self.workspace.hide_text
        record = next(store.records([self._key], detail=False, calls=False))
        shown, me = ShownRecord(record, hidden), self.workspace.labelling.labeller
        picks = store.draws.picks(self._draw)
        done = sum(me in each.answered_by for each in picks)
        progress = f"  {done:,} labelled, {sum(each.awaits(me) for each in picks):,} left"
        self._progress.update(
            Text.assemble((f" Blind, draw {self._draw} ", "bold reverse"), progress)
        )
        self.spawn(self._show_precision(), "precision")
        text = sample_text(shown)
        if record.sample.context and not (hidden or shown.turns):
            text.heading("What the model was given before the request")
            text.add(literal(record.sample.context, glyphs.MUTED))
        self._text.show(text, keep_place=keep_place)
        revealed = Page()
        if self._revealed:
            auditor = store.columns.auditor()
            revealed = finding(shown, auditor, self.workspace.against)
            revealed.extend(verdicts(shown, auditor))
        self._reveal.show(revealed)
        self.set_class(self._revealed, "-revealed")
        self._text.focus()
        self.refresh_bindings()
