"""Text that stays in the database unless someone asks for it.

A request, a response, a step, a passage and a judge's sentence enter a report only as a `Quote`.
As a string, a quote is just its stand-in, such as the sample's id. So a section may print it in any
way without giving the text away, and only `Outline.with_text` and the JSON can open it.
"""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from seav_tui.audit.figure import Figure
from store.queries.browsing import Asked

T = TypeVar("T")


class Quote(str):
    """A string that reads as its stand-in, and keeps the text itself in `text`."""

    text: str

    def __new__(cls, text: str, stand_in: str = "") -> Quote:
        quote = super().__new__(cls, stand_in)
        quote.text = text
        return quote


def request_of(sample: Asked) -> Quote:
    """A sample's request, for which its name stands in."""
    return Quote(sample.intent, f"{sample.dataset}/{sample.id}")


def joined(*parts: str) -> Quote:
    """One quote that is made of quotes and plain words. `+` would keep only the stand-ins."""
    return Quote("".join(map(opened, parts)), "".join(parts))


def opened(value: T) -> T:
    """A copy of a string, list, dict or dataclass, with each quote replaced by its text."""
    found: Any = value
    if isinstance(value, Quote):
        found = value.text
    elif isinstance(value, list):
        found = [opened(each) for each in value]
    elif isinstance(value, dict):
        found = {key: opened(each) for key, each in value.items()}
    elif is_dataclass(value) and not isinstance(value, type | Figure):
        found = replace(value, **{f.name: opened(getattr(value, f.name)) for f in fields(value)})
    return found  # type: ignore[no-any-return]
