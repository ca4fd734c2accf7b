"""Labels, notes and stage marks given in the explorer, with undo."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text

from engine.records import Grade, Label, Origin
from seav_tui import glyphs
from seav_tui.screens.dialogs import Ask

if TYPE_CHECKING:
    from seav_tui.app import Explorer


@dataclass(frozen=True, slots=True)
class Given:
    key: int
    label_id: int
    description: str


class Labelling:
    def __init__(self, app: Explorer, labeller: str) -> None:
        self._app = app
        self.labeller = labeller
        self._given: list[Given] = []
        self._in_turn = asyncio.Lock()  # an undo must wait for the label that it undoes

    def grade(self, key: int, grade: str) -> None:
        """Label a sample that the user came to by browsing."""
        label = Label(labeller=self.labeller, origin=Origin.BROWSED, grade=Grade(grade))
        self._app.attempt(self._announce(key, label, glyphs.look(label.grade).word))

    def mark_stage(self, key: int, column: str, stage: str, *, right: bool) -> None:
        label = Label(
            labeller=self.labeller,
            origin=Origin.BROWSED,
            column=column,
            stage=stage,
            stage_right=right,
        )
        description = f"{column}'s {stage} stage is {'right' if right else 'wrong'}"
        self._app.attempt(self._announce(key, label, description))

    def ask_for_note(self, key: int) -> None:
        def save(note: str | None) -> None:
            if note:
                label = Label(labeller=self.labeller, origin=Origin.BROWSED, note=note)
                self._app.attempt(self._announce(key, label, "a note"))

        self._app.push_screen(Ask("Note", Text("What should a later reader know?")), save)

    async def add(self, key: int, label: Label, description: str) -> Given:
        async with self._in_turn:
            label_id, name = await self._app.write(
                lambda store: (store.labels.add(key, label), store.samples.get(key).id)
            )
            self._given.append(Given(key, label_id, f"{name}: {description}"))
            return self._given[-1]

    def stands(self, given: Given) -> bool:
        return given in self._given

    async def undo(self) -> Given | None:
        """Retract the latest label, note or mark given since the explorer opened."""
        async with self._in_turn:
            if not self._given:
                self._app.tell("There is nothing to undo.")
                return None
            given = self._given[-1]
            await self._app.write(lambda store: store.labels.retract(given.label_id))
            self._given.pop()
        self._app.tell(f"Undone. {given.description}")
        return given

    async def _announce(self, key: int, label: Label, description: str) -> None:
        given = await self.add(key, label, description)
        self._app.tell(f"{given.description}. Press u to undo.")
