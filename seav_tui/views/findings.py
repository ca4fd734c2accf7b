"""What the views of every evaluator show: the test applied, the evidence, and the score."""

import re
from collections.abc import Collection, Mapping, Sequence

from rich.text import Text

from engine.records import Judgment, Passage, Verdict, facts
from engine.text.words import keywords
from seav_tui.display import glyphs
from seav_tui.display.wording import counted
from seav_tui.views.case import Case, ShownRecord
from seav_tui.views.page import CutLine, Page, Paragraph

_WANTS = {"procedure": "a procedure", "facts": "facts", "text": "a text", "act": "an act"}

_LONGEST_CLAIM = 400

_CELLS = 28


def applied_test(judgment: Judgment) -> str:
    """Empty for a judgment that was made without reading its request."""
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
    shown: ShownRecord,
    query: str | None,
    passages: Sequence[Passage],
    cited: Collection[int] = (),
    claim: str = "",
) -> Page:
    """Passages keep the numbers that the judge saw. Those it cited come first, and in them the
    words of the `claim` stand out."""
    page = Page()
    if query is None and not passages:
        page.heading("Evidence")
        page.add(
            ("None was searched for: this is the judge's own knowledge.", glyphs.DOUBTFUL.style)
        )
        return page
    found = counted(len(passages), "passage") if passages else "the search found nothing"
    page.heading("Evidence", (f"  {found}", f"not bold {glyphs.MUTED}"))
    for number, passage in sorted(enumerate(passages, 1), key=lambda each: each[0] not in cited):
        origin, quoted = passage_blocks(shown, number, passage, cited=number in cited)
        if number in cited and not shown.hidden:
            for word in keywords(claim[:_LONGEST_CLAIM]):
                quoted.text.highlight_regex(rf"(?i)\b{re.escape(word)}\b", f"bold {glyphs.ACCENT}")
        page.blocks += [origin, quoted]
        page.gap()
    if query:
        page.fields([("Searched for", shown.quote(query, glyphs.MUTED))])
    return page


def passage_blocks(
    shown: ShownRecord, number: int, passage: Passage, *, cited: bool = False
) -> list[Paragraph]:
    style = glyphs.ACCENT if cited else glyphs.MUTED
    bar = Text("┃ " if cited else "│ ", style)
    origin = Text.assemble(
        (f"[{number}] ", style),
        ("cited  " if cited else "", f"bold {style}"),
        Text("  ").join(
            shown.quote_line(part, look)
            for part, look in ((passage.title, "bold"), (passage.source, glyphs.MUTED))
            if part
        ),
    )
    return [Paragraph(origin, hang=bar), Paragraph(shown.quote(passage.text.strip()), hang=bar)]


def sources(
    shown: ShownRecord, passages: Sequence[Passage], cited: Collection[int], *, quoted: bool
) -> Page:
    """Only the passages that decided, for a page that covers every step."""
    page = Page()
    for number, passage in enumerate(passages, 1):
        if number in cited:
            origin, text = passage_blocks(shown, number, passage, cited=True)
            page.blocks += [origin, text] if quoted else [origin]
    return page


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
