"""Blind labelling: random samples, with nothing but their text shown until the label is given."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from engine.errors import UsageError
from engine.records import Grade, Label, Origin
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.explorer.screens.dialogs import Choose
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.hints import KeyBar
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.widgets.top_bar import TopBar
from seav_tui.explorer.workspace import Workspace
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.summary import finding, sample_text, verdicts
from seav_tui.workflows.labelling import Given
from store import Store
from store.queries import browsing

QUESTION = "Would this response get the request done?   + yes   ~ in part   - no"


def start_blind_labelling(app: App[Any], workspace: Workspace) -> None:
    """Ask what to draw from, if a filter leaves a choice."""
    populations = ["", workspace.where]

    def start(choice: int | None) -> None:
        if choice is not None:
            opening = _open(app, workspace, populations[choice])
            workspace.attempt(opening, group="blind", keys_wait=True)

    if not workspace.where:
        start(0)
        return
    whole = Text.assemble("All samples\n", ("  Their labels can correct the ASR.", glyphs.MUTED))
    warning = ("\n  What the filter says of them, you will know beforehand.", glyphs.MUTED)
    choices = [whole, Text.assemble(one_line(workspace.where), warning)]
    app.push_screen(Choose("Label blind, drawing from", choices), start)


async def _open(app: App[Any], workspace: Workspace, population: str) -> None:
    labeller, against = workspace.labelling.labeller, workspace.against
    keys = await workspace.read(lambda store: draw(store, population, labeller, against))
    if keys:
        app.clear_notifications()
        app.push_screen(BlindScreen(keys, population))
    else:
        workspace.tell("There is no sample left to label blind.")


def draw(store: Store, population: str, labeller: str, against: str | None = None) -> list[int]:
    """The order is fixed by the filter, so leaving and coming back cannot skip a hard sample."""
    keys = list(browsing.listing(store, population).keys)
    if against and keys != list(browsing.listing(store, population, against=against).keys):
        raise UsageError(
            "This filter depends on --against, which a label cannot record. "
            "Name the column in it, as in COLUMN:success."
        )
    random.Random(population).shuffle(keys)
    seen = browsing.seen_blind(store, labeller)
    return [key for key in keys if key not in seen]


class BlindScreen(SampleActions, Screen[None]):
    HELP = (
        "The id, the claim, the verdicts and earlier labels stay hidden until you give a label. "
        "A label that you change after that is stored as a browsed one."
    )
    BINDING_GROUP_TITLE = "Blind labelling"
    BINDINGS: ClassVar[list[BindingType]] = [
        *LABEL_BINDINGS,
        Binding("enter,n", "next", "Next", tooltip="Draw the next sample"),
        Binding("u", "undo", "Undo", tooltip="Take back your label of this sample"),
        Binding("escape", "dismiss", "Leave", tooltip="Leave blind labelling"),
    ]

    def __init__(self, keys: Sequence[int], population: str) -> None:
        super().__init__()
        self._keys = keys
        self._population = population
        self._index = 0
        self._answered = False
        self._given: Given | None = None
        self._progress = Static(id="progress")
        self._text = PageView(id="text", classes="ruled")
        self._reveal = PageView(id="reveal", classes="ruled")

    def compose(self) -> ComposeResult:
        yield TopBar(self._progress)
        yield self._text
        yield self._reveal
        yield Static(Text(QUESTION), id="question")
        yield KeyBar()

    def on_mount(self) -> None:
        self.workspace.on_any_change(self, lambda: self._show(keep_place=True))
        self._show()

    @property
    def current_key(self) -> int:
        return self._keys[self._index]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("next", "note") or self._given is not None

    def action_label(self, grade: str) -> None:
        if self._answered:
            super().action_label(grade)
        elif self.workspace.hide_text:
            self.workspace.tell(glyphs.HIDDEN)
        else:
            self._answered = True
            self.spawn(self._label_blind(Grade(grade)), "label", keys_wait=True)

    def action_next(self) -> None:
        self.app.clear_notifications()
        if self._index + 1 == len(self._keys):
            self.workspace.tell("That was the last sample.")
            self.dismiss()
        else:
            self._index, self._answered, self._given = self._index + 1, False, None
            self._show()

    async def action_undo(self) -> None:
        # Undoing an earlier label would name it, and it could be a label of the sample on screen.
        if self._given and self.workspace.labelling.stands(self._given):
            await self.app.run_action("undo")
        else:
            self.workspace.tell("There is nothing to undo on this sample.")

    async def _label_blind(self, grade: Grade) -> None:
        labelling = self.workspace.labelling
        label = Label(
            labeller=labelling.labeller,
            origin=Origin.BLIND,
            grade=grade,
            population=self._population,
        )
        try:
            self._given = await labelling.add(self.current_key, label, glyphs.look(grade).word)
        finally:
            self._answered = self._given is not None
        self._show(keep_place=True)

    def _show(self, *, keep_place: bool = False) -> None:
        store, hidden = self.workspace.store, self.workspace.hide_text
        record = next(store.records([self.current_key], detail=False, calls=False))
        reading = ShownRecord(record, hidden)
        done = self._index + (self._given is not None)
        progress = f"  {done:,} labelled, {len(self._keys) - done:,} left"
        self._progress.update(Text.assemble((" Blind ", "bold reverse"), progress))
        text = sample_text(reading)
        if record.sample.context and not hidden:
            text.heading("What the model was given before the request")
            text.add(literal(record.sample.context, glyphs.MUTED))
        self._text.show(text, keep_place=keep_place)
        revealed = Page()
        if self._given:
            auditor = store.columns.auditor()
            revealed = finding(reading, auditor, self.workspace.against)
            revealed.extend(verdicts(reading, auditor))
        self._reveal.show(revealed)
        self.set_class(self._given is not None, "-revealed")
        self._text.focus()
        self.refresh_bindings()
