"""One line of text to edit."""

from __future__ import annotations

from textual.keys import format_key
from textual.widgets import Input

from seav_tui.display.safe_text import clean


class LineInput(Input):
    """Textual draws an input's text as it is, and that text may be pasted or come from a file."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return clean(value).replace("\n", " ")

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Keeps `/`, `?` and `+` out of the footer while they would only be typed."""
        typed = format_key(key)
        return super().check_consume_key(key, character) or (len(typed) == 1 and typed.isascii())

    def write(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(self.value)
