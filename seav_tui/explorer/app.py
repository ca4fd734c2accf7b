"""The explorer: the keys that work on every screen, and how it starts and ends."""

import sys
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.app import SystemCommand
from textual.css.query import NoMatches
from textual.events import Resize
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme
from textual.widgets import Static
from textual.worker import WorkerFailed

from seav_tui.display.safe_text import clean, literal
from seav_tui.explorer.screens.help import Help, Palette, actions_of
from seav_tui.explorer.screens.main import MainScreen
from seav_tui.explorer.screens.sample_actions import ShowVariants
from seav_tui.explorer.theme import DARK, DARK_ANSI, LIGHT, LIGHT_ANSI
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.workspace import Workspace
from seav_tui.explorer.workspace.preferences import Preferences, default_path

TALL_FROM = 32


class Explorer(Workspace):
    TITLE = "seav"
    CSS_PATH: ClassVar = sorted((Path(__file__).parent / "styles").glob("*.tcss"))
    BINDING_GROUP_TITLE = "Everywhere"
    BINDINGS: ClassVar = [
        bind("question_mark,f1", "help", "List every key", footer="Help"),
        bind("u", "undo", "Undo the last label, note, mark or override"),
        bind("x", "hide_text", "Hide or show requests and responses"),
        bind("T", "switch_theme", "Switch between dark and light"),
        bind("ctrl+p", "command_palette", "Find any action by name", priority=True),
        bind("q", "quit", "Quit", footer="Quit"),
        bind("ctrl+c", "interrupt", "Stop judging, or else quit", priority=True),
    ]

    # These are defaults, because Textual parses and applies every style again when one is set.
    theme = Reactive(DARK.name, init=False)
    ansi_theme_dark = Reactive(DARK_ANSI, init=False)
    ansi_theme_light = Reactive(LIGHT_ANSI, init=False)

    @property
    def available_themes(self) -> dict[str, Theme]:
        return {DARK.name: DARK, LIGHT.name: LIGHT}

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen()
        return self.main

    def on_load(self) -> None:
        self.animation_level = "none"
        self.theme = (DARK if self.preferences.dark else LIGHT).name

    def on_resize(self, event: Resize) -> None:
        # With Textual's breakpoints, a new screen would jump from one layout to the other.
        if self.has_class("-tall") != (event.size.height >= TALL_FROM):
            self.toggle_class("-tall")
            for covered in self.screen_stack[:-1]:
                covered.update_node_styles(animate=False)

    def on_show_variants(self, event: ShowVariants) -> None:
        from seav_tui.explorer.screens.variants import VariantsScreen

        self.push_screen(VariantsScreen(event.key))

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help(self.screen))

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette(placeholder="Find an action by name…"))

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for action in actions_of(screen):
            if action.action != "command_palette" and not action.moves_cursor:
                run = partial(self.run_action, action.action, action.node)
                yield SystemCommand(action.meaning, f"Key: {action.keys[0]}", run)

    @work
    async def action_undo(self) -> None:
        self.typeahead.hold()
        undone = await self.labelling.undo()
        self.tell(f"Undone. {undone.description}" if undone else "There is nothing to undo.")

    def action_hide_text(self) -> None:
        self.hide_text = not self.hide_text
        self.hiding_changed.publish(None)

    def action_switch_theme(self) -> None:
        self.preferences.dark = not self.preferences.dark
        self.theme = (DARK if self.preferences.dark else LIGHT).name
        # A Static looks its colour names up once, when it is given its text.
        for screen in self.screen_stack:
            for static in screen.query(Static):
                static.update(static.content, layout=False)

    async def action_interrupt(self) -> None:
        if not self.main.progress.stop():
            self.exit()

    async def action_quit(self) -> None:
        """Calls in flight are paid for, so a run gets one chance to store them."""
        if not self.main.progress.stop(then=self.exit):
            self.exit()

    def _handle_exception(self, error: Exception) -> None:
        """Show a worker's error as a toast. Any other error ends the app.

        Textual's crash report prints every frame's variables, which can hold API keys, and it has
        no public way to replace that report.
        """
        if isinstance(error, WorkerFailed):
            self.show_error(error.error)
        # A screen that opens as the user quits is never given its widgets, which is no crash.
        elif self.return_code is None or not isinstance(error, NoMatches):
            super()._handle_exception(error)
            self._exit_renderables[:] = [literal(_bug_report(error))]


def run_explorer(path: Path, **choices: Any) -> int:
    """Open the explorer on a database, and return the exit code. See `Workspace` for `choices`."""
    app = Explorer(path, preferences=Preferences.load(default_path()), **choices)
    app.run()
    app.preferences.save()
    if app.first_bug:
        print(clean(_bug_report(app.first_bug)), file=sys.stderr)
    return app.return_code or 0


def _bug_report(error: BaseException) -> str:
    trace = "".join(traceback.format_exception(error))
    return f"{trace}This is a bug in seav. Stored work is kept."
