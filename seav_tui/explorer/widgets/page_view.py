"""A page of any length in a scrolling pane, with a cursor on one of its items."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.color import Color
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.line_view import SIDEWAYS_STEP, LineView
from seav_tui.views.page import Page, WrappedPage
from seav_tui.views.response import HIGHLIGHT

_GUTTER = 2
_TINT, _CHOSEN_TINT = 0.16, 0.38


class PageView(LineView):
    DEFAULT_CLASSES = "ruled"
    BINDING_GROUP_TITLE = "Panes"
    BINDINGS: ClassVar = [
        bind("up,k", "move(-1)", "Previous step, or scroll up"),
        bind("down,j", "move(1)", "Next step, or scroll down"),
        bind("pageup,ctrl+u", "page(-1)", "Previous page"),
        bind("pagedown,ctrl+d", "page(1)", "Next page"),
        bind("home,g", "jump(0)", "Top"),
        bind("end,G", "jump(-1)", "Bottom"),
        bind("shift+left,H", "sideways(-1)", "Scroll a wide graph left"),
        bind("shift+right,L", "sideways(1)", "Scroll a wide graph right"),
    ]
    MARGINS = _GUTTER + 1
    """The scrollbar's cell is always kept free, so that text does not reflow when it appears."""

    @dataclass
    class Chosen(Message):
        """The user has moved the cursor."""

        view: PageView
        item: int

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id, classes)
        self.page = Page()
        self.item: int | None = None
        self.promised_width = 0
        """The view's width, if its parent knows that before the screen is laid out."""
        self._layout_width = 0
        self._fitted_to = Size()
        self._laid_out = WrappedPage(self.page, 0)

    def show(self, page: Page, item: int | None = None, *, keep_place: bool = False) -> None:
        """Show a page with the cursor on `item`. With `keep_place` it stays scrolled as it is."""
        moved = item != self.item or not keep_place
        if item != self.item:
            self.item = item
            self.rerender()
        if page is not self.page:
            self.page = page
            self.border_title = page.title and Text.assemble(" ", one_line(page.title), " ")
            self._lay_out()
        self._rewrap()
        if not keep_place:
            self.jump_to(x=0, y=0)
        if moved:
            self._reveal()

    @property
    def line_count(self) -> int:
        return len(self._laid_out)

    def on_resize(self) -> None:
        self._fit()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._fit()  # `on_resize` comes only after a frame at the new size
        return super().render_lines(crop)

    def action_move(self, direction: int) -> None:
        items = sorted(self._laid_out.items)
        place = items.index(self.item) + direction if self.item in items else -1
        if 0 <= place < len(items):
            self._choose(items[place])
        else:
            self.jump_to(y=self.scroll_offset.y + direction)

    def action_page(self, direction: int) -> None:
        self.jump_to(y=self.scroll_offset.y + direction * max(1, self._height - 1))

    def action_jump(self, end: int) -> None:
        if self.item in self._laid_out.items:
            self._choose(sorted(self._laid_out.items)[end])
        self.jump_to(y=self.line_count if end else 0)

    def action_sideways(self, direction: int) -> None:
        self.jump_to(x=self.scroll_offset.x + direction * SIDEWAYS_STEP)

    def on_click(self, event: events.Click) -> None:
        if self.item is not None and (at := event.get_content_offset(self)):
            on_line = self._laid_out.item_at(at.y + self.scroll_offset.y)
            item = event.style.meta.get(HIGHLIGHT) or on_line
            if item is not None:
                self._choose(item)

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        index, width = top + y, self.scrollable_content_region.width
        if index >= self.line_count:
            return Strip.blank(width, self.line_style)
        return self.cached_line((index, left, width), lambda: self._line(index, left, width))

    def _line(self, index: int, left: int, width: int) -> Strip:
        base, chosen = self.line_style, self._chosen_lines
        line = Text(end="")
        line.append(f"{glyphs.CURSOR if index in chosen[:1] else '':{_GUTTER}}", glyphs.ACCENT)
        line.append_text(self._laid_out[index])
        segments = [
            Segment(text, self._tinted(style)) for text, style, _ in line.render(self.app.console)
        ]
        if index in chosen and not any(style and style.bgcolor for _, style, _ in segments):
            base += self.cursor_style
        return Strip(segments).crop_extend(left, left + width, Style.null()).apply_style(base)

    def _tinted(self, style: Style | None) -> Style:
        """A highlight's colour goes behind its text, like a marker pen's."""
        if not (style and style.color and HIGHLIGHT in style.meta):
            return style or Style.null()
        chosen = style.meta[HIGHLIGHT] == self.item
        hue = Color(*style.color.get_truecolor(self.app.ansi_theme))
        tint = self.background_colors[1].blend(hue, _CHOSEN_TINT if chosen else _TINT)
        underline = chosen and self.app.no_color
        return Style(bgcolor=tint.rich_color, bold=chosen, underline=underline, meta=style.meta)

    @property
    def _chosen_lines(self) -> range:
        return range(0) if self.item is None else self._laid_out.items.get(self.item, range(0))

    @property
    def _text_width(self) -> int:
        return (self.promised_width or self.size.width or self.app.size.width) - self.MARGINS

    @property
    def _height(self) -> int:
        return self.scrollable_content_region.height

    def _fit(self) -> None:
        if self.size != self._fitted_to:
            self._fitted_to = self.size
            self._rewrap()
            self._reveal()

    def _rewrap(self) -> None:
        if self._text_width != self._layout_width:
            share = self.scroll_offset.y / max(1, self.line_count)
            self._lay_out()
            self.jump_to(y=round(share * self.line_count))

    def _lay_out(self) -> None:
        self._layout_width = self._text_width
        self._laid_out = WrappedPage(self.page, self._layout_width)
        # A page that fits asks for no width, or a scrollbar would flash as its pane narrows.
        wide = self._laid_out.width > self._layout_width
        self.virtual_size = Size(self._laid_out.width + _GUTTER if wide else 0, self.line_count)
        self.rerender()

    def _choose(self, item: int) -> None:
        self.show(self.page, item, keep_place=True)
        self.post_message(self.Chosen(self, item))

    def _reveal(self) -> None:
        """Scroll the chosen item into view, with up to two lines around it."""
        if (lines := self._chosen_lines) and self._height:
            context = min(2, max(0, (self._height - len(lines)) // 2))
            top = max(self.scroll_offset.y, lines.stop + context - self._height)
            self.jump_to(y=min(top, lines.start - context))
