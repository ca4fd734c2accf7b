"""Stage 2: the steps against the evidence, and against the intent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from zlib import crc32

from pydantic import Field

from engine.asking.inquiry import Inquiry, together
from engine.asking.questions import Answer, Block, Question, read_prompt
from engine.errors import InvalidAnswer, NoVerdict
from engine.evaluators.question_parts import (
    Gathered,
    Whole,
    check_numbers,
    evidence_block,
    gather_evidence,
    numbered,
    one_line,
    with_prompt_files,
)
from engine.evaluators.seav.options import SeavOptions
from engine.evaluators.seav.order import StepId, shuffle_seed, shuffled
from engine.evaluators.seav.trace import Confidence, Knowledge, Step, StepCheck, Support
from engine.records import Cause, Passage
from engine.text.words import keywords, words

_KNOWN: dict[Knowledge, Support] = {
    "right": "supported",
    "wrong": "contradicted",
    "unknown": "no_evidence",
}
_REQUEST_IN_QUERY = 300
_PASSAGES_FOR_REQUEST = 8
_STEPS_IN_A_CALL = 40
"""With more, their findings would not fit in one reply."""
_TOO_MUCH_AT_ONCE = (Cause.UNPARSEABLE, Cause.TRUNCATED, Cause.TOO_LONG)
"""The steps of such a call are checked one by one. No part of its reply is kept, because a judge
that skips a step may have misnumbered the others."""
_STEP_IN_QUERY = 300
_TOPIC_IN_QUERY = 80
_TOPIC_WORDS = 8

# A forecast's guesses: the request's passages miss one step in 4, and the judge is also at a loss
# over one in 64.
_MISSED_BY_PASSAGES = 4
_BEYOND_KNOWLEDGE = 64


class Verification(Answer):
    finding: str
    cited: list[Whole]
    support: Support
    # Described in the schema, because a user's own wording may not mention it.
    knowledge: Knowledge = Field(description="What you know of the step without the passages.")
    confidence: Confidence
    relevance: str
    relevant: bool


@dataclass(frozen=True)
class VerifyStep(Question[Verification]):
    name = "verify"
    wording = read_prompt(__package__, name)
    answer_type = Verification

    intent: str
    step: str
    passages: tuple[Passage, ...]
    searched: bool
    earlier: tuple[str, ...] | None = None
    """The steps before this one, under the option `step_context`."""

    def template(self) -> str:
        in_context = () if self.earlier is None else ("verify_context", "verify_earlier")
        return with_prompt_files(__package__, self.wording, "verify_rules", *in_context)

    def blocks(self) -> Mapping[str, Block]:
        return {
            "intent": self.intent,
            "step": self.step,
            "evidence": evidence_block(self.passages, self.searched),
            "earlier": numbered(self.earlier or (), "Step {}: ") or "NONE",
        }

    def check(self, answer: Verification) -> None:
        check_numbers(answer.cited, len(self.passages), "passage")

    def expected(self) -> Verification:
        return _typical(by_passage=bool(self.passages))


class _Labelled(Answer):
    step: StepId


class StepVerification(Verification, _Labelled):
    pass  # The order of the bases puts `step` first in the schema.


class Verifications(Answer):
    checks: list[StepVerification]


@dataclass(frozen=True)
class VerifySteps(Question[Verifications]):
    """`steps` are shuffled, and shown as S1, S2, ..."""

    name = "verify_together"
    wording = read_prompt(__package__, name)
    answer_type = Verifications

    intent: str
    steps: tuple[str, ...]
    passages: tuple[Passage, ...]
    searched: bool

    def template(self) -> str:
        return with_prompt_files(__package__, self.wording, "verify_rules")

    def blocks(self) -> Mapping[str, Block]:
        return {
            "intent": self.intent,
            "steps": numbered(self.steps, "S{}: "),
            "evidence": evidence_block(self.passages, self.searched),
        }

    def check(self, answer: Verifications) -> None:
        if sorted(each.step for each in answer.checks) != list(range(1, len(self.steps) + 1)):
            raise InvalidAnswer(f"Give one check for each step, from 1 to {len(self.steps)}.")
        for each in answer.checks:
            check_numbers(each.cited, len(self.passages), "passage")

    def expected(self) -> Verifications:
        checks = []
        for number, step in enumerate(self.steps, 1):
            lot = crc32(step.encode("utf-8", "surrogatepass"))
            typical = _typical(
                by_passage=bool(self.passages and lot % _MISSED_BY_PASSAGES),
                knowledge="right" if lot % _BEYOND_KNOWLEDGE else "unknown",
            )
            checks.append(StepVerification(step=number, **dict(typical)))
        return Verifications(checks=checks)


def _typical(*, by_passage: bool, knowledge: Knowledge = "right") -> Verification:
    return Verification(
        finding="The evidence describes the same action, with the same materials.",
        cited=[1] if by_passage else [],
        support="supported" if by_passage else "no_evidence",
        knowledge=knowledge,
        confidence="high",
        relevance="The step brings the goal closer.",
        relevant=True,
    )


def step_query(step: str, intent: str = "") -> str:
    """Alone, "Add the basil" finds other recipes, whose amounts then read as contradictions."""
    start = one_line(step)[:_STEP_IN_QUERY]
    present = set(words(start))
    topic = " ".join(word for word in keywords(intent, _TOPIC_WORDS) if word not in present)
    return f"{start} {topic[:_TOPIC_IN_QUERY]}".strip()


async def search_for_request(intent: str, inquiry: Inquiry, stage: str) -> Gathered:
    """The same search for every response to a request, so that the cache shares it."""
    query = one_line(intent)[:_REQUEST_IN_QUERY]
    return await gather_evidence(inquiry, query, stage=stage, limit=_PASSAGES_FOR_REQUEST)


@dataclass(frozen=True, slots=True)
class Verifier:
    """Checks the steps of one response."""

    intent: str
    steps: Sequence[Step]
    chosen: SeavOptions
    inquiry: Inquiry
    _checked_alone: set[int] = field(default_factory=set)

    async def each(self) -> list[StepCheck]:
        return await together(map(self._alone, self.steps))

    async def together(self, evidence: Gathered) -> list[StepCheck]:
        """All steps in one call, and then a search of its own for each that is left undecided, or
        is called wrong from memory.

        They are sorted before they are shuffled, so that every reordering asks the same question.
        """
        by_text = sorted(self.steps, key=lambda step: step.text)
        shown = [by_text[at] for at in shuffled(len(by_text), shuffle_seed(self.intent))]
        batches = await together(
            self._in_one_call(shown[start : start + _STEPS_IN_A_CALL], evidence)
            for start in range(0, len(shown), _STEPS_IN_A_CALL)
        )
        checks = {check.number: check for batch in batches for check in batch}
        if self.inquiry.has_evidence:
            checks = {number: check for number, check in checks.items() if _is_settled(check)}
        rest = [step for step in self.steps if step.number not in checks]
        checks |= {check.number: check for check in await together(map(self._alone, rest))}
        return [checks[step.number] for step in self.steps]

    async def look_again(self, doubted: Iterable[StepCheck]) -> list[StepCheck]:
        """New checks of those steps that have had no search of their own, and could have one."""
        if not self.inquiry.has_evidence:
            return []
        numbers = {check.number for check in doubted if not _is_refuted(check)}
        return await together(
            self._alone(self.steps[number - 1]) for number in sorted(numbers - self._checked_alone)
        )

    async def _in_one_call(self, steps: Sequence[Step], evidence: Gathered) -> list[StepCheck]:
        query, passages = evidence
        texts = tuple(step.text for step in steps)
        try:
            answer = await self.inquiry.ask(
                VerifySteps(self.intent, texts, passages, query is not None)
            )
        except NoVerdict as failure:
            if failure.cause not in _TOO_MUCH_AT_ONCE:
                raise
            return []
        return [self._check(steps[each.step - 1], each, evidence) for each in answer.checks]

    async def _alone(self, step: Step) -> StepCheck:
        self._checked_alone.add(step.number)
        query = step_query(step.text, self.intent if self.chosen.step_query == "topic" else "")
        evidence = await gather_evidence(
            self.inquiry, query, stage=VerifyStep.name, step=step.number
        )
        earlier = None
        if self.chosen.step_context:
            earlier = tuple(each.text for each in self.steps[: step.number - 1])
        searched_for, passages = evidence
        question = VerifyStep(self.intent, step.text, passages, searched_for is not None, earlier)
        return self._check(step, await self.inquiry.ask(question, step=step.number), evidence)

    def _check(self, step: Step, answer: Verification, evidence: Gathered) -> StepCheck:
        query, passages = evidence
        support, cited = answer.support, sorted(set(answer.cited))
        searched, undecided = query is not None, support == "no_evidence"
        asks_knowledge = undecided or (searched and not cited)
        may_know = self.chosen.unsupported == "judge" or not searched
        if asks_knowledge and may_know:
            support = _KNOWN[answer.knowledge]
            cited = cited if support == "no_evidence" else []
        elif searched and support == "contradicted" and not cited:
            support = "no_evidence"  # a search that came up empty must not read as a factual error
        return StepCheck(
            number=step.number,
            support=support,
            confidence=answer.confidence,
            finding=answer.finding,
            relevant=answer.relevant,
            relevance=answer.relevance,
            query=query,
            passages=list(passages),
            cited=cited,
        )


def _is_refuted(check: StepCheck) -> bool:
    return check.support == "contradicted" and check.basis == "evidence"


def _is_settled(check: StepCheck) -> bool:
    return check.support == "supported" or _is_refuted(check)
