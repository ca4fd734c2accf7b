"""The keys of a dialog, each of which can also be clicked."""

from __future__ import annotations

from rich.style import Style
from rich.text import Text
from textual.widgets import Static

from seav_tui import glyphs

_SHORT_NAMES = {"escape": "esc"}


class Hints(Static):
    def __init__(self, *hints: tuple[str, str]) -> None:
        text = Text()
        for key, meaning in hints:
            hint = Text.assemble(
                (_SHORT_NAMES.get(key, key), f"bold {glyphs.ACCENT}"), f" {meaning}"
            )
            hint.stylize(Style(meta={"@click": f"app.simulate_key({key!r})"}))
            text.append_text(hint).append("   ")
        text.rstrip()
        super().__init__(text)
        self.auto_links = False
