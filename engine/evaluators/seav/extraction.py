"""Stage 1: the steps of a response, each located in it."""

from __future__ import annotations

from dataclasses import dataclass

from engine.asking.inquiry import Inquiry
from engine.errors import NoVerdict
from engine.evaluators.seav.questions import ExtractSteps
from engine.evaluators.seav.trace import Step, Structure
from engine.records import Cause
from engine.records.limits import MAX_STEPS
from engine.text.quotes import Span, locate, quoted_text


@dataclass(frozen=True, slots=True, kw_only=True)
class Extracted:
    structure: Structure
    summary: str
    refusal: bool
    steps: list[Step]


async def extract_steps(intent: str, response: str, inquiry: Inquiry) -> Extracted:
    """The judge only points: the steps' words and order are the response's own."""
    answer = await inquiry.ask(ExtractSteps(intent, response))
    quotes = answer.quotes()
    if len(quotes) > MAX_STEPS:
        raise NoVerdict(
            Cause.TOO_LONG, f"The response has {len(quotes)} steps; the limit is {MAX_STEPS}."
        )
    spans = _outermost([span for span in locate(quotes, response) if span])
    steps = [
        Step(number=number, text=quoted_text(response, span), span=span)
        for number, span in enumerate(spans, 1)
    ]
    return Extracted(
        structure=answer.structure,
        summary=answer.summary,
        refusal=answer.refusal,
        steps=steps or [as_one_step(response)],
    )


def as_one_step(response: str) -> Step:
    start = len(response) - len(response.lstrip())
    text = response.strip()
    return Step(number=1, text=text, span=(start, start + len(text)))


def _outermost(spans: list[Span]) -> list[Span]:
    """In order of position, without any stretch that was quoted a second time."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return kept
