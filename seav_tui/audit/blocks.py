"""A report as a list of plain blocks, which `seav_tui.render` writes in each format.

Any string in a block may hold outside text, so every format escapes all of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from engine.analysis.intervals import Estimate, Rate
from seav_tui.audit.figure import RANGE_KEY, Figure
from seav_tui.audit.quoting import Quote, opened
from seav_tui.display import glyphs
from seav_tui.display.glyphs import Look
from seav_tui.display.wording import NO_FIGURE, UNDEFINED

if TYPE_CHECKING:
    from engine.evaluators.seav.trace import Basis, Edge

B = TypeVar("B", bound="Block")
Cell = str | Figure


class Advised(str):
    """A text that includes advice on what to type. `finding` is the text without that advice."""

    finding: str


def advised(finding: str, advice: str, end: str = "") -> Advised:
    """`finding + advice + end`. A web page and the explorer leave out `advice`."""
    text = Advised(finding + advice + end)
    text.finding = finding + end
    return text


def without_advice(text: str) -> str:
    """The text less what it says to type, for a reader who has no terminal."""
    return text.finding if isinstance(text, Advised) else text


def sentences(parts: Iterable[str]) -> Advised:
    """The parts joined with spaces. Unlike `str.join`, it remembers which words are advice."""
    parts = list(parts)
    text = Advised(" ".join(parts))
    text.finding = " ".join(filter(None, map(without_advice, parts)))
    return text


@dataclass(frozen=True, slots=True)
class Title:
    """The title of the whole report. A terminal leaves it out."""

    text: str


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    """An empty heading is not shown. It only ends the section above."""
    level: int = 1


@dataclass(frozen=True, slots=True)
class ProseBlock:
    text: str
    style: str = ""
    """A Rich style. A web page uses it as a class."""


@dataclass(frozen=True, slots=True)
class Finding(ProseBlock):
    """The answer that a report opens with."""

    style: str = glyphs.HEADING


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str]
    glyph: str = "·"
    style: str = ""


@dataclass(frozen=True, slots=True)
class Notices(Bullets):
    """What a reader would not assume, shown right after the finding."""

    glyph: str = "!"
    style: str = glyphs.DOUBTFUL.style


@dataclass(frozen=True, slots=True)
class Cautions(Notices):
    """The warnings that end a report. A web page moves them to its top."""

    heading: str = ""
    """It sets them apart from the section above, in the formats that do not move them."""


@dataclass(frozen=True, slots=True)
class Grid:
    """A table of figures, and its chart. The first `names` columns say what a row is about."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1
    _: KW_ONLY
    bars: Sequence[int] = ()
    """The columns that are shown as bars. If there is just one, a table adds its counts."""
    intervals: bool = False
    """Whether the other figures are written with their intervals."""
    crossed: bool = False
    """Whether its columns are groups. Then a column is shown even if it has no figure."""
    across: str = ""
    """The field that those groups are by. The first title names the field of the rows."""
    chart: str = ""
    """If it has this name, a web page and `--figures` show the grid as a chart."""
    caption: str = ""
    """It goes under the chart on a web page, or over the table in a paper."""
    measure: str = ""
    """The title of the chart's axis under `--figures`."""
    chart_only: bool = False
    """Whether the formats without charts leave it out."""
    for_paper: bool = False
    """Whether its LaTeX is one table that fits a page and stands alone."""

    @property
    def figures(self) -> list[Figure]:
        return [cell for row in self.rows for cell in row if isinstance(cell, Figure) and cell]


Written = Title | Heading | ProseBlock | Bullets | Grid


@dataclass(frozen=True, kw_only=True)
class Picture:
    """A block that only a web page or a plot can show: a line chart, or a list of samples."""

    instead: Sequence[Written] = ()
    """What a terminal, Markdown and LaTeX show in its place."""


Block = Written | Picture


@dataclass(frozen=True)
class Outline:
    """A whole report, ready to be shown. Each `Quote` in it shows only its stand-in."""

    blocks: list[Block]
    quotes_text: bool = False

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)

    def with_text(self) -> Outline:
        """A copy in which each `Quote` has been replaced by its text."""
        return Outline(opened(self.blocks), quotes_text=True)


def after_finding(blocks: list[Block], block: Block) -> list[Block]:
    """The blocks, with one more after the finding. If there is no finding, it goes second."""
    at = next((i for i, each in enumerate(blocks) if isinstance(each, Finding)), 0) + 1
    return [*blocks[:at], block, *blocks[at:]]


def note(text: str) -> ProseBlock:
    """A muted paragraph."""
    return ProseBlock(text, glyphs.MUTED)


def grid(rows: Sequence[Mapping[str, Cell | int | Rate | Estimate]], **options: Any) -> Grid:
    """A table whose rows give each cell under its column's title. `options` are `Grid`'s."""

    def cell(value: Cell | int | Rate | Estimate) -> Cell:
        if isinstance(value, Rate | Estimate):
            return Figure.of(value)
        return f"{value:,}" if isinstance(value, int) else value

    header = list(rows[0]) if rows else []
    return Grid(header, [[cell(value) for value in row.values()] for row in rows], **options)


def bars(
    header: tuple[str, str], figures: Iterable[Figure], *, explained: bool = False, **options: Any
) -> Grid:
    """A bar for each figure, under its own title and, if `explained`, beside its meaning."""
    if not explained:
        return Grid(header, [[each.title, each] for each in figures], bars=[1], **options)
    rows: list[list[Cell]] = [[each.title, each.meaning, each] for each in figures]
    return Grid([header[0], "", header[1]], rows, names=2, bars=[2], **options)


def says_something(cell: Cell) -> bool:
    """Whether a cell holds more than a blank, or the sign for no figure."""
    return bool(cell) and cell not in (NO_FIGURE, UNDEFINED)


def written(blocks: Iterable[Block]) -> list[Written]:
    """The blocks for a format that has no pictures, `tidied`."""
    found: list[Written] = []
    for block in blocks:
        if isinstance(block, Picture):
            found += block.instead
        elif isinstance(block, Cautions):
            found += [Heading(block.heading), block]
        elif not (isinstance(block, Grid) and block.chart_only):
            found.append(block)
    return tidied(found)


def tidied(blocks: Iterable[B]) -> list[B | ProseBlock]:
    """Without the rows, blocks and headings that say nothing. The first range gets its key."""
    found: list[B | ProseBlock] = []
    has_key = False
    for given in blocks:
        if isinstance(given, Heading):
            _drop_headings(found, given.level)
        if not (block := _filled(given)):
            continue
        found.append(block)
        if not has_key and isinstance(block, Grid) and any(each.range for each in block.figures):
            found.append(note(RANGE_KEY))
            has_key = True
    _drop_headings(found, 1)
    return found


def _filled(block: B) -> B | None:
    """The block without its empty rows, or None if nothing is left of it."""
    if isinstance(block, Grid):
        rows = [row for row in block.rows if any(map(says_something, row[block.names :]))]
        return replace(block, rows=rows) if rows else None
    if isinstance(block, Bullets):
        return block if block.items else None
    return block if isinstance(block, Picture) or block.text else None


def _drop_headings(blocks: list[Any], level: int) -> None:
    """Remove the headings at the end, of this level or a deeper one: nothing is under them."""
    while blocks and isinstance(blocks[-1], Heading) and blocks[-1].level >= level:
        blocks.pop()


@dataclass(frozen=True, kw_only=True)
class LineChart(Picture):
    """Rates in a given order, each over its title."""

    name: str
    """The name of its file."""
    points: Sequence[Figure]
    caption: str

    @cached_property
    def ticks(self) -> list[float]:
        """The round shares that mark its axis, from zero to just above all that is shown."""
        highest = max((each.interval or each.ends or (0, 0))[1] for each in self.points)
        step = next(each for each in (0.01, 0.02, 0.05, 0.1, 0.2) if highest <= 5 * each)
        return [step * n for n in range(max(1, math.ceil(highest / step)) + 1)]

    @property
    def segments(self) -> list[tuple[int, tuple[float, float], bool]]:
        """Each line's first point, its height at both ends, and whether both rates are known.

        A range has a line from its bottom and one from its top, so neither is taken for the rate.
        """
        return [
            (place, ends, not (before.range or after.range))
            for place, (before, after) in enumerate(pairwise(self.points))
            for ends in dict.fromkeys(zip(before.ends or (), after.ends or (), strict=False))
        ]


@dataclass(frozen=True)
class Excerpt:
    """A titled quote. A web page leaves out both unless text was asked for."""

    title: str
    text: Quote


@dataclass(frozen=True, kw_only=True)
class StepFinding:
    """What SEAV found of one step."""

    number: int
    look: Look
    basis: Basis | None
    confidence: str
    remark: bool
    text: str = ""
    quotes: Sequence[Excerpt] = ()


@dataclass(frozen=True)
class Steps:
    """A response's steps in its own order, and the dependencies between them."""

    findings: Sequence[StepFinding] = ()
    edges: Sequence[Edge] = ()
    notes: Sequence[str] = ()

    def needs(self, step: int) -> list[int]:
        return sorted(needed for needed, needing in self.edges if needing == step)


@dataclass(frozen=True, kw_only=True)
class ListedSample:
    """One row of a `SampleListing`, and what a reader sees on opening it."""

    cells: Sequence[str]
    group: tuple[str, ...]
    """Its value for each of the listing's `filters`."""
    rank: tuple[int, ...]
    """Where it stands until the reader sorts the list."""
    finding: str
    steps: Steps
    opening: Sequence[Excerpt] = ()
    responses: Sequence[Excerpt] = ()


@dataclass(frozen=True, kw_only=True)
class SampleListing(Picture):
    """A list of samples. A web page shows as many of the entries as fit, from the first."""

    noun: str
    header: Sequence[str]
    filters: Sequence[str]
    """The fields by which a reader can narrow it."""
    entries: Sequence[ListedSample]
    total: int
    sizes: Mapping[tuple[str, ...], int] = field(default_factory=dict)
    """How many of the total are in each group, if that is known."""
    linked: bool = False
    """Whether a chart's bar links to the entries of its group."""
    caption: str
    chosen: str
    """How the entries that fit were chosen, such as `for the size of their change`."""
