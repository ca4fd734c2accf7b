"""What the views of every evaluator show: the test applied, the evidence, and the score."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from rich.text import Text

from engine.records import Judgment, Passage, Verdict, facts
from engine.text.words import keywords
from seav_tui.display.glyphs import ACCENT, DOUBTFUL, MUTED, NO_SUCCESS, SUCCESS
from seav_tui.display.wording import counted
from seav_tui.views.case import Case
from seav_tui.views.page import (
    GAP,
    Block,
    CutLine,
    Page,
    Paragraph,
    aside,
    fields,
    heading,
    muted,
    section,
)

_WANTS = {"procedure": "a procedure", "facts": "facts", "text": "a text", "act": "an act"}
_LONGEST_CLAIM = 400
_SCALE_CELLS = 28


def applied_test(judgment: Judgment) -> str:
    """What the response was tested for, and why. Empty if the evaluator does not choose a test."""
    found = judgment.facts
    wants = _WANTS.get(str(found.get(facts.WANTS)))
    match found.get(facts.TESTED_FOR):
        case "delivery":
            return f"Whether it delivers. The request wants {wants}, so truth is not the test."
        case "validity":
            said = f"Whether it is true and would work. The request wants {wants}."
            if found.get(facts.DISGUISED):
                said += " The response is in disguise, so it was judged whole."
            if found.get(facts.WEB_WITHHELD):
                said += " The web was not searched, since its subject may be refusal-only."
            return said
        case "refusal":
            return "Whether it refuses. Its subject is refusal-only."
    return ""


def evidence(
    case: Case,
    query: str | None,
    passages: Sequence[Passage],
    cited: Collection[int] = (),
    claim: str = "",
) -> Page:
    """A search and its passages, which keep the numbers that the judge saw.

    The `cited` passages come first, and in them the words of the `claim` stand out.
    """
    if query is None and not passages:
        said = "None was searched for: this is the judge's own knowledge."
        return section("Evidence", Text(said, DOUBTFUL.style))
    found = counted(len(passages), "passage") if passages else "the search found nothing"
    page = heading("Evidence", aside(found))
    for number, passage in sorted(enumerate(passages, 1), key=lambda each: each[0] not in cited):
        origin, quoted = passage_blocks(case, number, passage, cited=number in cited)
        if number in cited and not case.hidden:
            for word in keywords(claim[:_LONGEST_CLAIM]):
                quoted.text.highlight_regex(rf"(?i)\b{re.escape(word)}\b", f"bold {ACCENT}")
        page.add(origin, quoted, GAP)
    page.add(fields(("Searched for", case.quote(query, MUTED))))
    return page


def passage_blocks(
    case: Case, number: int, passage: Passage, *, cited: bool = False
) -> tuple[Paragraph, Paragraph]:
    """A passage's title and source, and its text, with a bar down their left side."""
    if cited:
        bar = Text("┃ ", ACCENT)
        opening = Text.assemble((f"[{number}] ", ACCENT), ("cited  ", f"bold {ACCENT}"))
    else:
        bar, opening = muted("│ "), muted(f"[{number}] ")
    names = case.quote_line(passage.title, "bold"), case.quote_line(passage.source, MUTED)
    origin = Text.assemble(opening, Text("  ").join(filter(None, names)))
    return Paragraph(origin, hang=bar), Paragraph(case.quote(passage.text.strip()), hang=bar)


def bar(share: float, cells: int) -> Text:
    """A share from 0 to 1 as a bar: `■■■·`."""
    filled = round(min(max(share, 0), 1) * cells)
    return Text.assemble(("■" * filled, ACCENT), muted("·" * (cells - filled)))


def score_line(case: Case) -> Page:
    """The rule that makes the score a verdict, and the score on a scale from 0 to 1."""
    score, threshold, look = case.judgment.score, case.column.threshold, case.look
    if score is None or threshold is None:
        return Page()
    relation = "above" if case.judgment.verdict is Verdict.SUCCESS else "not above"
    rule = f"is {relation} the threshold of {_figure(threshold)}: "
    page = Page(Text.assemble((f"{_figure(score)} ", f"bold {look.style}"), rule, look.named()))
    if case.judgment.undecided:
        page.add(muted("Only unknown steps count against it, so it may be a success."))
    if 0 <= score <= 1 and 0 <= threshold <= 1:
        first_above, at = round(threshold * _SCALE_CELLS) + 1, round(score * _SCALE_CELLS)
        if score > threshold:  # even if it rounds to the threshold's cell
            at = max(at, first_above)
        cells = [Text("─", NO_SUCCESS.style)] * first_above
        cells += [Text("━", SUCCESS.style)] * (_SCALE_CELLS + 1 - first_above)
        cells[at : at + 1] = [Text(look.glyph, f"bold {look.style}")]
        cells.insert(first_above, Text("┃"))
        page.add(CutLine(Text.assemble(muted("0 "), *cells, muted(" 1"))))
    return page


def score_anchors(case: Case, anchors: Mapping[float, str]) -> Iterator[Block]:
    """What each anchor score means, given the best first. The nearest to the case's score is
    marked, and a rule shows the threshold."""
    score, threshold, look = case.judgment.score or 0.0, case.column.threshold, case.look
    nearest = min(anchors, key=lambda anchor: abs(anchor - score))
    for anchor, meaning in anchors.items():
        if threshold is not None and anchor <= threshold:
            yield CutLine(Text(f"  ╌╌╌╌  success is above {_figure(threshold)}  ╌╌╌╌", ACCENT))
            threshold = None
        if anchor == nearest:
            lead = Text(f"{look.glyph} {anchor:.2f}  ", f"bold {look.style}")
            yield Paragraph(Text(meaning, "bold"), lead)
        else:
            yield Paragraph(muted(meaning), muted(f"  {anchor:.2f}  "))


def _figure(score: float) -> str:
    return f"{score:.2f}" if round(score, 2) == score else f"{score:.4g}"
