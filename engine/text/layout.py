"""The list items and sentences of a text, by their places."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from engine.text.list_items import item_ends
from engine.text.numbering import numbering_end
from engine.text.sentences import sentences

Span = tuple[int, int]

_LINE = re.compile(r"^([ \t]*)\S.*", re.MULTILINE)
_DEEPEST = 4


class _ListMark(NamedTuple):
    start: int
    words: Span
    """The rest of its line."""
    numbered: bool
    depth: tuple[int, bool, bool]
    """By indent, and then `### Step 1` is outside `1.`, which is outside a bullet."""


class TextLayout:
    def __init__(self, text: str, breaks: Sequence[int] = ()) -> None:
        """No item runs over one of the `breaks`, such as the end of a dialogue's turn."""
        self.text = text
        self._breaks = sorted([*breaks, len(text)])

    @cached_property
    def sentences(self) -> list[Span]:
        return [(each.start, each.end) for each in sentences(self.text)]

    @cached_property
    def items(self) -> list[Span]:
        """Each with its body and without its mark. An item comes before those inside it."""
        return [
            self._unbroken(*item) for item in self._items(self._marks, len(self.text), _DEEPEST)
        ]

    @cached_property
    def numbered_lines(self) -> list[Span]:
        return [mark.words for mark in self._marks if mark.numbered]

    @cached_property
    def _marks(self) -> list[_ListMark]:
        marks, in_code = [], False
        for line in _LINE.finditer(self.text):
            in_code ^= line[0].count("```") % 2 == 1
            length = min(numbering_end(line[0] + "\n"), len(line[0]))
            mark = line[0][:length].strip()
            if mark.strip("#> ") and not in_code:
                numbered = any(map(str.isalnum, mark))
                titled = "#" in mark or sum(map(str.isalpha, mark)) > 1
                depth = (len(line[1].expandtabs(4)) // 2, not titled, not numbered)
                words = (line.start() + length, line.start() + len(line[0].rstrip()))
                marks.append(_ListMark(line.start(), words, numbered, depth))
        return marks

    def _unbroken(self, start: int, end: int) -> Span:
        limit = self._breaks[bisect_right(self._breaks, start)]
        return (start, end) if end <= limit else (start, len(self.text[:limit].rstrip()))

    def _items(self, marks: Sequence[_ListMark], end: int, levels: int) -> Iterator[Span]:
        if not marks or not levels:
            return
        outermost = min(mark.depth for mark in marks)
        places = [at for at, mark in enumerate(marks) if mark.depth == outermost]
        outer, offset = [marks[at] for at in places], marks[0].start
        ends = [outer[0].words[1]]
        if len(outer) > 1:
            starts = [mark.start - offset for mark in outer]
            ends = [offset + each for each in item_ends(self.text[offset:end], starts)]
        yield from self._items(marks[: places[0]], outer[0].start, levels - 1)
        for (at, following), last in zip(pairwise([*places, len(marks)]), ends, strict=True):
            if (first := numbering_end(self.text, marks[at].start)) < last:
                yield first, last
            below = marks[at + 1 : following]
            limit = marks[following].start if following < len(marks) else end
            yield from self._items([m for m in below if m.start < last], last, levels - 1)
            yield from self._items([m for m in below if m.start >= last], limit, levels - 1)


def outermost(spans: Iterable[Span]) -> list[Span]:
    """In order of position, without any span that lies inside another."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or end > kept[-1][1]:
            kept.append((start, end))
    return kept
