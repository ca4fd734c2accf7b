"""A table of any length: it asks for the rows on screen and renders only those."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import ClassVar, Literal

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Text
from textual import events
from textual.geometry import Size, clamp
from textual.message import Message
from textual.strip import Strip

from seav_tui.display import glyphs
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.line_view import SIDEWAYS_STEP, LineView

Row = Sequence[Text] | Text | None
"""A `Text` spans the table and the cursor skips it; None is a row that has not arrived yet."""

_GUTTER = 1
_HEADER = 1
_BRACKETS = f"bold {glyphs.ACCENT}"


@dataclass(frozen=True, slots=True)
class RowColumn:
    """How one column of a `RowTable` is headed and sized."""

    title: Text
    width: int
    """The least width. Spare room is shared out by `grow`, up to `most`."""
    grow: int = 0
    most: int = 10_000
    align: Literal["left", "right"] = "left"


def widest(texts: Iterable[Text]) -> int:
    """The width of the widest, in cells."""
    return max((text.cell_len for text in texts), default=0)


class RowTable(LineView):
    """Cells must be safe already (see `safe_text`). The first `frozen` columns never scroll away.

    With `cell_cursor` the cursor is on one cell, and otherwise on a whole row. Without
    `cursor_stays` it is hidden while another widget has the focus.
    """

    BINDING_GROUP_TITLE = "Tables"
    BINDINGS: ClassVar = [
        bind("up,k", "move(-1)", "Previous row"),
        bind("down,j", "move(1)", "Next row"),
        bind("left,h", "sideways(-1)", "Previous cell, or scroll left"),
        bind("right,l", "sideways(1)", "Next cell, or scroll right"),
        bind("pageup,ctrl+u", "page(-1)", "Previous page"),
        bind("pagedown,ctrl+d", "page(1)", "Next page"),
        bind("home,g", "jump(0)", "First row"),
        bind("end,G", "jump(-1)", "Last row"),
        bind("enter", "select", "Open what the cursor is on", footer="Open"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header"}
    DEFAULT_CSS = "RowTable > .table--header { color: $foreground 70%; text-style: bold; }"

    @dataclass
    class Highlighted(Message):
        """The cursor has moved, or the rows under it have changed."""

        table: RowTable

    class Selected(Message):
        """Enter, or a click on the cursor."""

    @dataclass
    class HeaderClicked(Message):
        column: int

    def __init__(
        self,
        *,
        cell_cursor: bool = False,
        cursor_stays: bool = True,
        frozen: int = 1,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        super().__init__(id, classes)
        self.cell_cursor = cell_cursor
        self.cursor_stays = cursor_stays
        self.frozen = frozen
        self.gap = 2
        self.row_count = 0
        self.cursor_row = 0
        self.cursor_column = frozen if cell_cursor else 0
        self._table_columns: Sequence[RowColumn] = ()
        self._widths: list[int] = []
        self._row_at: Callable[[int], Row] = lambda _: None

    def show(self, columns: Sequence[RowColumn], rows: Sequence[Row]) -> None:
        self.show_lazily(columns, len(rows), rows.__getitem__)

    def show_lazily(
        self, columns: Sequence[RowColumn], count: int, row_at: Callable[[int], Row]
    ) -> None:
        """Replace the contents. The cursor and the scroll position stay where they can."""
        self._table_columns, self.row_count, self._row_at = columns, count, row_at
        self._fit()
        self.cursor_row = self._landing(self.cursor_row, 1)
        least = self.frozen if self.cell_cursor else 0
        self.cursor_column = max(least, min(self.cursor_column, len(columns) - 1))
        self._announce()

    def move_cursor(self, row: int | None = None, column: int | None = None) -> None:
        self.refresh_line(self.cursor_row + _HEADER)
        if row is not None:
            self.cursor_row = self._landing(row, 1 if row >= self.cursor_row else -1)
        if column is not None:
            self.cursor_column = min(max(column, self.frozen), len(self._widths) - 1)
        self._reveal_cursor()
        self.refresh_line(self.cursor_row + _HEADER)
        self._announce()

    def follow(self, row: int) -> None:
        """The cursor's row has a new index: keep it on the same line of the screen."""
        line = self.cursor_row - self.scroll_offset.y
        self.cursor_row = self._landing(row, 1)
        self.jump_to(y=self.cursor_row - clamp(line, 0, self.page_height - 1))
        self.refresh()
        self._announce()

    def is_heading(self, index: int) -> bool:
        return isinstance(self._row_at(index), Text)

    @property
    def page_height(self) -> int:
        return max(1, self.scrollable_content_region.height - _HEADER)

    def action_move(self, rows: int) -> None:
        self.move_cursor(self.cursor_row + rows)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.page_height)

    def action_jump(self, end: int) -> None:
        self.move_cursor(self.row_count if end else 0)

    def action_sideways(self, direction: int) -> None:
        if self.cell_cursor:
            self.move_cursor(column=self.cursor_column + direction)
        else:
            self.jump_to(x=self.scroll_offset.x + direction * SIDEWAYS_STEP)

    def action_select(self) -> None:
        if self.row_count:
            self.post_message(self.Selected())

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        x = at.x + (self.scroll_offset.x if at.x >= self._frozen_width else 0)
        column = min(sum(x >= edge for edge in self._edges[1:]), len(self._widths) - 1)
        row = at.y - _HEADER + self.scroll_offset.y
        if at.y < _HEADER:
            self.post_message(self.HeaderClicked(column))
        elif row < self.row_count and not self.is_heading(row):
            before = (self.cursor_row, self.cursor_column)
            self.move_cursor(row, column if self.cell_cursor else None)
            if before == (self.cursor_row, self.cursor_column):
                self.action_select()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.rerender()

    def on_resize(self) -> None:
        self._fit()
        self._reveal_cursor()

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        index = y - _HEADER + self.scroll_offset.y if y >= _HEADER else -1
        if index >= self.row_count:
            return Strip.blank(width, self.line_style)
        on_cursor = 0 <= index == self.cursor_row and (self.has_focus or self.cursor_stays)
        cursor = self.cursor_column if on_cursor else None
        strip = self.cached_line((index, cursor), lambda: self._line(index, cursor))
        if left := self.scroll_offset.x:
            frozen = self._frozen_width
            strip = Strip.join([strip.crop(0, frozen), strip.crop(frozen + left, left + width)])
        return strip.crop(0, width)

    def _line(self, index: int, cursor: int | None) -> Strip:
        """A whole line. Index -1 is the header, and `cursor` the cursor's column on its row."""
        base = self.line_style if cursor is None else self.line_style + self.cursor_style
        row = self._row_at(index) if index >= 0 else [each.title for each in self._table_columns]
        if index < 0:
            base += self.get_component_rich_style("table--header")
        line = _LineBuilder(self.app.console, base)
        line.write(" " if cursor is None else glyphs.CURSOR, glyphs.ACCENT)
        if isinstance(row, Text):
            line.write(" ")
            line.cell(row, self.virtual_size.width - _GUTTER - 1)
        else:
            cells = zip(row or (), self._table_columns, self._widths, strict=False)
            for position, (text, column, width) in enumerate(cells):
                if width:
                    chosen = self.cell_cursor and position == cursor
                    opening, closing = "[]" if chosen else "  "
                    line.write(opening, _BRACKETS)
                    line.cell(text, width, column.align)
                    line.write(closing * (self.gap - 1), _BRACKETS)
        return Strip(line.segments).adjust_cell_length(self.virtual_size.width + 1, base)

    @property
    def _edges(self) -> list[int]:
        """Where each column starts, and where the last ends. A column of no width has no gap."""
        spans = (width + self.gap if width else 0 for width in self._widths)
        return list(accumulate(spans, initial=_GUTTER))

    @property
    def _frozen_width(self) -> int:
        return self._edges[min(self.frozen, len(self._widths))]

    def _fit(self) -> None:
        """Share the spare room out among the columns, a round at a time."""
        self._widths = [column.width for column in self._table_columns]
        # The scrollbar's cell is always kept free, so that columns do not jump when it appears.
        spare, before = self.size.width - 1 - self._edges[-1], None
        while spare != before:
            before = spare
            for index, column in enumerate(self._table_columns):
                added = max(0, min(column.grow, column.most - self._widths[index], spare))
                self._widths[index] += added
                spare -= added
        width = max(self._edges[-1], self.size.width - 1)
        self.virtual_size = Size(width, self.row_count + _HEADER)
        self.rerender()

    def _landing(self, row: int, direction: int) -> int:
        """The nearest row that the cursor can rest on, looking first in this direction."""
        if not self.row_count:
            return 0
        row = clamp(row, 0, self.row_count - 1)
        onward, back = range(row, self.row_count), range(row, -1, -1)
        rows = chain(onward, back) if direction > 0 else chain(back, onward)
        return next((each for each in rows if not self.is_heading(each)), 0)

    def _reveal_cursor(self) -> None:
        if not self.size.height:
            return
        x, top = self.scroll_offset
        if self.cursor_row == self._landing(0, 1):
            top = 0  # so that the headings above the first row show too
        top = max(min(top, self.cursor_row), self.cursor_row - self.page_height + 1)
        if self.cell_cursor and self.cursor_column < len(self._widths):
            start, end = self._edges[self.cursor_column : self.cursor_column + 2]
            x = max(min(x, start - self._frozen_width), end - self.scrollable_content_region.width)
        self.jump_to(x=max(0, x), y=top)

    def _announce(self) -> None:
        if self.row_count:
            self.post_message(self.Highlighted(self))


class _LineBuilder:
    """Builds a line in as few segments as it can, since each one costs time to render."""

    def __init__(self, console: Console, base: Style) -> None:
        self._console = console
        self._base = base
        self.segments: list[Segment] = []

    def write(self, text: str, style: StyleType | None = None) -> None:
        if self.segments and not text.strip(" "):  # a gap looks the same in any colour
            last = self.segments[-1]
            if last.style and not (last.style.reverse or last.style.underline):
                self.segments[-1] = Segment(last.text + text, last.style)
                return
        own = self._console.get_style(style) if style else None
        self.segments.append(Segment(text, self._base + own))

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
