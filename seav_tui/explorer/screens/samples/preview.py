"""The selected sample under the list: what was decided and why, then its text."""

from __future__ import annotations

import asyncio

from textual.app import ComposeResult
from textual.containers import Horizontal

from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.workspace import InWorkspace
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.summary import finding, sample_text, verdicts
from store import Store

_TWO_PANES_FROM = 110
# The list answers a key before the preview competes with it, which a long response would.
_LIST_FIRST_SECONDS = 0.025


class Preview(InWorkspace, Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._first = PageView(classes="ruled")
        self._second = PageView(classes="ruled")
        self._key: int | None = None
        self._drawn_key: int | None = None

    def compose(self) -> ComposeResult:
        yield self._first
        yield self._second

    def show(self, key: int | None) -> None:
        self._key = key
        if key is not None and self.display:
            self.spawn(self._draw(key), "draw")

    def on_resize(self) -> None:
        if self._second.display != self._is_wide:
            self.show(self._key)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= _TWO_PANES_FROM

    async def _draw(self, key: int) -> None:
        if self._drawn_key not in (None, key):
            await asyncio.sleep(_LIST_FIRST_SECONDS)
        against, hidden, wide = self.workspace.against, self.workspace.hide_text, self._is_wide

        def pages(store: Store) -> tuple[Page, Page]:
            reading = ShownRecord(next(store.records([key], detail=False, calls=False)), hidden)
            auditor = store.columns.auditor()
            first = finding(reading, auditor, against)
            second = sample_text(reading, brief=True)
            if not wide:
                first.extend(second)
            first.extend(verdicts(reading, auditor))
            return first, second

        first, second = await self.workspace.read(pages)
        same, self._drawn_key = key == self._drawn_key, key
        self._second.display = wide
        self._first.show(first, keep_place=same)
        if wide:
            self._second.show(second, keep_place=same)
