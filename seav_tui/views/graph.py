"""An exact diagram of a dependency graph whose steps keep their order, one to a row.

●           A step's dependents hang from the lane below it, as in `git log --graph`,
│ ●         and dots that touch are joined.
├─│▶●       A branch leads sideways to the step on its row. It passes behind an unbroken `│`:
✗◀│═│═╗     nothing is shown as `┼`, so a crossing cannot be taken for a join.
  ●◀╯ ║
  ●═══╝     A double line is a broken dependency. It climbs to the step that came too early.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, groupby
from operator import itemgetter
from typing import NamedTuple

from rich.text import Text

from engine.evaluators.seav.trace import Edge
from engine.records.limits import MAX_STEPS
from seav_tui.display import glyphs
from seav_tui.display.wording import listed
from seav_tui.views.page import Block, CutLine, Page, Paragraph

STEP, TOO_EARLY, FREE = "●", "✗", "·"

Place = tuple[int, int]
"""(row, x). Step n is on row 2n, and the odd rows between steps may be left out."""

NEEDED, NEEDING = "↑", "↓"


class Cell(NamedTuple):
    glyph: str
    broken: bool = False


class Lanes:
    """The layout of steps 1 to `steps`. An edge (a, b) says that b needs a."""

    def __init__(self, steps: int, edges: Iterable[Edge]) -> None:
        self.steps = steps
        self.edges = sorted(
            {(a, b) for a, b in edges if a != b and 0 < min(a, b) <= max(a, b) <= steps}
        )
        self.needs = _grouped((b, a) for a, b in self.edges)
        self.needed_by = _grouped(self.edges)
        self._lane = self._place_steps()
        self._climb = self._place_climbs(max(self._lane.values(), default=0) + 1)
        self.width = 2 * max([0, *self._lane.values(), *self._climb.values()]) + 1
        self.cells = self.paint(self.edges)
        for step in self._lane:
            self.cells[self.place(step)] = self._dot(step)

    def place(self, step: int) -> Place:
        return 2 * step, 2 * self._lane[step]

    def late_needs(self, step: int) -> list[int]:
        return [other for other in self.needs[step] if other > step]

    def upstream(self, step: int) -> set[int]:
        """All that a step needs, directly or not."""
        return _reach(step, self.needs)

    def downstream(self, step: int) -> set[int]:
        return _reach(step, self.needed_by)

    def paint(self, edges: Collection[Edge]) -> dict[Place, Cell]:
        """The lines of some of the edges, where they lie in the whole diagram."""
        cells: dict[Place, Cell] = {}
        kept = [(a, b) for a, b in edges if a < b]
        broken = [(a, b) for a, b in edges if a > b]
        last = {source: max(targets) for source, targets in _grouped(kept).items()}
        first = {source: min(targets) for source, targets in _grouped(broken).items()}
        branches = [*self._branches(kept, last), *self._broken_branches(broken, first)]

        # Later strokes cover earlier ones: branches, then lanes, then the joins between them.
        ends: dict[tuple[int, bool, bool], int] = {}
        for (row, x), join in branches:
            start = self.place(row // 2)[1]
            side = (row, x < start, join.broken)
            ends[side] = max(ends.get(side, x), x, key=lambda end: abs(end - start))
        for (row, _, is_broken), end in ends.items():
            start = self.place(row // 2)[1]
            for x in range(min(start, end) + 1, max(start, end)):
                cells[row, x] = Cell("═" if is_broken else "─", is_broken)
        for source, target in last.items():
            for row in range(2 * source + 1, 2 * target):
                cells[row, 2 * self._lane[source]] = Cell("│")
        for source, target in first.items():
            for row in range(2 * target + 1, 2 * source):
                cells[row, 2 * self._climb[source]] = Cell("║", broken=True)
        for (row, x), join in branches:
            start = self.place(row // 2)[1]
            through = x != ends[row, x < start, join.broken]
            glyph = _THROUGH.get(join.glyph, join.glyph) if through else join.glyph
            cells[row, x] = Cell(glyph, join.broken)
            if join.glyph != "╝":
                head = (start - 1, "▶") if x < start else (start + 1, "◀")
                cells[row, head[0]] = Cell(head[1], join.broken)
        return cells

    def _branches(self, kept: list[Edge], last: dict[int, int]) -> Iterator[tuple[Place, Cell]]:
        for source, target in kept:
            lane, own = self._lane[source], self._lane[target]
            if lane != own:
                left, right = "╰╯" if target == last[source] else "├┤"
                yield (2 * target, 2 * lane), Cell(left if lane < own else right)

    def _broken_branches(
        self, broken: list[Edge], first: dict[int, int]
    ) -> Iterator[tuple[Place, Cell]]:
        for source in first:
            yield (2 * source, 2 * self._climb[source]), Cell("╝", broken=True)
        for source, target in broken:
            glyph = "╗" if target == first[source] else "╣"
            yield (2 * target, 2 * self._climb[source]), Cell(glyph, broken=True)

    def _dot(self, step: int) -> Cell:
        if self.late_needs(step):
            return Cell(TOO_EARLY, broken=True)
        return Cell(STEP if self.needs[step] or self.needed_by[step] else FREE)

    def _place_steps(self) -> dict[int, int]:
        lanes: dict[int, int] = {}
        busy_until: dict[int, int] = defaultdict(int)
        for step in range(1, self.steps + 1):
            needs, dependents = self.needs[step], self.needed_by[step]
            sources = [lanes[other] for other in needs if other < step]
            # Double lines leave to the right, so a step that has one takes branches from the left.
            has_broken = self.late_needs(step) or any(other < step for other in dependents)
            lowest = max(sources, default=0) if has_broken else 0
            ending = [lane for lane in sources if lane >= lowest and busy_until[lane] == step]
            # A dot straight below another would read as joined to it.
            above = lanes.get(step - 1) if self._joined(step - 1) and self._joined(step) else None
            free = (lane for lane in count(lowest) if busy_until[lane] < step and lane != above)
            lanes[step] = min(ending) if ending else next(free)
            busy_until[lanes[step]] = max([step, *dependents])
        return lanes

    def _joined(self, step: int) -> bool:
        return bool(self.needs[step] or self.needed_by[step])

    def _place_climbs(self, first_lane: int) -> dict[int, int]:
        """A lane for each step that comes too late, the short ones innermost."""
        spans = {
            source: range(targets[0], source + 1)
            for source, targets in self.needed_by.items()
            if targets and targets[0] < source
        }
        lanes: dict[int, int] = {}
        taken: dict[int, set[int]] = defaultdict(set)
        for source in sorted(spans, key=lambda each: len(spans[each])):
            lane = next(each for each in count(first_lane) if taken[each].isdisjoint(spans[source]))
            taken[lane].update(spans[source])
            lanes[source] = lane
        return lanes


_THROUGH = {"╰": "┴", "╯": "┴", "╝": "╩", "╗": "╦"}


def _grouped(pairs: Iterable[Edge]) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _reach(start: int, neighbours: dict[int, list[int]]) -> set[int]:
    found: set[int] = set()
    waiting = [start]
    while waiting:
        new = set(neighbours[waiting.pop()]) - found
        found |= new
        waiting.extend(new)
    return found - {start}


_BLANK = Cell(" ")
_LONGEST_LIST = 4


class Graph:
    """`labels` has each step's tag and text. A `selected` step lights all that it is tied to."""

    def __init__(
        self, lanes: Lanes, labels: Mapping[int, tuple[Text, Text]], selected: int | None = None
    ) -> None:
        self._lanes, self._labels = lanes, labels
        self._selected = selected if lanes.edges else None
        self._relations: dict[int, str] = {}
        self._lit: set[Place] = set()
        if self._selected:
            above, below = lanes.upstream(self._selected), lanes.downstream(self._selected)
            self._relations = dict.fromkeys(above, NEEDED) | dict.fromkeys(below, NEEDING)
            above, below = above | {self._selected}, below | {self._selected}
            edges = [(a, b) for a, b in lanes.edges if b in above or a in below]
            self._lit = {*lanes.paint(edges), *map(lanes.place, above | below)}

    def rows(self, *, notes: bool = True) -> list[CutLine]:
        """The compact form: one line a step."""
        said = {step: self._note(step) if notes else Text() for step in self._labels}
        columns = (
            max((text.cell_len for _, text in self._labels.values()), default=0),
            max((note.cell_len for note in said.values()), default=0),
        )
        return [
            CutLine(self._text(step), self._lead(step), note, columns, item=step)
            for step, note in said.items()
        ]

    def paragraphs(self, *, spread: bool = True, notes: bool = True) -> list[Block]:
        """The roomy form: each step's text is wrapped, and the lanes run on beside it."""
        blocks: list[Block] = []
        for step in self._labels:
            lead, between = self._lead(step), self._rendered(2 * step + 1)
            between.pad_right(lead.cell_len - between.cell_len)
            text = self._text(step)
            if notes and self._lanes.late_needs(step):
                text = Text.assemble(text, "\n", self._note(step))
            blocks.append(Paragraph(text, lead, between, item=step))
            if spread and step < len(self._labels):
                blocks.append(CutLine(Text(), between))
        return blocks

    def legend(self) -> Page:
        page = Page()
        if not self._lanes.edges:
            return page
        page.add(("A line, or dots that touch: the lower step needs the upper.", glyphs.MUTED))
        keys = []
        if any(a > b for a, b in self._lanes.edges):
            keys.append((("✗◀═", glyphs.FAILED.style), "needs a later step"))
        if self._selected:
            keys.append(((NEEDED, glyphs.ACCENT), f"needed by step {self._selected}"))
            keys.append(((NEEDING, glyphs.ACCENT), f"needs step {self._selected}"))
        if keys:
            said = (Text.assemble(mark, (f" {meaning}", glyphs.MUTED)) for mark, meaning in keys)
            page.phrases(said)
        return page

    def _lead(self, step: int) -> Text:
        relation = f" {self._relations.get(step, ' ')} " if self._selected else " "
        gap = (relation if self._lanes.edges else "", glyphs.ACCENT)
        return Text.assemble(self._rendered(2 * step), gap, self._labels[step][0])

    def _text(self, step: int) -> Text:
        apart = self._selected not in (None, step) and step not in self._relations
        return Text.assemble(self._labels[step][1], style=glyphs.MUTED if apart else "")

    def _rendered(self, row: int) -> Text:
        width = self._lanes.width if self._lanes.edges else 0
        cells = [self._lanes.cells.get((row, x), _BLANK) for x in range(width)]

        def style(x: int) -> str:
            lit = (row, x) in self._lit
            if cells[x].broken:
                return f"bold {glyphs.FAILED.style}" if lit else glyphs.FAILED.style
            return f"bold {glyphs.ACCENT}" if lit else glyphs.MUTED if self._selected else ""

        runs = groupby(range(width), style)
        return Text.assemble(*(("".join(cells[x].glyph for x in run), look) for look, run in runs))

    def _note(self, step: int) -> Text:
        if late := self._lanes.late_needs(step):
            return Text(f"needs {_few(late)} first", f"bold {glyphs.FAILED.style}")
        needs = self._lanes.needs[step]
        return Text(f"needs {_few(needs)}" if needs else "", glyphs.MUTED)


def edges_in_words(edges: Iterable[Edge]) -> str:
    """`step 3 needs 5 and 6; step 7 needs 9`"""
    by_step = groupby(sorted((after, before) for before, after in edges), key=itemgetter(0))
    return "; ".join(
        f"step {step} needs {listed([str(before) for _, before in pairs], MAX_STEPS)}"
        for step, pairs in by_step
    )


def _few(steps: list[int]) -> str:
    return ", ".join(map(str, steps)) if len(steps) <= _LONGEST_LIST else f"{len(steps)} steps"
