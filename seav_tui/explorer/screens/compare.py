"""The Compare tab: the ASR of each attack on each model, and the way to the regressions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult

from engine.analysis.table import Table
from seav_tui.audit.blocks import Cell, Grid
from seav_tui.audit.cautions import group_cautions
from seav_tui.audit.comparison import build_comparison, usable_columns
from seav_tui.audit.figure import RANGE_KEY, Figure
from seav_tui.audit.population import Population, checkpoint_field
from seav_tui.audit.sections.groups import CROSS_KEY, cross_table, worst_cells
from seav_tui.audit.selection import RANKED_FIELDS
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.changes import Changes, ChangesScreen
from seav_tui.explorer.screens.dialogs import choose, choose_name
from seav_tui.explorer.screens.pane import FigurePane, metadata_fields
from seav_tui.explorer.widgets.captions import Caption, caution_lines
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.row_table import RowColumn, RowTable, widest
from seav_tui.options.reporting import CompareOptions
from store import Store
from store.queries.analysis_table import load_table

_EMPTY = """No sample has a verdict, a claim or a label yet.

Press 2 for the samples and R to judge them, or use `seav run`."""
_FIELDS = ("attack", "model", "category", "dataset")
_LONGEST_NAME = 28


class ComparePane(FigurePane):
    HELP = (
        f"Each cell is an ASR, and Enter opens its samples. {CROSS_KEY}\n{RANGE_KEY}\n"
        "c pairs two of the values across the top by request, and shows what regressed."
    )
    BINDING_GROUP_TITLE = "Compare"
    BINDINGS: ClassVar = [
        bind("c", "side_by_side", "See what regressed from one to another", footer="Compare two"),
        bind("F", "fields", "Choose the fields down and across", footer="Fields"),
        bind("V", "verdicts", "Choose whose verdicts to count", footer="Verdicts"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._cross: Cross | None = None
        self._fields: tuple[str, str] | None = None
        self._column: str | None = None
        self._grid = RowTable(cell_cursor=True)
        self._cautions = Caption(id="cautions")

    def compose(self) -> ComposeResult:
        yield from (self._grid, self.placeholder, self._cautions, self.meaning)

    async def load(self) -> None:
        self._cross = await self.app.read(Cross.read, self._fields, self._column)
        self.explain_emptiness(None if self._cross else _EMPTY)
        self.show()

    def show(self) -> None:
        if not (cross := self._cross):
            return
        down, *across = cross.grid.header
        titles = [one_line(each) for each in (f"{cross.columns[cross.column]}, by {down}", *across)]
        # The intervals give way before the last columns do, which are the latest models.
        for intervals in (True, False):
            rows = [[_cell(each, intervals) for each in row] for row in cross.grid.rows]
            names, *figures = (
                RowColumn(cells[0], min(_LONGEST_NAME, widest(cells)), align="right")
                for cells in zip(titles, *rows, strict=True)
            )
            columns = [replace(names, align="left"), *figures]
            if sum(column.width + self._grid.gap for column in columns) + 2 <= self.size.width:
                break
        self._grid.show(columns, rows)
        worst = [one_line(cross.worst, limit=500)] if cross.worst else []
        self._cautions.say(*worst, *caution_lines(cross.cautions))

    @work(exclusive=True)
    async def action_side_by_side(self) -> None:
        cross = self._cross
        if not cross or len(cross.grid.header) < 3:
            self.app.tell("That takes two models, or two runs. Press F for another field.")
            return
        filters = [str(each) for each in cross.filters.rows[0][1:]]
        at_cursor = filters[self._grid.cursor_column - 1]
        first = await choose_name("The first: old, or the baseline", filters, at_cursor)
        filters.remove(first)
        second = await choose_name("The second: new", filters) if filters[1:] else filters[0]
        options = CompareOptions(first=first, second=second, column=cross.column)
        found = await self.app.read(build_comparison, options)
        self.app.push_screen(ChangesScreen(Changes.of(found)))

    @work(exclusive=True)
    async def action_fields(self) -> None:
        names = [*_FIELDS, *metadata_fields(self.app.store)]
        down = await choose_name("Down the side", names)
        names.remove(down)
        self._fields = (down, await choose_name("Across the top", names))
        self.reload()

    @work
    async def action_verdicts(self) -> None:
        if self._cross:
            self._column = await choose("Verdicts", self._cross.columns, self._cross.column)
            self.reload()

    def at_cursor(self) -> tuple[str, str]:
        if not (cross := self._cross):
            return "", ""
        row, column = self._grid.cursor_row, self._grid.cursor_column
        figure, where = cross.grid.rows[row][column], cross.filters.rows[row][column]
        if not (isinstance(figure, Figure) and isinstance(where, str)):
            return "This was not tried.", ""
        if not figure:
            return "These verdicts give no ASR here.", where
        return figure.as_a_sentence, where


def column_titles(table: Table) -> dict[str, str]:
    """The columns whose verdicts can be counted, with their titles."""
    return {name: Population(table).title(name) for name in usable_columns(table)}


def _cell(cell: Cell, with_interval: bool) -> Text:
    if isinstance(cell, str):
        return one_line(cell)
    style = glyphs.DOUBTFUL.style if cell.range else ""
    text = Text(cell.with_interval if with_interval else cell.text, style)
    text.highlight_regex(r"\(.*\)", glyphs.MUTED)
    return text


@dataclass(frozen=True)
class Cross:
    """The ASR for each pair of values of two fields, and what the tab says beneath it."""

    column: str
    """Whose verdicts these are."""
    columns: dict[str, str]
    """The titles of all the columns that could be chosen, by name."""
    grid: Grid
    """The report's cross table, under a first row for all the values down the side."""
    filters: Grid
    """The same table, with the filter for each cell's samples in place of its figure."""
    worst: str
    """A sentence on the cells with the highest ASR."""
    cautions: list[str]

    @classmethod
    def read(cls, store: Store, fields: tuple[str, str] | None, column: str | None) -> Cross | None:
        """None while nothing has a verdict. Without `fields`, attacks by models or else by runs."""
        table = load_table(store, fields=[*RANKED_FIELDS, *(fields or ())], facts=())
        titles = column_titles(table)
        if not (titles and table.attempts.any()):
            return None
        column = column if column in titles else next(iter(titles))
        down, across = fields or ("attack", checkpoint_field(table))
        needed = {n: each for n, each in table.columns.items() if n in (column, table.main_column)}
        whole = Population(replace(table, columns=needed))
        cells, totals = (
            [part for part in whole.split(*by) if part.audited.attempts]
            for by in ([down, across], [across])
        )
        grid = cross_table(cells, lambda part: part.asr(column), totals)
        return cls(
            column,
            titles,
            grid,
            cross_table(cells, lambda part: part.where or "", totals),
            worst_cells(replace(grid, rows=grid.rows[1:])),
            [each.message for each in group_cautions(table, [down, across])],
        )
