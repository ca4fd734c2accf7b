"""A report's text as plain blocks. Any string may hold outside text: each form escapes all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import TypeVar

from seav_tui.display import glyphs

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str
    style: str = ""
    """For a terminal."""


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str]
    glyph: str = "·"
    style: str = ""


@dataclass(frozen=True, slots=True)
class Bar:
    """A share and its interval. Only a terminal draws it."""

    share: float | None
    interval: Sequence[float] | None = None


@dataclass(frozen=True, slots=True)
class Grid:
    """A table whose first `names` columns say what a row is about; the rest are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Bar]]
    names: int = 1


Block = Heading | Paragraph | Bullets | Grid


def note(text: str) -> Paragraph:
    return Paragraph(text, glyphs.MUTED)


def grid(
    rows: Mapping[str, T], cells: Mapping[str, Callable[[T], str | int]], title: str = "column"
) -> Grid:
    """A row for each name, and a column for each way to read a cell from what is named."""

    def shown(value: str | int) -> str:
        return f"{value:,}" if isinstance(value, int) else value

    return Grid(
        [title, *cells],
        [[name, *(shown(cell(row)) for cell in cells.values())] for name, row in rows.items()],
    )


def filled(blocks: Iterable[Block]) -> list[Block]:
    """Without those that have nothing to say."""

    def content(block: Block) -> Sized:
        if isinstance(block, Grid):
            return block.rows
        return block.items if isinstance(block, Bullets) else block.text

    return [block for block in blocks if content(block)]
