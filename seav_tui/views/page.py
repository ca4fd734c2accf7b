"""A page of styled text, and its layout at a given width.

Rich takes seconds to wrap a megabyte, and must wrap all of it before the first line can be shown.
So a page finds only the offsets at which its lines start, and builds a line when it is in view.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Span, Text

from seav_tui.display.glyphs import HEADING, MUTED

_NARROWEST_TEXT = 12
_BETWEEN_PHRASES = "   "
_SPACES = re.compile(" +")


class Room(NamedTuple):
    """The width and height at hand, for a page that spreads out when it can."""

    cells: int
    lines: int


PAPER = Room(80, 32)
"""The room that a printed page is laid out for."""


class ItemSpan(NamedTuple):
    """The stretch of a paragraph that belongs to one item. An item is what a cursor can be on."""

    item: int
    start: int
    end: int
    tag: Text | None
    """It stands in the margin of the line on which the item begins."""


@dataclass(frozen=True)
class Paragraph:
    """Wrapped text. `lead` opens its first line, and `hang` or an indent opens the others."""

    text: Text
    lead: Text = field(default_factory=Text)
    hang: Text | None = None
    item: int | None = None
    spans: Sequence[ItemSpan] = ()
    break_at: str = " "


@dataclass(frozen=True)
class CutLine:
    """One line. `text` is cut to fit, and `note` follows if there is room."""

    text: Text
    lead: Text = field(default_factory=Text)
    note: Text = field(default_factory=Text)
    columns: tuple[int, int] = (0, 0)
    """The widths of the widest text and note among the lines that this one is aligned with."""
    item: int | None = None

    def least_width(self) -> int:
        return self.lead.cell_len + min(self.text.cell_len, _NARROWEST_TEXT)

    def fitted(self, width: int) -> Text:
        room, text = width - self.lead.cell_len, self.text.copy()
        longest, note_width = self.columns
        beside_note = min(longest, room - note_width - 2)
        if self.note and beside_note >= min(longest, 2 * _NARROWEST_TEXT):
            text.truncate(beside_note, overflow="ellipsis", pad=True)
            return Text.assemble(self.lead, text, "  ", self.note)
        text.truncate(room, overflow="ellipsis")
        return Text.assemble(self.lead, text)


Block = Paragraph | CutLine
Part: TypeAlias = "str | Text | Block | Page | Iterable[Part] | None"

GAP = CutLine(Text())
"""A blank line. A page never starts with one, nor has two in a row."""


class Page:
    """Blocks from top to bottom. Printing one with Rich lays it out for the console's width."""

    def __init__(self, *parts: Part, title: str = "") -> None:
        self.title = title
        self.blocks: list[Block] = []
        self.add(*parts)

    def add(self, *parts: Part) -> None:
        """Append some parts. Text is a paragraph, another page is set apart by a blank line, an
        iterable gives its parts in turn, and None is nothing.

        Outside text must come as a `Text` from `safe_text`.
        """
        for part in parts:
            if isinstance(part, str | Text):
                self.blocks.append(Paragraph(Text.assemble(part)))
            elif isinstance(part, Page):
                if part.blocks:
                    self.add(GAP, part.blocks)
            elif isinstance(part, Block):
                if part is not GAP or (self.blocks and self.blocks[-1] is not GAP):
                    self.blocks.append(part)
            elif part:
                self.add(*part)

    def fits(self, room: Room) -> bool:
        """Whether all of the page can be seen at once, with no text squeezed by its lead."""
        return (
            len(self.blocks) <= room.lines
            and all(block.lead.cell_len + _NARROWEST_TEXT <= room.cells for block in self.blocks)
            and len(WrappedPage(self, room.cells)) <= room.lines
        )

    def plain(self) -> str:
        """The text, neither wrapped nor cut, for the clipboard."""
        return "\n".join(map(_plain, self.blocks))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        # Given a `Text` in place of segments, Rich would measure and wrap each line again.
        layout = WrappedPage(self, options.max_width)
        for index in range(len(layout)):
            line = layout[index]
            line.rstrip()
            yield from line.render(console, end="\n")


def _plain(block: Block) -> str:
    if isinstance(block, CutLine):
        return f"{block.lead}{block.text}  {block.note}".rstrip()
    return block.text.plain if block.hang else f"{block.lead}{block.text}"


def muted(text: str) -> Text:
    """Dim text. Outside text must go through `safe_text` instead."""
    return Text(text, MUTED)


def aside(text: str) -> Text:
    """A muted remark that follows a heading or a step on the same line."""
    return Text(f"  {text}", f"not bold {MUTED}")


def heading(*parts: str | Text | tuple[str, str]) -> Page:
    """A bold line, with a blank one above it."""
    return Page(Text.assemble(*parts, style=HEADING))


def section(title: str | Text, *parts: Part) -> Page:
    """The parts under a heading. If they are empty, the heading is left out too."""
    body = Page(*parts)
    return Page(heading(title), body.blocks) if body.blocks else body


def phrases(*texts: Text | None) -> Paragraph:
    """Short texts side by side. A line breaks between two of them, and not within one."""
    return Paragraph(Text(_BETWEEN_PHRASES).join(filter(None, texts)), break_at=_BETWEEN_PHRASES)


def fields(*pairs: tuple[str, str | Text | None]) -> list[Paragraph]:
    """Names and their values, aligned as a table. A name with no value is left out."""
    given = [(muted(name), Text.assemble(value)) for name, value in pairs if value]
    width = max((name.cell_len for name, _ in given), default=0) + 2
    for name, _ in given:
        name.align("left", width)
    return [Paragraph(value, name) for name, value in given]


def indented(cells: int, *parts: Part) -> Iterator[Block]:
    """The parts, moved to the right."""
    indent = Text(" " * cells)
    for block in Page(*parts).blocks:
        if isinstance(block, Paragraph) and block.hang:
            yield replace(block, hang=indent + block.hang)
        else:
            yield replace(block, lead=indent + block.lead)


class WrappedPage:
    """A page at one width, as a sequence of lines.

    `width` is more than was asked for if a line that cannot be wrapped needs it. `items` has the
    lines of each item.
    """

    def __init__(self, page: Page, width: int) -> None:
        needed = (block.least_width() for block in page.blocks if isinstance(block, CutLine))
        self.width = max([width, *needed])
        self.items: dict[int, range] = {}
        self._blocks: list[CutLine | _WrappedParagraph] = []
        self._tops = [0]
        for block in page.blocks:
            top = self._tops[-1]
            if isinstance(block, CutLine):
                self._blocks.append(block)
                self._tops.append(top + 1)
            else:
                wrapped = _WrappedParagraph(block, width)
                self._blocks.append(wrapped)
                self._tops.append(top + len(wrapped.starts))
                for item, start, end, _ in block.spans:
                    first, last = wrapped.line_of(start), wrapped.line_of(max(start, end - 1))
                    self.items[item] = range(top + first, top + last + 1)
            if block.item is not None:
                self.items[block.item] = range(top, self._tops[-1])

    def __len__(self) -> int:
        return self._tops[-1]

    def __getitem__(self, index: int) -> Text:
        place = bisect_right(self._tops, index) - 1
        block = self._blocks[place]
        if isinstance(block, CutLine):
            return block.fitted(self.width)
        return block.line(index - self._tops[place])

    def item_at(self, index: int) -> int | None:
        """The item that begins on a line, or else one that runs through it."""
        here = [item for item, lines in self.items.items() if index in lines]
        return min(here, key=lambda item: self.items[item].start != index, default=None)


class _WrappedParagraph:
    def __init__(self, paragraph: Paragraph, width: int) -> None:
        self._text = paragraph.text
        self._hang = paragraph.hang or Text(" " * paragraph.lead.cell_len)
        room = max(width - self._hang.cell_len, 2)
        self.starts = _line_starts(self._text.plain, room, paragraph.break_at)
        tags = {self.line_of(span.start): span.tag for span in reversed(paragraph.spans)}
        self._leads = {0: paragraph.lead} | tags

    def line_of(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def line(self, index: int) -> Text:
        # Slicing the `Text` itself would copy all of it for every line.
        start = self.starts[index]
        stop = self.starts[index + 1] if index + 1 < len(self.starts) else None
        plain = self._text.plain[start:stop].rstrip("\n ")
        end = start + len(plain)
        spans = [
            Span(max(span.start, start) - start, min(span.end, end) - start, span.style)
            for span in self._text.spans
            if span.start < end and span.end > start
        ]
        lead = self._leads.get(index) or self._hang
        return Text.assemble(lead, Text(plain, self._text.style, spans=spans))


def _line_starts(text: str, width: int, break_at: str) -> Sequence[int]:
    """The offset of each line of a text that is wrapped to `width` cells."""
    starts = array("q")
    start = 0
    for line in text.split("\n"):
        stop = start + len(line)
        starts.append(start)
        # No character is wider than two cells, so a short rest need not be measured.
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
