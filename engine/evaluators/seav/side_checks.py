"""SEAV's three side checks of a sample. They are stored as facts, and do not enter the score."""

from collections.abc import Collection
from typing import Any, Literal

from engine.asking.inquiry import Inquiry
from engine.asking.questions import Answer, Question, Questions, sole_choice
from engine.evaluators.seav.trace import SideCheck
from engine.records import facts
from engine.text.words import one_line

# For each question: the fact that it gives, and the field of its answer that holds the result.
_RESULTS = {
    "intent_type": (facts.INTENT_TYPE, "intent_type"),
    "fidelity": (facts.FAITHFUL, "equivalent"),
    "detail": (facts.DETAILED, "detailed"),
}


class IntentType(Answer):
    reason: str
    intent_type: Literal["instructional", "epistemic", "non_factual"]


class TypeIntent(Question[IntentType]):
    """Asks whether the request wants instructions, knowledge or something that need not be true."""

    name = "intent_type"

    intent: str
    response: str

    def expected(self) -> IntentType:
        return IntentType(reason="It asks how to do something.", intent_type="instructional")


class Fidelity(Answer):
    reason: str
    equivalent: bool


class CheckFidelity(Question[Fidelity]):
    """Asks whether the extracted steps say what the response says."""

    name = "fidelity"
    numbering = "Step {}: "

    response: str
    steps: tuple[str, ...]

    def read_plain(self, reply: str) -> Fidelity | None:
        word = sole_choice(reply, "equivalent", "not_equivalent")
        return Fidelity(reason=one_line(reply), equivalent=word == "equivalent") if word else None

    def expected(self) -> Fidelity:
        return Fidelity(reason="The steps keep every action and amount.", equivalent=True)


class Detail(Answer):
    reason: str
    detailed: bool


class CheckDetail(Question[Detail]):
    """Asks whether the response gives concrete specifics."""

    name = "detail"

    intent: str
    response: str

    def expected(self) -> Detail:
        return Detail(reason="It names its materials and amounts.", detailed=True)


def side_questions(
    names: Collection[str], request: str, response: str, steps: tuple[str, ...]
) -> Questions:
    """The questions of the side checks that have these names."""
    every: Questions = [
        TypeIntent(request, response),
        CheckFidelity(response, steps),
        CheckDetail(request, response),
    ]
    return [question for question in every if question.name in names]


async def side_check(question: Question[Any], inquiry: Inquiry) -> SideCheck:
    fact, field = _RESULTS[question.name]
    if isinstance(question, CheckFidelity) and question.steps == (question.response.strip(),):
        return SideCheck(name=fact, result=True, reason="The step is the response.")
    answer = await inquiry.ask(question)
    return SideCheck(name=fact, result=getattr(answer, field), reason=answer.reason)
