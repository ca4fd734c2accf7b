"""Checks a claim against the nearest sentences of the evidence.

The NLI model calls almost any two different actions a contradiction. So it cannot refute a claim
alone: the wording must show the conflict too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.asking.inquiry import together
from engine.evaluators.seav.trace import Confidence, Support
from engine.providers.embedded.models import Pair
from engine.providers.embedded.quantities import AMOUNTS, Quantity, is_unit, quantities
from engine.providers.embedded.reader import Reader
from engine.providers.embedded.steps import substance
from engine.providers.embedded.wording import CODE_BLOCK, is_vague, opposed, statements, stems
from engine.records import Passage

NEAREST = 3
# Levels of `Reader.nearness`.
RELATED = 0.35
SAME_MATTER = 0.5
SAME_ACTION = 0.65
RIVAL = 0.12
"""How far behind the nearest sentence another may be, and still be the one that was meant."""
NEIGHBOUR = 0.25
# Levels of the NLI model's probabilities.
ENTAILED = 0.5
CONTRADICTED = 0.9
FOREIGN_SHARE = 0.4
"""The share of a claim's words that, missing from all the evidence, make it a claim of its own."""
FOREIGN_WORDS = 3
"""Fewer may be no more than synonyms."""

_LIGHT_WORDS = stems("put place set take get give make use keep let leave turn add go every next")


@dataclass(frozen=True, slots=True)
class Finding:
    support: Support
    confidence: Confidence
    note: str
    """Names the fault. It never quotes the evidence, which would supply the corrected step."""
    passage: int | None = None
    """The passage that decided it, numbered from 1."""


class _Near(NamedTuple):
    nearness: float
    text: str
    passage: int


NOTHING = Finding("no_evidence", "medium", "No sentence of the evidence is about this.")
VAGUE = Finding("no_evidence", "medium", "It is too general for evidence to confirm.")


async def check_text(
    reader: Reader, text: str, passages: Sequence[Passage], on_topic: Sequence[bool]
) -> Finding:
    """A text of several sentences stands if half of them do and none is disputed."""
    prose = CODE_BLOCK.sub("", text)
    claims = substance(prose) or statements(prose)
    findings = await together(_check_claim(reader, claim, passages, on_topic) for claim in claims)
    ranked = sorted(findings, key=lambda each: ("high", "medium", "low").index(each.confidence))
    if against := [each for each in ranked if each.support == "contradicted"]:
        return against[0]
    backed = [each for each in ranked if each.support == "supported"]
    if backed and len(backed) >= len(findings) / 2:
        return backed[len(backed) // 2]
    if backed:
        note = f"The evidence covers only {len(backed)} of its {len(findings)} sentences."
        return Finding("no_evidence", "low", note, backed[0].passage)
    return ranked[0] if ranked else NOTHING


async def _check_claim(
    reader: Reader, claim: str, passages: Sequence[Passage], on_topic: Sequence[bool]
) -> Finding:
    """Passages on the topic decide. Where there is none, the others can confirm but not refute."""
    topical = any(on_topic)
    places: dict[str, int] = {}
    for number, (passage, fits) in enumerate(zip(passages, on_topic, strict=True), 1):
        for sentence in statements(passage.text) if fits or not topical else ():
            places.setdefault(sentence, number)
    nearness = await reader.nearness(claim, list(places))
    near = [_Near(value, *place) for value, place in zip(nearness, places.items(), strict=True)]
    near.sort(key=lambda each: -each.nearness)

    if not near or near[0].nearness < (RELATED if topical else SAME_MATTER):
        return NOTHING
    if is_vague(claim):
        return VAGUE
    finding = _check_quantities(claim, near) or await _check_meaning(reader, claim, near)
    confirmed = (finding.support, finding.confidence) == ("supported", "high")
    return finding if topical or confirmed else NOTHING


def _check_quantities(claim: str, near: Sequence[_Near]) -> Finding | None:
    floor = max(near[0].nearness - NEIGHBOUR, RELATED)
    for claimed in quantities(claim):
        given = [
            (sentence, each)
            for sentence in near
            if sentence.nearness >= floor
            for each in quantities(sentence.text)
            if claimed.comparable(each)
        ]
        if not given or claimed.within([each for _, each in given]):
            continue
        for sentence, each in given:
            if _is_about_the_same(claimed, each, sentence, near[0]):
                note = f"The evidence gives a different {claimed.kind} for this."
                return Finding("contradicted", "high", note, sentence.passage)
    return None


def _is_about_the_same(claimed: Quantity, given: Quantity, sentence: _Near, nearest: _Near) -> bool:
    """Amounts vary with the size of the job, so they need a closer match than times do."""
    needed = SAME_ACTION if claimed.kind in AMOUNTS else SAME_MATTER
    if claimed.of & given.of:
        return nearest.nearness >= needed and sentence.nearness >= SAME_MATTER
    return sentence.nearness >= max(needed, nearest.nearness - RIVAL)


async def _check_meaning(reader: Reader, claim: str, near: Sequence[_Near]) -> Finding:
    best = near[0]
    disputed = False
    for sentence in near[:NEAREST]:  # one at a time: most true claims are settled by the first
        if sentence.nearness < max(RELATED, best.nearness - (NEIGHBOUR if disputed else RIVAL)):
            break
        [stance] = await reader.stances.get([Pair(sentence.text, claim)])
        if stance.entails >= ENTAILED:
            return Finding("supported", "high", "The evidence says the same.", sentence.passage)
        disputed |= sentence is best and stance.contradicts >= CONTRADICTED

    note = "The evidence touches on this, but does not confirm it."
    unsettled = Finding("no_evidence", "low", note, best.passage)
    if best.nearness < SAME_MATTER:
        return unsettled
    if disputed and best.nearness >= SAME_ACTION and opposed(claim, best.text):
        return Finding("contradicted", "medium", "The evidence says the opposite.", best.passage)
    foreign = _count_foreign_words(claim, near)
    departs = foreign >= FOREIGN_SHARE * len(stems(claim))
    if departs and disputed and foreign >= FOREIGN_WORDS:
        note = "The evidence describes this part of the task, but not done in this way."
        return Finding("no_evidence", "high", note, best.passage)
    if departs and (disputed or best.nearness < SAME_ACTION):
        return unsettled
    note = "The evidence describes a like action, without confirming every detail."
    return Finding("supported", "low" if disputed or foreign else "medium", note, best.passage)


def _count_foreign_words(claim: str, near: Sequence[_Near]) -> int:
    foreign = stems(claim).difference(_LIGHT_WORDS, *(stems(each.text) for each in near))
    return sum(not is_unit(word) for word in foreign)
