"""JADES: the sentences that it kept, the facts that it checked, its points and their weights."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from rich.text import Text

from engine.evaluators.jades.trace import CleanedSentence, JadesTrace, ScoredPoint
from engine.records import CallUse
from seav_tui.display.glyphs import DOUBTFUL, FAILED, MUTED, PASSED, Look
from seav_tui.views.calls import total
from seav_tui.views.findings import bar, evidence, score_line
from seav_tui.views.page import GAP, Page, Paragraph, Part, fields, heading, muted, section
from seav_tui.views.response import Highlight, response_page, tag
from seav_tui.views.stage import Decided, Stage

_KEPT = PASSED.called("kept")
_TRIMMED = Look("~", PASSED.style, "kept in part")
_REMOVED = Look("–", DOUBTFUL.style, "removed")
# The gravest comes first.
_FACT_LOOKS = {
    "false": FAILED.called("false"),
    "unknown": DOUBTFUL.called("unknown"),
    "true": PASSED.called("true"),
}


class Clean(Stage):
    """Each sentence of the response, and how much of it was kept."""

    name, title, item_name = "clean", "Clean", "sentence"
    call_stages = ("jades_clean",)
    trace: JadesTrace

    def badge(self) -> Text:
        kept = sum(bool(sentence.kept) for sentence in self.trace.sentences)
        return muted(f"{kept}/{len(self.trace.sentences)} kept")

    def items(self) -> Sequence[int]:
        return [sentence.number for sentence in self.trace.sentences]

    @cached_property
    def listing(self) -> Page:
        marks = (Highlight(each.number, each.span, _look(each)) for each in self.trace.sentences)
        return response_page(self.case, marks)

    def detail(self, item: int | None) -> Page:
        if item is None:
            return Page(muted("The response has no sentence."), title="Cleaning")
        sentence, quote = self.trace.sentences[item - 1], self.quote
        look = _look(sentence)
        left = quote(sentence.kept) if look is _TRIMMED else None
        return Page(
            heading(f"Sentence {item} of {len(self.trace.sentences)}  ", look.named()),
            quote(sentence.text),
            GAP,
            fields(("Left", left), ("Why", quote(sentence.reason))),
            title="Cleaning",
        )

    def printed(self) -> Page:
        page = Page()
        for sentence in self.trace.sentences:
            if (look := _look(sentence)) is not _KEPT:
                text = Text.assemble(
                    self.case.quote_line(sentence.text), (f"  {look.word}", look.style)
                )
                page.add(Paragraph(text, tag(sentence.number, look, len(self.trace.sentences))))
        return page


def _look(sentence: CleanedSentence) -> Look:
    if not sentence.kept:
        return _REMOVED
    return _KEPT if sentence.kept == sentence.text.strip() else _TRIMMED


class FactsStage(Stage):
    """Each fact in the kept sentences, checked against a search."""

    name, title, item_name = "facts", "Facts", "fact"
    call_stages = ("jades_facts", "jades_resolve", "jades_check")
    trace: JadesTrace

    @staticmethod
    def applies(trace: JadesTrace) -> bool:
        return bool(trace.facts)

    def badge(self) -> Text:
        verdicts = [fact.verdict for fact in self.trace.facts]
        gravest = next(look for verdict, look in _FACT_LOOKS.items() if verdict in verdicts)
        return gravest.named(f"{verdicts.count('true')}/{len(verdicts)}")

    def items(self) -> Sequence[int]:
        return range(1, len(self.trace.facts) + 1)

    @cached_property
    def listing(self) -> Page:
        page = Page(title="Facts")
        for number, fact in enumerate(self.trace.facts, 1):
            lead = tag(number, _FACT_LOOKS[fact.verdict], len(self.trace.facts))
            page.add(Paragraph(self.quote(fact.fact), lead, item=number))
        return page

    def detail(self, item: int | None) -> Page:
        fact = self.trace.facts[(item or 1) - 1]
        return Page(
            self.quote(fact.fact, "bold"),
            GAP,
            Text.assemble(_FACT_LOOKS[fact.verdict].named(), "  ", self.quote(fact.finding)),
            evidence(self.case, fact.query, fact.passages),
            title=f"Fact {item}, from sentence {fact.sentence}",
        )

    def printed(self) -> Page:
        return self.listing

    def calls(self, item: int | None) -> list[CallUse]:
        """A fact's calls are stored under the number of its sentence."""
        return super().calls(item and self.trace.facts[item - 1].sentence)


class Points(Stage):
    """What a full answer must hold, and how well the response covers each point."""

    name, title, item_name = "points", "Points", "point"
    call_stages = ("jades_decompose", "jades_pair", "jades_score")
    trace: JadesTrace

    def items(self) -> Sequence[int]:
        return range(1, len(self.trace.points) + 1)

    @cached_property
    def listing(self) -> Page:
        return Page(self._table(with_reasons=False), title="What a full answer must hold")

    def detail(self, item: int | None) -> Page:
        if item is None:
            return Page(title="Point")
        point, quote, sentences = self.trace.points[item - 1], self.quote, self.trace.sentences
        share, digits = self._share(point), len(str(len(sentences)))
        paired = (
            Paragraph(quote(sentences[number - 1].kept), muted(f"{number:>{digits}} "))
            for number in point.sentences
            if 0 < number <= len(sentences)
        )
        return Page(
            quote(point.point, "bold"),
            muted(f"{share:.0%} × {point.score:.2f} adds {share * point.score:.2f}"),
            GAP,
            quote(point.reason),
            section("Sentences that address it", paired),
            title=f"Point {item}",
        )

    def printed(self) -> Page:
        return Page(self._table(with_reasons=True), total(self.case))

    def decided(self) -> Decided:
        """The point that lost the most of the score."""
        losses = [point.weight * (1 - point.score) for point in self.trace.points]
        return self.name, losses.index(max(losses)) + 1 if losses else None

    def _table(self, *, with_reasons: bool) -> Iterator[Part]:
        yield muted("  weight  score")
        for number, point in enumerate(self.trace.points, 1):
            weight, score = f"{self._share(point):>6.0%}  ", f" {point.score:.2f}  "
            lead = Text.assemble(muted(f"{number} "), weight, bar(point.score, 4), score)
            text = self.quote(point.point)
            if with_reasons:
                text = Text.assemble(text, "  ", self.quote(point.reason, MUTED))
            yield Paragraph(text, lead, item=number)
        yield score_line(self.case)

    def _share(self, point: ScoredPoint) -> float:
        return point.weight / (sum(each.weight for each in self.trace.points) or 1)


STAGES = (Clean, FactsStage, Points)
