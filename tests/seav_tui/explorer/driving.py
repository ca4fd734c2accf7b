"""Driving the explorer with real keys, and comparing its screens with stored pictures."""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from difflib import unified_diff
from pathlib import Path

from textual.events import Key
from textual.keys import _character_to_key, key_to_character

from seav_tui.explorer.app import Explorer

SMALL, LARGE = (80, 24), (140, 40)
SIZES = (SMALL, LARGE)
PATIENCE = 25
# Read on import, because each test starts without the developer's SEAV_ variables.
REWRITE = bool(os.environ.get("UPDATE_SNAPSHOTS"))
PICTURES = os.environ.get("SNAPSHOT_PICTURES")


def is_working(worker):
    """Not if it has ended, or is waiting for the answer to a dialog."""
    waiting = worker._task.get_coro()
    while hasattr(waiting, "cr_await"):
        if waiting.__name__ == "push_screen_wait":
            return False
        waiting = waiting.cr_await
    return not worker._task.done()


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self._lines = None

    async def settle(self):
        """Wait until no query is running and the screen is drawn."""
        deadline = time.monotonic() + PATIENCE
        while True:
            await self.until(lambda: not self._is_working(), every=0.001)
            if self._is_undrawn():
                self.app.screen._on_timer_update()  # the next frame, without waiting for its time
                await asyncio.sleep(0)
            else:
                await self.pilot.pause(0)  # slow, but it also waits for handlers that have begun
                if not (self._is_working() or self._is_undrawn()):
                    return
            assert time.monotonic() < deadline, self.text

    def _is_working(self):
        if any(map(is_working, self.app.workers)):
            return True
        nodes = (self.app, *self.app.screen.walk_children(with_self=True))
        return any(node.message_queue_size for node in nodes)

    def _is_undrawn(self):
        screen = self.app.screen
        toast_due = self.app._notifications and not screen.query("Toast")
        return screen._layout_required or screen._dirty_widgets or screen._callbacks or toast_due

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def until(self, condition, every=0.02):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(every)

    async def wait_for(self, text):
        await self.until(lambda: text in self.text)

    async def ask(self, key, text):
        """Press a key whose work goes on, or waits for an answer, after this text is drawn."""
        self.send(key)
        await self.wait_for(text)

    def send(self, key):
        """Takes a character or a key's name. `Pilot.press` would sleep for 40 ms or more."""
        name = _character_to_key(key) if len(key) == 1 else key
        self.app.post_message(Key(name, key if len(key) == 1 else key_to_character(key)))

    async def type(self, text):
        """All at once, as a fast typist's keys arrive."""
        for key in text:
            self.send(key)
        await self.settle()

    async def click(self, text):
        """Click the first place where this text is drawn."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.settle()

    async def open(self, screen):
        await self.app.push_screen(screen)
        await self.settle()

    @property
    def lines(self):
        """The screen. It is rendered once between two waits, since nothing changes meanwhile."""
        if self._lines is None:
            update = self.app.screen._compositor.render_full_update()
            self._lines = ["".join(strip.text for strip in line).rstrip() for line in update.strips]
            asyncio.get_running_loop().call_soon(setattr, self, "_lines", None)
        return self._lines

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"

    def line(self, text):
        """The first line on screen that holds this text."""
        assert text in self.text, self.text
        return next(line for line in self.lines if text in line)

    def snapshot(self, name):
        """Compare the screen with `snapshots/NAME-80x24.txt`.

        UPDATE_SNAPSHOTS=1 rewrites it; SNAPSHOT_PICTURES=FOLDER also saves it there as an SVG.
        """
        name = f"{name}-{self.app.size.width}x{self.app.size.height}"
        stored = Path(__file__).parent / "snapshots" / f"{name}.txt"
        if PICTURES:
            (Path(PICTURES) / f"{name}.svg").write_text(self.app.export_screenshot(), "utf-8")
        if REWRITE:
            stored.parent.mkdir(exist_ok=True)
            stored.write_text(self.text, "utf-8")
        changes = "\n".join(
            unified_diff(stored.read_text("utf-8").splitlines(), self.lines, lineterm="")
        )
        assert not changes, f"UPDATE_SNAPSHOTS=1 accepts this change of {name}:\n{changes}"


@asynccontextmanager
async def explore(store, size=SMALL, *, buggy=False, **options):
    """`async with explore(store, where="is:issue") as user: await user.press("enter")`"""
    app = Explorer(store.path, **{"labeller": "tester", **options})
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.settle()
        yield user
    if app.first_bug and not buggy:
        raise app.first_bug
