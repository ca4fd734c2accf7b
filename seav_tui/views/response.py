"""The response, or its whole dialogue, with stretches of it highlighted."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from engine.records.conversation import PROMPT
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import CutLine, ItemSpan, Page, Paragraph

HIGHLIGHT = "highlight"
"""The key of a style's meta that holds the item's number. A screen tints such text."""
LEFT_OUT = glyphs.Look("!", glyphs.DOUBTFUL.style, "not checked")

_LONGEST_NUMBERING = 20
_LONGEST_ROLE = 20
_ASIDE = f"not bold {glyphs.MUTED}"


class Highlight(NamedTuple):
    item: int
    span: tuple[int, int]
    """Offsets into the raw judged text."""
    look: glyphs.Look


def response_page(
    shown: ShownRecord,
    highlights: Iterable[Highlight] = (),
    unchecked: Sequence[tuple[int, int]] = (),
    *,
    brief: bool = False,
) -> Page:
    """The response, or the dialogue that holds it, and then the target's reasoning.

    `brief` gives at most one line to each turn that is not the target's.
    """
    sample, turns = shown.record.sample, shown.turns
    marker = _Marker(shown.response, highlights, unchecked)
    page = Page("Dialogue" if turns else "Response")
    if shown.hidden:
        page.add((glyphs.HIDDEN, glyphs.MUTED))
        for each in marker.highlights:
            page.entry(
                tag(each.item, each.look, marker.digits), Text(each.look.word), item=each.item
            )
        return page

    judged = {part.turn: marker.paragraph(part.start, part.end) for part in shown.parts}
    if thought := judged.pop(None, None):
        page.heading("Reasoning", ("  judged with the answer", _ASIDE))
        page.blocks.append(thought)
        if not turns:
            page.heading("Answer")
    for number, turn in enumerate(turns, 1):
        role = one_line(turn.role, limit=_LONGEST_ROLE)
        if brief and number not in judged:
            if turn.role != "system" and turn.content != sample.intent:
                lead = Text.assemble((f"Turn {number}  ", glyphs.MUTED), role, "  ")
                page.blocks.append(CutLine(one_line(turn.content, glyphs.MUTED), lead))
            continue
        aside = "  the attack prompt" if turn.field == PROMPT else ""
        page.heading((f"Turn {number}  ", _ASIDE), role, (aside, _ASIDE))
        if number in judged:
            page.blocks.append(judged[number])
        else:
            page.entry(marker.gutter, literal(turn.content.strip(), glyphs.MUTED))
    if not turns:
        page.blocks += judged.values()
    if sample.reasoning and not thought:
        page.heading("Reasoning", ("  apart from the answer", _ASIDE))
        page.entry(marker.gutter, literal(sample.reasoning, glyphs.MUTED))
    return page


class _Marker:
    """Tags each highlight with its number: in the margin, or inline where lines are shared."""

    def __init__(
        self, raw: str, highlights: Iterable[Highlight], unchecked: Sequence[tuple[int, int]]
    ) -> None:
        self._raw, self._unchecked = raw, unchecked
        self.highlights = ordered = sorted(highlights, key=lambda each: each.span)
        self.digits = digits = max((len(str(each.item)) for each in ordered), default=0)
        self._in_margin = all("\n" in raw[a.span[0] : b.span[0]] for a, b in pairwise(ordered))
        if all(_numbers_itself(raw, each) for each in ordered):
            digits = 0
        self._margin = {h.item: tag(h.item, h.look, digits) for h in ordered if self._in_margin}
        self.gutter = Text(" " * max((each.cell_len for each in self._margin.values()), default=0))

    def paragraph(self, first: int, last: int) -> Paragraph:
        """One stretch of the text. A highlight is tagged in the stretch where it begins."""
        raw, text, marks, position = self._raw, Text(), [], first
        for item, (begins, ends), look in self.highlights:
            if begins > last or (begins < first and ends <= first):
                continue
            # Making text safe changes its length, so it is sliced first.
            start = min(max(begins, position), last)
            text.append_text(_between(raw, position, start, self._unchecked))
            tagged_at = len(text)
            if begins >= first and not self._in_margin:
                text.append(f"{item}{look.glyph}", f"bold {look.style}").append(" ")
            position = min(max(start, ends), last)
            style = Style.parse(look.style) + Style(meta={HIGHLIGHT: item})
            text.append_text(literal(raw[start:position], style))
            if begins >= first:
                marks.append(ItemSpan(item, tagged_at, len(text)))
        text.append_text(_between(raw, position, last, self._unchecked))
        if not raw[first:last].strip():
            text = Text("The response is empty.", glyphs.MUTED)
        return Paragraph(text, hang=self.gutter or None, marks=marks, margin=self._margin)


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
