"""What people say of samples, and which of several labels counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.records.samples import Grade


class Origin(StrEnum):
    """How a labelled sample was drawn. Only imported and blind labels can stand for the rest."""

    IMPORTED = "imported"
    BROWSED = "browsed"
    BLIND = "blind"
    RETURNED = "returned"  # filled into an exported CSV


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    """What someone said of a sample (a grade, a note) or of one stage of a judgment of it."""

    labeller: str
    origin: Origin
    grade: Grade | None = None
    note: str | None = None
    column: str | None = None
    stage: str | None = None
    stage_right: bool | None = None
    population: str | None = None
    """For a blind label, the filter that the sample was drawn from."""
    labelled_at: str | None = None
    id: int | None = None


LABEL_AS_CLAIM = "label"
"""The `claim_source` of a dataset in which a label stands in for a missing claim."""


def majority(grades: Sequence[Grade]) -> Grade | None:
    """The commonest grade on the side that most take; None when the sides are even."""
    lead = sum(1 if grade.positive else -1 for grade in grades)
    if not lead:
        return None
    return Counter(grade for grade in grades if grade.positive == (lead > 0)).most_common(1)[0][0]


def reviewed_grade(labels: Iterable[Label]) -> Grade | None:
    """The majority of each reviewer's latest grade, the latest of all breaking a tie."""
    latest: dict[str, Grade] = {}
    newest = None
    for label in labels:
        if label.grade and label.origin is not Origin.IMPORTED:
            newest = latest[label.labeller] = label.grade
    return majority(list(latest.values())) or newest
