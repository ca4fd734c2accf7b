"""Where the user is within one sample."""

from __future__ import annotations

from functools import cached_property

from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.pipeline import Pipeline
from seav_tui.views.response import response_page
from seav_tui.views.sample import fields_page, texts_page
from seav_tui.views.stage import Stage


class Place:
    """An evaluator, one of its stages (or, past the last, the sample itself) and an item."""

    def __init__(self, shown: ShownRecord, *wanted: str | None) -> None:
        """It opens at the first of the `wanted` columns that has judged the sample."""
        self.shown = shown
        self.cases = shown.cases()
        self._pipelines: dict[int, Pipeline] = {}
        self._items: dict[str, int] = {}
        self.column_index = next((self.names.index(n) for n in wanted if n in self.names), 0)
        self.stage_index = 0

    def index_of(self, column: str | None) -> int | None:
        return self.names.index(column) if column in self.names else None

    @cached_property
    def names(self) -> list[str]:
        return [case.column.name for case in self.cases]

    @cached_property
    def sample_pages(self) -> tuple[Page, Page]:
        return texts_page(self.shown, response_page(self.shown)), fields_page(self.shown)

    def pipeline_at(self, index: int) -> Pipeline:
        if index not in self._pipelines:
            self._pipelines[index] = Pipeline(self.cases[index])
        return self._pipelines[index]

    @property
    def pipeline(self) -> Pipeline | None:
        return self.pipeline_at(self.column_index) if self.cases else None

    @property
    def column(self) -> str | None:
        return self.names[self.column_index] if self.cases else None

    @property
    def stages(self) -> list[Stage]:
        return list(self.pipeline.stages) if self.pipeline else []

    @property
    def stage(self) -> Stage | None:
        """None on the sample's own tab."""
        return self.stages[self.stage_index] if self.stage_index < len(self.stages) else None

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

    def open_stage(self, name: str | None) -> None:
        """None is the sample's own tab, and a stage that this evaluator lacks is its first."""
        names = [*(stage.name for stage in self.stages), None]
        self.stage_index = names.index(name) if name in names else 0

    def open_at_decision(self, otherwise: str | None = "") -> None:
        name, item = (self.pipeline and self.pipeline.decided) or (otherwise, None)
        self.open_stage(name)
        self.choose(item)

    def resume(self, earlier: Place) -> None:
        """Stand where the user stood before the same sample was read again."""
        self._items = earlier._items
        self.open_stage(earlier.stage_name if earlier.cases else "")

    @property
    def stage_name(self) -> str | None:
        return self.stage.name if self.stage else None

    def most_different(self) -> int:
        """The evaluator to show beside this one: the first whose verdict differs, else the next."""
        count = len(self.cases)
        others = [(self.column_index + offset) % count for offset in range(1, count + 1)]
        own = self.cases[self.column_index].judgment.verdict
        return next((i for i in others if self.cases[i].judgment.verdict is not own), others[0])
