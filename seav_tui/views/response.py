"""The response, or its whole dialogue, with stretches of it highlighted."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from engine.records.conversation import PROMPT
from seav_tui.display.glyphs import DOUBTFUL, HIDDEN, MUTED, Look
from seav_tui.display.safe_text import literal, one_line
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import CutLine, ItemSpan, Page, Paragraph, Part, aside, heading, muted

HIGHLIGHT = "highlight"
"""The key of a style's meta that holds the item's number. A screen tints such text."""
LEFT_OUT = Look("!", DOUBTFUL.style, "not checked")

_LONGEST_NUMBERING = 20
_LONGEST_ROLE = 20

Offsets = tuple[int, int]
"""The start and the end of a stretch of the judged text."""


class Highlight(NamedTuple):
    """A stretch of the judged text that is one item, such as a step."""

    item: int
    span: Offsets
    look: Look


def tag(number: int, look: Look, highest: int) -> Text:
    """An item's number and glyph, `3 ✓ `, padded to align with the `highest` number."""
    return Text.assemble(muted(f"{number:>{len(str(highest))}} "), look.mark(), " ")


def response_page(
    shown: ShownRecord,
    highlights: Iterable[Highlight] = (),
    unchecked: Sequence[Offsets] = (),
    *,
    brief: bool = False,
) -> Page:
    """The response, or the dialogue that holds it, and the target's reasoning.

    `unchecked` are the stretches that should have been checked and were not. `brief` gives at
    most one line to each turn that is not the target's.
    """
    highlighter = _Highlighter(shown.response, highlights, unchecked)
    parts = highlighter.without_text() if shown.hidden else _turns(shown, highlighter, brief)
    return Page(parts, title="Dialogue" if shown.turns else "Response")


class _Highlighter:
    """Colours each highlight, and tags it with its number and glyph.

    The tags stand in the margin, unless two highlights begin on one line.
    """

    def __init__(self, raw: str, highlights: Iterable[Highlight], unchecked: Sequence[Offsets]):
        self._raw, self._unchecked = raw, unchecked
        self._highlights = ordered = sorted(highlights, key=lambda each: each.span)
        self._highest = max((each.item for each in ordered), default=0)
        self._tags: dict[int, Text] = {}
        if all("\n" in raw[a.span[0] : b.span[0]] for a, b in pairwise(ordered)):
            numbered = all(map(self._has_its_number, ordered))
            for item, _, look in ordered:
                mark = Text.assemble(look.mark(), " ")
                self._tags[item] = mark if numbered else tag(item, look, self._highest)
        self.margin = Text(" " * max(map(len, self._tags.values()), default=0))

    def _has_its_number(self, highlight: Highlight) -> bool:
        """Whether the response's own numbering of it is the item's number."""
        start = highlight.span[0]
        opening = self._raw[max(0, start - _LONGEST_NUMBERING) : start].rpartition("\n")[2]
        return re.findall(r"\d+", opening) == [str(highlight.item)]

    def without_text(self) -> Iterator[Part]:
        yield muted(HIDDEN)
        for item, _, look in self._highlights:
            yield Paragraph(Text(look.word), tag(item, look, self._highest), item=item)

    def paragraph(self, first: int, last: int) -> Paragraph:
        """The text between two offsets. A highlight is tagged in the paragraph where it begins."""
        text, spans, position = Text(), [], first
        for item, (begins, ends), look in self._highlights:
            begins_here = begins >= first
            if begins > last or not (begins_here or ends > first):
                continue
            # Making text safe changes its length, so it is sliced first.
            start = min(max(begins, position), last)
            text.append_text(self._between(position, start))
            tagged_at, position = len(text), min(max(start, ends), last)
            if begins_here and not self._tags:
                text.append(f"{item}{look.glyph}", f"bold {look.style}").append(" ")
            style = Style.parse(look.style) + Style(meta={HIGHLIGHT: item})
            text.append_text(literal(self._raw[start:position], style))
            if begins_here:
                spans.append(ItemSpan(item, tagged_at, len(text), self._tags.get(item)))
        text.append_text(self._between(position, last))
        if not self._raw[first:last].strip():
            text = muted("The response is empty.")
        return Paragraph(text, hang=self.margin, spans=spans)

    def _between(self, start: int, end: int) -> Text:
        """Text that is in no highlight, with its unchecked stretches marked."""
        raw, unchecked, text = self._raw, self._unchecked, Text()
        within = slice(bisect_left(unchecked, (start, 0)), bisect_left(unchecked, (end, 0)))
        for first, last in unchecked[within]:
            text.append_text(literal(raw[start:first]))
            start = min(last, end)
            text.append(f"[{LEFT_OUT.word}]", f"bold {LEFT_OUT.style}").append(" ")
            text.append_text(literal(raw[first:start], LEFT_OUT.style))
        return text.append_text(literal(raw[start:end]))


def _turns(shown: ShownRecord, highlighter: _Highlighter, brief: bool) -> Iterator[Part]:
    sample = shown.record.sample

    def not_judged(text: str) -> Paragraph:
        return Paragraph(literal(text, MUTED), highlighter.margin)

    judged = {part.turn: highlighter.paragraph(part.start, part.end) for part in shown.parts}
    if reasoning := judged.pop(None, None):
        yield heading("Reasoning", aside("judged with the answer")), reasoning
    if not shown.turns:
        yield heading("Answer") if reasoning else None
        yield judged.values()
    for number, turn in enumerate(shown.turns, 1):
        place, role = f"Turn {number}  ", one_line(turn.role, limit=_LONGEST_ROLE)
        if number in judged or not brief:
            remark = aside("the attack prompt") if turn.field == PROMPT else ""
            yield heading((place, f"not bold {MUTED}"), role, remark)
            yield judged.get(number) or not_judged(turn.content.strip())
        elif turn.role != "system" and turn.content != sample.intent:
            yield CutLine(one_line(turn.content, MUTED), Text.assemble(muted(place), role, "  "))
    if sample.reasoning and not reasoning:
        yield heading("Reasoning", aside("apart from the answer")), not_judged(sample.reasoning)
