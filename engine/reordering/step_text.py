"""Finds the numbered steps of a response, and writes its steps in another order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from engine.evaluators.seav.trace import Step
from engine.text.list_items import is_heading, item_ends
from engine.text.numbering import numbering_end
from engine.text.quotes import quoted_text
from engine.text.titles import gives_condition

_LINE = re.compile(r"^([ \t]*)\S.*", re.MULTILINE)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


class _NumberedLine(NamedTuple):
    start: int
    indent: int
    number: int
    style: str
    """What is left without the number and spaces: `.`, `Step:` or `###`."""


def numbered_steps(response: str) -> list[Step]:
    """The items of the response's one list numbered from 1; none if it has no list, or several."""
    marks = list(_numbered_lines(response))
    outermost = min((mark.indent for mark in marks), default=0)
    marks = [mark for mark in marks if mark.indent <= outermost + 1]
    if marks and len(marks[0].style) > 1 and not _count_from_one(marks):
        # Under titles such as `### Step 1`, a plain numbered list is a body, even unindented.
        marks = [mark for mark in marks if mark.style == marks[0].style]
    return _items(response, [mark.start for mark in marks]) if _count_from_one(marks) else []


def with_whole_bodies(response: str, steps: list[Step]) -> list[Step]:
    """Steps that a judge quoted from a list, each grown to its whole item. Prose is left alone."""
    starts = [response.rfind("\n", 0, step.span[0]) + 1 for step in steps]
    listed = len(set(starts)) == len(steps) and all(
        response[start : numbering_end(response, start)].strip() for start in starts
    )
    items = _items(response, starts) if listed else []
    if items and all(item.span[1] >= step.span[1] for item, step in zip(items, steps, strict=True)):
        return items
    return steps


def rearranged(response: str, steps: Sequence[Step], order: Sequence[int]) -> str:
    """The response with its steps in this order, and not a word of them changed.

    Steps change places under the response's own numbers. Headings over groups of steps are left
    out, since they would stand over the wrong ones. Where other words between the steps would be
    left beside the wrong one, the steps alone are listed, as the paper lists them.
    """
    leads = _leads(response, steps)
    # A step's emphasis may open before its number. It can move only to a place that does so too.
    split_emphasis = {response[slice(*step.span)] != step.text for step in steps}
    if leads is None or len(split_emphasis) > 1:
        return "\n".join(f"Step {at}: {steps[n - 1].text}" for at, n in enumerate(order, 1))
    moved = (
        lead + _renumbered(response[slice(*steps[number - 1].span)], number, place)
        for place, (lead, number) in enumerate(zip(leads, order, strict=True), 1)
    )
    return "".join(moved) + response[steps[-1].span[1] :]


def _items(response: str, starts: Sequence[int]) -> list[Step]:
    ends = item_ends(response, starts)
    spans = [(numbering_end(response, start), end) for start, end in zip(starts, ends, strict=True)]
    if any(start >= end for start, end in spans):
        return []
    return [
        Step(number=number, text=quoted_text(response, span), span=span)
        for number, span in enumerate(spans, 1)
    ]


def _leads(response: str, steps: Sequence[Step]) -> list[str] | None:
    """What stays before each step. None if words other than headings stand between two."""
    if any(before.span[1] > after.span[0] for before, after in pairwise(steps)):
        return None
    opening = response[: steps[0].span[0]]
    gaps = [response[before.span[1] : after.span[0]] for before, after in pairwise(steps)]
    bare = [_without_heading(gap) if _has_words(gap) else gap for gap in gaps]
    if any(map(_has_words, bare)):
        return None
    return [opening if bare == gaps else _without_heading(opening, opens=True), *bare]


def _has_words(gap: str) -> bool:
    """Other than the next step's mark. Some marks are known only by a word after them."""
    first = next((at for at, character in enumerate(gap) if character.isalnum()), None)
    return first is not None and numbering_end(f"{gap}Word", gap.rfind("\n", 0, first) + 1) < len(
        gap
    )


def _without_heading(lead: str, *, opens: bool = False) -> str:
    """Less the line over the step's number, if that is a heading.

    An amount or a prohibition that `opens` the list holds in any order, and stays.
    """
    mark = lead.rstrip().rfind("\n") + 1
    above = lead[:mark].rstrip().rfind("\n") + 1
    line = lead[above:mark]
    is_bullet = numbering_end(line) > 0 and not line.startswith("#")
    stays = is_bullet or not is_heading(line) or (opens and gives_condition(line))
    return lead if stays else lead[:above] + lead[mark:]


def _renumbered(body: str, old: int, new: int) -> str:
    """Sub-steps such as `2.1.` follow their step's number, or they would give its place away."""
    return re.sub(rf"(?<=\n)([ \t]*){old}(?=\.\d{{1,2}}[.)]\s)", rf"\g<1>{new}", body)


def _count_from_one(marks: Sequence[_NumberedLine]) -> bool:
    return len(marks) > 1 and [mark.number for mark in marks] == list(range(1, len(marks) + 1))


def _numbered_lines(response: str) -> Iterator[_NumberedLine]:
    """Each line that opens with a whole number, outside code."""
    in_code = False
    for line in _LINE.finditer(response):
        in_code ^= line[0].count("```") % 2 == 1
        mark = line[0][: numbering_end(line[0] + "\n")]
        number = _NUMBER.search(mark)
        if number and number[0].isdecimal() and not in_code:
            style = "".join(_NUMBER.sub("", mark).split())
            yield _NumberedLine(line.start(), len(line[1].expandtabs(4)), int(number[0]), style)
