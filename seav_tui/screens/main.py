"""The first screen: a row of tabs over four panes."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.widgets import Footer

from seav_tui.screens.base import ExplorerScreen
from seav_tui.widgets.status import Source


class MainScreen(ExplorerScreen[None]):
    def compose(self) -> ComposeResult:
        yield Source()
        yield Footer(show_command_palette=False)

    def open_samples(self, where: str) -> None:
        self.explorer.where = where
