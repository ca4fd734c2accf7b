"""Labels, notes, stage marks and overrides given in the explorer, with undo."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple

from engine.records import Column, Judgment, Label, Origin
from engine.records.labels import is_disputed, latest_grades, ruling
from store import Store
from store.derived_columns import store_override


class Undoable(NamedTuple):
    """One change to one sample."""

    key: int
    description: str
    take_back: Callable[[Store], object]


def give(store: Store, key: int, label: Label, description: str) -> Undoable:
    """Store a label, and give what undoes it. A grade on a disputed sample is a ruling.

    So is a grade on a sample that was disputed and has a ruling already.
    """
    with store.writing():
        earlier = store.labels.of(key)
        if label.grade and (is_disputed(earlier) or ruling(earlier)):
            label, description = replace(label, origin=Origin.RULING), f"ruled {description}"
        elif label.grade and is_disputed([*earlier, label]):
            grades = latest_grades([*earlier, label])
            agreeing = sum(each.positive == label.grade.positive for each in grades)
            score = f"{agreeing} to {len(grades) - agreeing}"
            description += f", now disputed {score}; label it again to rule"
        label_id = store.labels.add(key, label)
    description = f"{store.samples.get(key).id}: {description}"
    return Undoable(key, description, lambda store: store.labels.retract(label_id))


class Labelling:
    """One labeller's changes, in order, so that they can be undone. `write` runs each one."""

    def __init__(
        self, labeller: str, write: Callable[[Callable[[Store], Any]], Awaitable[Any]]
    ) -> None:
        self.labeller = labeller
        self._write = write
        self._given: list[Undoable] = []
        self._in_turn = asyncio.Lock()  # an undo must wait for the label that it undoes

    async def add(self, key: int, label: Label, description: str) -> Undoable:
        """Store a label. `description` is how the explorer names it to the user."""
        return await self._keep(lambda store: give(store, key, label, description))

    async def override(
        self, key: int, column: Column, judgment: Judgment | None, description: str
    ) -> Undoable:
        """Store an overridden judgment, or with None take the sample's overrides back."""

        def work(store: Store) -> Undoable:
            earlier = store_override(store, key, column, judgment)
            said = f"{store.samples.get(key).id}: {description}"
            return Undoable(key, said, lambda store: store_override(store, key, column, earlier))

        return await self._keep(work)

    async def _keep(self, work: Callable[[Store], Undoable]) -> Undoable:
        async with self._in_turn:
            self._given.append(await self._write(work))
            return self._given[-1]

    def would_undo(self, key: int) -> bool:
        """Whether the next undo is of this sample."""
        return bool(self._given) and self._given[-1].key == key

    async def undo(self) -> Undoable | None:
        """Take back the latest thing that was given since the explorer opened, if any."""
        async with self._in_turn:
            if not self._given:
                return None
            await self._write(self._given[-1].take_back)
            return self._given.pop()
