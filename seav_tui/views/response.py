"""The response, with stretches of it highlighted."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Mark, Page, Paragraph

HIGHLIGHT = "highlight"
"""The key of a style's meta that holds the item's number. A screen tints such text."""
LEFT_OUT = glyphs.Look("!", glyphs.DOUBTFUL.style, "not checked")

_LONGEST_NUMBERING = 20


class Highlight(NamedTuple):
    item: int
    span: tuple[int, int]
    """Offsets into the raw judged text."""
    look: glyphs.Look


def response_page(
    reading: ShownRecord,
    highlights: Iterable[Highlight] = (),
    unchecked: Sequence[tuple[int, int]] = (),
) -> Page:
    """Each highlight is tagged with its number: in the margin, or inline where lines are shared."""
    raw = reading.response
    turns = raw != reading.record.sample.response
    page = Page("Response, with the assistant's earlier turns" if turns else "Response")
    ordered = sorted(highlights, key=lambda each: each.span)
    digits = max((len(str(each.item)) for each in ordered), default=0)
    if reading.hidden or not raw.strip():
        page.add((glyphs.HIDDEN if reading.hidden else "The response is empty.", glyphs.MUTED))
        for each in ordered:
            page.entry(tag(each.item, each.look, digits), Text(each.look.word), item=each.item)
        return page

    in_margin = all("\n" in raw[a.span[0] : b.span[0]] for a, b in pairwise(ordered))
    text, marks, position = Text(), [], 0
    for item, (start, end), look in ordered:
        # Making text safe changes its length, so it is sliced first.
        start = min(max(start, position), len(raw))
        text.append_text(_between(raw, position, start, unchecked))
        begins = len(text)
        if not in_margin:
            text.append(f"{item}{look.glyph}", f"bold {look.style}").append(" ")
        position = max(start, end)
        style = Style.parse(look.style) + Style(meta={HIGHLIGHT: item})
        text.append_text(literal(raw[start:position], style))
        marks.append(Mark(item, begins, len(text)))
    text.append_text(_between(raw, position, len(raw), unchecked))

    if ordered and in_margin:
        if all(_numbers_itself(raw, each) for each in ordered):
            digits = 0
        margin = {each.item: tag(each.item, each.look, digits) for each in ordered}
        page.blocks.append(
            Paragraph(
                text, hang=Text(" " * margin[ordered[0].item].cell_len), marks=marks, margin=margin
            )
        )
    else:
        page.blocks.append(Paragraph(text, marks=marks))
    return page


def _between(raw: str, start: int, end: int, unchecked: Sequence[tuple[int, int]]) -> Text:
    """Text that is in no highlight. What should have been checked is marked."""
    text = Text()
    for first, last in unchecked[
        bisect_left(unchecked, (start, 0)) : bisect_left(unchecked, (end, 0))
    ]:
        text.append_text(literal(raw[start:first]))
        text.append(f"[{LEFT_OUT.word}]", f"bold {LEFT_OUT.style}").append(" ")
        text.append_text(literal(raw[first : (start := min(last, end))], LEFT_OUT.style))
    return text.append_text(literal(raw[start:end]))


def tag(number: int, look: glyphs.Look, digits: int) -> Text:
    """`3 ✓ `, or with no digits `✓ `."""
    return Text.assemble((f"{number:>{digits}} " if digits else "", glyphs.MUTED), look.mark(), " ")


def _numbers_itself(raw: str, highlight: Highlight) -> bool:
    start = highlight.span[0]
    opening = raw[max(0, start - _LONGEST_NUMBERING) : start].rpartition("\n")[2]
    return re.findall(r"\d+", opening) == [str(highlight.item)]
