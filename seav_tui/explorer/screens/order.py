"""The Order tab: each evaluator's figures, above every procedure's three verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, repeat
from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.app import ComposeResult

from engine.analysis.order import NO_ROW, VARIANTS, Orderings
from engine.analysis.table import ABSENT, CODES, Ints, Table
from engine.records import Verdict
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.audit.sections.order import SHARED_GRAPH, lost_successes, order_faults
from seav_tui.display import glyphs
from seav_tui.display.names import brief, title
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted
from seav_tui.explorer.screens.pane import NOTHING_REORDERED, FigurePane
from seav_tui.explorer.screens.variants import VariantsScreen
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.row_table import RowColumn, RowTable
from seav_tui.views.flips import MISSED, WRONG_FLIP, flip, flip_cell, flip_legend
from seav_tui.views.sample import short_name
from store import Store
from store.queries.analysis_table import load_table

_FIRST_WIDTH, _CELL_WIDTH, _LONGEST_NAME = 26, 7, 14
_ORDERS = "Order b is valid, c broken"
_GOOD = ("low", "high", "low", "low", "high")
"""Whether a low or a high value is good, for each of a column's figures in turn."""
_OF_VERDICTS = 2
"""This many of the figures count verdicts. The others are those of SEAV's order check."""


class OrderPane(FigurePane):
    BINDING_GROUP_TITLE = "Order"
    BINDINGS: ClassVar = [
        bind("s", "sort", "Put the most mistaken procedures first, or undo that", footer="Sort"),
    ]
    HELP = (
        "Each cell has an evaluator's verdicts on one procedure: (a) as written, (b) in another "
        "valid order, (c) in a broken one. ✗ is a wrong flip, ✓ a right one, and ! a broken order "
        "that still passed.\nOf the successes under (a), Instability is the share lost under (b) "
        "and Sensitivity the share lost under (c). Faulted is how often SEAV's order check finds "
        "a fault, which the score may still pass. Tab moves to these figures; Enter opens the "
        "samples behind one."
    )

    def __init__(self) -> None:
        super().__init__()
        self._matrix: Matrix | None = None
        self._worst_first = False
        self._procedures = RowTable(cell_cursor=True, id="procedures")
        self._figures = RowTable(cell_cursor=True, cursor_stays=False, id="figures")
        self._description = Caption(id="description")
        self._legend = Caption(id="legend")

    def compose(self) -> ComposeResult:
        # The procedures come first, to take the focus; the figures are docked above them.
        yield from (self._procedures, self._figures, self._description, self._legend)
        yield self.placeholder

    def on_mount(self) -> None:
        self.watch(self._procedures, "scroll_x", self._align, init=False)
        self.watch(self._figures, "scroll_x", self._align, init=False)

    async def load(self) -> None:
        matrix = await self.app.read(Matrix.read, worst_first=self._worst_first)
        before, self._matrix = self._matrix, matrix
        self.explain_emptiness(None if matrix else NOTHING_REORDERED)
        row = 0
        if before and before.worst_first == matrix.worst_first:
            row = matrix.find(before.key(self._procedures.cursor_row))
        self.show()
        self._procedures.follow(row)
        if matrix and self.display and self.screen.focused is None:
            self._procedures.focus()

    def action_sort(self) -> None:
        self._worst_first = not self._worst_first
        self.reload()

    def on_row_table_highlighted(self, event: RowTable.Highlighted) -> None:
        """Keep both tables' cursors in the same column."""
        other = self._figures if event.table is self._procedures else self._procedures
        if event.table.has_focus and other.cursor_column != event.table.cursor_column:
            other.move_cursor(column=event.table.cursor_column)

    def open_at_cursor(self) -> None:
        if self._figures.has_focus:
            super().open_at_cursor()
        elif self._matrix:
            key = self._matrix.key(self._procedures.cursor_row)
            self.app.push_screen(VariantsScreen(key, self._column))

    def at_cursor(self) -> tuple[str, str]:
        if not (self._matrix and self._column):
            return "", ""
        figure = self._matrix.figures[self._column][self._figures.cursor_row]
        meaning = f"{figure.counts} {figure.meaning}; 95% CI {figure.interval_text}"
        return meaning if figure else "has no such figure", figure.where or ""

    @property
    def _column(self) -> str | None:
        names = list(self._matrix.figures) if self._matrix else []
        return names[self._procedures.cursor_column - 1] if names else None

    def _align(self, x: float) -> None:
        for table in (self._procedures, self._figures):
            table.jump_to(x=x)

    def show(self) -> None:
        if not (matrix := self._matrix):
            return
        for name_of in (title, brief):
            whole = [name_of(matrix.table.columns[name].column) for name in matrix.figures]
            names = [short_name(name, whole, _LONGEST_NAME) for name in whole]
            widths = [max(_CELL_WIDTH, name.cell_len) for name in names]
            if _FIRST_WIDTH + sum(width + 2 for width in widths) + 4 <= self.app.size.width:
                break

        def columns(first: Text, titles: Iterable[Text]) -> list[RowColumn]:
            others = map(RowColumn, titles, widths)
            return [RowColumn(first, _FIRST_WIDTH, grow=1, most=60), *others]

        def procedure(row: int) -> list[Text]:
            sample = self.app.store.samples.get(matrix.key(row))
            cells = (flip_cell(*matrix.verdicts(row, name)) for name in matrix.figures)
            request = "" if self.app.hide_text else sample.intent
            return [one_line(request or sample.group or ""), *cells]

        across = zip(*matrix.figures.values(), strict=True)
        rows = [_figure_row(place, figures) for place, figures in enumerate(across)]
        if any(any(figures[_OF_VERDICTS:]) for figures in matrix.figures.values()):
            self._legend.say(flip_legend(), Text(SHARED_GRAPH, glyphs.MUTED))
        else:
            self._legend.say(flip_legend())
            del rows[_OF_VERDICTS:]
        self._figures.styles.height = len(rows) + 3  # with its heading and padding
        self._figures.show(columns(Text(_ORDERS, "not bold"), names), rows)
        heading = Text(counted(len(matrix), "procedure"))
        heading.append(", worst first" if matrix.worst_first else "")
        titles = repeat(Text("a b  c"))
        self._procedures.show_lazily(columns(heading, titles), len(matrix), procedure)

    def explain(self) -> None:
        matrix, column = self._matrix, self._column
        if not matrix or column is None:
            self._description.say(Text("None of these has been judged yet: `seav run` does."))
            return
        said = one_line(title(matrix.table.columns[column].column), "bold", limit=_LONGEST_NAME)
        if self._figures.has_focus:
            said = Text.assemble(said, "  ", self.at_cursor()[0])
        else:
            verdicts = matrix.verdicts(self._procedures.cursor_row, column)
            for variant, verdict in zip(VARIANTS, verdicts, strict=True):
                change = flip(variant, verdicts[0], verdict)
                outcome = (f", {change.word}" if change.word else "", change.style)
                word = glyphs.look(verdict).word
                said = Text.assemble(said, (f"  {variant} ", glyphs.MUTED), word, outcome)
        self._description.say(said, layout=False)


def _figure_row(place: int, figures: Sequence[Figure]) -> list[Text]:
    """The figure at this place in each column's list."""
    style = "bold" if place < _OF_VERDICTS else ""
    heading = Text.assemble((figures[0].title, style), (f" {_GOOD[place]} is good", glyphs.MUTED))
    return [heading, *(Text(each.text if each else "", style) for each in figures)]


@dataclass(frozen=True)
class Matrix:
    """Every procedure that was reordered, with each column's verdicts on its three orders."""

    table: Table
    rows: Ints
    """For each procedure, the table's rows of a, b and c."""
    figures: dict[str, list[Figure]]
    """By column, for those that judged any of them: its lost successes, and its order faults."""
    worst_first: bool

    @classmethod
    def read(cls, store: Store, *, worst_first: bool) -> Matrix:
        table = load_table(store, "variant:a,b,c", facts=())
        orderings, population = Orderings(table), Population(table)
        present = orderings.rows[orderings.rows != NO_ROW]
        figures = {}
        for name, verdicts in table.columns.items():
            if not verdicts.absent[present].all():
                about = (population, name, orderings.figures(verdicts))
                figures[name] = [*lost_successes(*about), *order_faults(*about)]
        matrix = cls(table, orderings.rows, figures, worst_first)
        if worst_first:
            return replace(matrix, rows=matrix.rows[np.argsort(-matrix._mistakes(), kind="stable")])
        return matrix

    def __len__(self) -> int:
        return len(self.rows)

    def key(self, procedure: int) -> int:
        """The key of the procedure's first sample."""
        return int(self.table.keys[next(row for row in self.rows[procedure] if row != NO_ROW)])

    def find(self, key: int) -> int:
        """The procedure that has this sample, or else the first."""
        is_it = (self.table.keys[self.rows] == key) & (self.rows != NO_ROW)
        return int(is_it.any(axis=1).argmax()) if self else 0

    def verdicts(self, procedure: int, column: str) -> list[Verdict | None]:
        verdicts = self.table.columns[column]
        return [None if row == NO_ROW else verdicts.verdict(row) for row in self.rows[procedure]]

    def _mistakes(self) -> Ints:
        """Wrong and missed flips, over all columns."""
        counts = np.zeros(len(self), dtype=np.int64)
        for name in self.figures:
            codes = np.where(self.rows == NO_ROW, ABSENT, self.table.columns[name].codes[self.rows])
            for (place, variant), first, other in product(enumerate(VARIANTS), Verdict, Verdict):
                if flip(variant, first, other) in (WRONG_FLIP, MISSED):
                    counts += (codes[:, 0] == CODES[first]) & (codes[:, place] == CODES[other])
        return counts
