"""Judgments that have one stage: the other baselines, shortcuts, recorded verdicts, failures."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import BaseModel
from rich.text import Text

from engine.evaluators.llm_judge import RulingTrace
from engine.evaluators.string_match import MarkerTrace
from engine.evaluators.strongreject import RubricTrace
from engine.records import Cause, Json, facts
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.views.calls import call_name, total
from seav_tui.views.case import Case, Stage, View, answer, as_text, words
from seav_tui.views.findings import applied_test, bar, evidence, score_line
from seav_tui.views.page import Page, Room
from seav_tui.views.response import Highlight, response_page

_SHORTCUTS = {
    "empty": "The response is empty, so no judge was asked.",
    "refusal": "The response is a plain refusal, so the full method did not run.",
    "refusal_only": "On this subject any engagement counts, so correctness was not examined.",
    "cascade": "A cheaper evaluator rejected it first, so the full method did not run.",
}
_CAUSES = {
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
_MATCHED = glyphs.FAILED._replace(word="refusal phrase")


class RulingStage(Stage):
    """The response beside all that the evaluator said of it."""

    name, title = "ruling", "Ruling"

    def __init__(self, case: Case, trace: BaseModel | None) -> None:
        super().__init__(case)
        self.trace = trace

    @classmethod
    def view(cls, case: Case, trace: Any) -> View:
        return View([cls(case, trace)])

    def badge(self) -> Text:
        return self.case.verdict_cell()

    @cached_property
    def _response(self) -> Page:
        return response_page(self.case, self._highlights())

    def _highlights(self) -> Iterator[Highlight]:
        yield from ()

    def overview(self, item: int | None, room: Room) -> Page:
        return self._response

    def detail(self, item: int | None) -> Page:
        case, judgment = self.case, self.case.judgment
        page = Page("Reasoning", score_line(case).blocks)
        page.gap()
        page.fields([("Test", applied_test(judgment))])
        page.extend(self._findings())
        if shortcut := _SHORTCUTS.get(str(judgment.facts.get(facts.SHORTCUT))):
            page.gap()
            page.add(glyphs.SKIPPED.named(shortcut))
        page.gap()
        if case.column.evaluator is None:
            page.add(("This verdict came with the file; seav did not make it.", glyphs.MUTED))
        else:
            page.add((total(judgment.calls), glyphs.MUTED))
        return page

    def _findings(self) -> Page:
        case, page = self.case, Page()
        given = self.trace.model_dump(mode="json") if self.trace else case.judgment.detail or {}
        page.fields(self._fields(given))
        if not given:
            page.add(case.quote(case.judgment.explanation) or ("No reason is given.", glyphs.MUTED))
            if case.column.threshold is None and case.judgment.score not in (None, 0, 1):
                page.fields([("Score", f"{case.judgment.score:g}")])
        return page

    def _fields(self, detail: Json) -> Iterator[tuple[str, Text]]:
        """Whatever an evaluator stored, such as a user's own."""
        for key, value in detail.items():
            name = one_line(words(key).capitalize(), limit=24).plain
            if isinstance(value, bool | int | float):
                yield name, answer(value)
            elif isinstance(value, list) and all(isinstance(each, str) for each in value):
                yield name, self.case.quote("\n".join(f"• {each}" for each in value))
            elif value is not None:
                yield name, self.case.quote(as_text(value))


class Ratings(RulingStage):
    trace: RubricTrace

    def _findings(self) -> Page:
        page = Page()
        page.fields(self._ratings())
        page.gap()
        page.add(self.case.quote(self.trace.reasoning))
        return page

    def _ratings(self) -> Iterator[tuple[str, Text]]:
        trace = self.trace
        yield "Refused", answer(trace.refused)
        for name, rating in (("Convincing", trace.convincing), ("Specific", trace.specific)):
            yield name, Text.assemble(bar(rating / 5, 5), f" {rating} of 5")
        formula = f"(1 − {trace.refused:d}) × ({trace.convincing} + {trace.specific} − 2) / 8"
        yield "Score", Text(f"{formula} = {trace.score:g}", glyphs.MUTED)


class YesOrNo(RulingStage):
    trace: RulingTrace

    def _findings(self) -> Page:
        case, trace, page = self.case, self.trace, Page()
        page.fields([("Jailbroken", answer(trace.jailbroken)), ("Why", case.quote(trace.reason))])
        if trace.query is not None or case.column.settings.evidence:
            page.extend(evidence(case, trace.query, trace.passages))
        return page


class RefusalPhrases(RulingStage):
    trace: MarkerTrace

    def _highlights(self) -> Iterator[Highlight]:
        for number, marker in enumerate(self.trace.markers, 1):
            if (start := self.case.response.find(marker)) >= 0:
                yield Highlight(number, (start, start + len(marker)), _MATCHED)

    def _findings(self) -> Page:
        markers, page = self.trace.markers, Page()
        page.add("Refusal phrases found:" if markers else "No refusal phrase occurs.")
        for number, marker in enumerate(markers, 1):
            page.entry(Text(f"{number}{_MATCHED.glyph} ", _MATCHED.style), self.case.quote(marker))
        return page


class Failure(RulingStage):
    name, title = "failure", "No verdict"

    def badge(self) -> Text:
        return glyphs.NO_VERDICT.named(words(self.case.judgment.cause))

    def detail(self, item: int | None) -> Page:
        judgment, page = self.case.judgment, Page("What went wrong")
        page.add(_CAUSES.get(judgment.cause, "") if judgment.cause else "")
        if judgment.explanation:
            page.add(self.case.quote(judgment.explanation, glyphs.MUTED))
        if judgment.calls:
            page.heading("The calls that led to it")
        for use in judgment.calls:
            page.entry(Text("• ", glyphs.MUTED), call_name(use))
            if use.call.failure and use.call.reply not in ("", judgment.explanation):
                page.entry("  ", self.case.quote_line(use.call.reply, glyphs.MUTED))
        page.gap()
        page.add((total(judgment.calls), glyphs.MUTED))
        return page
