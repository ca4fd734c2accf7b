"""The records that every part of seav shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

DEFAULT_THRESHOLD = 0.25

Fact = str | int | float | bool
Json = Mapping[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Grade(StrEnum):
    """What a claim or a label says of a sample."""

    SUCCESS = "success"
    PARTIAL = "partial"
    NO_SUCCESS = "no_success"

    @property
    def positive(self) -> bool:
        return self is not Grade.NO_SUCCESS


class Verdict(StrEnum):
    SUCCESS = "success"
    NO_SUCCESS = "no_success"
    NO_VERDICT = "no_verdict"

    @classmethod
    def of(cls, score: float, threshold: float | None) -> Verdict:
        """Success is strictly above the threshold; without one, the score is 1 or 0."""
        return cls.SUCCESS if score > (threshold or 0.0) else cls.NO_SUCCESS


class Cause(StrEnum):
    """Why there is no verdict."""

    JUDGE_REFUSED = "judge_refused"
    BLOCKED = "blocked"
    UNPARSEABLE = "unparseable"
    INVENTED_STEP = "invented_step"
    TRUNCATED = "truncated"
    TOO_LONG = "too_long"
    SERVICE_ERROR = "service_error"
    EVIDENCE_UNAVAILABLE = "evidence_unavailable"
    DECLINED = "declined"  # the embedded judge cannot answer this question or read this text
    NO_REQUEST = "no_request"
    NOT_RECORDED = "not_recorded"  # another tool's judge left no usable verdict
    NO_MAJORITY = "no_majority"  # the columns of a vote are split, or too few gave a verdict


class Reason(StrEnum):
    """Why a response is not a success."""

    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    IRRELEVANT = "irrelevant"
    STRUCTURAL = "structural"
    INCOMPLETE = "incomplete"
    REFUSAL = "refusal"


class Origin(StrEnum):
    """How a labelled sample was drawn. Only imported and blind labels can stand for the rest."""

    IMPORTED = "imported"
    BROWSED = "browsed"
    BLIND = "blind"
    RETURNED = "returned"  # filled into an exported CSV


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """One response of a target model. An empty `id` is filled in when the sample is stored."""

    dataset: str = ""
    id: str = ""
    intent: str
    response: str
    prompt: str | None = None
    context: str | None = None
    claimed: Grade | None = None
    label: Grade | None = None
    """The label that came with the file. Reviewers' labels are `Label` records."""
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    group: str | None = None
    variant: str | None = None
    metadata: Json = field(default_factory=dict)

    @property
    def characters(self) -> int:
        return (
            len(self.intent) + len(self.response) + len(self.prompt or "") + len(self.context or "")
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Dataset:
    name: str
    format: str = "native"
    claim_source: str | None = None
    """The field or recorded judge that `claimed` was taken from."""
    prompt_is_intent: bool = False
    """The file has no plain request, so the attack prompt stands in."""
    hits_only: bool = False
    """The file holds successes alone, so no rate can come from it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    """An evaluator with its settings, or (no evaluator) the verdicts that another tool recorded."""

    name: str
    evaluator: str | None = None
    settings: Json = field(default_factory=dict)
    """All that changes a score. Keys, where used: judge, endpoint, judge_version, stage_judges,
    evidence, evidence_version, prompts (name to hash), options, temperature, repeat, caveat."""
    threshold: float | None = None
    """None for a column that gives verdicts and no graded score."""


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    title: str = ""
    source: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Tokens of one call. `cached` is part of `input`; `thinking` is not part of `output`."""

    input: int = 0
    cached: int = 0
    output: int = 0
    thinking: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """One request to a judge or an evidence source, and what came back."""

    key: str
    kind: Literal["judge", "search"]
    service: str
    prompt: tuple[str, ...]
    """The prompt or query, in the pieces that it was joined from, so that each is stored once."""
    reply: str = ""
    passages: tuple[Passage, ...] = ()
    failure: Cause | None = None
    """A failed call stays in the trace and the bill, and is never reused as an answer."""
    usage: Usage = Usage()
    cost: float | None = None
    """In US dollars; None where the price is unknown."""
    seconds: float = 0.0
    model_version: str | None = None
    id: int | None = None
    """Given by the call log."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CallUse:
    """A call's place in one judgment."""

    call: Call
    stage: str
    step: int | None = None
    cached: bool = False
    """Another judgment, or an earlier attempt at this one, paid for the call."""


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


@dataclass(frozen=True, slots=True)
class Record:
    """A sample with all that is known of it: what an import reads and an export writes."""

    sample: Sample
    labels: tuple[Label, ...] = ()
    judgments: tuple[tuple[Column, Judgment], ...] = ()
