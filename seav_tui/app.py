"""The explorer: the state that its screens share, and how it starts and ends."""

from __future__ import annotations

import gc
import getpass
import traceback
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.css.query import NoMatches
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.signal import Signal
from textual.widgets import Static
from textual.worker import Worker

from engine.errors import SeavError
from seav_tui import theme
from seav_tui.labelling import Labelling
from seav_tui.preferences import Preferences, default_path
from seav_tui.queries import StoreThreads
from seav_tui.safe_text import clean, literal
from seav_tui.screens.help import Help, actions_of
from seav_tui.screens.main import MainScreen
from store import Store

T = TypeVar("T")

READERS = 3
POLL_SECONDS = 1.0


class Explorer(App[None]):
    TITLE = "seav"
    CSS_PATH: ClassVar = sorted((Path(__file__).parent / "styles").glob("*.tcss"))
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    BINDING_GROUP_TITLE = "Everywhere"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "help", "Help", key_display="?", tooltip="List every key"),
        Binding("u", "undo", "Undo the last label, note or stage mark", show=False),
        Binding("x", "hide_text", "Hide or show response text", show=False),
        Binding("T", "switch_theme", "Switch between dark and light", show=False),
        Binding("ctrl+p", "command_palette", "Find any action by name", show=False, priority=True),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "interrupt", "Stop judging, or else quit", show=False, priority=True),
    ]

    def __init__(
        self,
        path: Path,
        *,
        where: str = "",
        against: str | None = None,
        labeller: str | None = None,
        banner: str | None = None,
        preferences: Preferences | None = None,
    ) -> None:
        self.store = Store.open(path)
        """For reading one sample on the UI thread. Anything larger goes through `read`."""
        try:
            self.store.filters(against).compile(where)
        except SeavError:
            self.store.close()
            raise
        super().__init__()
        self.path = path
        self.where = where
        self.against = against
        self.banner = banner
        self.hide_text = False
        self.last_run: dict[str, str] = {}
        """What was last typed into the dialog that judges samples."""
        self.preferences = preferences or Preferences()
        self.labelling = Labelling(self, labeller or _login_name())
        self.data_changed: Signal[None] = Signal(self, "data_changed")
        self.display_changed: Signal[None] = Signal(self, "display_changed")
        self._readers = StoreThreads(path, READERS)
        self._writer = StoreThreads(path, 1)
        self._data_version = self.store.data_version()
        self.main = MainScreen()
        self.animation_level = "none"
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.ansi_theme_dark = theme.ansi_colours(theme.DARK)
        self.ansi_theme_light = theme.ansi_colours(theme.LIGHT)
        self.theme = (theme.DARK if self.preferences.dark else theme.LIGHT).name

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self.look_for_changes)

    def on_unmount(self) -> None:
        self._readers.close()
        self._writer.close()
        self.store.close()

    async def read(self, work: Callable[[Store], T]) -> T:
        """Query off the UI thread. Cancelling the caller interrupts the query."""
        return await self._readers.read(work)

    async def write(self, work: Callable[[Store], T]) -> T:
        result = await self._writer.write(work)
        self.look_for_changes()
        return result

    def look_for_changes(self) -> None:
        if (version := self.store.data_version()) != self._data_version:
            self._data_version = version
            self.data_changed.publish(None)

    def attempt(
        self,
        work: Coroutine[Any, Any, Any],
        *,
        node: DOMNode | None = None,
        group: str = "default",
        exclusive: bool = False,
    ) -> None:
        """Run work in the background. A problem that the user can mend becomes a message."""

        async def guarded() -> None:
            try:
                await work
            except SeavError as error:
                self.tell(str(error), "error")

        owner = node or self
        worker: Worker[None] = owner.run_worker(guarded, group=group, exclusive=exclusive)
        # Work that is replaced before it starts would warn that it was never awaited.
        if worker._task:
            worker._task.add_done_callback(lambda _: work.close())

    def tell(
        self, message: str, severity: SeverityLevel = "information", *, seconds: float = 0
    ) -> None:
        """Show literal text as a toast, in place of the last one."""
        self.clear_notifications()
        seconds = seconds or (3 if severity == "information" else 10)
        self.notify(clean(message), severity=severity, timeout=seconds, markup=False)

    def copy(self, text: str, what: str) -> None:
        self.copy_to_clipboard(clean(text))
        self.tell(f"Copied {what}.")

    def open_samples(self, where: str) -> None:
        """Leave any screen, and show the Samples tab on this filter."""
        while self.screen is not self.main:
            self.pop_screen()
        self.main.open_samples(where)

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for action in actions_of(screen):
            if action.action != "command_palette":
                run = partial(self.run_action, action.action, action.node)
                yield SystemCommand(action.meaning, f"Key: {action.keys[0]}", run)

    def action_undo(self) -> None:
        self.attempt(self.labelling.undo())

    def action_hide_text(self) -> None:
        self.hide_text = not self.hide_text
        self.display_changed.publish(None)

    def action_switch_theme(self) -> None:
        self.preferences.dark = not self.current_theme.dark
        self.theme = (theme.DARK if self.preferences.dark else theme.LIGHT).name
        # A Static looks its colour names up once, when it is given its text.
        for screen in self.screen_stack:
            for static in screen.query(Static):
                static.update(static.content, layout=False)

    async def action_interrupt(self) -> None:
        if not self.main.progress.stop():
            await self.action_quit()

    async def action_quit(self) -> None:
        """Calls in flight are paid for, so a run gets one chance to store them."""
        if not self.main.progress.stop(then=self.exit):
            self.exit()

    def _handle_exception(self, error: Exception) -> None:
        """Textual's crash report prints every frame's variables, which can hold API keys."""
        cause = getattr(error, "error", error)  # a worker wraps its failure
        if self._exit and isinstance(cause, NoMatches):
            return  # a screen that opens as the user quits is never given its widgets
        super()._handle_exception(error)
        report = "".join(traceback.format_exception(cause))
        self._exit_renderables[:] = [
            literal(f"{report}This is a bug in seav. Stored work is kept.")
        ]


def run_explorer(
    path: Path,
    *,
    where: str = "",
    against: str | None = None,
    labeller: str | None = None,
    banner: str | None = None,
) -> int:
    """Open the explorer, and return the exit code. `banner` stays in view on every screen."""
    preferences = Preferences.load(default_path())
    app = Explorer(
        path,
        where=where,
        against=against,
        labeller=labeller,
        banner=banner,
        preferences=preferences,
    )
    gc.freeze()  # or the collector would walk every imported module between two keys
    app.run()
    preferences.save()
    return app.return_code or 0


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "reviewer"
