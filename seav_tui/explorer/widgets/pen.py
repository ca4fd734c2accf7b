"""Builds one line of a table, in as few segments as it can: drawing costs by the segment."""

from __future__ import annotations

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Text
from textual.strip import Strip


class Pen:
    def __init__(self, console: Console, base: Style) -> None:
        self._console = console
        self._base = base
        self._segments: list[Segment] = []

    def write(self, text: str, style: StyleType | None = None) -> None:
        if self._segments and not text.strip(" "):  # a gap looks the same in any colour
            last = self._segments[-1]
            if last.style and not (last.style.reverse or last.style.underline):
                self._segments[-1] = Segment(last.text + text, last.style)
                return
        own = self._console.get_style(style) if style else None
        self._segments.append(Segment(text, self._base + own))

    def cell(self, text: Text, width: int, align: str = "left") -> None:
        """Write a text in exactly `width` cells."""
        plain = text.plain
        if cell_len(plain) > width:
            plain = set_cell_size(plain, max(0, width - 1)) + "…"
        spare = max(0, width - cell_len(plain))
        before = spare if align == "right" else 0
        self.write(" " * before)
        if text.spans:
            fitted = Text(plain, text.style, end="")
            fitted.spans = [
                span.right_crop(len(plain)) for span in text.spans if span.start < len(plain)
            ]
            for piece, style, _ in fitted.render(self._console):
                self.write(piece, style)
        else:
            self.write(plain, text.style)
        self.write(" " * (spare - before))

    def strip(self, width: int) -> Strip:
        return Strip(self._segments).adjust_cell_length(width, self._base)
