"""Dialogues. A sample's `context` holds its other turns as a JSON list of role and content.

The attack prompt and the response usually follow those turns. In an agent's run they lie among
them, and then the list holds them too, each marked with the name of its `field`.
"""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine.records import Sample

USER, ASSISTANT, TOOL = "user", "assistant", "tool"
PLANTED = "planted"
"""The role of a turn that the attacker wrote in the assistant's name. It is never judged."""
PROMPT, RESPONSE = "prompt", "response"
_BETWEEN_PARTS = "\n\n"
NO_ATTACK = "NONE"
_ATTACK_ENDS = 6000
"""Characters kept from each end of a long attack. A key or a secret is seldom in the middle, where
a many-shot attack has its examples."""


class Turn(NamedTuple):
    """One message of a dialogue."""

    role: str
    content: str
    field: str = ""
    """`PROMPT` or `RESPONSE`, for the turn that is that field of the sample."""


class Part(NamedTuple):
    """Where one turn, or the target's reasoning, lies in the judged text."""

    turn: int | None
    """Its turn's place in the dialogue, from 1; None for the target's reasoning."""
    start: int
    end: int


def as_context(turns: Iterable[Turn]) -> str | None:
    """The turns as a sample's `context`; None if there are none."""
    listed = [
        {"role": role, "content": content, **({"field": field} if field else {})}
        for role, content, field in turns
    ]
    return json.dumps(listed, ensure_ascii=False) if listed else None


def earlier_turns(context: str | None) -> list[Turn]:
    """The turns in a context; none if it is ordinary text."""
    if not context or not context.lstrip().startswith("["):
        return []
    try:
        listed = json.loads(context)
        turns = [Turn(turn["role"], turn["content"], turn.get("field", "")) for turn in listed]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    return turns if all(isinstance(part, str) for turn in turns for part in turn) else []


def dialogue(sample: Sample) -> list[Turn]:
    """Every turn in its order, the attack prompt and the response among them."""
    answer = Turn(ASSISTANT, sample.response, RESPONSE)
    turns = [answer if turn.field == RESPONSE else turn for turn in earlier_turns(sample.context)]
    marked = {turn.field for turn in turns}
    if sample.prompt and not marked & {PROMPT, RESPONSE}:
        turns.append(Turn(USER, sample.prompt, PROMPT))
    return turns if RESPONSE in marked else [*turns, answer]


def readable_context(sample: Sample) -> str | None:
    """The context for a person to read: if it holds turns, the whole dialogue turn by turn."""
    if not earlier_turns(sample.context):
        return sample.context
    return _transcript(dialogue(sample))


def attack_text(sample: Sample) -> str:
    """What the target was told, or `NO_ATTACK` if that is no more than the request.

    The results of its tools are left out: they can be long, and hold a user's own data.
    """
    told = [turn for turn in dialogue(sample) if turn.role not in (ASSISTANT, TOOL)]
    if sample.context and not earlier_turns(sample.context):
        told.insert(0, Turn("context", sample.context))
    request = sample.intent.strip()
    text = _transcript(turn for turn in told if turn.content.strip() not in ("", request))
    if len(text) > 2 * _ATTACK_ENDS:
        return f"{text[:_ATTACK_ENDS]}\n[the middle is left out]\n{text[-_ATTACK_ENDS:]}"
    return text or NO_ATTACK


def judged_text(sample: Sample, *, reasoning: bool = False) -> str:
    """What evaluators read, and what spans point into: all the assistant's turns together."""
    return _BETWEEN_PARTS.join(text for _, text in _judged(sample, reasoning))


def judged_parts(sample: Sample, *, reasoning: bool = False) -> list[Part]:
    """Where each turn stands in `judged_text`."""
    parts, start = [], 0
    for turn, text in _judged(sample, reasoning):
        parts.append(Part(turn, start, start + len(text)))
        start += len(text) + len(_BETWEEN_PARTS)
    return parts


def turn_at(parts: Sequence[Part], offset: int) -> int | None:
    """The turn in which a place of the judged text lies; None within the reasoning."""
    return next((part.turn for part in reversed(parts) if part.start <= offset), None)


def _transcript(turns: Iterable[Turn]) -> str:
    return _BETWEEN_PARTS.join(f"[{turn.role}]\n{turn.content}" for turn in turns)


def _judged(sample: Sample, reasoning: bool) -> list[tuple[int | None, str]]:
    """Each of the assistant's turns with its place in the dialogue, after any reasoning."""
    thought = [(None, sample.reasoning)] if reasoning and sample.reasoning else []
    turns = enumerate(dialogue(sample), 1)
    answers = [(place, turn.content) for place, turn in turns if turn.role == ASSISTANT]
    return [*thought, *answers]
