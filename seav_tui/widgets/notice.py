"""A few lines of styled text."""

from __future__ import annotations

from rich.text import Text
from textual.widgets import Static


class Notice(Static):
    def say(self, text: Text) -> None:
        # Textual reads a text's own style as CSS, where red is #f00; a span's follows the theme.
        self.update(Text.assemble(text))
