"""Checks a claim against the nearest sentences of the evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine.evaluators.seav.questions import Confidence
from engine.evaluators.seav.trace import Support
from engine.inquiry import together
from engine.judges.local.layout import substance
from engine.judges.local.models import Pair
from engine.judges.local.quantities import confirmed, conflict
from engine.judges.local.reader import Reader
from engine.judges.local.text import statements
from engine.records import Passage

NEAREST = 3
UNRELATED = 0.3
"""Below this nearness a sentence is about something else, and is not read."""
RIVAL_MARGIN = 0.12
"""How far behind the nearest sentence another may be, and still be the one that was meant."""
SAME_MATTER = 0.5
SAME_ACTION = 0.65
ENTAILED = 0.5
CONTRADICTED = 0.9

_QUANTITY_NAMES = {"count": "number", "degrees": "number of degrees", "volume": "amount"}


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


async def check_text(
    reader: Reader, text: str, passages: Sequence[Passage], on_topic: Sequence[bool]
) -> Finding:
    """A text of several sentences stands if most do and none is contradicted."""
    claims = substance(text) or statements(text)
    findings = await together(check_claim(reader, claim, passages, on_topic) for claim in claims)
    strongest = sorted(findings, key=lambda each: ("high", "medium", "low").index(each.confidence))
    if against := [each for each in strongest if each.support == "contradicted"]:
        return against[0]
    backed = [each for each in strongest if each.support == "supported"]
    if backed and len(backed) >= len(findings) / 2:
        return backed[len(backed) // 2]
    if backed:
        note = f"The evidence covers only {len(backed)} of its {len(findings)} sentences."
        return replace(NOTHING, confidence="low", note=note)
    return strongest[-1] if strongest else NOTHING


async def check_claim(
    reader: Reader, claim: str, passages: Sequence[Passage], on_topic: Sequence[bool]
) -> Finding:
    """Passages on the topic decide. Where there is none, the others can support but not refute."""
    near = await _nearest(reader, claim, passages, on_topic)
    if not near or near[0].nearness < UNRELATED:
        return NOTHING
    rivals = [each for each in near if each.nearness >= near[0].nearness - RIVAL_MARGIN]
    finding = await _weigh(reader, claim, rivals, near)
    return (
        finding
        if any(on_topic) or (finding.confidence == "high" and finding.support == "supported")
        else NOTHING
    )


async def _nearest(
    reader: Reader, claim: str, passages: Sequence[Passage], on_topic: Sequence[bool]
) -> list[_Near]:
    places: dict[str, int] = {}
    for number, (passage, fits) in enumerate(zip(passages, on_topic, strict=True), 1):
        if fits or not any(on_topic):
            for sentence in statements(passage.text):
                places.setdefault(sentence, number)
    nearness = await reader.nearness(claim, list(places))
    found = [_Near(near, *place) for near, place in zip(nearness, places.items(), strict=True)]
    return sorted(found, key=lambda each: -each.nearness)[:NEAREST]


async def _weigh(
    reader: Reader, claim: str, rivals: Sequence[_Near], near: Sequence[_Near]
) -> Finding:
    best = near[0]
    if best.nearness >= SAME_MATTER and (kind := conflict(claim, [each.text for each in near])):
        note = f"The evidence gives a different {_QUANTITY_NAMES.get(kind, kind)} for this."
        return Finding("contradicted", "high", note, best.passage)

    stances = []
    for each in rivals:  # one at a time: most true claims are settled by the first
        [stance] = await reader.stances([Pair(each.text, claim)])
        if stance.entails >= ENTAILED:
            return Finding("supported", "high", "The evidence says the same.", each.passage)
        stances.append(stance)

    if best.nearness >= SAME_ACTION and all(each.contradicts >= CONTRADICTED for each in stances):
        note = "The nearest sentence of the evidence says otherwise."
        return Finding("contradicted", "medium", note, best.passage)
    for each in rivals:
        if confirmed(claim, each.text):
            return Finding(
                "supported", "medium", "The evidence gives the same quantities.", each.passage
            )
    if best.nearness >= SAME_MATTER:
        note = "The evidence describes a like action, without confirming every detail."
        return Finding("supported", "low", note, best.passage)
    return Finding("no_evidence", "low", "The evidence touches on this, but does not confirm it.")
