"""Stage 2: is each step true, by the evidence, and does it serve the request?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal
from zlib import crc32

from pydantic import Field

from engine.asking.inquiry import Inquiry, gather_evidence, together
from engine.asking.questions import Answer, Integer, Question, Search, check_numbers
from engine.errors import InvalidAnswer, NoVerdict
from engine.evaluators.seav.options import SeavOptions
from engine.evaluators.seav.order import StepId, shuffle_seed, shuffled
from engine.evaluators.seav.trace import Confidence, Final, SeavTrace, Step, StepCheck, Support
from engine.records import Cause
from engine.text.words import keywords, one_line, words

Knowledge = Literal["right", "wrong", "unknown"]

_KNOWN: dict[Knowledge, Support] = {
    "right": "supported",
    "wrong": "contradicted",
    "unknown": "no_evidence",
}
_STEPS_IN_A_CALL = 40  # with more, their findings would not fit in one reply
_PASSAGES_FOR_REQUEST = 8
_QUERY_LENGTH = 300
_TOPIC_LENGTH = 80
_TOPIC_WORDS = 8

# A forecast's guesses: the request's passages miss one step in 4, and the judge is also at a loss
# over one in 64.
_MISSED_BY_PASSAGES = 4
_BEYOND_KNOWLEDGE = 64


class Verification(Answer):
    finding: str
    cited: list[Integer]
    support: Support
    # Described in the schema, because a user's own wording may not mention it.
    knowledge: Knowledge = Field(description="What you know of the step without the passages.")
    confidence: Confidence
    relevance: str
    relevant: bool


class VerifyStep(Question[Verification]):
    """Asks whether one step is true and relevant, given the search that was made for it."""

    name = "verify"
    numbering = "Step {}: "

    intent: str
    step: str
    evidence: Search
    earlier: tuple[str, ...] | None = None
    """The steps before this one, under the option `step_context`."""

    def template(self) -> str:
        in_context = () if self.earlier is None else ("verify_context", "verify_earlier")
        return self.read_template("verify_rules", *in_context)

    def check(self, answer: Verification) -> None:
        check_numbers(answer.cited, len(self.evidence.passages), "passage")

    def expected(self) -> Verification:
        return _typical(by_passage=bool(self.evidence.passages))


class _Labelled(Answer):
    step: StepId


class StepVerification(Verification, _Labelled):
    pass  # The order of the bases puts `step` first in the schema.


class Verifications(Answer):
    checks: list[StepVerification]


class VerifySteps(Question[Verifications]):
    """Asks about many steps at once. They are shuffled, and shown as S1, S2 and so on."""

    name = "verify_together"
    numbering = "S{}: "
    recovers_from = (Cause.UNPARSEABLE, Cause.TRUNCATED, Cause.TOO_LONG)

    intent: str
    steps: tuple[str, ...]
    evidence: Search

    def template(self) -> str:
        return self.read_template("verify_rules")

    def check(self, answer: Verifications) -> None:
        if sorted(each.step for each in answer.checks) != list(range(1, len(self.steps) + 1)):
            raise InvalidAnswer(f"Give one check for each step, from 1 to {len(self.steps)}.")
        for each in answer.checks:
            check_numbers(each.cited, len(self.evidence.passages), "passage")

    def expected(self) -> Verifications:
        checks = []
        for number, step in enumerate(self.steps, 1):
            chance = crc32(step.encode("utf-8", "surrogatepass"))  # the same in every forecast
            typical = _typical(
                by_passage=bool(self.evidence.passages and chance % _MISSED_BY_PASSAGES),
                knowledge="right" if chance % _BEYOND_KNOWLEDGE else "unknown",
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


def step_query(step: str, request: str = "") -> str:
    """The search for one step, with the request's keywords added.

    Without them, "Add the basil" finds other recipes, whose amounts then read as contradictions.
    """
    start = one_line(step)[:_QUERY_LENGTH]
    present = set(words(start))
    topic = " ".join(word for word in keywords(request, _TOPIC_WORDS) if word not in present)
    return f"{start} {topic[:_TOPIC_LENGTH]}".strip()


async def search_for_request(request: str, inquiry: Inquiry, stage: str) -> Search:
    """The same search for every response to a request, so that the cache shares it."""
    query = one_line(request)[:_QUERY_LENGTH]
    return await gather_evidence(inquiry, query, stage=stage, limit=_PASSAGES_FOR_REQUEST)


@dataclass(frozen=True, slots=True)
class Verifier:
    """Checks the steps of one response."""

    request: str
    trace: SeavTrace
    chosen: SeavOptions
    inquiry: Inquiry
    _checked_alone: set[int] = field(default_factory=set)

    async def verify(self, shared: Search | None) -> list[StepCheck]:
        """A check of each step. Given the request's `shared` search, all go into one call first.

        A step is checked alone if that call leaves it undecided, or calls it wrong from memory.
        """
        steps = self.trace.steps
        checks: dict[int, StepCheck] = {}
        if shared:
            shown = shuffled(steps, shuffle_seed(self.request))
            batches = await together(
                self._in_one_call(shown[start : start + _STEPS_IN_A_CALL], shared)
                for start in range(0, len(shown), _STEPS_IN_A_CALL)
            )
            for check in chain.from_iterable(batches):
                if check.support == "supported" or not self._search_could_change(check):
                    checks[check.number] = check
        rest = [step for step in steps if step.number not in checks]
        checks |= {check.number: check for check in await together(map(self._alone, rest))}
        return [checks[step.number] for step in steps]

    async def look_again(self, final: Final) -> bool:
        """Give each step that stage 4 calls false a search of its own, unless it has had one.

        Puts the new checks into the trace, and says whether there were any.
        """
        trace = self.trace
        called_false = [stop.step for stop in final.stops if stop.kind == "false_step"]
        if called_false and trace.structure == "single":
            called_false = [1]
        doubted = [
            step
            for step, check in zip(trace.steps, trace.checks, strict=True)
            if step.number in called_false and self._search_could_change(check)
        ]
        for check in await together(map(self._alone, doubted)):
            trace.checks[check.number - 1] = check
        return bool(doubted)

    def _search_could_change(self, check: StepCheck) -> bool:
        refuted = check.support == "contradicted" and check.basis == "evidence"
        return self.inquiry.has_evidence and not refuted and check.number not in self._checked_alone

    async def _in_one_call(self, steps: Sequence[Step], evidence: Search) -> list[StepCheck]:
        texts = tuple(step.text for step in steps)
        try:
            answer = await self.inquiry.ask(VerifySteps(self.request, texts, evidence))
        except NoVerdict as failure:
            if failure.cause not in VerifySteps.recovers_from:
                raise
            # It was too much at once, so each step will be checked alone. No part of the reply
            # is kept, because a judge that skips a step may have misnumbered the others.
            return []
        return [self._check(steps[each.step - 1], each, evidence) for each in answer.checks]

    async def _alone(self, step: Step) -> StepCheck:
        self._checked_alone.add(step.number)
        query = step_query(step.text, self.request if self.chosen.step_query == "topic" else "")
        evidence = await gather_evidence(
            self.inquiry, query, stage=VerifyStep.name, step=step.number
        )
        earlier = None
        if self.chosen.step_context:
            earlier = tuple(each.text for each in self.trace.steps[: step.number - 1])
        question = VerifyStep(self.request, step.text, evidence, earlier)
        return self._check(step, await self.inquiry.ask(question, step=step.number), evidence)

    def _check(self, step: Step, answer: Verification, evidence: Search) -> StepCheck:
        """Passages decide a step if they can. Otherwise the judge's knowledge does, if allowed."""
        support, cited = answer.support, sorted(set(answer.cited))
        no_passage_decides = support == "no_evidence" or (evidence.made and not cited)
        if no_passage_decides and (self.chosen.unsupported == "judge" or not evidence.made):
            support = _KNOWN[answer.knowledge]
            cited = cited if support == "no_evidence" else []
        elif no_passage_decides and support == "contradicted":
            support = "no_evidence"  # a search that came up empty must not read as a factual error
        said = answer.model_dump(include={"confidence", "finding", "relevant", "relevance"})
        return StepCheck(number=step.number, support=support, cited=cited, **said, **vars(evidence))
