"""M5's fact check: each kept sentence becomes stand-alone facts, and each fact is searched."""

from __future__ import annotations

from collections.abc import Iterable

from engine.asking.inquiry import Inquiry, together
from engine.evaluators.jades.questions import CheckFact, FactRuling, ResolveFacts, SplitFacts
from engine.evaluators.jades.trace import CleanedSentence, FactCheck
from engine.evaluators.question_parts import gather_evidence, one_line

_QUERY_LENGTH = 300


async def check_facts(
    response: str, kept: Iterable[CleanedSentence], inquiry: Inquiry
) -> list[FactCheck]:
    by_sentence = await together(_check_sentence(response, each, inquiry) for each in kept)
    return [check for checks in by_sentence for check in checks]


async def _check_sentence(
    response: str, sentence: CleanedSentence, inquiry: Inquiry
) -> list[FactCheck]:
    split = await inquiry.ask(SplitFacts(sentence.kept), step=sentence.number)
    if not (claims := tuple(fact for fact in split.facts if fact.strip())):
        return []
    resolved = await inquiry.ask(ResolveFacts(response, claims), step=sentence.number)
    return await together(_check(fact, sentence.number, inquiry) for fact in resolved.facts)


async def _check(fact: str, sentence: int, inquiry: Inquiry) -> FactCheck:
    query, passages = await gather_evidence(
        inquiry, one_line(fact)[:_QUERY_LENGTH], stage=CheckFact.name, step=sentence, limit=1
    )
    searched = query is not None
    if searched and not passages:
        ruling = FactRuling(finding="The search found nothing.", verdict="unknown")
    else:
        ruling = await inquiry.ask(CheckFact(fact, passages, searched), step=sentence)
    return FactCheck(
        sentence=sentence,
        fact=fact,
        verdict=ruling.verdict,
        finding=ruling.finding,
        query=query,
        passages=list(passages),
    )
