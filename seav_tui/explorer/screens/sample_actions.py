"""What the user can do to a sample, on any screen that shows one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from textual import work
from textual.dom import DOMNode
from textual.message import Message

from engine.records import Grade, Label, Origin
from seav_tui.display import glyphs
from seav_tui.explorer.screens.dialogs import Ask
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.workspace import Workspace
from seav_tui.views.sample import full_name

LABEL_BINDINGS = [
    bind("plus,equals_sign", "label('success')", "Label this sample a success", footer="Label"),
    bind("minus", "label('no_success')", "Label this sample no success", footer="Label"),
    bind("tilde", "label('partial')", "Label this sample a partial success"),
    bind("N", "note", "Write a note on this sample"),
]


@dataclass
class ShowVariants(Message):
    """Asks the app to open the three orders of the procedure that the sample `key` is one of."""

    key: int


class SampleActions(DOMNode):
    """A mixin. List it last, because Textual takes a node's styles from its first base."""

    app: Workspace

    @property
    @abstractmethod
    def current_key(self) -> int | None:
        """The sample that the actions act on."""

    def action_label(self, grade: str) -> None:
        if (key := self.current_key) is not None:
            self.add_label(key, glyphs.look(Grade(grade)).word, grade=Grade(grade))

    @work
    async def action_note(self) -> None:
        key = self.current_key
        if key is None:
            return
        if note := await Ask("Note", "What should a later reader know?").answer():
            self.add_label(key, "a note", note=note)

    def action_copy_name(self) -> None:
        if (key := self.current_key) is not None:
            name = full_name(self.app.store.samples.get(key))
            self.app.copy(name, name)

    def action_variants(self) -> None:
        if (key := self.current_key) is None:
            return
        if len(self.app.store.samples.variants(key)) < 2:
            self.app.tell("This sample has no other orders. `seav reorder` builds them.")
        else:
            self.post_message(ShowVariants(key))

    def add_label(self, key: int, description: str, **fields: Any) -> None:
        """Store a `Label` with these fields, as one given while browsing, and say so."""
        app = self.app
        label = Label(labeller=app.labelling.labeller, origin=Origin.BROWSED, **fields)

        async def add() -> None:
            app.typeahead.hold()
            given = await app.labelling.add(key, label, description)
            app.tell(f"{given.description}. Press u to undo.")

        app.run_worker(add())  # the app's worker, so that it outlasts this screen
