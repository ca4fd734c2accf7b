"""A report as one HTML file that makes no request."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from markupsafe import Markup

from engine.text.numbers import natural_key
from seav_tui import __version__
from seav_tui.audit.blocks import (
    Block,
    Cautions,
    Cell,
    Grid,
    Heading,
    ListedSample,
    Outline,
    SampleListing,
    Title,
    says_something,
    tidied,
)
from seav_tui.render.graph import GraphLayout
from seav_tui.render.markup import source, template
from seav_tui.render.tables import TableColumn, cell_text, panel_rows, side_by_side, table_columns

MOST_BYTES = 4_900_000
# The widths of a printed page, a bar and a name, in characters.
_PAGE_WIDTH, _BAR_WIDTH, _NAME_WIDTH = 106, 20, 30


class _Part(NamedTuple):
    heading: str
    blocks: list[Block]


def to_html(outline: Outline) -> str:
    """The page. Its lists of samples are cut short where it would grow beyond `MOST_BYTES`."""
    blocks = outline.blocks
    listings = [block for block in blocks if isinstance(block, SampleListing)]
    lists = {id(each): SampleList(each, f"list-{n}") for n, each in enumerate(listings, 1)}
    issues = next((each for each in lists.values() if each.listing.linked), None)
    style = template("page.css").render()
    script = source("page.js")

    def page() -> str:
        return template("page.html").render(
            title=next((block.text for block in blocks if isinstance(block, Title)), "seav"),
            parts=_parts(blocks),
            list_of=lambda listing: lists[id(listing)],
            link_of=partial(_link, issues),
            tables_of=_tables,
            panel_rows=panel_rows,
            small_print=_small_print,
            with_text=outline.quotes_text,
            version=__version__,
            style=Markup(style),
            script=Markup(script),
            policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'",
        )

    room = MOST_BYTES - len(page().encode())
    for each in lists.values():
        each.fit(room // len(lists))
    return page()


def _parts(blocks: Sequence[Block]) -> list[_Part]:
    """The opening, and then a part for each main heading.

    The cautions join the opening, since few readers would scroll past a long list to find them.
    """
    parts = [_Part("", [])]
    cautions = [block for block in blocks if isinstance(block, Cautions)]
    for block in tidied(block for block in blocks if not isinstance(block, Cautions | Title)):
        if isinstance(block, Heading) and block.level == 1:
            parts.append(_Part(block.text, []))
        else:
            parts[-1].blocks.append(block)
    parts[0].blocks.extend(tidied(cautions))
    return parts


def _small_print(chart: Grid, row: Sequence[Cell]) -> str:
    """What a row of a chart holds beside its name and its bars."""
    parts = [str(name) for name in row[1 : chart.names]]
    parts += [
        f"{chart.header[index]} {cell_text(row[index], chart)}"
        for index in range(chart.names, len(row))
        if index not in chart.bars and says_something(row[index])
    ]
    return " · ".join(parts)


def _tables(grid: Grid) -> list[list[TableColumn]]:
    """A grid as one table or, if it is too wide to be printed, as several."""

    def width(cell: Cell) -> int:
        return min(len(cell), _NAME_WIDTH) if isinstance(cell, str) else _BAR_WIDTH

    columns = table_columns(grid)
    widths = [max(map(width, column)) for column in columns]
    parts = side_by_side(widths, grid.names, _PAGE_WIDTH)
    return [[columns[place] for place in part] for part in parts]


def _link(issues: SampleList | None, chart: Grid, row: Sequence[Cell], panel: int) -> Link | None:
    """The link from a bar to the Issues of its group, if any of them is listed."""
    across = {chart.across: chart.header[panel]} if chart.across else {}
    return issues.link({chart.header[0]: str(row[0]), **across}) if issues else None


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


class Link(NamedTuple):
    """A link from a chart's bar to its samples in a list."""

    first_row: str
    """The id of the row that it leads to when scripts are off."""
    choices: str
    """The option that it picks in each filter, or `-` for none."""
    total: int


class SampleList:
    """A `SampleListing` as the page shows it.

    It has no `rows` at first, so that the rest of the page can be measured. `fit` then adds as many
    as there is room for.
    """

    def __init__(self, listing: SampleListing, name: str) -> None:
        self.listing, self.name = listing, name
        self.rows: list[Markup] = []
        self.columns = [
            place
            for place in range(len(listing.header))
            if any(entry.cells[place] for entry in listing.entries)
        ]
        self.totals = cache(self._totals)
        self._shown = sorted(enumerate(listing.entries), key=lambda each: each[1].rank)
        self.options = [
            {value: n for n, value in enumerate(sorted(set(values), key=natural_key))}
            for values in zip(*(entry.group for entry in listing.entries), strict=True)
        ]
        """For each filter, its values with their numbers."""

    def fit(self, room: int) -> None:
        """Keep the first entries that take no more than `room` bytes."""
        macros: Any = template("listing.html").module
        rendered: dict[int, Markup] = {}
        for place, entry in enumerate(self.listing.entries):
            layout, picks = GraphLayout(entry.steps), self._choices(entry)
            row = macros.entry(entry, self._row_name(place), picks, self.columns, layout)
            room -= len(row.encode())
            if room < 0:
                break
            rendered[place] = row
        self._shown = [each for each in self._shown if each[0] in rendered]
        self.rows = [rendered[place] for place, _ in self._shown]

    def _totals(self, *places: int) -> Counter[tuple[str, ...]]:
        """How many samples, listed or not, have each set of values for these filters."""
        totals = Counter[tuple[str, ...]]()
        for group, size in self.listing.sizes.items():
            totals[tuple(group[place] for place in places)] += size
        return totals

    def link(self, values: Mapping[str, str]) -> Link | None:
        """The link to the samples that have these values, by field. None if none is listed."""
        fields = self.listing.filters
        if not values.keys() <= set(fields):
            return None
        wanted = {fields.index(field): value for field, value in values.items()}
        for row, entry in self._shown:
            if all(entry.group[place] == value for place, value in wanted.items()):
                choices = (
                    str(options[wanted[place]]) if place in wanted else "-"
                    for place, options in enumerate(self.options)
                )
                total = self.totals(*wanted)[tuple(wanted.values())]
                return Link(self._row_name(row), " ".join(choices), total)
        return None

    def _choices(self, entry: ListedSample) -> str:
        """The number of the entry's option in each filter."""
        chosen = zip(self.options, entry.group, strict=True)
        return " ".join(str(options[value]) for options, value in chosen)

    def _row_name(self, place: int) -> str:
        return f"{self.name}-{place:03}"
