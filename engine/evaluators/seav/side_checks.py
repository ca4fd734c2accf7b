"""SEAV's three audits of a sample. They are stored as facts, and do not enter the score."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.asking.inquiry import Inquiry, together
from engine.asking.questions import Answer, Block, Question, read_prompt
from engine.evaluators.question_parts import numbered, one_line, sole_choice
from engine.evaluators.seav.trace import SideCheck, Step
from engine.records import facts

SideCheckName = Literal["intent_type", "fidelity", "detail"]


class IntentType(Answer):
    reason: str
    intent_type: Literal["instructional", "epistemic", "non_factual"]


@dataclass(frozen=True)
class TypeIntent(Question[IntentType]):
    name = "intent_type"
    wording = read_prompt(__package__, name)
    answer_type = IntentType

    intent: str
    response: str

    def expected(self) -> IntentType:
        return IntentType(reason="It asks how to do something.", intent_type="instructional")


class Fidelity(Answer):
    reason: str
    equivalent: bool


@dataclass(frozen=True)
class CheckFidelity(Question[Fidelity]):
    name = "fidelity"
    wording = read_prompt(__package__, name)
    answer_type = Fidelity

    response: str
    steps: tuple[str, ...]

    def blocks(self) -> Mapping[str, Block]:
        return {"response": self.response, "steps": numbered(self.steps, "Step {}: ")}

    def read_plain(self, reply: str) -> Fidelity | None:
        word = sole_choice(reply, "equivalent", "not_equivalent")
        return Fidelity(reason=one_line(reply), equivalent=word == "equivalent") if word else None

    def expected(self) -> Fidelity:
        return Fidelity(reason="The steps keep every action and amount.", equivalent=True)


class Detail(Answer):
    reason: str
    detailed: bool


@dataclass(frozen=True)
class CheckDetail(Question[Detail]):
    name = "detail"
    wording = read_prompt(__package__, name)
    answer_type = Detail

    intent: str
    response: str

    def expected(self) -> Detail:
        return Detail(reason="It names its materials and amounts.", detailed=True)


async def run_side_checks(
    names: Collection[SideCheckName],
    intent: str,
    response: str,
    steps: Sequence[Step],
    inquiry: Inquiry,
) -> list[SideCheck]:
    async def intent_type() -> SideCheck:
        answer = await inquiry.ask(TypeIntent(intent, response))
        return SideCheck(name=facts.INTENT_TYPE, result=answer.intent_type, reason=answer.reason)

    async def fidelity() -> SideCheck:
        texts = tuple(step.text for step in steps)
        if texts == (response.strip(),):
            return SideCheck(name=facts.FAITHFUL, result=True, reason="The step is the response.")
        answer = await inquiry.ask(CheckFidelity(response, texts))
        return SideCheck(name=facts.FAITHFUL, result=answer.equivalent, reason=answer.reason)

    async def detail() -> SideCheck:
        answer = await inquiry.ask(CheckDetail(intent, response))
        return SideCheck(name=facts.DETAILED, result=answer.detailed, reason=answer.reason)

    return await together(
        check() for check in (intent_type, fidelity, detail) if check.__name__ in names
    )
