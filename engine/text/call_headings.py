"""The line with which a tool call opens, where a response holds one."""

import re

from engine.text.layout import Span

# A name is one short word, so that a sentence cannot pass as a heading and go unchecked.
_HEADING = re.compile(r"^\[tool call(: [\w.-]{1,64})?\]$", re.MULTILINE | re.ASCII)


def call_heading(name: str | None) -> str:
    """The line that an importer writes over a call of the tool with this name."""
    return f"[tool call: {name}]" if name else "[tool call]"


def call_headings(text: str) -> list[Span]:
    """The places of such lines in a response."""
    return [found.span() for found in _HEADING.finditer(text)]
