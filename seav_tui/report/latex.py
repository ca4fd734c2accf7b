"""A report in LaTeX, for any engine and the standard fonts.

The escaping is our own: pylatexenc lets `[`, `*`, `|` and `--` through, and writes commands such as
`\\CYRZH` that stop pdfLaTeX without further packages.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from seav_tui.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from seav_tui.report.fitting import plain, side_by_side, text_rows

# What a page of an article holds at 10 points. A tabular is never broken, in either direction.
PAGE_WIDTH = 66
PAGE_ROWS = 40
_BREAKABLE = 15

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
    **{
        letter: rf"\{name}{{}}"
        for letter, name in zip("ßæÆœŒøØłŁı", "ss ae AE oe OE o O l L i".split(), strict=True)  # noqa: SIM905
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def to_latex(blocks: Iterable[Block]) -> str:
    return "\n\n".join([r"% Needs \usepackage{booktabs}", *map(_latex, blocks)]) + "\n"


def _latex(block: Block) -> str:
    match block:
        case Heading(text, level):
            return rf"\{'sub' * level}section*{{{_escaped(text)}}}"
        case Paragraph(text):
            if any(len(word) > _BREAKABLE for word in text.split()):  # such as a prompt's hash
                return "\n".join([r"\begin{sloppypar}", _escaped(text), r"\end{sloppypar}"])
            return _escaped(text)
        case Bullets(items):
            lines = [rf"\item {_escaped(item)}" for item in items]
            return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])
        case Grid():
            return "\n\n\\medskip\n".join(_tabulars(block))


def _tabulars(grid: Grid) -> Iterator[str]:
    header, *rows = cells = text_rows(grid, _printable)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for part in side_by_side(widths, grid.names, PAGE_WIDTH):
        for start in range(0, len(rows), PAGE_ROWS):
            page = [header, *rows[start : start + PAGE_ROWS]]
            yield _tabular([[row[index] for index in part] for row in page], grid.names)


def _tabular(cells: Sequence[Sequence[str]], names: int) -> str:
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in cells)
    alignment = ("l" * names).ljust(len(cells[0]), "r")
    start = rf"\noindent\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"
    lines = [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines)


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
    if sign in _SIGNS:
        return _SIGNS[sign]
    parts = unicodedata.normalize("NFD", sign)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return None
