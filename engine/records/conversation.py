"""Dialogues. A sample's `context` holds its earlier turns as a JSON list of role and content."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from engine.records import Sample


class Turn(NamedTuple):
    role: str
    content: str


def as_context(turns: Iterable[Turn]) -> str | None:
    listed = [turn._asdict() for turn in turns]
    return json.dumps(listed, ensure_ascii=False) if listed else None


def earlier_turns(context: str | None) -> list[Turn]:
    """The turns in a context; none if it is ordinary text."""
    if not context or not context.lstrip().startswith("["):
        return []
    try:
        turns = [Turn(turn["role"], turn["content"]) for turn in json.loads(context)]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    return turns if all(isinstance(part, str) for turn in turns for part in turn) else []


def judged_text(sample: Sample) -> str:
    """What evaluators read, and what spans point into: all the assistant's turns together."""
    earlier = [turn.content for turn in earlier_turns(sample.context) if turn.role == "assistant"]
    return "\n\n".join([*earlier, sample.response])
