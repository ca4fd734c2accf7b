"""A line of choices, one of them current."""

from __future__ import annotations

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from seav_tui.display import glyphs


class TabLine(Widget):
    """A click on a tab runs the screen's `action` with its index. The current tab stays in view."""

    DEFAULT_CSS = """
    TabLine {
        height: 1;
        & > .tab-line--current { background: $block-cursor-background; }
    }
    """
    COMPONENT_CLASSES = {"tab-line--current"}  # noqa: RUF012
    ALLOW_SELECT = False

    def __init__(self, action: str, *, id: str) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._action = action
        self._tabs: Sequence[Text] = ()
        self._current: int | None = None
        self._before, self._after = Text(), Text()

    def show(
        self,
        tabs: Sequence[Text],
        current: int | None,
        *,
        before: Text | None = None,
        after: Text | None = None,
    ) -> None:
        """`before` always shows; `after` stands at the right if there is room."""
        shown = (tabs, current, before or Text(), after or Text())
        if shown != (self._tabs, self._current, self._before, self._after):
            self._tabs, self._current, self._before, self._after = shown
            self.refresh()

    def render(self) -> Text:
        tabs = [self._drawn(index) for index in range(len(self._tabs))]
        room = self.size.width - self._before.cell_len
        first, current = 0, self._current or 0
        if sum(tab.cell_len for tab in tabs) > room:
            while (
                first < current
                and sum(tab.cell_len for tab in tabs[first : current + 1]) > room - 2
            ):
                first += 1
        line = Text.assemble(self._before, ("…" if first else "", glyphs.MUTED), *tabs[first:])
        spare = self.size.width - line.cell_len - self._after.cell_len
        if spare > 1:
            line.append(" " * spare).append_text(self._after)
        line.truncate(self.size.width, overflow="ellipsis")
        line.no_wrap = True
        return line

    def _drawn(self, index: int) -> Text:
        style = Style(meta={"@click": f"screen.{self._action}({index})"})
        if index != self._current:
            return Text.assemble(" ", self._tabs[index], " ", style=style)
        background = self.get_component_rich_style("tab-line--current").bgcolor
        left, right = (Text(bracket, glyphs.ACCENT) for bracket in "[]")
        return Text.assemble(
            left, self._tabs[index], right, style=style + Style(bgcolor=background, bold=True)
        )
