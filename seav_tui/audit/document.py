"""A whole report, and what one of its sections is given and gives."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from engine.analysis.table import Table
from seav_tui.audit.as_json import Keyed
from seav_tui.audit.blocks import Block
from seav_tui.audit.cautions import Caution
from seav_tui.audit.metrics import LabelRules, Metrics
from seav_tui.audit.population import GroupName, Population
from seav_tui.audit.ranked_requests import RankedRequests
from store import Store


@dataclass
class DatasetMetrics(Keyed):
    """A dataset, as far as the report is about it."""

    samples: int
    format: str | None
    claim_source: str | None
    prompt_is_intent: bool
    hits_only: bool
    skipped: int


class GroupMetrics(Keyed):
    """Its metrics are computed on demand, since a cross table shows few of them. So keep the
    store open until the report is written."""

    INLINE = ("place", "metrics")
    HIDDEN = ("table",)

    def __init__(self, place: GroupName, table: Table, rules: LabelRules) -> None:
        self.table = table
        self.place = place
        self.metrics = cache(lambda: Metrics(table, rules))


@dataclass(kw_only=True)
class Report(Keyed):
    INLINE = ("overall", "requests")
    HIDDEN = ("table", "moved", "body")

    version: str
    where: str
    against: str | None
    partial: Literal["positive", "drop"]
    all_negative: bool
    undecided_as: Literal["unknown", "no_success"]
    sections: list[str]
    auditor: str | None
    datasets: dict[str, DatasetMetrics]
    overall: Metrics
    by: str | None
    groups: list[GroupMetrics]
    requests: RankedRequests | None
    """Under `--by intent`. They are then the JSON's `groups`."""
    warnings: list[Caution]
    table: Table
    moved: list[str]
    """The columns whose threshold was moved for this report."""
    body: list[Block] = field(default_factory=list)
    """What the sections wrote."""


@dataclass(frozen=True)
class Scope:
    """What a section writes about: all of a report's samples, or one group."""

    report: Report
    metrics: Metrics
    population: Population
    rules: LabelRules
    store: Store
    by: Sequence[str] = ()
    """The fields that the samples were asked to be split by."""

    @property
    def table(self) -> Table:
        return self.population.table


@dataclass(frozen=True)
class Data:
    """Figures that only one section computes. JSON shows them under that section's name."""

    value: object


@dataclass(frozen=True)
class Section:
    title: str
    write: Callable[[Scope], Iterable[Block | Data]]
    per_group: bool = True
    facts: Collection[str] = ()
    """The facts that must be loaded for it, beyond those of the summary."""
