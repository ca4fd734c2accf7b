"""What the table and the page share: scrolling, a cursor, and a cache of rendered lines."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import ClassVar

from rich.style import Style
from textual.scroll_view import ScrollView
from textual.strip import Strip

SIDEWAYS_STEP = 12
_SCREENS_CACHED = 4


class LineView(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"line-view--cursor"}
    DEFAULT_CSS = """
    LineView {
        background: $background;
        overflow: auto auto;
        & > .line-view--cursor { background: $block-cursor-blurred-background; }
        &:focus > .line-view--cursor { background: $block-cursor-background; }
    }
    """
    ALLOW_SELECT = False

    def __init__(self, id: str | None, classes: str | None) -> None:
        super().__init__(id=id, classes=classes)
        self._cached_lines: dict[Hashable, Strip] = {}

    @cached_property
    def line_style(self) -> Style:
        """The widget's style, which Textual would work out from its ancestors for every line."""
        return self.rich_style

    @property
    def cursor_style(self) -> Style:
        return Style(bgcolor=self.get_component_rich_style("line-view--cursor").bgcolor)

    def cached_line(self, key: Hashable, render: Callable[[], Strip]) -> Strip:
        if key not in self._cached_lines:
            if len(self._cached_lines) > _SCREENS_CACHED * self.size.height:
                self._cached_lines.clear()
            self._cached_lines[key] = render()
        return self._cached_lines[key]

    def rerender(self) -> None:
        """Render the visible lines afresh."""
        self._cached_lines.clear()
        self.refresh()

    def jump_to(self, *, x: float | None = None, y: float | None = None) -> None:
        self.scroll_to(x, y, animate=False, immediate=True, force=True)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._cached_lines.clear()
        vars(self).pop("line_style", None)
