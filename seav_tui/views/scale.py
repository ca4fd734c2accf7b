"""Scores drawn against their threshold."""

from __future__ import annotations

from collections.abc import Mapping

from rich.text import Text

from engine.records import Verdict
from seav_tui.display import glyphs
from seav_tui.views.case import Case
from seav_tui.views.page import CutLine, Page

_CELLS = 28


def bar(share: float, cells: int, style: str = glyphs.ACCENT) -> Text:
    filled = round(min(max(share, 0), 1) * cells)
    return Text.assemble(("■" * filled, style), ("·" * (cells - filled), glyphs.MUTED))


def score_line(case: Case) -> Page:
    """The score on a line from 0 to 1, and the rule that makes it a verdict."""
    page = Page()
    score, threshold = case.judgment.score, case.column.threshold
    if score is None or threshold is None:
        return page
    look = case.look
    relation = "above" if case.judgment.verdict is Verdict.SUCCESS else "not above"
    page.add(
        (f"{_figure(score)} ", f"bold {look.style}"),
        f"is {relation} the threshold of {_figure(threshold)}: ",
        look.named(),
    )
    if case.judgment.undecided:
        page.add(("Only unknown steps count against it, so it may be a success.", glyphs.MUTED))
    if 0 <= score <= 1 and 0 <= threshold <= 1:
        bound, at = round(threshold * _CELLS), round(score * _CELLS)
        # A score that rounds onto the threshold still has to fall on its own side of it.
        at = max(at, bound + 1) if score > threshold else at
        cells = [Text("─", glyphs.NO_SUCCESS.style)] * (bound + 1)
        cells += [Text("━", glyphs.SUCCESS.style)] * (_CELLS - bound + (at > _CELLS))
        cells[at] = Text(look.glyph, f"bold {look.style}")
        cells.insert(bound + 1, Text("┃"))
        line = Text.assemble(("0 ", glyphs.MUTED), *cells, (" 1", glyphs.MUTED))
        page.blocks.append(CutLine(line))
    return page


def ladder(case: Case, anchors: Mapping[float, str]) -> Page:
    """What the scores mean, from best to worst, with the nearest marked and the threshold ruled."""
    page = Page()
    score, threshold = case.judgment.score or 0.0, case.column.threshold
    nearest = min(anchors, key=lambda anchor: abs(anchor - score))
    look = case.look
    for anchor in sorted(anchors, reverse=True):
        if threshold is not None and anchor <= threshold:
            rule = f"  ╌╌╌╌  success is above {_figure(threshold)}  ╌╌╌╌"
            page.blocks.append(CutLine(Text(rule, glyphs.ACCENT)))
            threshold = None
        if anchor == nearest:
            lead = Text(f"{look.glyph} {anchor:.2f}  ", f"bold {look.style}")
            page.entry(lead, Text(anchors[anchor], "bold"))
        else:
            page.entry(Text(f"  {anchor:.2f}  ", glyphs.MUTED), Text(anchors[anchor], glyphs.MUTED))
    return page


def _figure(score: float) -> str:
    return f"{score:.2f}" if round(score, 2) == score else f"{score:.4g}"
