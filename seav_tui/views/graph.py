"""The dependency graph beside its steps."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby

from rich.text import Text

from seav_tui import glyphs
from seav_tui.views.lanes import Cell, Lanes, Place
from seav_tui.views.page import Paragraph, Row

_BLANK = Cell(" ")
_LONGEST_LIST = 4
NEEDED, NEEDING = "↑", "↓"


def graph_rows(
    lanes: Lanes,
    labels: Mapping[int, tuple[Text, Text]],
    *,
    selected: int | None = None,
    spread: bool = False,
    notes: bool = True,
) -> list[Row]:
    """`labels` has each step's tag and text. `spread` leaves a row between steps."""
    above = lanes.upstream(selected) if selected else set()
    below = lanes.downstream(selected) if selected else set()
    lit = _lit(lanes, above | {selected}, below | {selected}) if selected else None
    said = {step: _note(lanes, step) for step in labels} if notes else {}
    note_width = max((note.cell_len for note in said.values()), default=0)

    rows = []
    for step in range(1, lanes.steps + 1):
        if spread and step > 1:
            rows.append(Row(Text(), _drawn(lanes, 2 * step - 1, lit)))
        tag, text = labels[step]
        relation = NEEDED if step in above else NEEDING if step in below else " "
        if selected and step != selected and relation == " ":
            text = Text.assemble(text, style=glyphs.MUTED)
        lead = Text.assemble(
            _drawn(lanes, 2 * step, lit), (f" {relation} " if selected else " ", glyphs.ACCENT), tag
        )
        rows.append(Row(text, lead, said.get(step, Text()), note_width, item=step))
    return rows


def graph_paragraphs(
    lanes: Lanes, labels: Mapping[int, tuple[Text, Text]], *, spread: bool
) -> list[Paragraph | Row]:
    """For a narrow column: each step's text is wrapped, and the lanes run on beside it."""
    blocks: list[Paragraph | Row] = []
    for step in range(1, lanes.steps + 1):
        tag, text = labels[step]
        lead = Text.assemble(_drawn(lanes, 2 * step, None), " ", tag)
        between = Text.assemble(_drawn(lanes, 2 * step + 1, None), " " * (tag.cell_len + 1))
        blocks.append(Paragraph(text, lead, between, item=step))
        if spread and step < lanes.steps:
            blocks.append(Row(Text(), between))
    return blocks


def legend(*, broken: bool, selected: int | None) -> Text:
    parts = [Text("Lines run down to the step that needs them; dots that touch are joined.")]
    if broken:
        parts.append(
            Text.assemble(("✗◀═", f"not dim {glyphs.FAILED.style}"), " needs a later step.")
        )
    if selected:
        accent = f"not dim {glyphs.ACCENT}"
        parts.append(Text.assemble((NEEDED, accent), f" {selected} needs it."))
        parts.append(Text.assemble((NEEDING, accent), f" needs {selected}."))
    return Text("  ", glyphs.MUTED).join(parts)


def _lit(lanes: Lanes, above: set[int], below: set[int]) -> set[Place]:
    edges = [(a, b) for a, b in lanes.edges if b in above or a in below]
    return {*lanes.paint(edges), *map(lanes.place, above | below)}


def _drawn(lanes: Lanes, row: int, lit: set[Place] | None) -> Text:
    def style(x: int) -> str:
        cell, is_lit = lanes.cells.get((row, x), _BLANK), lit is not None and (row, x) in lit
        if cell.broken:
            return f"bold {glyphs.FAILED.style}" if is_lit else glyphs.FAILED.style
        return f"bold {glyphs.ACCENT}" if is_lit else "" if lit is None else glyphs.MUTED

    runs = groupby(range(lanes.width), style)
    return Text.assemble(
        *(
            ("".join(lanes.cells.get((row, x), _BLANK).glyph for x in places), look)
            for look, places in runs
        )
    )


def _note(lanes: Lanes, step: int) -> Text:
    if late := lanes.late_needs(step):
        return Text(f"needs {_few(late)} first", f"bold {glyphs.FAILED.style}")
    needs = lanes.needs[step]
    return Text(f"needs {_few(needs)}" if needs else "", glyphs.MUTED)


def _few(steps: list[int]) -> str:
    return ", ".join(map(str, steps)) if len(steps) <= _LONGEST_LIST else f"{len(steps)} steps"
