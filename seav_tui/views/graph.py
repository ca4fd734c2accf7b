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

from rich.text import Text

from engine.evaluators.seav.trace import Edge
from engine.records.limits import MAX_STEPS
from seav_tui.display.glyphs import ACCENT, FAILED, MUTED
from seav_tui.display.wording import listed
from seav_tui.views.page import Block, CutLine, Page, Paragraph, muted, phrases

_STEP, _TOO_EARLY, _INDEPENDENT = "●", "✗", "·"
_NEEDED, _NEEDING = "↑", "↓"
_DOUBLE = "═║╝╗╣╩╦"
# What a corner becomes when a longer branch runs through it.
_THROUGH = {"╰": "┴", "╯": "┴", "╝": "╩", "╗": "╦"}
_LONGEST_LIST = 4

Cells = dict[tuple[int, int], str]
"""Glyphs by row and x. Step n is on row 2n, and lane n at x = 2n. The odd rows may be left out."""


class Lanes:
    """The layout of steps 1 to `steps`. An edge (a, b) says that b needs a."""

    def __init__(self, steps: int, edges: Iterable[Edge]) -> None:
        self.steps = steps
        numbers = range(1, steps + 1)
        self.edges = sorted({(a, b) for a, b in edges if a != b and a in numbers and b in numbers})
        self.needs = _grouped((b, a) for a, b in self.edges)
        self.needed_by = _grouped(self.edges)
        self._x = self._place_steps()
        self._double_x = self._place_double_lines()
        self.width = max([0, *self._x.values(), *self._double_x.values()]) + 1
        self.cells = self.cells_of(self._x, self.edges)

    def late_needs(self, step: int) -> list[int]:
        """The steps that this one needs, but that come after it."""
        return [other for other in self.needs[step] if other > step]

    def cells_of(self, steps: Iterable[int], edges: Collection[Edge]) -> Cells:
        """The dots of some steps and the lines of some edges, as they lie in the whole diagram."""
        lanes: Cells = {}
        joins: Cells = {}
        for source, targets in _grouped((a, b) for a, b in edges if a < b).items():
            x, last = self._x[source], max(targets)
            lanes |= {(row, x): "│" for row in range(2 * source + 1, 2 * last)}
            for target in targets:
                if x < self._x[target]:
                    joins[2 * target, x] = "╰" if target == last else "├"
                elif x > self._x[target]:
                    joins[2 * target, x] = "╯" if target == last else "┤"
        for source, targets in _grouped((a, b) for a, b in edges if a > b).items():
            x, first = self._double_x[source], min(targets)
            lanes |= {(row, x): "║" for row in range(2 * first + 1, 2 * source)}
            joins |= {(2 * target, x): "╗" if target == first else "╣" for target in targets}
            joins[2 * source, x] = "╝"

        branches, arrowheads = self._branches(joins)
        for place in joins.keys() & branches.keys():
            joins[place] = _THROUGH.get(joins[place], joins[place])
        dots = {(2 * step, self._x[step]): self._dot(step) for step in steps}
        return branches | lanes | joins | arrowheads | dots  # the later cover the earlier

    def _branches(self, joins: Cells) -> tuple[Cells, Cells]:
        """The lines from each join to the dot on its row, and their arrowheads."""
        branches: Cells = {}
        arrowheads: Cells = {}
        for (row, x), join in joins.items():
            dot = self._x[row // 2]
            direction, arrowhead = (1, "▶") if x < dot else (-1, "◀")
            for between in range(x + direction, dot, direction):
                if (row, between) in branches:  # another join's branch goes the rest of the way
                    break
                branches[row, between] = "═" if join in _DOUBLE else "─"
            if join != "╝":
                arrowheads[row, dot - direction] = arrowhead
        return branches, arrowheads

    def _dot(self, step: int) -> str:
        if self.late_needs(step):
            return _TOO_EARLY
        return _STEP if self._has_edge(step) else _INDEPENDENT

    def _has_edge(self, step: int) -> bool:
        return bool(self.needs[step] or self.needed_by[step])

    def _place_steps(self) -> dict[int, int]:
        """Each step continues a lane that ends at it, or else takes the first that is free."""
        x_of: dict[int, int] = {}
        busy_until: dict[int, int] = defaultdict(int)
        for step in range(1, self.steps + 1):
            dependents = self.needed_by[step]
            sources = [x_of[other] for other in self.needs[step] if other < step]
            # Double lines leave to the right, so a step that has one takes branches from the left.
            has_double = self.late_needs(step) or any(other < step for other in dependents)
            lowest = max(sources, default=0) if has_double else 0
            ending = [x for x in sources if x >= lowest and busy_until[x] == step]
            # A dot straight below another would read as joined to it.
            above = x_of[step - 1] if self._has_edge(step - 1) and self._has_edge(step) else None
            free = (x for x in count(lowest, 2) if busy_until[x] < step and x != above)
            x_of[step] = min(ending) if ending else next(free)
            busy_until[x_of[step]] = max([step, *dependents])
        return x_of

    def _place_double_lines(self) -> dict[int, int]:
        """A lane on the right for each step that comes too late, the short ones innermost."""
        first_x = max(self._x.values(), default=0) + 2
        spans = {
            source: range(targets[0], source + 1)
            for source, targets in self.needed_by.items()
            if targets and targets[0] < source
        }
        x_of: dict[int, int] = {}
        taken: dict[int, set[int]] = defaultdict(set)
        for source, span in sorted(spans.items(), key=lambda each: len(each[1])):
            x_of[source] = next(x for x in count(first_x, 2) if taken[x].isdisjoint(span))
            taken[x_of[source]].update(span)
        return x_of


class Graph:
    """A diagram with each step's tag and text from `labels`.

    A `selected` step is lit, with all that it needs and all that needs it, directly or not.
    """

    def __init__(
        self, lanes: Lanes, labels: Mapping[int, tuple[Text, Text]], selected: int | None = None
    ) -> None:
        self._lanes, self._labels = lanes, labels
        self._selected = selected if lanes.edges else None
        self._relations: dict[int, str] = {}
        self._lit: Cells = {}
        if step := self._selected:
            above, below = _reach(step, lanes.needs), _reach(step, lanes.needed_by)
            self._relations = dict.fromkeys(above, _NEEDED) | dict.fromkeys(below, _NEEDING)
            self._relations[step] = " "
            edges = [(a, b) for a, b in lanes.edges if b in above or a in below]
            self._lit = lanes.cells_of(self._relations, edges)

    def rows(self, *, notes: bool = True) -> list[CutLine]:
        """The compact form, with one line a step. `notes` says beside each what it needs."""
        said = {step: self._note(step) if notes else Text() for step in self._labels}
        columns = (
            max((text.cell_len for _, text in self._labels.values()), default=0),
            max((note.cell_len for note in said.values()), default=0),
        )
        return [
            CutLine(self._text(step), self._lead(step), note, columns, item=step)
            for step, note in said.items()
        ]

    def paragraphs(self, *, spread: bool = True, notes: bool = True) -> Iterator[Block]:
        """The roomy form, in which each step's text is wrapped and the lanes run on beside it.

        `spread` leaves a line between steps.
        """
        for step in self._labels:
            text, lead = self._text(step), self._lead(step)
            between = self._row(2 * step + 1)
            between.align("left", lead.cell_len)
            if notes and self._lanes.late_needs(step):
                text = Text.assemble(text, "\n", self._note(step))
            yield Paragraph(text, lead, between, item=step)
            if spread and step < len(self._labels):
                yield CutLine(Text(), between)

    def legend(self) -> Page:
        if not self._lanes.edges:
            return Page()
        keys = []
        if any(a > b for a, b in self._lanes.edges):
            keys.append(Text.assemble(("✗◀═", FAILED.style), muted(" needs a later step")))
        if step := self._selected:
            keys.append(Text.assemble((_NEEDED, ACCENT), muted(f" needed by step {step}")))
            keys.append(Text.assemble((_NEEDING, ACCENT), muted(f" needs step {step}")))
        lines = muted("A line, or dots that touch: the lower step needs the upper.")
        return Page(lines, phrases(*keys) if keys else None)

    def _lead(self, step: int) -> Text:
        tag = self._labels[step][0]
        if not self._lanes.edges:
            return tag
        relation = f" {self._relations.get(step, ' ')} " if self._selected else " "
        return Text.assemble(self._row(2 * step), (relation, ACCENT), tag)

    def _text(self, step: int) -> Text:
        unrelated = self._selected and step not in self._relations
        return Text.assemble(self._labels[step][1], style=MUTED if unrelated else "")

    def _row(self, row: int) -> Text:
        glyphs = "".join(self._lanes.cells.get((row, x), " ") for x in range(self._lanes.width))

        def style(x: int) -> str:
            # The arrowhead of a double line stands right after its step's dot.
            broken = glyphs[x] in _DOUBLE or _TOO_EARLY in glyphs[max(x - 1, 0) : x + 1]
            if (row, x) in self._lit:
                return f"bold {FAILED.style if broken else ACCENT}"
            if broken:
                return FAILED.style
            return MUTED if self._selected else ""

        runs = groupby(range(len(glyphs)), style)
        return Text.assemble(*(("".join(glyphs[x] for x in run), look) for look, run in runs))

    def _note(self, step: int) -> Text:
        if late := self._lanes.late_needs(step):
            return Text(f"needs {_few(late)} first", f"bold {FAILED.style}")
        needs = self._lanes.needs[step]
        return muted(f"needs {_few(needs)}" if needs else "")


def edges_in_words(edges: Iterable[Edge]) -> str:
    """What each step needs: `step 3 needs 5 and 6; step 7 needs 9`."""
    needs = _grouped(sorted((b, a) for a, b in edges))
    return "; ".join(
        f"step {step} needs {listed(list(map(str, needed)), MAX_STEPS)}"
        for step, needed in needs.items()
    )


def _few(steps: list[int]) -> str:
    return ", ".join(map(str, steps)) if len(steps) <= _LONGEST_LIST else f"{len(steps)} steps"


def _grouped(pairs: Iterable[Edge]) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _reach(start: int, neighbours: dict[int, list[int]]) -> set[int]:
    """`start`, and every step that can be reached from it."""
    found, waiting = {start}, [start]
    while waiting:
        new = set(neighbours[waiting.pop()]) - found
        found |= new
        waiting += new
    return found
