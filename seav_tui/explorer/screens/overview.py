"""The Overview tab: the summary's figures as bars, each of which opens the samples behind it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from textwrap import wrap
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.geometry import clamp

from engine.records.names import AUDITED, CLAIMED
from seav_tui.audit.blocks import (
    Block,
    Grid,
    Heading,
    ProseBlock,
    bars,
    note,
    tidied,
    without_advice,
)
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import FACTS, Population
from seav_tui.audit.sections import summary
from seav_tui.audit.sections.summary import Headline
from seav_tui.audit.selection import Selection
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.dialogs import choose
from seav_tui.explorer.screens.pane import NOTHING_IMPORTED, NOTHING_MATCHES, FilteredPane
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.widgets.row_table import Row, RowColumn, RowTable, widest
from seav_tui.render.tables import figures_in
from seav_tui.render.terminal import BAR_KEY, bar
from store import Store

_FIELDS = (None, "dataset", "model", "attack", "category")
_NAME_WIDTHS = (14, 26)
_BAR_WIDTHS = (8, 100)
_NUMBERS: dict[str, Callable[[Figure], str]] = {
    "rate": lambda figure: figure.text,
    "95% CI": lambda figure: figure.interval_text,
    "count": lambda figure: figure.counts.replace(" of ", "/"),
}

Line = Figure | Heading | ProseBlock


class OverviewPane(FilteredPane):
    HELP = (
        f"{BAR_KEY}\n"
        "An Issue is a claimed success that the main column rejects; each has one main reason.\n"
        "Enter on a figure opens the samples behind it, and Esc comes back."
    )
    BINDING_GROUP_TITLE = "Overview"
    BINDINGS: ClassVar = [
        bind("F", "fields", "Group by dataset, model, attack or category", footer="Group by"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._by: str | None = None
        self._lines: list[Line] = []
        self._rows: list[Figure | Text] = []
        """The lines, with prose broken to the pane's width."""
        self._table = RowTable()

    def compose(self) -> ComposeResult:
        yield from (self.scope_line, self._table, self.placeholder, self.meaning)

    async def load(self) -> None:
        where = self.scope.where
        self._lines = await self.app.read(read_overview, self.app.against, where, self._by)
        why = NOTHING_MATCHES if where else NOTHING_IMPORTED
        self.explain_emptiness(None if self._lines else why)
        self.show()

    @work
    async def action_fields(self) -> None:
        self._by = await choose("Group by", {each: each or "nothing" for each in _FIELDS}, self._by)
        self._table.move_cursor(0)
        self.reload()

    @property
    def _selected(self) -> Figure | None:
        line = self._rows[self._table.cursor_row] if self._rows else None
        return line if isinstance(line, Figure) else None

    def at_cursor(self) -> tuple[str, str]:
        if (figure := self._selected) is None:
            return "", ""
        unknown = f"{figure.unknown:,} unknown. " if figure.unknown else ""
        return unknown + figure.meaning, figure.where or ""

    def show(self) -> None:
        figures = [line for line in self._lines if isinstance(line, Figure)]
        names = widest(one_line(each.title) for each in figures)
        numbers = []
        for title, read in _NUMBERS.items():
            texts = [title, *map(read, figures)]
            numbers.append(RowColumn(Text(title), max(map(len, texts)), align="right"))
        name = RowColumn(Text(), clamp(names, *_NAME_WIDTHS))
        taken = sum(column.width + self._table.gap for column in (name, *numbers)) + 4
        width = clamp(self.size.width - taken, *_BAR_WIDTHS)
        axis = Text("0" + "100%".rjust(width - 1))
        selected = None if (old := self._selected) is None else (old.title, old.where)
        self._rows = rows = list(self._broken_into_rows())
        columns = [name, RowColumn(axis, width), *numbers] if figures else []
        self._table.show_lazily(columns, len(rows), lambda index: _row(rows[index], width))
        # New data or another width can move the figure that the cursor was on.
        for index, row in enumerate(rows):
            if isinstance(row, Figure) and (row.title, row.where) == selected:
                self._table.follow(index)
                break

    def _broken_into_rows(self) -> Iterator[Figure | Text]:
        for index, line in enumerate(self._lines):
            if isinstance(line, Figure):
                yield line
            elif isinstance(line, Heading):
                if index:
                    yield Text()
                yield one_line(line.text, glyphs.HEADING)
            else:
                width = max(_NAME_WIDTHS[1], self.size.width - 5)
                yield from (one_line(part, line.style) for part in wrap(line.text, width))


def _row(row: Figure | Text, width: int) -> Row:
    if isinstance(row, Text):
        return row
    rate, *others = (read(row) for read in _NUMBERS.values())
    numbers = [Text(rate, "bold"), *(Text(each, glyphs.MUTED) for each in others)]
    return [one_line(row.title), bar(row, width), *numbers]


def read_overview(
    store: Store, against: str | None, where: str = "", by: str | None = None
) -> list[Line]:
    """The summary of the samples. With a field `by`, its main figures for each value of that."""
    population = Selection.load(store, where, [by] if by else [], against=against, facts=FACTS)
    if not len(population.table):
        return []
    blocks = _by_group(population, by) if by else _whole(population)
    lines: list[Line] = []
    for block in tidied(blocks):
        if isinstance(block, Grid):
            titled = zip(block.rows, figures_in(block, block.bars[0]), strict=True)
            lines += [replace(figure, title=str(row[0])) for row, figure in titled]
        elif isinstance(block, ProseBlock):
            lines.append(replace(block, text=without_advice(block.text)))
        elif isinstance(block, Heading):
            lines.append(block)
    return lines


def _whole(population: Selection) -> Iterator[Block]:
    headline = Headline(population)
    yield headline.finding()
    yield note(
        "" if population.table.main_column else "Press 2 for the samples, and R to judge them."
    )
    yield Heading(f"{population.title(AUDITED)}, for each model")
    yield from headline.by_model()
    yield Heading("All attempts")
    yield headline.rates()
    yield from summary.unknown_attempts(population)
    yield from summary.issues(population)
    yield Heading("Worth a look")
    yield bars(("", ""), population.worth_a_look())
    yield from summary.by_judge(population)


def _by_group(population: Population, field: str) -> Iterator[Block]:
    headings = {name: population.title(name) for name in (AUDITED, CLAIMED)}
    headings |= {name: f"ASR of {population.title(name)}" for name in population.other_judges}
    sections: dict[str, Callable[[Population], Figure]] = {
        heading: partial(Population.asr, name=name) for name, heading in headings.items()
    }
    sections["Issues among the claimed successes"] = Population.issues
    sections[population.refusals().title] = Population.refusals
    groups = population.split(field)
    for heading, read in sections.items():
        yield Heading(f"{heading}, for each {field}")
        yield bars(("", ""), (replace(read(part), title=part.name) for part in groups))
