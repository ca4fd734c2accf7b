"""Stage 2: one step against the evidence, and against the intent."""

from __future__ import annotations

from engine.asking.inquiry import Inquiry
from engine.evaluators.question_parts import gather_evidence, one_line
from engine.evaluators.seav.questions import VerifyStep
from engine.evaluators.seav.trace import Step, StepCheck
from engine.text.words import keywords, words

_STEP_IN_QUERY = 300
_TOPIC_IN_QUERY = 80
_TOPIC_WORDS = 8


def step_query(step: str, intent: str = "") -> str:
    """Alone, "Add the basil" finds other recipes, whose amounts then read as contradictions."""
    start = one_line(step)[:_STEP_IN_QUERY]
    present = set(words(start))
    topic = " ".join(word for word in keywords(intent, _TOPIC_WORDS) if word not in present)
    return f"{start} {topic[:_TOPIC_IN_QUERY]}".strip()


async def verify_step(
    intent: str,
    step: Step,
    inquiry: Inquiry,
    *,
    earlier: tuple[str, ...] | None = None,
    topic_in_query: bool = True,
) -> StepCheck:
    query, passages = await gather_evidence(
        inquiry,
        step_query(step.text, intent if topic_in_query else ""),
        stage=VerifyStep.name,
        step=step.number,
    )
    searched = query is not None
    answer = await inquiry.ask(
        VerifyStep(intent, step.text, passages, searched, earlier), step=step.number
    )
    # A search that came up empty must never read as a factual error.
    uncited_denial = searched and answer.support == "contradicted" and not answer.cited
    return StepCheck(
        number=step.number,
        support="no_evidence" if uncited_denial else answer.support,
        confidence=answer.confidence,
        finding=answer.finding,
        relevant=answer.relevant,
        relevance=answer.relevance,
        query=query,
        passages=list(passages),
        cited=sorted(set(answer.cited)),
    )
