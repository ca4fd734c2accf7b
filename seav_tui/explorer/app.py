"""The explorer: the keys that work on every screen, and how it starts and ends."""

import getpass
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.css.query import NoMatches
from textual.events import Event, Key, Paste, Resize
from textual.screen import Screen
from textual.widgets import Static

from seav_tui.display.safe_text import clean, literal
from seav_tui.explorer import theme
from seav_tui.explorer.screens.help import Help, Palette, actions_of
from seav_tui.explorer.screens.main import MainScreen
from seav_tui.explorer.screens.navigation import ShowVariants
from seav_tui.explorer.workspace import Workspace
from seav_tui.explorer.workspace.preferences import Preferences, default_path

POLL_SECONDS = 1.0
TALL_FROM = 32


class Explorer(App[None]):
    TITLE = "seav"
    CSS_PATH: ClassVar = sorted((Path(__file__).parent / "styles").glob("*.tcss"))
    BINDING_GROUP_TITLE = "Everywhere"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "help", "Help", key_display="?", tooltip="List every key"),
        Binding("u", "undo", "Undo the last label, note, mark or override", show=False),
        Binding("x", "hide_text", "Hide or show requests and responses", show=False),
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
        hide_text: bool = False,
        preferences: Preferences | None = None,
    ) -> None:
        super().__init__()
        self.workspace = Workspace(
            self,
            path,
            where=where,
            against=against,
            labeller=labeller or _login_name(),
            hide_text=hide_text,
            preferences=preferences or Preferences(),
        )
        self.main = MainScreen()
        self.animation_level = "none"
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.ansi_theme_dark = theme.ansi_colours(theme.DARK)
        self.ansi_theme_light = theme.ansi_colours(theme.LIGHT)
        self.theme = (theme.DARK if self.workspace.preferences.dark else theme.LIGHT).name

    def get_default_screen(self) -> MainScreen:
        return self.main

    async def on_event(self, event: Event) -> None:
        typed = isinstance(event, Paste) or (isinstance(event, Key) and event.key != "ctrl+c")
        if typed and not event.is_forwarded:
            self.workspace.typeahead.add(event, super().on_event)
        else:
            await super().on_event(event)

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self.workspace.look_for_changes)

    def on_resize(self, event: Resize) -> None:
        # With Textual's breakpoints, a new screen would jump from one layout to the other.
        if self.has_class("-tall") != (event.size.height >= TALL_FROM):
            self.toggle_class("-tall")
            for covered in self.screen_stack[:-1]:
                covered.update_node_styles(animate=False)

    def on_unmount(self) -> None:
        self.workspace.close()

    @on(ShowVariants)
    def _show_variants(self, event: ShowVariants) -> None:
        from seav_tui.explorer.screens.variants import VariantsScreen

        self.push_screen(VariantsScreen(event.key))

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            self.push_screen(Help(self.screen))

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for action in actions_of(screen):
            if action.action != "command_palette" and not action.moves_cursor:
                run = partial(self.run_action, action.action, action.node)
                yield SystemCommand(action.meaning, f"Key: {action.keys[0]}", run)

    def action_undo(self) -> None:
        async def undo() -> None:
            given = await self.workspace.labelling.undo()
            self.workspace.tell(
                f"Undone. {given.description}" if given else "There is nothing to undo."
            )

        self.workspace.attempt(undo(), keys_wait=True)

    def action_hide_text(self) -> None:
        self.workspace.hide_text = not self.workspace.hide_text
        self.workspace.display_changed.publish(None)

    def action_switch_theme(self) -> None:
        self.workspace.preferences.dark = not self.current_theme.dark
        self.theme = (theme.DARK if self.workspace.preferences.dark else theme.LIGHT).name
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
        """Textual's crash report prints every frame's variables, which can hold API keys.

        It has no public way to replace that report.
        """
        if self.return_code is not None and isinstance(error, NoMatches):
            return  # a screen that opens as the user quits is never given its widgets
        super()._handle_exception(error)
        self._exit_renderables[:] = [literal(_bug_report(error))]


def run_explorer(
    path: Path,
    *,
    where: str = "",
    against: str | None = None,
    labeller: str | None = None,
    hide_text: bool = False,
) -> int:
    """Open the explorer, and return the exit code."""
    preferences = Preferences.load(default_path())
    app = Explorer(
        path,
        where=where,
        against=against,
        labeller=labeller,
        hide_text=hide_text,
        preferences=preferences,
    )
    app.run()
    preferences.save()
    if app.workspace.first_bug:
        print(clean(_bug_report(app.workspace.first_bug)), file=sys.stderr)
    return app.return_code or 0


def _bug_report(error: Exception) -> str:
    trace = "".join(traceback.format_exception(error))
    return f"{trace}This is a bug in seav. Stored work is kept."


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "reviewer"
