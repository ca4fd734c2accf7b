"""A report for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from seav_tui.display import glyphs
from seav_tui.report.blocks import Bar, Block, Bullets, Grid, Heading, Paragraph
from seav_tui.report.fitting import filled_columns, plain, side_by_side

BAR_WIDTH = 16
NAME_WIDTH = 30
PROSE_WIDTH = 80


def print_blocks(blocks: Iterable[Block], console: Console) -> None:
    previous: Block | None = None
    for block in blocks:
        if previous and not isinstance(previous, Heading):
            console.print()
        for part in _drawn(block, console):
            console.print(part)
        previous = block


def _drawn(block: Block, console: Console) -> Iterator[RenderableType]:
    match block:
        case Heading(text, level):
            yield Text(plain(text), f"bold {glyphs.ACCENT}" if level == 1 else glyphs.HEADING)
        case Paragraph(text, style):
            yield from _wrapped(text, style, console)
        case Bullets(items, glyph, style):
            for item in items:
                yield from _wrapped(item, style, console, lead=f"{glyph} ")
        case Grid():
            for number, table in enumerate(_tables(block, console.width)):
                yield from ("", table) if number else (table,)


def _wrapped(text: str, style: str, console: Console, lead: str = "") -> Iterator[Text]:
    width = max(1, min(console.width, PROSE_WIDTH) - len(lead))
    for number, line in enumerate(Text(plain(text)).wrap(console, width)):
        yield Text((" " * len(lead) if number else lead) + line.plain.rstrip(), style)


def _tables(grid: Grid, width: int) -> Iterator[Table]:
    """A table too wide for the terminal is continued below, so that no figure is cut."""
    columns = filled_columns(grid, lambda cell: cell != "")
    drawn = [[_cell(cell) for cell in column] for column in columns]
    widths = [min(NAME_WIDTH, max(cell.cell_len for cell in column)) for column in drawn]
    for part in side_by_side(widths, grid.names, width):
        table = Table(box=None, pad_edge=False, header_style=glyphs.MUTED)
        for index in part:
            left = index < grid.names or isinstance(columns[index][1], Bar)
            table.add_column(
                drawn[index][0],
                justify="left" if left else "right",
                max_width=widths[index],
                overflow="fold",
            )
        for row in list(zip(*(drawn[index] for index in part), strict=True))[1:]:
            table.add_row(*row)
        yield table


def _cell(cell: str | Bar) -> Text:
    if isinstance(cell, str):
        return Text(plain(cell))
    if cell.share is None:
        return Text()
    low, high = (round(end * BAR_WIDTH) for end in cell.interval or (cell.share, cell.share))
    filled = max(round(cell.share * BAR_WIDTH), cell.share > 0)
    low, high = min(low, filled), max(high, filled)
    rest = "·" * (BAR_WIDTH - high) if cell.interval else ""
    return Text.assemble(
        ("█" * low + "▓" * (filled - low) + "░" * (high - filled), glyphs.SUCCESS.style),
        (rest, glyphs.MUTED),
    )
