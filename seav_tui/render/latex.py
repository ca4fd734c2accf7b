"""A report in LaTeX, for any engine and the standard fonts.

The escaping is our own: pylatexenc lets `[`, `*`, `|` and `--` through, and writes commands such as
`\\CYRZH` that stop pdfLaTeX without further packages.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from seav_tui.audit.blocks import (
    Block,
    Bullets,
    Grid,
    Heading,
    ProseBlock,
    Title,
    says_something,
    written,
)
from seav_tui.render.tables import TableNames, plain, side_by_side, text_rows

# The characters across, and the rows down, that a page of an article holds at 10 points.
# LaTeX never breaks a tabular, in either direction.
_PAGE_WIDTH = 66
PAGE_ROWS = 40
_FRAME_LINES = 6  # the lines of a tabular that are not its rows
_COMPACT = r"\medskip\footnotesize\setlength{\tabcolsep}{3pt}"
_LONGEST_WORD = 15  # a paragraph with a longer one may not be justified
_WAITING_FLOATS = 15  # LaTeX stops when too many wait for a page

_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ they would be read as its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "…": r"\dots{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "·": r"$\cdot$",
    "κ": r"$\kappa$",
    "α": r"$\alpha$",
    "≠": r"$\neq$",
    "≥": r"$\geq$",
    "×": r"$\times$",
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "●": r"$\bullet$",
    "○": r"$\circ$",
    "✓": r"$\surd$",
    "✗": r"$\times$",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "ı": r"\i{}",
}
# Unicode's combining accents, and the letter or sign of LaTeX's command for each.
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))


def to_latex(blocks: Iterable[Block]) -> str:
    """The blocks as a fragment for `\\input`. If there is a table for a paper, all the prose
    becomes comments."""
    parts, floats, shown = [r"% Needs \usepackage{booktabs}"], 0, written(blocks)
    captions = {each.caption for each in shown if isinstance(each, Grid) and each.for_paper}
    labels, subject = TableNames(), ""
    for block in shown:
        if isinstance(block, Title | Heading):
            subject = block.text
        if isinstance(block, Grid):
            for table in _floats(block, subject, labels):
                floats += 1
                parts.append(table if floats % _WAITING_FLOATS else table + "\n\\clearpage")
        elif captions:
            lines = block.items if isinstance(block, Bullets) else [block.text]
            parts.append("\n".join(f"% {_printable(of)}" for of in lines if of not in captions))
        elif not isinstance(block, Title):  # the fragment goes into a document that has one
            parts.append(_latex(block))
    return "\n\n".join(filter(None, parts)) + "\n"


def _floats(grid: Grid, subject: str, labels: TableNames) -> Iterator[str]:
    """A grid as one float under the caption `subject`, or as several if it exceeds a page."""
    pages: list[list[str]] = []
    for tabular in _for_paper(grid) if grid.for_paper else _tabulars(grid):
        if pages and len(pages[-1]) + len(tabular) <= PAGE_ROWS + _FRAME_LINES:
            pages[-1] += [r"\par\medskip", *tabular]
        else:
            pages.append(tabular)
    for number, page in enumerate(pages, 1):
        caption = f"{subject}, part {number} of {len(pages)}" if len(pages) > 1 else subject
        if grid.for_paper:
            caption, page = f"{caption}. {grid.caption}", [_COMPACT, *page]
        naming = rf"\caption{{{_escaped(caption)}}}", rf"\label{{tab:seav-{labels.new(subject)}}}"
        yield "\n".join([r"\begin{table}[htbp]", r"\centering", *naming, *page, r"\end{table}"])


def _latex(block: Heading | ProseBlock | Bullets) -> str:
    match block:
        case Heading(text, level):
            return rf"\{'sub' * level}section*{{{_escaped(text)}}}"
        case ProseBlock(text):
            if any(len(word) > _LONGEST_WORD for word in text.split()):  # such as a prompt's hash
                return "\n".join([r"\begin{sloppypar}", _escaped(text), r"\end{sloppypar}"])
            return _escaped(text)
        case Bullets(items):
            lines = [rf"\item {_escaped(item)}" for item in items]
            return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])


def _tabulars(grid: Grid) -> Iterator[list[str]]:
    """The grid in parts that are no wider and no longer than a page."""
    cells = text_rows(grid, _printable)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for part in side_by_side(widths, grid.names, _PAGE_WIDTH):
        yield from _paged([[_escaped(row[index]) for index in part] for row in cells], grid.names)


def _for_paper(grid: Grid) -> Iterator[list[str]]:
    """Every column side by side. To make room, each interval stands under its figure."""
    kept = [
        place
        for place in range(len(grid.header))
        if any(says_something(row[place]) for row in grid.rows)
    ]
    lines = [[_escaped(grid.header[place]) for place in kept]]
    for row in grid.rows:
        cells = [row[place] for place in kept]
        under = ["" if isinstance(cell, str) else cell.interval_text for cell in cells]
        lines.append([_escaped(cell if isinstance(cell, str) else cell.text) for cell in cells])
        lines.append([each and rf"{{\scriptsize {_escaped(each)}}}" for each in under])
    return _paged(lines, grid.names)


def _paged(cells: Sequence[Sequence[str]], names: int) -> Iterator[list[str]]:
    """The lines of a tabular for each page of rows. Each repeats the header."""
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = "l" * names + "r" * (len(cells[0]) - names)
    start = r"\begin{tabular}{@{}" + alignment + "@{}}"
    for first in range(0, len(rows), PAGE_ROWS):
        page = rows[first : first + PAGE_ROWS]
        yield [start, r"\toprule", header, r"\midrule", *page, r"\bottomrule", r"\end{tabular}"]


def _escaped(text: str) -> str:
    runs = _printable(text).split("--")  # a flag's hyphens must not join into a dash
    return "-{}-".join("".join(_command(sign) or sign for sign in run) for run in runs)


def _printable(text: str) -> str:
    """A character that the fonts lack would stop pdfLaTeX, so its code point stands in."""
    return "".join(
        sign if sign.isascii() or _command(sign) else f"<U+{ord(sign):04X}>"
        for sign in unicodedata.normalize("NFC", plain(text))
    )


def _command(sign: str) -> str | None:
    """How LaTeX writes a character that it would misread, or an accented letter."""
    if sign in _SIGNS:
        return _SIGNS[sign]
    parts = unicodedata.normalize("NFD", sign)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return None
