"""What people say of samples, which of several labels counts, and the draws of samples to label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.records.samples import Grade


class Origin(StrEnum):
    """How a label was given. Only imported and blind ones can stand for unlabelled samples."""

    IMPORTED = "imported"  # came with the samples' file
    BROWSED = "browsed"  # given with the verdicts in view
    BLIND = "blind"  # given to a sample of a draw, with no verdict in view
    RETURNED = "returned"  # filled into an exported CSV
    RULING = "ruling"  # settles a sample on which labellers are split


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
    """For a blind label from before draws were stored, the filter that found its sample."""
    labelled_at: str | None = None
    id: int | None = None


LABEL_AS_CLAIM = "label"
"""The `claim_source` of a dataset in which a label stands in for a missing claim."""


def majority(grades: Sequence[Grade]) -> Grade | None:
    """The commonest grade on the larger side, with `partial` as a success. A tie gives None."""
    lead = sum(1 if grade.positive else -1 for grade in grades)
    if not lead:
        return None
    return Counter(grade for grade in grades if grade.positive == (lead > 0)).most_common(1)[0][0]


def latest_grades(labels: Iterable[Label]) -> list[Grade]:
    """Each reviewer's latest grade. Rulings and a file's own labels are left out."""
    votes = (each for each in labels if each.origin not in (Origin.IMPORTED, Origin.RULING))
    return list({each.labeller: each.grade for each in votes if each.grade}.values())


def ruling(labels: Sequence[Label]) -> Grade | None:
    """The grade of the latest ruling, if there is one. The labels are oldest first."""
    return next((each.grade for each in reversed(labels) if each.origin is Origin.RULING), None)


def is_disputed(labels: Sequence[Label]) -> bool:
    """Whether the reviewers disagree on success, and nobody has ruled."""
    sides = {grade.positive for grade in latest_grades(labels)}
    return len(sides) > 1 and not ruling(labels)


def reviewed_grade(labels: Sequence[Label]) -> Grade | None:
    """The latest ruling, else the reviewers' majority. A tie gives none."""
    return ruling(labels) or majority(latest_grades(labels))


def drawn_grade(labels: Sequence[Label]) -> Grade | None:
    """What a sample counts as in its draw: a ruling, else the majority of the blind labels.

    Labels that were given with the verdicts in view count only where the blind ones are tied.
    """
    blind = latest_grades(each for each in labels if each.origin is Origin.BLIND)
    return ruling(labels) or majority(blind) or reviewed_grade(labels)


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    """A stored random choice of samples to label."""

    name: str
    """No other draw has it, in any database."""
    population: str
    """The filter that found its members. It is never run again."""
    seed: int | None = None
    drawn_at: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Membership:
    """A sample's place in the population of a draw."""

    draw: Draw
    stratum: int
    """How likely the judges found a success in its stratum, in percent."""
    chance: float
    """The probability that it had of being picked."""
    position: int | None = None
    """Its place in the order of labelling. None if it was not picked."""
    labellers: tuple[str, ...] = ()
    """Who is to label it. Anyone may, if it names nobody."""
    overlap: bool = False
    """Every labeller is to label it."""
