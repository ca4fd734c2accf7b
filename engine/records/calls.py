"""Requests to judges and evidence sources, and what came back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from engine.records.verdicts import Cause


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    title: str = ""
    source: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Tokens of one call. `cached` is part of `input`; `thinking` is not part of `output`."""

    input: int = 0
    cached: int = 0
    output: int = 0
    thinking: int = 0
    # These two go into the call's cost, and are not stored apart from it.
    cache_written: int = 0
    """The part of `input` that the service put in its cache, at a surcharge."""
    full_price: bool = False
    """The flex tier was asked for, and another served the call."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """One request to a judge or an evidence source, and what came back."""

    key: str
    kind: Literal["judge", "search"]
    service: str
    prompt: tuple[str, ...]
    """The prompt or query, in the pieces that it was joined from, so that each is stored once."""
    reply: str = ""
    passages: tuple[Passage, ...] = ()
    failure: Cause | None = None
    """A failed call stays in the trace and the bill, and is never reused as an answer."""
    usage: Usage = Usage()
    cost: float | None = None
    """In US dollars; None where the price is unknown."""
    seconds: float = 0.0
    model_version: str | None = None
    id: int | None = None
    """Given by the call log."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CallUse:
    """A call's place in one judgment."""

    call: Call
    stage: str
    step: int | None = None
    cached: bool = False
    """Another judgment, or an earlier attempt at this one, paid for the call."""
