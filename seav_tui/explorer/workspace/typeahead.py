"""Gives each key its turn, so that keys typed fast or sent over a slow link act as slow ones do.

Textual sends every key of a burst to the widget that had the focus when the burst began. The
letters meant for a dialog that is still opening would run as commands on the screen behind it.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import nullcontext

from textual.app import App
from textual.dom import DOMNode
from textual.events import Event

LONGEST_WAIT_SECONDS = 0.2
"""After this, keys act on what the screen shows: a slow query or a lock must not freeze them."""
_LOOK_AGAIN_SECONDS = 0.02


class Typeahead:
    """A queue of keys. It calls `deliver` with each once the last one has had its effect."""

    def __init__(
        self,
        app: App[None],
        deliver: Callable[[Event], Awaitable[None]],
        show_error: Callable[[Exception], None],
    ) -> None:
        self._app = app
        self._deliver = deliver
        self._show_error = show_error
        self._keys: deque[Event] = deque()
        self._deadlines: dict[asyncio.Task[object], float] = {}

    def add(self, event: Event) -> None:
        self._keys.append(event)
        if len(self._keys) == 1:
            self._app.run_worker(self._deliver_all(), group="keys")

    def hold(self) -> None:
        """Hold the next key back until the calling worker ends, as it changes what keys mean."""
        if task := asyncio.current_task():
            self._deadlines[task] = time.monotonic() + LONGEST_WAIT_SECONDS

    async def _deliver_all(self) -> None:
        if self._deadlines:  # work that no key began, such as reading the first rows
            await self._catch_up()
        while self._keys and self._app.return_code is None:
            try:
                await self._deliver(self._keys[0])
            except Exception as error:
                self._show_error(error)
            # A frame for each key of a burst would make a held key run on after its release.
            with self._app.batch_update() if len(self._keys) > 1 else nullcontext():
                await self._catch_up()
            self._keys.popleft()

    async def _catch_up(self) -> None:
        # A key bubbles up to its binding, and then its action's messages bubble up. So it takes
        # two rounds in which the focus stays and no worker asks for a wait.
        quiet_rounds = 0
        while quiet_rounds < 2 and self._app.return_code is None:
            path = self._focus_path()
            for node in path:
                await _until_handled(node)
            is_quiet = path == self._focus_path() and not self._deadlines
            quiet_rounds = quiet_rounds + 1 if is_quiet else 0
            while self._deadlines:
                task, deadline = self._deadlines.popitem()
                await asyncio.wait([task], timeout=max(0, deadline - time.monotonic()))

    def _focus_path(self) -> list[DOMNode]:
        """The nodes from the focused one up to the app."""
        screen = self._app.screen
        return (screen.focused or screen).ancestors_with_self


async def _until_handled(node: DOMNode) -> None:
    """Wait until the node has dealt with the messages that it has now, or is gone."""
    reached: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    if node.call_later(reached.set_result, None):
        while node.is_attached and not reached.done():
            await asyncio.wait([reached], timeout=_LOOK_AGAIN_SECONDS)
