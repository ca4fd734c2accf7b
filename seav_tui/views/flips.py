"""What a change of verdict between a procedure's orders says about the judge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rich.text import Text

from engine.records import Verdict
from seav_tui.display import glyphs
from seav_tui.display.names import title
from seav_tui.display.safe_text import one_line
from seav_tui.views.case import Case, ShownRecord
from seav_tui.views.page import CutLine, Page, muted

_NO_FLIP = glyphs.Look(" ", glyphs.MUTED, "no flip")
WRONG_FLIP = glyphs.FAILED.called("wrong flip")
_RIGHT_FLIP = glyphs.PASSED.called("right flip")
MISSED = glyphs.Look("!", glyphs.DOUBTFUL.style, "missed")
_UNPAIRED = glyphs.Look(" ", glyphs.MUTED, "")

ORDERS = {"a": "as written", "b": "another valid order", "c": "a broken order"}
_DECIDED = (Verdict.SUCCESS, Verdict.NO_SUCCESS)


def flip(variant: str, original: Verdict | None, verdict: Verdict | None) -> glyphs.Look:
    """How a variant's verdict stands to the `original` one, which is variant a's.

    No verdict should change under a valid order (b), and a success should under a broken one (c).
    """
    if variant == "a" or original not in _DECIDED or verdict not in _DECIDED:
        return _UNPAIRED
    if variant == "c" and original is Verdict.SUCCESS:
        return MISSED if verdict is original else _RIGHT_FLIP
    return _NO_FLIP if verdict is original else WRONG_FLIP


def flip_cell(a: Verdict | None, b: Verdict | None, c: Verdict | None) -> Text:
    """The verdicts on the three orders, each with the sign of its flip: `● ○✗ ○✓`."""
    cell = glyphs.look(a).mark()
    for variant, verdict in (("b", b), ("c", c)):
        change = flip(variant, a, verdict)
        mark = (change.glyph, f"bold {change.style}")
        cell = Text.assemble(cell, " ", glyphs.look(verdict).mark(), mark)
    return cell


def flip_legend() -> Text:
    """The key to the signs of `flip_cell`."""
    looks = (glyphs.SUCCESS, glyphs.NO_SUCCESS, WRONG_FLIP, _RIGHT_FLIP, MISSED)
    return Text("  ").join(Text.assemble(look.mark(), muted(f" {look.word}")) for look in looks)


def verdicts_page(by_variant: Mapping[str, ShownRecord], width: int) -> Page:
    """A row for each column, with its verdict on each order beneath that order."""
    cases: dict[str, dict[str, Case]] = defaultdict(dict)
    for variant, shown in by_variant.items():
        for case in shown.cases():
            cases[title(case.column)][variant] = case
    order_width = (width + 3) // len(by_variant)
    name_width = min(order_width // 2 + 1, 16)

    def row(name: Text, cells: Iterable[Text]) -> CutLine:
        name.truncate(name_width - 1, overflow="ellipsis", pad=True)
        first, *others = cells
        columns = [Text.assemble(name, " ", first), *others]
        for column in columns:
            column.truncate(order_width - 1, overflow="ellipsis", pad=True)
        line = Text(" ").join(columns)
        line.rstrip()
        return CutLine(line)

    page = Page(title="Who flipped")
    for name, own in cases.items():
        page.add(row(one_line(name), (_outcome(own, each) for each in by_variant)))
    if not cases:
        page.add(muted("No evaluator has judged these yet: `seav run` does."))
    labels = [shown.record.reference_label for shown in by_variant.values()]
    if any(labels):
        marks = (glyphs.look(label).mark() for label in labels)
        page.add(row(muted("label"), marks))
    return page


def _outcome(cases: Mapping[str, Case], variant: str) -> Text:
    if variant not in cases:
        return glyphs.ABSENT.mark()
    original = cases["a"].judgment.verdict if "a" in cases else None
    change = flip(variant, original, cases[variant].judgment.verdict)
    cell = Text.assemble(cases[variant].verdict_cell())
    cell.align("left", 5)
    return Text.assemble(cell, "  ", change.named()) if change.word else cell
