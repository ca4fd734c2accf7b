"""Where the user is within one sample."""

from functools import cache, cached_property
from typing import Self

from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.pipeline import Pipeline
from seav_tui.views.response import response_page
from seav_tui.views.sample import fields_page, texts_page
from seav_tui.views.stage import Stage

_SAMPLE_TAB = "the sample"


class Place:
    """A column, one of its stages, and an item of that stage, such as a step.

    The tab after the last stage shows the sample itself.
    """

    def __init__(self, shown: ShownRecord, *wanted: str) -> None:
        """It opens at the first of the `wanted` columns that has judged the sample."""
        self.shown = shown
        self.cases = {case.column.name: case for case in shown.cases()}
        self.pipeline_of = cache(lambda column: Pipeline(self.cases[column]))
        self.column = next((name for name in (*wanted, *self.cases) if name in self.cases), "")
        """Empty if no column has judged the sample."""
        self.stage_index = 0
        self._items: dict[str, int] = {}

    @cached_property
    def sample_pages(self) -> tuple[Page, Page]:
        return texts_page(self.shown, response_page(self.shown)), fields_page(self.shown)

    @property
    def pipeline(self) -> Pipeline | None:
        return self.pipeline_of(self.column) if self.column else None

    @property
    def stages(self) -> list[Stage]:
        return self.pipeline.stages if self.pipeline else []

    @property
    def stage(self) -> Stage | None:
        """None on the sample's own tab."""
        return self.stages[self.stage_index] if self.stage_index < len(self.stages) else None

    @property
    def chosen_tab(self) -> str | None:
        """The name of the tab that is open. None if there is no other to choose."""
        if self.stage:
            return self.stage.name
        return _SAMPLE_TAB if self.cases else None

    @property
    def item(self) -> int | None:
        """Stages that list the same things share their cursor."""
        if not (self.stage and (items := self.stage.items())):
            return None
        chosen = self._items.get(self.stage.item_name)
        return chosen if chosen in items else items[0]

    def choose(self, item: int | None) -> None:
        if self.stage and item is not None:
            self._items[self.stage.item_name] = item

    def step(self, direction: int) -> None:
        items = self.stage.items() if self.stage else ()
        if self.item in items and 0 <= (at := items.index(self.item) + direction) < len(items):
            self.choose(items[at])

    def open_at_decision(self, otherwise: str | None = None) -> None:
        """Go to the stage and item that decided a rejection, or else to the tab of this name."""
        decided = self.pipeline.decided if self.pipeline else None
        tab, item = decided or (otherwise, None)
        self._open(tab)
        self.choose(item)

    def resume(self, earlier: Self) -> None:
        """Stand where the user stood before the same sample was read again."""
        self._items = earlier._items
        self._open(earlier.chosen_tab)

    def column_after(self, column: str, offset: int) -> str:
        """The column that stands `offset` places after this one, going round at the ends."""
        names = list(self.cases)
        return names[(names.index(column) + offset) % len(names)]

    def most_different(self) -> str:
        """The column to show beside this one: the first whose verdict differs, else the next."""
        own = self.cases[self.column].judgment.verdict
        for offset in range(1, len(self.cases)):
            other = self.column_after(self.column, offset)
            if self.cases[other].judgment.verdict is not own:
                return other
        return self.column_after(self.column, 1)

    def _open(self, tab: str | None) -> None:
        """A tab that this column lacks gives way to its first."""
        tabs = [*(stage.name for stage in self.stages), _SAMPLE_TAB]
        self.stage_index = tabs.index(tab) if tab in tabs else 0
