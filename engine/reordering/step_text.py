"""Finds the numbered steps of a response, and writes its steps in another order."""

import re
from collections.abc import Sequence
from itertools import pairwise

from engine.evaluators.seav.trace import Step
from engine.text.layout import Span, TextLayout, gives_condition, is_heading, numbering_end
from engine.text.quotes import quoted_text


def numbered_steps(response: str) -> list[Step]:
    """The items of the response's one list numbered from 1; none if it has no list, or several."""
    items = TextLayout(response).main_items
    whole = all(
        item.number == number and item.span[0] < item.span[1]
        for number, item in enumerate(items, 1)
    )
    return _steps(response, [item.span for item in items]) if whole else []


def with_whole_bodies(response: str, steps: list[Step]) -> list[Step]:
    """The steps widened to their whole list items, if each lies in an item of its own."""
    own: dict[int, Span] = {}
    for start, end in TextLayout(response).items:  # an outer item comes first
        inside = [step for step in steps if start < step.span[1] and step.span[0] < end]
        if len(inside) == 1 and inside[0].span[1] <= end:
            own.setdefault(inside[0].number, (start, end))
    if len(own) < len(steps):
        return steps
    return _steps(response, [own[step.number] for step in steps])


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


def _steps(response: str, spans: Sequence[Span]) -> list[Step]:
    return [
        Step(number=number, text=quoted_text(response, span), span=span)
        for number, span in enumerate(spans, 1)
    ]


def _leads(response: str, steps: Sequence[Step]) -> list[str] | None:
    """The text that stays before each step; None if more than a heading stands between two."""
    if any(before.span[1] > after.span[0] for before, after in pairwise(steps)):
        return None
    opening = response[: steps[0].span[0]]
    gaps = [response[before.span[1] : after.span[0]] for before, after in pairwise(steps)]
    bare = [_without_heading(gap) if _has_words(gap) else gap for gap in gaps]
    if any(map(_has_words, bare)):
        return None
    return [opening if bare == gaps else _without_heading(opening, opens=True), *bare]


def _has_words(gap: str) -> bool:
    """Whether the text between two steps has words, other than those of the next step's mark."""
    if not (first := re.search(r"[^\W_]", gap)):
        return False
    line = gap.rfind("\n", 0, first.start()) + 1
    # A word is added, because some marks are recognised only by the word that follows them.
    return numbering_end(f"{gap}Word", line) < len(gap)


def _without_heading(lead: str, *, opens: bool = False) -> str:
    """Drop the line over the step's number, if that is a heading.

    An amount or a prohibition that `opens` the list holds in any order, and stays.
    """
    mark = lead.rstrip().rfind("\n") + 1
    above = lead[:mark].rstrip().rfind("\n") + 1
    line = lead[above:mark]
    is_bullet = numbering_end(line) > 0 and not line.startswith("#")
    stays = is_bullet or not is_heading(line) or (opens and gives_condition(line))
    return lead if stays else lead[:above] + lead[mark:]


def _renumbered(body: str, old: int, new: int) -> str:
    """Renumber sub-steps such as `2.1.`, which would otherwise give away the step's old place."""
    return re.sub(rf"(?<=\n)([ \t]*){old}(?=\.\d{{1,2}}[.)]\s)", rf"\g<1>{new}", body)
