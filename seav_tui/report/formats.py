"""A report for a terminal, in Markdown or in LaTeX. Every string is escaped here, and only here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from seav_tui import glyphs
from seav_tui.report.blocks import Bar, Block, Bullets, Grid, Heading, Paragraph
from seav_tui.report.figures import Figures
from seav_tui.report.outline import outline
from seav_tui.safe_text import one_line

BAR_WIDTH = 16
NAME_WIDTH = 30
PROSE_WIDTH = 80
PAGE_WIDTH = 76  # characters across an article's text, at 10 points
_GAP = 2
_WHOLE = 100_000

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)] )")
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ they would be read as its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "–": "--",
    "·": r"$\cdot$",
    "κ": r"$\kappa$",
    "α": r"$\alpha$",
    "≠": r"$\neq$",
    "≥": r"$\geq$",
    **dict.fromkeys(map(chr, range(0x2400, 0x2422)), "?"),  # pictures of control characters
}


def print_report(report: Figures, console: Console) -> None:
    previous: Block | None = None
    for block in outline(report):
        if previous and not isinstance(previous, Heading):
            console.print()
        for part in _drawn(block, console):
            console.print(part)
        previous = block
    if report["samples"] and report["sections"] == ["summary"]:
        hint = "More: seav report --all, --section NAME, --by FIELD or --compare A B"
        console.print(Text(f"\n{hint}", glyphs.MUTED))


def _plain(text: str) -> str:
    return one_line(text, limit=_WHOLE).plain


def _drawn(block: Block, console: Console) -> Iterator[RenderableType]:
    match block:
        case Heading(text, level):
            yield Text(_plain(text), f"bold {glyphs.ACCENT}" if level == 1 else glyphs.HEADING)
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
    for number, line in enumerate(Text(_plain(text)).wrap(console, width)):
        yield Text((" " * len(lead) if number else lead) + line.plain.rstrip(), style)


def _tables(grid: Grid, width: int) -> Iterator[Table]:
    """A table too wide for the terminal is continued below, so that no figure is cut."""
    columns = _filled(grid, lambda cell: cell != "")
    drawn = [[_cell(cell) for cell in column] for column in columns]
    widths = [min(NAME_WIDTH, max(cell.cell_len for cell in column)) for column in drawn]
    for part in _parts(widths, grid.names, width):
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


def _parts(widths: Sequence[int], names: int, width: int) -> list[list[int]]:
    """The columns' positions, in runs that fit the width. Each run repeats the names."""
    parts = [list(range(names))]
    for index in range(names, len(widths)):
        needed = sum(widths[each] + _GAP for each in parts[-1]) + widths[index]
        if needed > width and len(parts[-1]) > names:
            parts.append(list(range(names)))
        parts[-1].append(index)
    return parts


def _filled(grid: Grid, counts: Callable[[str | Bar], bool]) -> list[Sequence[str | Bar]]:
    """The columns, each headed by its title, that have something to show."""
    columns: Iterator[Sequence[str | Bar]] = zip(grid.header, *grid.rows, strict=True)
    return [
        column
        for index, column in enumerate(columns)
        if index < grid.names or any(map(counts, column[1:]))
    ]


def _cell(cell: str | Bar) -> Text:
    if isinstance(cell, str):
        return Text(_plain(cell))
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


def _text_rows(grid: Grid, escape: Callable[[str], str]) -> list[list[str]]:
    columns = _filled(grid, lambda cell: isinstance(cell, str) and cell != "")
    return [[escape(str(cell)) for cell in row] for row in zip(*columns, strict=True)]


def to_markdown(report: Figures) -> str:
    return "\n\n".join(map(_markdown, outline(report))) + "\n"


def _markdown(block: Block) -> str:
    def escape(text: str) -> str:
        return _LIST_MARKER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", _plain(text)))

    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {escape(text)}"
        case Paragraph(text):
            return escape(text)
        case Bullets(items):
            return "\n".join(f"- {escape(item)}" for item in items)
        case Grid(names=names):
            header, *rows = _text_rows(block, escape)
            rule = [":--" if index < names else "--:" for index in range(len(header))]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def to_latex(report: Figures) -> str:
    return "\n\n".join([r"% Needs \usepackage{booktabs}", *map(_latex, outline(report))]) + "\n"


def _latex(block: Block) -> str:
    def escape(text: str) -> str:
        runs = _plain(text).split("--")  # a flag's hyphens must not join into a dash
        return "-{}-".join("".join(_LATEX.get(sign, sign) for sign in run) for run in runs)

    match block:
        case Heading(text, level):
            return rf"\{'sub' * level}section*{{{escape(text)}}}"
        case Paragraph(text):
            return escape(text)
        case Bullets(items):
            lines = [rf"\item {escape(item)}" for item in items]
            return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])
        case Grid(names=names):
            cells = _text_rows(block, _plain)
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            return "\n\n\\medskip\n".join(
                _tabular([[escape(row[index]) for index in part] for row in cells], names)
                for part in _parts(widths, names, PAGE_WIDTH)
            )


def _tabular(cells: Sequence[Sequence[str]], names: int) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = ("l" * names).ljust(len(cells[0]), "r")
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
