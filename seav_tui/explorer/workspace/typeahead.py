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
from textual.worker import Worker

LONGEST_WAIT_SECONDS = 0.2
"""After this, keys act on what the screen shows: a slow query or a lock must not freeze them."""
_LOOK_AGAIN_SECONDS = 0.02


class Typeahead:
    def __init__(self, app: App[None], show_error: Callable[[Exception], None]) -> None:
        self._app = app
        self._show_error = show_error
        self._turns: deque[tuple[Event, Callable[[Event], Awaitable[None]]]] = deque()
        self._deadlines: dict[asyncio.Task[object], float] = {}

    def add(self, event: Event, deliver: Callable[[Event], Awaitable[None]]) -> None:
        self._turns.append((event, deliver))
        if len(self._turns) == 1:
            _: Worker[None] = self._app.run_worker(self._deliver_all, group="keys")

    def wait_for(self, task: asyncio.Task[object]) -> None:
        """Hold the next key back for work that changes what the key would mean."""
        self._deadlines[task] = time.monotonic() + LONGEST_WAIT_SECONDS

    async def _deliver_all(self) -> None:
        if self._deadlines:  # work that no key began, such as reading the first rows
            await self._catch_up()
        while self._turns and self._app.return_code is None:
            event, deliver = self._turns[0]
            try:
                await deliver(event)
            except Exception as error:
                self._show_error(error)
            # A frame for each key of a burst would make a held key run on after its release.
            with self._app.batch_update() if len(self._turns) > 1 else nullcontext():
                await self._catch_up()
            self._turns.popleft()

    async def _catch_up(self) -> None:
        # Two quiet rounds: the last key rises to its binding, then its action's messages rise.
        quiet = 0
        while quiet < 2 and self._app.return_code is None:
            path = self._path()
            for node in path:
                await _handled(node)
            quiet = quiet + 1 if path == self._path() and not self._deadlines else 0
            while self._deadlines:
                task, deadline = self._deadlines.popitem()
                await asyncio.wait([task], timeout=max(0, deadline - time.monotonic()))

    def _path(self) -> list[DOMNode]:
        """From the focus up to the app."""
        screen = self._app.screen
        return (screen.focused or screen).ancestors_with_self


async def _handled(node: DOMNode) -> None:
    """Wait until the node has dealt with the messages that it has now, or is gone."""
    reached: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    if node.call_later(reached.set_result, None):
        while node.is_attached and not reached.done():
            await asyncio.wait([reached], timeout=_LOOK_AGAIN_SECONDS)
