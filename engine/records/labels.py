"""Which of several labels counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from engine.records import Grade, Label, Origin, Record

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


def reference_label(record: Record) -> Grade | None:
    """What accuracy is measured against: a reviewer's label, else the imported one."""
    return reviewed_grade(record.labels) or record.sample.label
