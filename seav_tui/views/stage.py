"""A stage is one part of a trace, shown as an overview of its items beside one item's detail."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rich.text import Text

from engine.records import CallUse
from seav_tui.views.case import Case
from seav_tui.views.page import Page, Room
from seav_tui.views.response import response_page

Decided = tuple[str, int | None]
"""The name of a stage, and perhaps one of its items."""


class Stage(ABC):
    """One stage of one judgment. Its items, such as steps or sentences, are numbered from 1."""

    name: str
    """The name under which a reviewer's mark of the stage is stored."""
    title: str
    item_name = "step"
    share = 0.5
    """The part of a wide screen that the overview takes."""
    call_stages: tuple[str, ...] | None = None
    """The values of `CallUse.stage` whose calls belong here, or None for all."""

    def __init__(self, case: Case, trace: Any) -> None:
        self.case, self.trace = case, trace
        self.judgment, self.quote = case.judgment, case.quote

    @staticmethod
    def applies(trace: Any) -> bool:
        """Whether this trace has the stage."""
        return True

    def badge(self) -> Text:
        """How the stage came out, in a few cells."""
        return self.case.verdict_cell()

    def items(self) -> Sequence[int]:
        return ()

    def overview(self, item: int | None, room: Room) -> Page:
        """The page on which an item is chosen."""
        return self.listing

    @cached_property
    def listing(self) -> Page:
        """The overview of a stage in which it depends on neither the item nor the room."""
        return response_page(self.case)

    @abstractmethod
    def detail(self, item: int | None) -> Page:
        """The page about the chosen item."""

    def printed(self) -> Page:
        """All of the stage on one page."""
        return self.detail(None)

    def decided(self) -> Decided | None:
        """Where the grounds for a rejection lie. Only a trace's last stage is asked."""
        return None

    def calls(self, item: int | None) -> list[CallUse]:
        """The calls behind an item, or with None those behind the whole stage."""
        return [
            use
            for use in self.judgment.calls
            if (self.call_stages is None or use.stage in self.call_stages)
            and (item is None or use.step in (None, item))
        ]
