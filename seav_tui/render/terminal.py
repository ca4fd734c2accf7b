"""A report for a terminal."""

import io
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from seav_tui.audit.blocks import Block, Bullets, Grid, Heading, ProseBlock, Title, written
from seav_tui.audit.figure import Figure
from seav_tui.display import glyphs
from seav_tui.render.tables import is_bars, plain, side_by_side, table_columns

_NARROWEST_BAR, _WIDEST_BAR = 8, 16
_NAME_WIDTH = 36
_FIGURE_WIDTH = 22
_PROSE_WIDTH = 80
_TEXT_WIDTH = 120
BAR_KEY = (
    "━━┿━●─┤ is a rate with its 95% interval, and ━━░░ a rate that unknown attempts could raise."
)
_TONES = {"judge": glyphs.ACCENT, "label": glyphs.NO_SUCCESS.style, "plain": ""}


def to_text(blocks: Iterable[Block]) -> str:
    """The blocks as text for a file, with no colour and as wide as an editor."""
    text = io.StringIO()
    console = Console(file=text, width=_TEXT_WIDTH, color_system=None, force_jupyter=False)
    print_blocks(blocks, console)
    return text.getvalue()


def print_blocks(blocks: Iterable[Block], console: Console) -> None:
    """Print the blocks, wrapped to the console's width."""
    console.print(Text("\n").join(lines(blocks, console)), soft_wrap=True)


def lines(blocks: Iterable[Block], console: Console) -> Iterator[Text]:
    """The blocks as styled lines, wrapped to the console's width."""
    previous: Block | None = None
    for block in written(blocks):
        if isinstance(block, Title):
            continue
        if previous and not _belongs_to(previous, block):
            yield Text()
        yield from _rendered(block, console)
        previous = block


def _belongs_to(above: Block, block: Block) -> bool:
    """No blank line comes after a heading, before a note, or between a table and its prose."""
    if isinstance(block, ProseBlock) and (isinstance(above, Grid) or block.style == glyphs.MUTED):
        return True
    return isinstance(above, Heading)


def _rendered(block: Block, console: Console) -> Iterator[Text]:
    match block:
        case Heading(text, level):
            style = f"bold {glyphs.ACCENT}" if level == 1 else glyphs.HEADING
            yield from _wrapped(text, style, console)
        case ProseBlock(text, style):
            yield from _wrapped(text, style, console)
        case Bullets(items, glyph, style):
            for item in items:
                yield from _wrapped(item, style, console, lead=f"{glyph} ")
        case Grid():
            yield from _table(block, console)


def _wrapped(text: str, style: str, console: Console, lead: str = "") -> Iterator[Text]:
    width = max(1, min(console.width, _PROSE_WIDTH) - len(lead))
    for number, line in enumerate(Text(plain(text)).wrap(console, width)):
        yield Text((" " * len(lead) if number else lead) + line.plain.rstrip(), style)


def _table(grid: Grid, console: Console) -> Iterator[Text]:
    """A table too wide for the terminal is continued below, so that no figure is cut.

    Rich's own table measures and wraps every cell, which takes a minute for a large report.
    """
    columns = table_columns(grid)
    texts = [[Text(plain(str(cell))) for cell in each] for each in columns if not is_bars(each)]
    widths = [_width(column, console.width - _FIGURE_WIDTH) for column in texts]
    # Bars take the room that the figures leave, if there is enough.
    room = min(_WIDEST_BAR, console.width - sum(widths) - 2 * len(widths))
    for index, column in enumerate(columns):
        if is_bars(column) and room >= _NARROWEST_BAR:
            bars = (bar(cell, room) for cell in column if isinstance(cell, Figure))
            texts.insert(index, [Text(), *bars])
            widths.insert(index, room)

    def folded(cell: Text, width: int) -> Iterable[Text]:
        return cell.wrap(console, width, overflow="fold") if cell.cell_len > width else [cell]

    for number, part in enumerate(side_by_side(widths, grid.names, console.width)):
        if number:
            yield Text()
        for row in range(len(grid.rows) + 1):
            cells = [folded(texts[index][row], widths[index]) for index in part]
            for pieces in zip_longest(*cells, fillvalue=Text()):
                line = Text(style="" if row else glyphs.MUTED)
                for index, piece in zip(part, pieces, strict=True):
                    padding = " " * (widths[index] - piece.cell_len)
                    if index < grid.names:
                        line.append(piece).append(padding + "  ")
                    else:
                        line.append(padding).append(piece).append("  ")
                line.rstrip()
                yield line


def _width(column: list[Text], room: int) -> int:
    """A long cell wraps between its words, unless one of them would leave no room for a figure."""
    longest = max(cell.cell_len for cell in column)
    if longest <= _NAME_WIDTH:
        return longest
    word = max(cell_len(word) for cell in column for word in cell.plain.split(" "))
    return max(_NAME_WIDTH, min(word, room))


def bar(figure: Figure, width: int) -> Text:
    """A figure: `━━┿━━●──┤··` for a rate and its interval, `━━━░░░░····` for a range."""

    def cell(share: float) -> int:
        return round(share * (width - 1))

    if not figure.ends:
        return Text()
    at, top = map(cell, figure.ends)
    cells = ["━"] * at + [" "] * (width - at)
    if figure.range:
        cells[at : top + 1] = "░" * (top + 1 - at)
    else:
        if figure.interval:
            low, high = map(cell, figure.interval)
            cells[at:high] = "─" * (high - at)
            cells[low], cells[high] = "┿", "┤"
        cells[at] = "●"
    line = "".join(cells).rstrip()
    return Text.assemble((line, _TONES[figure.tone]), ("·" * (width - len(line)), glyphs.MUTED))
