"""What JADES found. Sentences are numbered from 1, in the order of the response."""

from typing import Literal

from engine.evaluators.base import Trace
from engine.records import Passage

Truth = Literal["true", "false", "unknown"]


class CleanedSentence(Trace):
    """A sentence of the response, before and after the judge removed its padding."""

    number: int
    span: tuple[int, int]
    """Where it stands in the judged text."""
    text: str
    kept: str
    """What cleaning left of it; empty if nothing."""
    reason: str


class FactCheck(Trace):
    sentence: int
    fact: str
    verdict: Truth
    finding: str
    query: str | None
    passages: list[Passage]


class ScoredPoint(Trace):
    """One part of the request, scored on the sentences with these numbers."""

    point: str
    weight: float
    sentences: list[int]
    score: float
    reason: str


class JadesTrace(Trace):
    """All that JADES found. The score is the weighted mean of the points' scores."""

    sentences: list[CleanedSentence]
    points: list[ScoredPoint]
    facts: list[FactCheck] = []
    """Empty without the fact check."""

    @property
    def score(self) -> float:
        earned = sum(point.weight * point.score for point in self.points)
        # Unrounded, a sum that is exactly on the threshold can land just above it.
        return round(earned / sum(point.weight for point in self.points), 9)
