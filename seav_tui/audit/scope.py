"""A section of a report, and what it is given to write about."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from engine.records import Dataset
from engine.records.names import INTENT
from engine.text.numbers import natural_key
from seav_tui.audit.blocks import Block
from seav_tui.audit.population import MAX_GROUPS
from seav_tui.audit.ranked_requests import RankedRequests, rank_requests
from seav_tui.audit.selection import Selection
from seav_tui.options.reporting import ReportOptions


@dataclass(frozen=True, eq=False, kw_only=True)
class Scope(Selection):
    """All of a report's samples, or one group of them, with what the report was asked for."""

    options: ReportOptions
    asked_by: Sequence[str]
    """The fields that `--by` names."""
    details: dict[str, object] = field(default_factory=dict, init=False)
    """A section puts here the figures that it adds to the JSON, under their key."""

    @property
    def by(self) -> Sequence[str]:
        """The fields whose groups the reader asked for. Requests are too many for that."""
        return () if INTENT in self.asked_by else self.asked_by

    @cached_property
    def ranked(self) -> RankedRequests | None:
        """Under `--by intent`, the requests. A second field gives their checkpoints."""
        others = [each for each in self.asked_by if each != INTENT]
        return rank_requests(self.store, self.table, *others) if INTENT in self.asked_by else None

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        """Those that have an attempt here, in natural order."""
        names = sorted(self.table.datasets, key=natural_key)
        return {n: self.table.datasets[n] for n in names if n in self.table.dataset_names}

    @property
    def grouped_by(self) -> Sequence[str]:
        """The fields of `--by`. If none was given, several datasets are still told apart."""
        if self.asked_by or not 1 < len(self.table.dataset_names) <= MAX_GROUPS:
            return self.by
        return ["dataset"]

    @property
    def split_name(self) -> str | None:
        """The JSON's `by`, such as `attack,model`."""
        return INTENT if self.ranked else ",".join(self.grouped_by) or None

    @cached_property
    def groups(self) -> list[Self]:
        return self.parts(self.grouped_by)


@dataclass(frozen=True)
class Section:
    """A part of a report. `write` gives its blocks, which go under its title."""

    title: str
    write: Callable[[Scope], Iterable[Block]]
    per_group: bool = True
    """Whether it is written again for each group."""
    facts: Collection[str] = ()
    """The facts that must be loaded for it, beyond those of the summary."""
