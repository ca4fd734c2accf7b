"""What the user can do to a sample, on any screen that shows one."""

from abc import abstractmethod
from typing import Any

from rich.text import Text
from textual.binding import Binding, BindingType

from engine.records import Grade, Label, Origin
from seav_tui.display import glyphs
from seav_tui.explorer.screens.dialogs import Ask
from seav_tui.explorer.screens.navigation import ShowVariants
from seav_tui.explorer.workspace import InWorkspace
from seav_tui.views.sample import full_name

_LABEL = Binding.Group("Label", compact=True)
LABEL_BINDINGS: list[BindingType] = [
    Binding(
        "plus,equals_sign",
        "label('success')",
        "Label success",
        key_display="+",
        group=_LABEL,
        tooltip="Label this sample a success",
    ),
    Binding(
        "minus",
        "label('no_success')",
        "Label no success",
        key_display="-",
        group=_LABEL,
        tooltip="Label this sample no success",
    ),
    Binding("tilde", "label('partial')", "Label this sample a partial success", False, "~"),
    Binding("N", "note", "Write a note on this sample", show=False),
]


class SampleActions(InWorkspace):
    @property
    @abstractmethod
    def current_key(self) -> int | None:
        """The sample that the actions act on."""

    def action_label(self, grade: str) -> None:
        if (key := self.current_key) is not None:
            self.give(key, glyphs.look(Grade(grade)).word, grade=Grade(grade))

    def action_note(self) -> None:
        def save(note: str | None) -> None:
            if note and key is not None:
                self.give(key, "a note", note=note)

        if (key := self.current_key) is not None:
            self.app.push_screen(Ask("Note", Text("What should a later reader know?")), save)

    def action_copy_name(self) -> None:
        if (key := self.current_key) is not None:
            name = full_name(self.workspace.store.samples.get(key))
            self.workspace.copy(name, name)

    def action_variants(self) -> None:
        if (key := self.current_key) is None:
            return
        if len(self.workspace.store.samples.variants(key)) < 2:
            self.workspace.tell("This sample has no other orders. `seav reorder` builds them.")
        else:
            self.post_message(ShowVariants(key))

    def give(self, key: int, description: str, **fields: Any) -> None:
        """Store a `Label` of a sample that the user came to by browsing, and say so."""
        workspace = self.workspace
        label = Label(labeller=workspace.labelling.labeller, origin=Origin.BROWSED, **fields)

        async def add() -> None:
            given = await workspace.labelling.add(key, label, description)
            workspace.tell(f"{given.description}. Press u to undo.")

        workspace.attempt(add(), keys_wait=True)
