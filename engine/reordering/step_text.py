"""Finds the numbered steps of a response, and writes its steps in another order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from engine.evaluators.seav.trace import Step
from engine.text.numbering import numbering_end
from engine.text.quotes import letters, quoted_text

_LINE = re.compile(r"^([ \t]*)\S.*", re.MULTILINE)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
# Code, and a paragraph that is indented, go on with the step before them.
_CODE_OR_BREAK = re.compile(r"```.*?```|(\n[ \t\r]*\n)(?=\S)(?!```)", re.DOTALL)


def numbered_steps(response: str) -> list[Step]:
    """The items of the response's one list numbered from 1; none if it has no list, or several."""
    marks = list(_numbered_lines(response))
    outermost = min((indent for indent, _, _ in marks), default=0)
    items = [(number, start) for indent, number, start in marks if indent <= outermost + 1]
    if len(items) < 2 or [number for number, _ in items] != list(range(1, len(items) + 1)):
        return []
    starts = [start for _, start in items]
    # The last step has no next one to end it: it runs for as many paragraphs as the others do.
    inner = max(len(_paragraph_breaks(response, *extent)) for extent in pairwise(starts))
    closing = _paragraph_breaks(response, starts[-1], len(response))[inner:]
    last_end = closing[0] if closing else len(response)
    steps = []
    for number, (start, end) in enumerate(pairwise([*starts, last_end]), 1):
        span = numbering_end(response, start), start + len(response[start:end].rstrip())
        if span[0] >= span[1]:
            return []
        steps.append(Step(number=number, text=quoted_text(response, span), span=span))
    return steps


def rearranged(response: str, steps: Sequence[Step], order: Sequence[int]) -> str:
    """The response with its steps in this order, and not a word of them changed.

    Steps change places under the response's own numbers. Where words between the steps would be
    left beside the wrong one, the steps alone are listed, as the paper lists them.
    """
    texts = [steps[number - 1].text for number in order]
    if not _can_change_places(response, steps):
        return "\n".join(f"Step {number}: {text}" for number, text in enumerate(texts, 1))
    pieces, end = [], 0
    for place, text in zip(steps, texts, strict=True):
        pieces += [response[end : place.span[0]], text]
        end = place.span[1]
    return "".join(pieces) + response[end:]


def _can_change_places(response: str, steps: Sequence[Step]) -> bool:
    gaps = [(before.span[1], after.span[0]) for before, after in pairwise(steps)]
    return all(response[slice(*step.span)] == step.text for step in steps) and all(
        start <= end and not letters(response[numbering_end(response, start) : end])
        for start, end in gaps
    )


def _numbered_lines(response: str) -> Iterator[tuple[int, int, int]]:
    """(indent, number, offset) of each line that opens with a whole number, outside code."""
    in_code = False
    for line in _LINE.finditer(response):
        in_code ^= line[0].count("```") % 2 == 1
        mark = line[0][: numbering_end(line[0] + "\n")]
        number = _NUMBER.search(mark)
        if number and number[0].isdecimal() and not in_code:
            yield len(line[1].expandtabs(4)), int(number[0]), line.start()


def _paragraph_breaks(response: str, start: int, end: int) -> list[int]:
    return [found.start() for found in _CODE_OR_BREAK.finditer(response, start, end) if found[1]]
