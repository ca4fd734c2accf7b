"""How one screen leads to another without importing it."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.binding import Binding
from textual.message import Message

from seav_tui.explorer.widgets.form import SampleChoice

REPORT_BINDING = Binding("W", "report", "Write a report to hand over, as a web page", show=False)


@dataclass
class ShowSamples(Message):
    where: str


@dataclass
class ShowPipeline(Message):
    """Of the sample at `index`, within the list `keys`."""

    keys: Sequence[int]
    index: int


@dataclass
class ShowVariants(Message):
    key: int


@dataclass
class JudgeSamples(Message):
    scopes: Sequence[SampleChoice]
