"""What every screen and tab of the explorer shares."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar, cast

from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen

if TYPE_CHECKING:
    from textual.dom import DOMNode as _Node

    from seav_tui.app import Explorer
else:
    # Textual inherits styles through the first base that is a node, which a mixin must not be.
    _Node = object

Result = TypeVar("Result")

NOTHING_IMPORTED = """There are no samples in this database yet.

Run `seav import FILE` or `seav run FILE` in another terminal,
and they will appear here. `seav demo` opens an example."""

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


class InExplorer(_Node):
    """A widget or screen of the explorer."""

    @property
    def explorer(self) -> Explorer:
        return cast("Explorer", self.app)

    def spawn(self, work: Coroutine[Any, Any, Any], group: str) -> None:
        """Start work in place of this node's earlier work in the group, and report its errors."""
        self.explorer.attempt(work, node=self, group=group, exclusive=True)

    @property
    def current_key(self) -> int | None:
        """The sample that the actions below act on."""
        return None

    def action_label(self, grade: str) -> None:
        if self.current_key is not None:
            self.explorer.labelling.grade(self.current_key, grade)

    def action_note(self) -> None:
        if self.current_key is not None:
            self.explorer.labelling.ask_for_note(self.current_key)

    def action_copy_name(self) -> None:
        if self.current_key is not None:
            sample = self.explorer.store.samples.get(self.current_key)
            name = f"{sample.dataset}/{sample.id}"
            self.explorer.copy(name, name)

    def action_variants(self) -> None:
        from seav_tui.screens.order import VariantsScreen

        if (key := self.current_key) is None:
            return
        if len(self.explorer.store.samples.variants(key)) < 2:
            self.explorer.tell("This sample has no other orders. `seav reorder` builds them.")
        else:
            self.app.push_screen(VariantsScreen(key))


class ExplorerScreen(InExplorer, Screen[Result]):
    pass


class Pane(InExplorer, Vertical):
    """A tab. It loads when it is first shown, and again once it is stale and in view."""

    _stale = True
    _loading_now = False
    _in_view = False

    async def load(self) -> None:
        """Read what the pane shows, with `explorer.read`, and show it."""
        raise NotImplementedError

    def enter(self) -> None:
        """The tab has come into view."""
        self._in_view = True
        self._load_if_due()

    def leave(self) -> None:
        self._in_view = False

    def invalidate(self) -> None:
        """Load again. A load in progress finishes first, or a busy run would starve the pane."""
        self._stale = True
        self._load_if_due()

    def reload(self) -> None:
        """Load again now, dropping a load in progress: what to show has changed."""
        self._stale, self._loading_now = True, False
        self.workers.cancel_group(self, "load")
        self._load_if_due()

    def _load_if_due(self) -> None:
        if self._stale and self._in_view and not self._loading_now:
            self._loading_now = True
            self.spawn(self._load_until_fresh(), "load")

    async def _load_until_fresh(self) -> None:
        try:
            while self._stale and self._in_view:
                self._stale, started = False, time.monotonic()
                await self.load()
                if self._stale:  # a run keeps writing: leave it half of the time
                    await asyncio.sleep(time.monotonic() - started)
        except Exception:
            self._loading_now = False
            raise
        self._loading_now = False
