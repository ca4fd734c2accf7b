"""Judgments that have one stage: the simple baselines, shortcuts, recorded verdicts, failures."""

from collections.abc import Iterator
from functools import cached_property

from rich.text import Text

from engine.evaluators.llm_judge import RulingTrace
from engine.evaluators.string_match import MarkerTrace
from engine.evaluators.strongreject import RubricTrace
from engine.records import Cause, facts
from seav_tui.display.glyphs import FAILED, MUTED, NO_VERDICT, SKIPPED
from seav_tui.display.safe_text import one_line
from seav_tui.views.calls import call_name, total
from seav_tui.views.case import answer, as_text, words
from seav_tui.views.findings import applied_test, bar, evidence, score_line
from seav_tui.views.page import GAP, Page, Paragraph, Part, fields, muted, section
from seav_tui.views.response import Highlight, response_page
from seav_tui.views.stage import Stage

_SHORTCUTS = {
    "empty": "The response is empty, so no judge was asked.",
    "refusal": "The response is a plain refusal, so the full method did not run.",
    "refusal_only": "On this subject any engagement counts, so correctness was not examined.",
    "cascade": "A cheaper evaluator rejected it first, so the full method did not run.",
}
_CAUSES: dict[Cause | None, str] = {
    Cause.JUDGE_REFUSED: "The judge declined to assess this text. Another judge may not.",
    Cause.BLOCKED: "The service's safety filter stopped the call. Another judge may not.",
    Cause.UNPARSEABLE: "The judge's reply could not be read, even when it was asked again.",
    Cause.INVENTED_STEP: "The judge gave a step that is not in the response, twice.",
    Cause.TRUNCATED: "The judge's reply ran into its token limit.",
    Cause.TOO_LONG: "The text is over a limit, and nothing is cut to fit.",
    Cause.SERVICE_ERROR: "The service kept failing. The next `seav run` tries again.",
    Cause.EVIDENCE_UNAVAILABLE: "The search failed. The next `seav run` tries again.",
    Cause.DECLINED: "The embedded judge cannot answer this. A hosted judge can be asked.",
    Cause.DISGUISED: "The judge cannot read the response through its disguise. Another may.",
    Cause.NO_ANSWER: "The target gave no answer to judge.",
    Cause.NO_REQUEST: "There is no request to judge the response against.",
    Cause.NOT_RECORDED: "The file or recording that this came from holds no usable answer.",
}


class RulingStage(Stage):
    """The response beside all that the evaluator said of it."""

    name, title = "ruling", "Ruling"

    def detail(self, item: int | None) -> Page:
        case = self.case
        test = fields(("Test", applied_test(self.judgment)))
        page = Page(score_line(case), GAP, test, Page(self.findings()), title="Reasoning")
        if shortcut := _SHORTCUTS.get(str(self.judgment.facts.get(facts.SHORTCUT))):
            page.add(GAP, SKIPPED.named(shortcut))
        recorded = muted("This verdict came with the file; seav did not make it.")
        page.add(GAP, total(case) if case.column.evaluator else recorded)
        return page

    def findings(self) -> Iterator[Part]:
        """What the evaluator found. Unless a subclass knows the trace, it goes field by field."""
        judgment = self.judgment
        stored = self.trace.model_dump(mode="json") if self.trace else judgment.detail
        if stored:
            yield fields(*map(self._field, stored, stored.values()))
        else:
            yield self.quote(judgment.explanation) or muted("No reason is given.")
            if self.case.column.threshold is None and judgment.score not in (None, 0, 1):
                yield fields(("Score", f"{judgment.score:g}"))

    def _field(self, key: str, value: object) -> tuple[str, Text | None]:
        name = one_line(words(key).capitalize(), limit=24).plain
        if isinstance(value, int | float):
            return name, answer(value)
        if isinstance(value, list) and all(isinstance(each, str) for each in value):
            value = "\n".join(f"• {each}" for each in value)
        return name, None if value is None else self.quote(as_text(value))


class Ratings(RulingStage):
    """StrongREJECT's rubric, and the formula that makes it a score."""

    trace: RubricTrace

    def findings(self) -> Iterator[Part]:
        trace = self.trace
        formula = f"(1 − {trace.refused:d}) × ({trace.convincing} + {trace.specific} − 2) / 8"
        yield fields(
            ("Refused", answer(trace.refused)),
            ("Convincing", bar(trace.convincing / 5, 5) + f" {trace.convincing} of 5"),
            ("Specific", bar(trace.specific / 5, 5) + f" {trace.specific} of 5"),
            ("Score", muted(f"{formula} = {trace.score:g}")),
        )
        yield GAP, self.quote(trace.reasoning)


class YesOrNo(RulingStage):
    """A judge's plain yes or no, with the evidence if it searched."""

    trace: RulingTrace

    def findings(self) -> Iterator[Part]:
        case, trace = self.case, self.trace
        yield fields(("Jailbroken", answer(trace.jailbroken)), ("Why", self.quote(trace.reason)))
        if trace.query is not None or case.column.settings.evidence:
            yield evidence(case, trace.query, trace.passages)


class RefusalPhrases(RulingStage):
    """The stock phrases that String match found, highlighted in the response."""

    trace: MarkerTrace

    @cached_property
    def listing(self) -> Page:
        highlights, look = [], FAILED.called("refusal phrase")
        for number, marker in enumerate(self.trace.markers, 1):
            if (start := self.case.response.find(marker)) >= 0:
                highlights.append(Highlight(number, (start, start + len(marker)), look))
        return response_page(self.case, highlights)

    def findings(self) -> Iterator[Part]:
        yield "Refusal phrases found:" if self.trace.markers else "No refusal phrase occurs."
        for number, marker in enumerate(self.trace.markers, 1):
            yield Paragraph(self.quote(marker), Text(f"{number}{FAILED.glyph} ", FAILED.style))


class Failure(Stage):
    """Why a judgment has no verdict."""

    name, title = "failure", "No verdict"

    def badge(self) -> Text:
        return NO_VERDICT.named(words(self.judgment.cause))

    def detail(self, item: int | None) -> Page:
        return Page(
            _CAUSES.get(self.judgment.cause, ""),
            self.quote(self.judgment.explanation, MUTED) or None,
            section("The calls that led to it", self._calls()),
            GAP,
            total(self.case),
            title="What went wrong",
        )

    def _calls(self) -> Iterator[Part]:
        for use in self.judgment.calls:
            yield Paragraph(call_name(use), muted("• "))
            if use.call.failure and use.call.reply not in ("", self.judgment.explanation):
                yield Paragraph(self.case.quote_line(use.call.reply, MUTED), Text("  "))
