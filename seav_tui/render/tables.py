"""What every format needs to lay out a grid as a table or as a chart."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

from seav_tui.audit.blocks import Cell, Grid, says_something
from seav_tui.audit.figure import Figure
from seav_tui.display.safe_text import one_line

_GAP = 2
_LONGEST_CELL = 100_000
_MOST_PANELS = 4

TableColumn = Sequence[Cell]
"""A table's column: its title, and then its cells. A figure among them stands for its bar."""


class TableNames:
    """Names for tables, none of which is given twice."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def new(self, heading: str) -> str:
        """`asr-by-judge`: the heading's words, without the figures that change with the data."""
        words = heading.partition(":")[0].lower().replace("_", " ")
        name = stem = "-".join(re.findall(r"\b[a-z][a-z0-9]*", words))
        number = 1
        while name in self._given:
            number += 1
            name = f"{stem}-{number}"
        self._given.add(name)
        return name


def plain(text: str) -> str:
    """Outside text as one line that is safe to print."""
    return one_line(text, limit=_LONGEST_CELL).plain


def cell_text(cell: Cell, grid: Grid) -> str:
    """A cell as text, with its interval if the grid shows those or it is a difference."""
    if isinstance(cell, str):
        return cell
    return cell.with_interval if grid.intervals or cell.unit == "points" else cell.text


def table_columns(grid: Grid) -> list[TableColumn]:
    """A grid as a table, without the columns that say nothing."""
    return [
        column
        for index, column in enumerate(_columns(grid))
        if index < grid.names or grid.crossed or any(map(says_something, column[1:]))
    ]


def _columns(grid: Grid) -> Iterator[TableColumn]:
    for index, title in enumerate(grid.header):
        if list(grid.bars) != [index] or grid.crossed:
            yield [title, *(cell_text(row[index], grid) for row in grid.rows)]
            continue
        # A grid's only column of bars is spelled out in several columns.
        figures = figures_in(grid, index)
        yield [title, *(each.text for each in figures)]
        yield ["95% CI", *(each.interval_text for each in figures)]
        yield ["", *figures]
        yield ["count", *(each.counts for each in figures)]
        yield ["unknown", *(f"{each.unknown:,}" if each.unknown else "" for each in figures)]


def figures_in(grid: Grid, column: int) -> list[Figure]:
    """A column's figure for each row. Where the cell is text, the figure is undefined."""
    cells = (row[column] for row in grid.rows)
    return [cell if isinstance(cell, Figure) else Figure() for cell in cells]


def is_bars(column: TableColumn) -> bool:
    return isinstance(column[-1], Figure)


def text_rows(grid: Grid, escape: Callable[[str], str] = plain) -> list[list[str]]:
    """The table's rows without its bars, the header first."""
    columns = [column for column in table_columns(grid) if not is_bars(column)]
    return [[escape(str(cell)) for cell in row] for row in zip(*columns, strict=True)]


def side_by_side(widths: Sequence[int], names: int, width: int) -> list[list[int]]:
    """Split a table that is too wide into parts, each given as the positions of its columns.

    Every part repeats the first `names` columns.
    """
    parts = [list(range(names))]
    for index in range(names, len(widths)):
        needed = sum(widths[each] + _GAP for each in parts[-1]) + widths[index]
        if needed > width and len(parts[-1]) > names:
            parts.append(list(range(names)))
        parts[-1].append(index)
    return parts


def panel_rows(chart: Grid) -> list[list[int]]:
    """A chart has a panel for each column of bars. These are their positions, in even rows."""
    panels = [each for each in chart.bars if chart.crossed or any(figures_in(chart, each))]
    rows = math.ceil(len(panels) / _MOST_PANELS)
    width = math.ceil(len(panels) / rows) if rows else 1
    return [panels[start : start + width] for start in range(0, len(panels), width)]
