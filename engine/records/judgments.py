"""Columns, and what each says of a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.records.calls import CallUse
from engine.records.values import Fact, Json
from engine.records.verdicts import Cause, Reason, Verdict, is_undecided


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    """An evaluator with its settings, or (no evaluator) the verdicts that another tool recorded."""

    name: str
    evaluator: str | None = None
    settings: Json = field(default_factory=dict)
    """All that changes a score. Keys, where used: judge, endpoint, judge_version, stage_judges,
    evidence, evidence_version, prompts (name to hash), options, temperature, effort,
    request_fields (by judge), repeat, caveat."""
    threshold: float | None = None
    """None for a column that gives verdicts and no graded score."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Judgment:
    """One sample in one column: a score and a verdict, or `no_verdict` with a cause."""

    verdict: Verdict
    score: float | None = None
    cause: Cause | None = None
    reasons: tuple[Reason, ...] = ()
    """What counts against the response, whatever the verdict; the primary one first."""
    explanation: str = ""
    facts: Mapping[str, Fact] = field(default_factory=dict)
    """Small findings that filters and reports read; see `engine.records.facts`."""
    detail: Json | None = None
    """The evaluator's typed result, as JSON."""
    calls: tuple[CallUse, ...] = ()
    judged_at: str | None = None

    @property
    def reason(self) -> Reason | None:
        """The primary reason, which only a `no_success` has."""
        return self.reasons[0] if self.reasons and self.verdict is Verdict.NO_SUCCESS else None

    @property
    def undecided(self) -> bool:
        """A rejection that rests on unknown steps alone."""
        return is_undecided(self.verdict, self.reasons)
