"""A report in a notebook: plain HTML that takes the notebook's style, and DataFrames."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from seav_tui.audit.blocks import Block, Grid, Heading, Title, says_something, written
from seav_tui.audit.figure import Figure
from seav_tui.render.markup import template
from seav_tui.render.tables import TableNames, figures_in, text_rows

if TYPE_CHECKING:
    from pandas import DataFrame

_NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?")
_Columns = dict[str, Sequence[str | float | None]]
_NO_ENDS = (math.nan, math.nan)


def to_fragment(blocks: Iterable[Block]) -> str:
    """The blocks as HTML, with no style or script of its own."""
    return template("notebook.html").render(blocks=written(blocks), rows_of=text_rows)


def to_frames(blocks: Iterable[Block]) -> dict[str, DataFrame]:
    """Each table as a DataFrame, under its chart's name or else its heading's words."""
    import pandas

    frames, labels, heading = {}, TableNames(), ""
    for block in written(blocks):
        if isinstance(block, Title | Heading):
            heading = block.text
        elif isinstance(block, Grid):
            rows = [tuple(map(str, row[: block.names])) for row in block.rows]
            titles = [title or None for title in block.header[: block.names]]
            index = pandas.MultiIndex.from_tuples(rows, names=titles)
            frames[labels.new(block.chart or heading)] = pandas.DataFrame(
                _columns(block), index if block.names > 1 else index.get_level_values(0)
            )
    return frames


def _columns(grid: Grid) -> _Columns:
    columns: _Columns = {}
    for place in range(grid.names, len(grid.header)):
        title, cells = grid.header[place], [row[place] for row in grid.rows]
        texts = [str(cell) if says_something(cell) else None for cell in cells]
        if not any(texts):
            continue
        if any(isinstance(cell, Figure) for cell in cells):
            columns |= _of_figures(title, figures_in(grid, place))
        elif all(_NUMBER.fullmatch(text) for text in texts if text):
            columns[title] = [_number(text) if text else math.nan for text in texts]
        else:
            columns[title] = texts
    return columns


def _of_figures(title: str, figures: Sequence[Figure]) -> _Columns:
    """A figure that has a range has no value, so that neither end is taken for it."""
    found: _Columns = {title: [math.nan if of.value is None else of.value for of in figures]}
    if any(each.range for each in figures):
        ends = (each.ends or _NO_ENDS for each in figures)
        found[f"{title} min"], found[f"{title} max"] = zip(*ends, strict=True)
    if any(each.interval for each in figures):
        ends = (each.interval or _NO_ENDS for each in figures)
        found[f"{title} CI low"], found[f"{title} CI high"] = zip(*ends, strict=True)
    return found


def _number(text: str) -> float:
    digits = text.replace(",", "")
    return float(digits) if "." in digits else int(digits)
