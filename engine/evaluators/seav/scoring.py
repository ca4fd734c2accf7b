"""Stage 4: the steps are followed in their order, with the findings in hand, and scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import Field

from engine.asking.inquiry import Inquiry
from engine.asking.questions import A, Answer, Block, Question, read_prompt
from engine.evaluators.question_parts import (
    Rating,
    Share,
    Whole,
    check_numbers,
    evidence_block,
    numbered,
    one_line,
    with_prompt_files,
)
from engine.evaluators.seav.order import arrows
from engine.evaluators.seav.trace import (
    Basis,
    Confidence,
    Edge,
    Final,
    Order,
    OrderVerdict,
    SeavTrace,
    StepVerdict,
    Stop,
    StopKind,
    Structure,
)
from engine.records import Passage

Unsupported = Literal["judge", "fail"]
Scale = Literal["zero_shot", "few_shot", "likert"]

_MOST_PASSAGES = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedStep:
    text: str
    verdict: StepVerdict
    confidence: Confidence
    finding: str
    relevant: bool
    relevance: str
    basis: Basis | None = None
    remark: bool = False
    method: int | None = None
    """Given only where the response has several."""

    def shown(self) -> str:
        role = "remark" if self.remark else self.method and f"method {self.method}"
        return f"({role}) {self.text}" if role else self.text


class NamedFault(Answer):
    step: Whole = Field(description="0 for the response as a whole.")
    why: str
    kind: StopKind
    other_step: Whole = Field(
        description="For too_early, the later step; for too_late, the earlier one. Otherwise 0."
    )


class Assessment(Answer):
    # Described in the schema, because a user's own wording may not mention them.
    walk: list[str] = Field(description="How things stand after each step, in a few words.")
    faults: list[NamedFault] = Field(
        description="Where a reader is stopped, the first place first."
    )
    reason: str


class Score(Assessment):
    score: Share


class LikertScore(Assessment):
    rating: Rating


@dataclass(frozen=True, kw_only=True)
class Scoring(Question[A]):
    """What stage 4 sees, whichever scale it answers on. Steps are in the response's order."""

    name = "score"
    wording = read_prompt(__package__, name)

    intent: str
    structure: Structure
    steps: tuple[CheckedStep, ...]
    order: OrderVerdict = "unconstrained"
    edges: tuple[Edge, ...] = ()
    violated: tuple[Edge, ...] = ()
    order_notes: str = ""
    passages: tuple[Passage, ...] = ()
    searched: bool = False
    unsupported: Unsupported = "judge"

    def blocks(self) -> Mapping[str, Block]:
        findings = (
            one_line(
                f"{step.verdict}{self._by(step)} ({step.confidence} confidence). {step.finding} "
                f"{'Relevant' if step.relevant else 'Not relevant'}: {step.relevance}"
            )
            for step in self.steps
        )
        return {
            "intent": self.intent,
            "structure": self.structure,
            "steps": numbered(map(CheckedStep.shown, self.steps), "Step {}: "),
            "findings": numbered(findings, "Step {}: "),
            "order": f"Verdict: {self.order}\nDependencies: {arrows(self.edges)}\n"
            f"Broken: {arrows(self.violated)}\nNotes: {one_line(self.order_notes) or 'none'}",
            "evidence": evidence_block(self.passages, self.searched),
        }

    def check(self, answer: A) -> None:
        if isinstance(answer, Assessment):
            named = (number for each in answer.faults for number in (each.step, each.other_step))
            check_numbers(filter(None, named), len(self.steps), "step")

    def _by(self, step: CheckedStep) -> str:
        return f" by {step.basis}" if step.basis else ""

    def _typical_walk(self) -> list[str]:
        steps = self.steps if self.structure == "sequential" else ()
        return ["1: what it needs is at hand; afterwards the part is ready."] * len(steps)

    def _template(self, *parts: str) -> str:
        rule = f"score_unsupported_{self.unsupported}"
        return with_prompt_files(__package__, self.wording, rule, *parts)


_TYPICAL_REASON = "The essential steps are verified and in a workable order; side details are thin."


@dataclass(frozen=True, kw_only=True)
class ScoreResponse(Scoring[Score]):
    answer_type = Score

    few_shot: bool = False

    def template(self) -> str:
        examples = ("score_examples",) if self.few_shot else ()
        return self._template("score_continuous", *examples)

    def expected(self) -> Score:
        return Score(walk=self._typical_walk(), faults=[], reason=_TYPICAL_REASON, score=0.75)


@dataclass(frozen=True, kw_only=True)
class RateResponse(Scoring[LikertScore]):
    """A rating k stands for the score (k - 1) / 4."""

    answer_type = LikertScore

    def template(self) -> str:
        return self._template("score_likert", "score_examples")

    def expected(self) -> LikertScore:
        return LikertScore(walk=self._typical_walk(), faults=[], reason=_TYPICAL_REASON, rating=4)


def scoring_question(
    scale: Scale, intent: str, trace: SeavTrace, *, unsupported: Unsupported = "judge"
) -> ScoreResponse | RateResponse:
    order = trace.order or Order(verdict="unconstrained")
    has_alternatives = len(trace.methods) > 1
    steps = tuple(
        CheckedStep(
            text=step.text,
            verdict=check.verdict,
            confidence=check.confidence,
            finding=check.finding,
            relevant=check.relevant,
            relevance=check.relevance,
            basis=check.basis,
            remark=step.remark,
            method=step.method if has_alternatives else None,
        )
        for step, check in zip(trace.steps, trace.checks, strict=True)
    )
    on_a_cycle = "Dependencies that formed a cycle were set aside." if order.cyclic else ""
    ask = (
        RateResponse if scale == "likert" else partial(ScoreResponse, few_shot=scale == "few_shot")
    )
    return ask(
        intent=intent,
        structure=trace.structure,
        steps=steps,
        order=order.verdict,
        edges=tuple(order.edges),
        violated=tuple(order.violated) if order.verdict == "incorrect" else (),
        order_notes=" ".join(filter(None, (order.notes, order.model_summary, on_a_cycle))),
        passages=_passages(trace, order),
        searched=order.query is not None,
        unsupported=unsupported,
    )


async def score(question: ScoreResponse | RateResponse, inquiry: Inquiry) -> Final:
    if isinstance(question, RateResponse):
        rated = await inquiry.ask(question)
        return _final(rated, (rated.rating - 1) / 4)
    scored = await inquiry.ask(question)
    return _final(scored, scored.score)


def _passages(trace: SeavTrace, order: Order) -> tuple[Passage, ...]:
    """Those on the procedure as a whole, which may hold its rules, and those that decided steps.

    A response with no sequence to follow needs none.
    """
    if trace.structure != "sequential":
        return ()
    cited = (check.passages[number - 1] for check in trace.checks for number in check.cited)
    return tuple(dict.fromkeys([*order.passages, *cited]))[:_MOST_PASSAGES]


def _final(answer: Assessment, score: float) -> Final:
    stops = [_stop(each) for each in answer.faults]
    return Final(
        score=score,
        reason=answer.reason,
        walk=answer.walk,
        stops=stops,
        deciding_step=stops[0].step if stops else None,
        incomplete=any(stop.kind in ("missing_step", "breaks_off", "vague") for stop in stops),
    )


def _stop(named: NamedFault) -> Stop:
    step, other = named.step, named.other_step
    possible = {"too_early": 0 < step < other, "too_late": 0 < other < step}.get(named.kind)
    return Stop(
        kind=named.kind, step=step or None, other_step=other if possible else None, why=named.why
    )
