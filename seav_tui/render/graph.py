"""A dependency graph as SVG.

The steps stand in one line, in the response's order. A dependency that holds is an arc on one
side, and a broken one, which points backwards, is a dashed arc on the other.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import NamedTuple

from markupsafe import Markup

from engine.errors import UsageError
from engine.records import Record
from seav_tui.audit.blocks import Steps
from seav_tui.audit.listings import Judged
from seav_tui.audit.quoting import opened
from seav_tui.display import glyphs
from seav_tui.display.names import title
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import decimal
from seav_tui.render.markup import LIGHT, source, template
from store import Store
from store.export import open_output

_RADIUS = 13
_MARGIN = 20
_LONGEST_LINE = 76


class Position(NamedTuple):
    x: int
    y: int

    def __str__(self) -> str:
        return f"{self.x} {self.y}"


@dataclass(frozen=True)
class GraphLayout:
    """Where the steps and arrows lie. Distances run `along` the line of steps and `across` it."""

    steps: Steps
    upright: bool = False

    @property
    def _pitch(self) -> int:
        """The distance from one step to the next."""
        return 48 if self.upright else 58

    @property
    def size(self) -> Position:
        along = 2 * _MARGIN + self._pitch * (len(self.steps.findings) - 1)
        return self._point(along, self._room(broken=False) + self._room(broken=True))

    def centre(self, step: int) -> Position:
        return self._point(self._along(step), self._room(broken=False))

    def arrows(self, *, broken: bool) -> list[str]:
        """The SVG paths of the broken dependencies, or of the others. Each runs from the step that
        is needed to the one that needs it."""
        line, side, paths = self._room(broken=False), 1 if broken else -1, []
        for needed, needing in self.steps.edges:
            if (needed > needing) != broken:
                continue
            start, end = self._along(needed), self._along(needing)
            if needing == needed + 1:
                ends = self._point(start + _RADIUS, line), self._point(end - _RADIUS - 2, line)
                paths.append("M{}L{}".format(*ends))
                continue
            # Arcs leave a step beside those that arrive, and so cover no arrowhead.
            start, end = start - side * 5, end + side * 5
            foot = line + side * _RADIUS
            pull = foot + side * _rise(needing - needed) * 4 // 3
            corners = ((start, foot), (start, pull), (end, pull), (end, foot + side))
            paths.append("M{}C{} {} {}".format(*(self._point(*each) for each in corners)))
        return paths

    def _along(self, step: int) -> int:
        return _MARGIN + self._pitch * (step - 1)

    def _room(self, *, broken: bool) -> int:
        """How far the broken arcs, or the others, reach out from the line of steps."""
        spans = (b - a for a, b in self.steps.edges if (a > b) == broken and b != a + 1)
        return _MARGIN + max(map(_rise, spans), default=0)

    def _point(self, along: int, across: int) -> Position:
        return Position(across, along) if self.upright else Position(along, across)


def _rise(span: int) -> int:
    """An arc's height. A longer arc clears the shorter ones, yet 200 steps fit a screen."""
    return round(6 + 14 * math.sqrt(abs(span)))


def _to_svg(steps: Steps, title: str, subtitle: str) -> str:
    """The graph as a file. Its colours are written out, since few editors know CSS variables."""
    style = re.sub(r"var\(--(\w+)\)", lambda name: LIGHT[name[1]], source("graph.css"))
    return template("graph.svg").render(
        layout=GraphLayout(steps, upright=True),
        title=title,
        subtitle=wrap(subtitle, 100),
        style=Markup(style),
        line=lambda text: one_line(text, limit=_LONGEST_LINE).plain,
    )


def write_graph(store: Store, path: Path, record: Record, *, with_text: bool) -> str:
    """Write a record's graph to an SVG file, and return the name of the column that found it.

    That is the main column, or else the first that found any steps.
    """
    main_column = store.columns.main()
    for column, judgment in sorted(record.judgments, key=lambda each: each[0] != main_column):
        judged = Judged.of(record, column.name)
        if (steps := judged.steps()).findings:
            look = glyphs.look(judgment.verdict)
            said = f"{title(column)}: {look.word}, score {decimal(judgment.score)}."
            if judgment.reason:
                said += f" {judged.faults}"
            with open_output(store, path, shareable=not with_text) as stream:
                stream.write(_to_svg(opened(steps) if with_text else steps, judged.name, said))
            return column.name
    raise UsageError("There is no graph to show: SEAV has found no steps in this sample.")
