"""Labels, notes and stage marks given in the explorer, with undo."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from engine.records import Label
from store import Store


@dataclass(frozen=True, slots=True)
class Given:
    label_id: int
    description: str


class Labelling:
    def __init__(
        self, labeller: str, write: Callable[[Callable[[Store], Any]], Awaitable[Any]]
    ) -> None:
        self.labeller = labeller
        self._write = write
        self._given: list[Given] = []
        self._in_turn = asyncio.Lock()  # an undo must wait for the label that it undoes

    async def add(self, key: int, label: Label, description: str) -> Given:
        async with self._in_turn:
            label_id, name = await self._write(
                lambda store: (store.labels.add(key, label), store.samples.get(key).id)
            )
            self._given.append(Given(label_id, f"{name}: {description}"))
            return self._given[-1]

    def stands(self, given: Given) -> bool:
        return given in self._given

    async def undo(self) -> Given | None:
        """Retract the latest label, note or mark given since the explorer opened, if any."""
        async with self._in_turn:
            if not self._given:
                return None
            latest = self._given[-1]
            await self._write(lambda store: store.labels.retract(latest.label_id))
            return self._given.pop()
