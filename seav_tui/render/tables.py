"""A grid as a table, for every form of a report: its columns, as text that fits the page."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count

from seav_tui.audit.blocks import Cell, Grid, says_something
from seav_tui.audit.figure import Figure
from seav_tui.display.safe_text import one_line

_GAP = 2
_WHOLE = 100_000
_MOST_PANELS = 4

Column = Sequence[Cell]
"""Its title, and then its cells. A figure among them stands for its bar."""


class TableNames:
    """Names for tables, none of which is given twice."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def new(self, heading: str) -> str:
        """`asr-by-judge`: the heading's words, without the figures that change with the data."""
        stem = "-".join(
            re.findall(r"\b[a-z][a-z0-9]*", heading.partition(":")[0].lower().replace("_", " "))
        )
        labels = chain([stem], (f"{stem}-{number}" for number in count(2)))
        self._given.add(label := next(each for each in labels if each not in self._given))
        return label


def plain(text: str) -> str:
    return one_line(text, limit=_WHOLE).plain


def cell_text(cell: Cell, grid: Grid) -> str:
    if isinstance(cell, str):
        return cell
    return cell.with_interval if grid.intervals or cell.unit == "points" else cell.text


def table_columns(grid: Grid) -> list[Column]:
    """A grid as a table, without the columns that say nothing."""
    return [
        column
        for index, column in enumerate(_columns(grid))
        if index < grid.names or grid.crossed or any(map(says_something, column[1:]))
    ]


def _columns(grid: Grid) -> Iterator[Column]:
    for index, title in enumerate(grid.header):
        if list(grid.bars) != [index] or grid.crossed:
            yield [title, *(cell_text(row[index], grid) for row in grid.rows)]
            continue
        figures = figures_in(grid, index)
        yield [title, *(each.text for each in figures)]
        yield ["95% CI", *(each.interval_text for each in figures)]
        yield ["", *figures]
        yield ["count", *(each.counts for each in figures)]
        yield ["unknown", *(f"{each.unknown:,}" if each.unknown else "" for each in figures)]


def figures_in(grid: Grid, column: int) -> list[Figure]:
    """One figure for each row; an undefined one where the cell is text."""
    return [cell if isinstance(cell := row[column], Figure) else Figure() for row in grid.rows]


def text_rows(grid: Grid, escape: Callable[[str], str]) -> list[list[str]]:
    """The table without its bars, the header first."""
    columns = [column for column in table_columns(grid) if not isinstance(column[-1], Figure)]
    return [[escape(str(cell)) for cell in row] for row in zip(*columns, strict=True)]


def side_by_side(widths: Sequence[int], names: int, width: int) -> list[list[int]]:
    """The columns' positions, in runs that fit the width. Each run repeats the names."""
    parts = [list(range(names))]
    for index in range(names, len(widths)):
        needed = sum(widths[each] + _GAP for each in parts[-1]) + widths[index]
        if needed > width and len(parts[-1]) > names:
            parts.append(list(range(names)))
        parts[-1].append(index)
    return parts


def panel_rows(chart: Grid) -> list[list[int]]:
    """A chart's columns of bars, in even runs that fit across a page."""
    panels = [each for each in chart.bars if chart.crossed or any(figures_in(chart, each))]
    runs = -(-len(panels) // _MOST_PANELS)
    width = -(-len(panels) // runs) if runs else 1
    return [panels[start : start + width] for start in range(0, len(panels), width)]
