"""The samples that a report, a comparison or a trend is about, as loaded, and their labels."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from engine.analysis.accuracy import Weighted
from engine.analysis.corrected import Correction, Obstacle, usable_labels, weighted_labels
from engine.analysis.drawing import BlindLabels
from engine.analysis.intervals import Estimate, Rate
from engine.analysis.rates import Asr
from engine.analysis.table import NO_SUCCESS, Grades, Table, Verdicts, count
from engine.errors import UsageError
from engine.records.facts import FILTERABLE, REFUSED
from engine.records.names import FILTER_WORDS
from seav_tui.audit.figure import WITHHELD
from seav_tui.audit.population import Population
from store import Store
from store.queries.analysis_table import load_blind_labels, load_table
from store.queries.filters.syntax import parse
from store.queries.runs import load_models

RANKED_FIELDS = ("model", "attack")
"""The fields that every audit loads, since it checks how their groups are ranked and mixed."""
_KINDS_OF_SAMPLE = {"attempt", "control", "reasoning"}
_LABEL_STATES = {"labelled", "reviewed", "upheld", "noted", "disputed"}

Threshold = float | Mapping[str, float] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection(Population):
    """A population that knows its store, and so can give its labels and its judges' models."""

    store: Store
    filter: str
    """The filter that chose the samples, as the user wrote it."""
    moved: dict[str, float | None]
    """By column, the thresholds that differ from the stored ones."""
    answers: BlindLabels
    selected_by_label: bool
    """Whether a filter chose the samples by their labels, which are then no random draw."""
    drop_partial: bool = False
    """Whether labels of partial success are left out, and not counted as successes."""
    all_negative: bool = False
    """Whether every sample is taken to be labelled a failure."""

    @classmethod
    def load(
        cls,
        store: Store,
        where: str,
        fields: Sequence[str],
        threshold: Threshold = None,
        against: str | None = None,
        facts: Collection[str] = (REFUSED,),
        **others: Any,
    ) -> Self:
        """The samples that `where` finds, with the `fields` that they may be split by.

        `against` is a column that takes the claim's place. `others` are further attributes.
        """
        fields = [*RANKED_FIELDS, *fields]
        stored = load_table(store, where, against=against, fields=fields, facts=facts)
        table = _at_thresholds(stored, threshold)
        return cls(
            table,
            where if table is stored else None,
            store=store,
            filter=where,
            moved={
                name: verdicts.column.threshold
                for name, verdicts in table.columns.items()
                if verdicts.column.threshold != stored.columns[name].column.threshold
            },
            answers=load_blind_labels(store),
            selected_by_label=chosen_by(where, table.columns) == "labels",
            **others,
        )

    def narrowed(self, where: str, part: Table) -> Self:
        """Those of these samples that a further filter finds, which are `part`."""
        return replace(self, table=part, where=self.among(where), filter=where)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.table, self)

    @cached_property
    def models(self) -> dict[str, dict[str, list[str]]]:
        """By column and judge, the models that answered in that judge's name."""
        return load_models(self.store, self.table.keys)


def chosen_by(where: str, columns: Iterable[str]) -> Literal["labels", "verdicts"] | None:
    """Whether a filter chooses samples by their labels or by their verdicts. None if by neither."""
    terms = parse(where)
    states = {value.text.lower() for term in terms if term.name == "is" for value in term.values}
    names = {term.name for term in terms} - ({"is"} if states <= _KINDS_OF_SAMPLE else set())
    if names & {"label", "labeller"} or states & _LABEL_STATES:
        return "labels"
    return "verdicts" if names & {"claimed", *FILTER_WORDS, *FILTERABLE, *columns} else None


def split_fields(store: Store, by: Sequence[str]) -> list[str]:
    """The fields that `--by` names. A comma parts two of them, unless it is in a field's name."""
    fields: list[str] = []
    for given in by:
        is_one_name = store.filters().metadata_key(given) is not None
        fields += [given] if is_one_name else filter(None, map(str.strip, given.split(",")))
    fields = list(dict.fromkeys(fields))
    if len(fields) > 2:
        raise UsageError("--by takes one field, or two. Choose a third one's value with --where.")
    return fields


def _at_thresholds(table: Table, threshold: Threshold) -> Table:
    """The table with new verdicts: at one threshold for every graded column, or by column."""
    if threshold is None:
        return table
    if not isinstance(threshold, Mapping):
        threshold = {name: threshold for name, each in table.columns.items() if each.graded}
        if not threshold:
            raise UsageError("--threshold needs a column that gives a score, such as seav or m3.")
    for name in threshold:
        if not table.column(name).graded:
            raise UsageError(f"{name} only says yes or no, so it has no threshold.")
    return table.at(threshold)


class Labels:
    """The labels of `table`, which is all or part of a selection, read as that selection asks."""

    def __init__(self, table: Table, selection: Selection) -> None:
        if selection.all_negative:
            grades = Grades(np.full(len(table), NO_SUCCESS))
        else:
            grades = weighted_labels(table, selection.answers)
        self.grades = grades.without_partial() if selection.drop_partial else grades
        """What the judges are measured against."""
        self.labelled = count(self.grades.known)
        self.weighted = isinstance(self.grades, Weighted)
        self.random = None
        """The labels that can count as a random draw."""
        self.obstacle: Obstacle | None = "too_few_labels"
        """Why the labels cannot correct the ASR, or None if they can."""
        if self.labelled and not selection.all_negative:
            self.random = usable_labels(table, selection.answers)
            self.obstacle = self.random.obstacle()
            if selection.selected_by_label and not (self.random.complete or table.hits_only):
                self.obstacle = "filter_on_labels"
        self.usable = None if self.obstacle else self.random
        """The random labels, if they can correct the ASR."""

    @property
    def asr(self) -> Rate:
        """The ASR by the random labels alone."""
        alone = self.usable.alone if self.usable else None
        return alone or WITHHELD

    @property
    def corrected_asr(self) -> Estimate:
        """The ASR by the random labels and all the judges together."""
        return self.usable.best if self.usable else Estimate()

    def correct(self, verdicts: Grades, asr: Asr) -> tuple[Correction, Obstacle | None]:
        """One judge's corrected ASR. If it has none, an empty correction and the reason."""
        if not self.usable or asr.withheld:
            obstacle = self.obstacle or asr.withheld
        elif not asr.of_judged.total:
            obstacle = "no_verdicts"
        elif self.usable.in_claim and not isinstance(verdicts, Verdicts):
            obstacle = "claim_is_label"
        else:
            return self.usable.correct(verdicts), None
        return Correction(Estimate()), obstacle
