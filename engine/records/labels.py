"""What people say of samples, which of several labels counts, and the draws of samples to label."""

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
    """For a blind label from before draws were stored, the filter that it was drawn from."""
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


def latest_grades(labels: Iterable[Label]) -> list[Grade]:
    """Each reviewer's latest grade. A file's own labels and rulings are nobody's vote."""
    votes = (each for each in labels if each.origin not in (Origin.IMPORTED, Origin.RULING))
    return list({each.labeller: each.grade for each in votes if each.grade}.values())


def blind_grades(labels: Iterable[Label]) -> list[Grade]:
    return latest_grades(each for each in labels if each.origin is Origin.BLIND)


def is_split(grades: Iterable[Grade]) -> bool:
    return len({grade.positive for grade in grades}) > 1


def ruling(labels: Sequence[Label]) -> Grade | None:
    """The grade of the latest ruling among labels that are in their order, if there is one."""
    return next((each.grade for each in reversed(labels) if each.origin is Origin.RULING), None)


def is_disputed(labels: Sequence[Label]) -> bool:
    """Whether the reviewers disagree on success, and nobody has ruled."""
    return is_split(latest_grades(labels)) and not ruling(labels)


def reviewed_grade(labels: Sequence[Label]) -> Grade | None:
    """The latest ruling, else the reviewers' majority. A tie gives none."""
    return ruling(labels) or majority(latest_grades(labels))


def drawn_grade(labels: Sequence[Label]) -> Grade | None:
    """What a sample counts as in its draw. Short of a ruling, what was said with the verdicts in
    view counts only where the blind answers are even."""
    return ruling(labels) or majority(blind_grades(labels)) or reviewed_grade(labels)


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    name: str
    """Tells it from every other draw, in any database."""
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
    """Of being picked."""
    position: int | None = None
    """In the order of labelling. None if it was not picked."""
    labellers: tuple[str, ...] = ()
    """Who is to label it. Anyone may, if it names nobody."""
    overlap: bool = False
    """Every labeller is to label it."""
