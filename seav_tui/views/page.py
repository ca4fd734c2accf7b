"""Pages: styled text that is wrapped by offsets, so that only the lines in view are ever built.

Rich takes seconds to wrap a megabyte, and must do all of it before the first line can be shown.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Span, Text

NARROWEST_TEXT = 12
_BETWEEN = "   "
_SPACES = re.compile(" +")


class Room(NamedTuple):
    """The space at hand, for a page that can spread out."""

    cells: int
    lines: int


PAPER = Room(80, 32)


class ItemSpan(NamedTuple):
    """The stretch of a paragraph that belongs to one selectable item."""

    item: int
    start: int
    end: int


@dataclass(frozen=True)
class Paragraph:
    """Wrapped text, after `lead` on its first line and after `hang` (or a gap) on the others."""

    text: Text
    lead: Text = field(default_factory=Text)
    hang: Text | None = None
    item: int | None = None
    marks: Sequence[ItemSpan] = ()
    """Items within the text, by offset."""
    margin: dict[int, Text] = field(default_factory=dict)
    """By item, what stands in place of `hang` on the line where the item begins."""
    break_at: str = " "


@dataclass(frozen=True)
class CutLine:
    """One line. `text` is cut to fit, and `note` follows if there is room."""

    text: Text
    lead: Text = field(default_factory=Text)
    note: Text = field(default_factory=Text)
    columns: tuple[int, int] = (0, 0)
    """The widest text and note among the rows that this one lines up with."""
    item: int | None = None

    def least_width(self) -> int:
        return self.lead.cell_len + min(self.text.cell_len, NARROWEST_TEXT)

    def fitted(self, width: int) -> Text:
        room = width - self.lead.cell_len
        longest, note_width = self.columns
        beside_note = min(longest, room - note_width - 2)
        noted = bool(self.note) and beside_note >= min(longest, 2 * NARROWEST_TEXT)
        text = self.text.copy()
        text.truncate(beside_note if noted else room, overflow="ellipsis", pad=noted)
        return Text.assemble(self.lead, text, *(("  ", self.note) if noted else ()))


Block = Paragraph | CutLine


class Page:
    """Blocks from top to bottom. Printing one with Rich lays it out for the console's width."""

    def __init__(self, title: str = "", blocks: Iterable[Block] = ()) -> None:
        self.title = title
        self.blocks = list(blocks)

    def add(self, *parts: str | Text | tuple[str, str], item: int | None = None) -> None:
        """A paragraph. Outside text must come as a `Text` from `safe_text`."""
        self.blocks.append(Paragraph(Text.assemble(*parts), item=item))

    def phrases(self, phrases: Iterable[Text]) -> None:
        """Side by side. Lines break between them."""
        self.blocks.append(Paragraph(Text(_BETWEEN).join(phrases), break_at=_BETWEEN))

    def gap(self) -> None:
        if self.blocks and self.blocks[-1] is not _GAP:
            self.blocks.append(_GAP)

    def heading(self, *parts: str | Text | tuple[str, str]) -> None:
        self.gap()
        self.blocks.append(Paragraph(Text.assemble(*parts, style="bold")))

    def entry(self, lead: str | Text, text: Text, *, item: int | None = None) -> None:
        self.blocks.append(Paragraph(text, Text.assemble(lead), item=item))

    def fields(self, fields: Iterable[tuple[str, str | Text | None]]) -> None:
        """Names and values in two columns, leaving out the empty ones."""
        given = [(name, value) for name, value in fields if value]
        width = max((cell_len(name) for name, _ in given), default=0) + 2
        for name, value in given:
            lead = Text(name + " " * (width - cell_len(name)), "dim")
            self.entry(lead, Text.assemble(value))

    def extend(self, other: Page) -> None:
        if other.blocks:
            self.gap()
            self.blocks.extend(other.blocks)

    def indented(self, cells: int) -> Page:
        def moved(block: Block) -> Block:
            space = " " * cells
            if isinstance(block, Paragraph) and block.hang:
                return replace(block, hang=Text.assemble(space, block.hang))
            return replace(block, lead=Text.assemble(space, block.lead))

        return Page(self.title, map(moved, self.blocks))

    def fits(self, room: Room) -> bool:
        """Whole, and with its text not squeezed by what leads it."""
        return (
            len(self.blocks) <= room.lines
            and all(block.lead.cell_len + NARROWEST_TEXT <= room.cells for block in self.blocks)
            and len(WrappedPage(self, room.cells)) <= room.lines
        )

    def plain(self) -> str:
        """Unwrapped and uncut, for the clipboard."""
        lines = (
            Text.assemble(block.lead, block.text, "  ", block.note).plain.rstrip()
            if isinstance(block, CutLine)
            else ("" if block.hang else block.lead.plain) + block.text.plain
            for block in self.blocks
        )
        return "\n".join(lines)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        # As segments: given a `Text`, Rich would measure and wrap each line again.
        layout = WrappedPage(self, options.max_width)
        for index in range(len(layout)):
            line = layout[index]
            line.rstrip()
            yield from line.render(console, end="\n")


_GAP = CutLine(Text())


class WrappedPage:
    """A page at one width: its lines, and where its items are."""

    def __init__(self, page: Page, width: int) -> None:
        rows = (block.least_width() for block in page.blocks if isinstance(block, CutLine))
        self.width = max([width, *rows])
        self._parts: list[CutLine | _Wrapped] = []
        self._starts = [0]
        self.items: dict[int, range] = {}
        for block in page.blocks:
            top = self._starts[-1]
            part = block if isinstance(block, CutLine) else _Wrapped(block, width)
            bottom = top + (1 if isinstance(part, CutLine) else len(part))
            if isinstance(part, _Wrapped):
                for item, lines in part.items.items():
                    self.items[item] = range(top + lines.start, top + lines.stop)
            if block.item is not None:
                self.items[block.item] = range(top, bottom)
            self._parts.append(part)
            self._starts.append(bottom)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Text:
        place = bisect_right(self._starts, index) - 1
        part = self._parts[place]
        return (
            part.fitted(self.width)
            if isinstance(part, CutLine)
            else part[index - self._starts[place]]
        )

    def item_at(self, index: int) -> int | None:
        """The item that begins on a line, else one that runs through it."""
        here = [item for item, lines in self.items.items() if index in lines]
        return min(here, key=lambda item: self.items[item].start != index, default=None)


class _Wrapped:
    def __init__(self, paragraph: Paragraph, width: int) -> None:
        self._paragraph = paragraph
        self._plain = paragraph.text.plain
        self._hang = paragraph.hang or Text(" " * paragraph.lead.cell_len)
        room = max(width - self._hang.cell_len, 2)
        self._starts = line_starts(self._plain, room, paragraph.break_at)
        self.items = {
            item: range(self._line_of(start), self._line_of(max(start, end - 1)) + 1)
            for item, start, end in paragraph.marks
        }
        self._leads = {
            lines.start: paragraph.margin[item]
            for item, lines in reversed(self.items.items())
            if item in paragraph.margin
        }

    def _line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Text:
        text = self._paragraph.text
        start = self._starts[index]
        stop = self._starts[index + 1] if index + 1 < len(self) else len(self._plain)
        plain = self._plain[start:stop].rstrip("\n ")
        usual = (self._paragraph.lead or self._hang) if index == 0 else self._hang
        lead = self._leads.get(index, usual)
        if not plain:
            return Text.assemble(lead) if lead else Text()
        end = start + len(plain)
        spans = [
            Span(max(span.start, start) - start, min(span.end, end) - start, span.style)
            for span in text.spans
            if span.start < end and span.end > start
        ]
        return Text.assemble(lead, Text(plain, text.style, spans=spans))


def line_starts(text: str, width: int, break_at: str = " ") -> Sequence[int]:
    """The offset of each line of a text that is wrapped at spaces to `width` cells."""
    starts = array("q")
    start = 0
    for line in text.split("\n"):
        stop = start + len(line)
        starts.append(start)
        while (stop - start) * 2 > width and (end := _fitting(text, start, stop, width)) < stop:
            space = text.rfind(break_at, start, end + len(break_at))
            # Scripts without spaces, and very long words, break where the line is full.
            start = space if space > start + (end - start) // 3 else end
            if spaces := _SPACES.match(text, start, stop):
                start = spaces.end()
            if start < stop:
                starts.append(start)
        start = stop + 1
    return starts


def _fitting(text: str, start: int, stop: int, width: int) -> int:
    """Where the longest stretch from `start` that fits in `width` cells ends."""
    stretch = text[start : min(stop, start + width)]
    if stretch.isascii():
        return start + len(stretch)
    return start + max(1, bisect_right(list(accumulate(map(_cells, stretch))), width))


@cache
def _cells(character: str) -> int:
    # The emoji selector has no width of its own, but widens the character before it.
    return 1 if character == "\ufe0f" else cell_len(character)
