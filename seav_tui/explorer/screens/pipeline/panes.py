"""The pipeline's two panes."""

from __future__ import annotations

from collections.abc import Callable

from textual.containers import Container
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.views.page import Room

STACKED, WHOLE = 0.0, 1.0
_STACKED_SHARE = 0.55
_RULE = 1


class Panes(Container):
    """Placed here and not by CSS: a page depends on its room, and a stacked pane's height on its
    page. Learning of each size from a Resize would draw the screen three times for one key."""

    def __init__(self, refill: Callable[[], None]) -> None:
        """`refill` is called when the room has changed, before anything is drawn."""
        self.first = PageView(id="first", classes="ruled")
        self.second = PageView(id="second", classes="ruled")
        super().__init__(self.first, self.second, id="panes")
        self._refill = refill
        self._space = Size()
        self._share = 0.5
        self._own_layout = _Placing(self._place)

    @property
    def layout(self) -> Layout:
        return self._own_layout

    @property
    def current(self) -> PageView:
        return self.second if self.second.has_focus else self.first

    @property
    def room(self) -> Room:
        """The most that the first pane can show."""
        height = self._space.height * (_STACKED_SHARE if self._share == STACKED else 1)
        return Room(self._widths[0] - PageView.MARGINS, int(height) - _RULE)

    def divide(self, share: float) -> None:
        """`share` is the first pane's part of the width, STACKED, or WHOLE for the current one."""
        if share != self._share or share == STACKED:
            self.refresh(layout=True)
        self._share = share
        for pane, width in zip((self.first, self.second), self._widths, strict=True):
            pane.promised_width = width
            if pane.display != (shown := share != WHOLE or pane is self.current):
                pane.display = shown

    @property
    def _widths(self) -> tuple[int, int]:
        whole = self._space.width or self.app.size.width
        first = int(whole * self._share)
        return (whole, whole) if self._share in (STACKED, WHOLE) else (first, whole - first)

    def _place(self, space: Size) -> dict[Widget, Region]:
        if space != self._space:
            self._space = space
            self._refill()
        if self._share == WHOLE:
            return dict.fromkeys(self.children, space.region)
        if self._share == STACKED:
            lines = max(1, min(self.first.line_count, self.room.lines))
            regions = space.region.split_horizontal(lines + _RULE)
        else:
            regions = space.region.split_vertical(self._widths[0])
        return dict(zip(self.children, regions, strict=True))


class _Placing(Layout):
    name = "placing"

    def __init__(self, place: Callable[[Size], dict[Widget, Region]]) -> None:
        self._place = place

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        regions = self._place(size)
        return [
            WidgetPlacement(regions[each], NULL_OFFSET, NULL_SPACING, each) for each in children
        ]
