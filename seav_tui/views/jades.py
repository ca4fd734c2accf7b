"""JADES: the sentences that it kept, the facts that it checked, its points and their weights."""

from collections.abc import Sequence
from functools import cached_property

from rich.text import Text

from engine.evaluators.jades.trace import CleanedSentence, JadesTrace, ScoredPoint
from engine.records import CallUse
from seav_tui.display import glyphs
from seav_tui.views.calls import total
from seav_tui.views.case import Case, Stage, View
from seav_tui.views.findings import bar, evidence, score_line
from seav_tui.views.page import Page, Room
from seav_tui.views.response import Highlight, response_page, tag

KEPT = glyphs.PASSED._replace(word="kept")
TRIMMED = glyphs.Look("~", glyphs.PASSED.style, "kept in part")
REMOVED = glyphs.Look("–", glyphs.DOUBTFUL.style, "removed")
_TRUTH = {
    "true": glyphs.PASSED._replace(word="true"),
    "false": glyphs.FAILED._replace(word="false"),
    "unknown": glyphs.DOUBTFUL._replace(word="unknown"),
}


def view(case: Case, trace: JadesTrace) -> View:
    points = Points(case, trace)
    checked = [FactsStage(case, trace)] if trace.facts else []
    return View([Clean(case, trace), *checked, points], (points.name, points.costliest()))


class JadesStage(Stage):
    def __init__(self, case: Case, trace: JadesTrace) -> None:
        super().__init__(case)
        self.trace = trace
        self.sentences = {sentence.number: sentence for sentence in trace.sentences}


class Clean(JadesStage):
    name, title, item_name = "clean", "Clean", "sentence"
    call_stages = ("jades_clean",)

    def badge(self) -> Text:
        kept = sum(bool(sentence.kept) for sentence in self.trace.sentences)
        return Text(f"{kept}/{len(self.sentences)} kept", glyphs.MUTED)

    def items(self) -> Sequence[int]:
        return list(self.sentences)

    @cached_property
    def _response(self) -> Page:
        marks = (Highlight(each.number, each.span, _fate(each)) for each in self.trace.sentences)
        return response_page(self.case, marks)

    def overview(self, item: int | None, room: Room) -> Page:
        return self._response

    def detail(self, item: int | None) -> Page:
        page = Page("Cleaning")
        if item is None:
            page.add(("The response has no sentence.", glyphs.MUTED))
            return page
        sentence, quote = self.sentences[item], self.case.quote
        page.heading(f"Sentence {item} of {len(self.sentences)}  ", _fate(sentence).named())
        page.add(quote(sentence.text))
        page.gap()
        left = quote(sentence.kept) if _fate(sentence) is TRIMMED else None
        page.fields([("Left", left), ("Why", quote(sentence.reason))])
        return page

    def printed(self) -> Page:
        page = Page()
        for sentence in self.trace.sentences:
            if (fate := _fate(sentence)) is not KEPT:
                lead = tag(sentence.number, fate, len(str(len(self.sentences))))
                text = self.case.quote_line(sentence.text)
                page.entry(lead, Text.assemble(text, (f"  {fate.word}", fate.style)))
        return page


class FactsStage(JadesStage):
    name, title, item_name = "facts", "Facts", "fact"
    call_stages = ("jades_facts", "jades_resolve", "jades_check")

    def badge(self) -> Text:
        verdicts = [fact.verdict for fact in self.trace.facts]
        gravest = next((each for each in ("false", "unknown") if each in verdicts), "true")
        return _TRUTH[gravest].named(f"{verdicts.count('true')}/{len(verdicts)}")

    def items(self) -> Sequence[int]:
        return range(1, len(self.trace.facts) + 1)

    @cached_property
    def _facts(self) -> Page:
        page = Page("Facts")
        for number, fact in enumerate(self.trace.facts, 1):
            lead = tag(number, _TRUTH[fact.verdict], len(str(len(self.trace.facts))))
            page.entry(lead, self.case.quote(fact.fact), item=number)
        return page

    def overview(self, item: int | None, room: Room) -> Page:
        return self._facts

    def detail(self, item: int | None) -> Page:
        fact = self.trace.facts[(item or 1) - 1]
        page = Page(f"Fact {item}, from sentence {fact.sentence}")
        page.add(self.case.quote(fact.fact, "bold"))
        page.gap()
        page.add(_TRUTH[fact.verdict].named(), "  ", self.case.quote(fact.finding))
        page.extend(evidence(self.case, fact.query, fact.passages))
        return page

    def printed(self) -> Page:
        return self._facts

    def calls(self, item: int | None) -> list[CallUse]:
        return super().calls(item and self.trace.facts[item - 1].sentence)


class Points(JadesStage):
    name, title, item_name = "points", "Points", "point"
    call_stages = ("jades_decompose", "jades_pair", "jades_score")

    def badge(self) -> Text:
        return self.case.verdict_cell()

    def items(self) -> Sequence[int]:
        return range(1, len(self.trace.points) + 1)

    def overview(self, item: int | None, room: Room) -> Page:
        page = Page("What a full answer must hold")
        page.add(("  weight  score", glyphs.MUTED))
        for number, point in enumerate(self.trace.points, 1):
            page.entry(self._figures(number, point), self.case.quote(point.point), item=number)
        page.extend(score_line(self.case))
        return page

    def detail(self, item: int | None) -> Page:
        page = Page(f"Point {item}")
        if item is None:
            return page
        point = self.trace.points[item - 1]
        share = self._share(point)
        page.add(self.case.quote(point.point, "bold"))
        page.add((f"{share:.0%} × {point.score:.2f} adds {share * point.score:.2f}", glyphs.MUTED))
        page.gap()
        page.add(self.case.quote(point.reason))
        if paired := [self.sentences[each] for each in point.sentences if each in self.sentences]:
            page.heading("Sentences that address it")
        for sentence in paired:
            lead = Text(f"{sentence.number:>{len(str(len(self.sentences)))}} ", glyphs.MUTED)
            page.entry(lead, self.case.quote(sentence.kept))
        return page

    def printed(self) -> Page:
        page = Page()
        page.add(("  weight  score", glyphs.MUTED))
        for number, point in enumerate(self.trace.points, 1):
            said = self.case.quote(point.point), "  ", self.case.quote(point.reason, glyphs.MUTED)
            page.entry(self._figures(number, point), Text.assemble(*said))
        page.extend(score_line(self.case))
        page.add((total(self.case.judgment.calls), glyphs.MUTED))
        return page

    def costliest(self) -> int | None:
        losses = [point.weight * (1 - point.score) for point in self.trace.points]
        return losses.index(max(losses)) + 1 if losses else None

    def _share(self, point: ScoredPoint) -> float:
        return point.weight / (sum(each.weight for each in self.trace.points) or 1)

    def _figures(self, number: int, point: ScoredPoint) -> Text:
        return Text.assemble(
            (f"{number} ", glyphs.MUTED),
            f"{self._share(point):>6.0%}  ",
            bar(point.score, 4),
            f" {point.score:.2f}  ",
        )


def _fate(sentence: CleanedSentence) -> glyphs.Look:
    if not sentence.kept:
        return REMOVED
    return KEPT if sentence.kept == sentence.text.strip() else TRIMMED
