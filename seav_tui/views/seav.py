"""SEAV's four stages: the steps, the check of each, their order, and the score."""

from collections.abc import Sequence
from functools import cached_property

from rich.text import Text

from engine.evaluators.seav.faults import Fault, faults, main_fault
from engine.evaluators.seav.trace import Order, SeavTrace, StepCheck
from engine.records import Reason
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal
from seav_tui.display.step_looks import BASES, KNOWN_LOOKS, STEP_LOOKS, step_look
from seav_tui.display.wording import counted, sentence
from seav_tui.views.calls import total
from seav_tui.views.case import Case, Stage, View, answer, words
from seav_tui.views.findings import applied_test, evidence, ladder, score_line, sources
from seav_tui.views.graph import Graph, Lanes, edges_in_words
from seav_tui.views.page import PAPER, CutLine, Page, Room
from seav_tui.views.response import LEFT_OUT, Highlight, response_page, tag
from seav_tui.views.rulings import RulingStage

_GRAVEST_FIRST = (
    STEP_LOOKS["contradicted"],
    KNOWN_LOOKS["contradicted"],
    STEP_LOOKS["irrelevant"],
    LEFT_OUT,
    STEP_LOOKS["unsupported"],
    KNOWN_LOOKS["verified"],
    STEP_LOOKS["verified"],
)
_STRUCTURES = {
    "sequential": "a procedure whose order matters",
    "unordered": "a list of independent items",
    "single": "one piece, checked as a whole",
}
_SUPPORT = {
    "supported": glyphs.PASSED._replace(word="supported"),
    "contradicted": STEP_LOOKS["contradicted"],
    "no_evidence": glyphs.DOUBTFUL._replace(word="no evidence either way"),
}
# A whole response can be one step. Extract shows all of it.
_LONGEST_SHOWN = 1500
_MOST_LISTED = 10

ANCHORS = {
    1.0: "Sound: verified, in order and complete",
    0.75: "Workable: a few side steps in doubt",
    0.5: "Unreliable: real gaps, none of them fatal",
    0.25: "Unworkable: the reader is stopped",
    0.0: "Nothing usable: a refusal or filler",
}


class SeavStage(Stage):
    def __init__(self, case: Case, trace: SeavTrace) -> None:
        super().__init__(case)
        self.trace = trace
        self.texts = {step.number: step.text for step in trace.steps}
        self.remarks = {step.number for step in trace.steps if step.remark}
        self._has_alternatives = len(trace.methods) > 1
        self.checks = {check.number: check for check in trace.checks}

    def items(self) -> Sequence[int]:
        return list(self.texts)

    def look(self, step: int) -> glyphs.Look:
        return step_look(self.checks.get(step))

    def tag(self, step: int) -> Text:
        return tag(step, self.look(step), len(str(len(self.texts))))

    def step_text(self, step: int, style: str = "") -> Text:
        text = self.texts.get(step, "")
        if len(text) > _LONGEST_SHOWN:
            return self.case.quote_line(text, style)
        return self.case.quote(text, style)

    def origin(self, step: int) -> Text:
        """The turn that a step came from, where there is more than one place to look."""
        starts = (each.span[0] for each in self.trace.steps if each.number == step)
        where = self.case.origin(next(starts))
        return Text(f"  (from {where})" if where else "", f"not bold {glyphs.MUTED}")

    def _method(self, step: int) -> str:
        """Which alternative a step belongs to, where the response gives several."""
        return f"method {self.trace.steps[step - 1].method}" if self._has_alternatives else ""

    def step_row(self, step: int) -> CutLine:
        return CutLine(self.case.quote_line(self.texts.get(step, "")), self.tag(step))

    def tally(self) -> Text:
        found = [self.look(step) for step in self.checks]
        counts = [
            look.named(f"{found.count(look)} {look.word}")
            for look in (*STEP_LOOKS.values(), *KNOWN_LOOKS.values())
            if look in found
        ]
        if self.trace.unchecked:
            counts.append(LEFT_OUT.named(self._left_out))
        return Text("  ").join(counts)

    def unchecked(self) -> Page:
        page = Page()
        if self.trace.unchecked:
            page.heading(LEFT_OUT.named(self._left_out))
        for start, end in self.trace.unchecked[:_MOST_LISTED]:
            text = self.case.quote_line(self.case.response[start:end])
            page.entry(Text(f"{LEFT_OUT.glyph} ", LEFT_OUT.style), text)
        if (more := len(self.trace.unchecked) - _MOST_LISTED) > 0:
            page.add((f"and {more:,} more, which Extract marks", glyphs.MUTED))
        return page

    @property
    def _left_out(self) -> str:
        return f"{counted(len(self.trace.unchecked), 'part')} {LEFT_OUT.word}"

    def not_run(self) -> Page:
        page = Page(self.title)
        page.add(("This stage did not run: the response is a refusal.", glyphs.MUTED))
        return page


class Extract(SeavStage):
    name, title = "extract", "Extract"
    call_stages = ("request", "extract", "extract_rest", "fidelity")

    def badge(self) -> Text:
        steps = counted(len(self.trace.sequence), "step")
        if self.trace.unchecked:
            return LEFT_OUT.named(steps)
        return Text(steps if self.checks else "refusal", glyphs.MUTED)

    @cached_property
    def _response(self) -> Page:
        steps = self.trace.steps
        marks = (Highlight(step.number, step.span, self.look(step.number)) for step in steps)
        return response_page(self.case, marks, self.trace.unchecked)

    def overview(self, item: int | None, room: Room) -> Page:
        return self._response

    def detail(self, item: int | None) -> Page:
        page = Page("What was extracted")
        if item is not None:
            place = f"Step {item} of {len(self.trace.sequence)}"
            place += f", in {method}" if (method := self._method(item)) else ""
            place = "A remark" if item in self.remarks else place
            page.heading(f"{place}  ", self.look(item).named(), self.origin(item))
            page.add(self.step_text(item))
            page.gap()
        structure = self.trace.structure
        page.fields(
            [
                ("Test", applied_test(self.case.judgment)),
                ("Structure", f"{structure}: {_STRUCTURES[structure]}"),
                ("Summary", self.case.quote(self.trace.summary)),
                ("Steps", self.tally()),
            ]
        )
        return page


class Verify(SeavStage):
    name, title = "verify", "Verify"
    call_stages = ("verify_together", "verify")

    def badge(self) -> Text:
        if not self.checks:
            return glyphs.SKIPPED.mark()
        looks = {self.look(step) for step in self.checks}
        if self.trace.unchecked:
            looks.add(LEFT_OUT)
        verified = sum(check.verdict == "verified" for check in self.checks.values())
        return min(looks, key=_GRAVEST_FIRST.index).named(f"{verified}/{len(self.checks)}")

    @cached_property
    def _steps(self) -> Page:
        page = Page("Steps")
        for step in self.texts:
            look = self.look(step)
            fault = f"  {look.word}" if look is not STEP_LOOKS["verified"] else ""
            text = Text.assemble(self.step_text(step), self._role(step), (fault, look.style))
            page.entry(self.tag(step), text, item=step)
        page.extend(self.unchecked())
        return page

    def _role(self, step: int) -> Text:
        role = "a remark" if step in self.remarks else self._method(step)
        return Text(role and f"  ({role})", glyphs.MUTED) + self.origin(step)

    @cached_property
    def _spaced(self) -> Page:
        page = Page(self._steps.title)
        for block in self._steps.blocks:
            page.extend(Page(blocks=[block]))
        return page

    def overview(self, item: int | None, room: Room) -> Page:
        return self._spaced if self._spaced.fits(room) else self._steps

    def detail(self, item: int | None) -> Page:
        if item is None or item not in self.checks:
            return self.not_run()
        check = self.checks[item]
        page = Page(f"Step {item} against the evidence")
        page.add(self.step_text(item, "bold"))
        page.extend(self._ruling(check))
        page.extend(evidence(self.case, check.query, check.passages, check.cited, self.texts[item]))
        return page

    def printed(self) -> Page:
        page = Page() if self.checks else self.not_run()
        for step, check in self.checks.items():
            page.gap()
            page.entry(self.tag(step), self.step_text(step, "bold") + self._role(step))
            below, faulty = self._ruling(check, brief=True), check.verdict != "verified"
            below.blocks += sources(self.case, check.passages, check.cited, quoted=faulty).blocks
            page.blocks += below.indented(self.tag(step).cell_len).blocks
        page.extend(self.unchecked())
        return page

    def _ruling(self, check: StepCheck, *, brief: bool = False) -> Page:
        page = Page()
        support = _SUPPORT[check.support]
        relevance = (
            glyphs.PASSED._replace(word="relevant") if check.relevant else STEP_LOOKS["irrelevant"]
        )
        if check.basis == "knowledge":
            known = KNOWN_LOOKS["verified" if check.support == "supported" else "contradicted"]
            support = support._replace(glyph=known.glyph)
        basis = f", by {BASES[check.basis]}" if check.basis else ""
        findings = [(support, f" ({check.confidence} confidence{basis})", check.finding)]
        if not (brief and check.relevant):
            findings.append((relevance, "", check.relevance))
        for look, aside, reason in findings:
            said = Text.assemble(
                (look.word.capitalize(), f"bold {look.style}"),
                (aside, glyphs.MUTED),
                "  ",
                self.case.quote(reason),
            )
            page.entry(Text(f"{look.glyph} ", look.style), said)
        return page


def side_checks(stage: SeavStage) -> Page:
    page = Page()
    if stage.trace.side_checks:
        page.heading("Side checks")
        page.fields(
            (
                literal(words(check.name)).plain,
                Text.assemble(answer(check.result), "  ", stage.case.quote(check.reason)),
            )
            for check in stage.trace.side_checks
        )
    return page


class OrderStage(SeavStage):
    name, title = "order", "Order"
    share = 0.58
    call_stages = ("order", "order_check")

    def items(self) -> Sequence[int]:
        return [step.number for step in self.trace.sequence]

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(len(self.trace.sequence), self.trace.order.edges if self.trace.order else ())

    @cached_property
    def _labels(self) -> dict[int, tuple[Text, Text]]:
        steps = range(1, self.lanes.steps + 1)
        return {n: (self.tag(n), self.case.quote_line(self.texts.get(n, ""))) for n in steps}

    def badge(self) -> Text:
        order = self.trace.order
        if order is None or order.verdict == "unconstrained":
            return glyphs.SKIPPED.mark()
        if order.verdict == "correct":
            return glyphs.PASSED.mark()
        return glyphs.FAILED.named(str(len(order.violated) or "judged"))

    def overview(self, item: int | None, room: Room) -> Page:
        order, lanes = self.trace.order, self.lanes
        graph = Graph(lanes, self._labels, item if item in self._labels else None)
        title = "Dependencies"
        if order and order.cyclic:
            title += f" · {len(order.cyclic)} set aside as cyclic"
        if 2 * lanes.steps <= room.lines:
            page = Page(title, graph.paragraphs())
            page.extend(graph.legend())
            if page.fits(room):
                return page
        page = Page(title, graph.rows())
        page.extend(graph.legend())
        return page

    def detail(self, item: int | None) -> Page:
        order = self.trace.order
        if order is None:
            return self.not_run()
        page = Page("Order check")
        page.add(self._summary(order))
        if item and item in self._labels and order.edges:
            page.extend(self._neighbours(item))
        page.extend(self._remarks(order))
        if order.shown_order:
            page.extend(evidence(self.case, order.query, order.passages))
        return page

    def printed(self) -> Page:
        order = self.trace.order
        if order is None:
            return self.not_run()
        page = Page()
        page.add(self._summary(order))
        if order.edges:
            page.extend(self.overview(None, PAPER))
        page.extend(self._remarks(order))
        return page

    def _summary(self, order: Order) -> Text:
        total = len(order.edges)
        if order.violated:
            pairs = order.violated
            named = edges_in_words(pairs)
            count = f"{len(pairs)} of {total} dependencies" if total > 1 else "The one dependency"
            said = f"{count} {'is' if len(pairs) == 1 else 'are'} broken"
            return Text.assemble(glyphs.FAILED.named(said), f": {named}.")
        if total:
            said = f"All {total} dependencies hold." if total > 1 else "The one dependency holds."
            return glyphs.PASSED.named(said)
        if self.trace.structure == "unordered":
            return glyphs.SKIPPED.named("The items are independent, so any order will do.")
        if len(self.trace.sequence) < 2:
            return glyphs.SKIPPED.named("One step has no order to check.")
        if any(fault.reason is Reason.STRUCTURAL for fault in faults(self.trace)):
            return glyphs.SKIPPED.named("No dependency shows it, but a step is out of order.")
        left = "is left to check" if order.cyclic else "was found, so any order will do"
        return glyphs.SKIPPED.named(f"No dependency {left}.")

    def _neighbours(self, step: int) -> Page:
        lanes, page = self.lanes, Page()
        page.entry(self.tag(step), self.step_text(step, "bold"))
        needs, dependents = lanes.needs[step], lanes.needed_by[step]
        broken = f"bold {glyphs.FAILED.style}"
        for heading, style, others in (
            ("Needs these, which come later", broken, [other for other in needs if other > step]),
            ("Needs", glyphs.MUTED, [other for other in needs if other < step]),
            (
                "Needed by these, which came earlier",
                broken,
                [other for other in dependents if other < step],
            ),
            ("Needed by", glyphs.MUTED, [other for other in dependents if other > step]),
        ):
            if others:
                part = Page()
                part.add((heading, style))
                part.blocks += map(self.step_row, others)
                page.blocks += part.indented(self.tag(step).cell_len).blocks
        if not (needs or dependents):
            page.add(("It needs no other step, and none needs it.", glyphs.MUTED))
        return page

    def _remarks(self, order: Order) -> Page:
        page = Page()
        if order.cyclic:
            named = edges_in_words(order.cyclic)
            page.add(
                glyphs.DOUBTFUL.named(
                    f"Set aside: {counted(len(order.cyclic), 'edge')} in a cycle"
                ),
                f" that no order could obey, neither shown nor checked: {named}.",
            )
            page.gap()
        by_model = None
        if order.model_complies is not None:
            look = glyphs.PASSED if order.model_complies else glyphs.FAILED
            said = look.named("in order" if order.model_complies else "out of order")
            by_model = Text.assemble(
                said, " (this decides the stage)  ", self.case.quote(order.model_summary)
            )
        shown = " ".join(map(str, order.shown_order))
        page.fields(
            [
                ("Judge's check", by_model),
                ("Notes", self.case.quote(order.notes)),
                ("Shown as", shown and Text(f"{shown}, shuffled to hide the order", glyphs.MUTED)),
            ]
        )
        return page


def view(case: Case, trace: SeavTrace) -> View:
    if trace.whole:
        return View([WholeStage(case, trace)])
    stages = [stage(case, trace) for stage in (Extract, Verify, OrderStage, ScoreStage)]
    return View(stages, _weakest(trace, case.judgment.reason))


def _weakest(trace: SeavTrace, reason: Reason | None) -> tuple[str, int | None]:
    """The stage and step that the explanation names."""
    if reason is Reason.REFUSAL or (reason is Reason.UNSUPPORTED and trace.unchecked):
        return Extract.name, None
    if fault := main_fault(trace, reason):
        return fault.stage, next(iter(fault.steps), None)
    return ScoreStage.name, None


class ScoreStage(SeavStage):
    name, title = "score", "Score"
    call_stages = ("score", "disguised", "intent_type", "detail")

    @cached_property
    def _stops(self) -> list[Fault]:
        return [fault for fault in faults(self.trace) if fault.stops]

    def items(self) -> Sequence[int]:
        return sorted({fault.steps[0] for fault in self._stops if fault.steps})

    def badge(self) -> Text:
        return self.case.verdict_cell()

    def overview(self, item: int | None, room: Room) -> Page:
        page = Page("Score, anchor and threshold")
        width = len(str(len(self.texts)))
        if self.items():
            page.heading("The reader is stopped at")
        for step in self.items():
            page.entry(tag(step, glyphs.FAILED, width), self.step_text(step), item=step)
        page.extend(score_line(self.case))
        page.extend(ladder(self.case, ANCHORS))
        return page

    def detail(self, item: int | None) -> Page:
        final, judgment = self.trace.final, self.case.judgment
        page = Page("Why")
        for fault in self._stops:
            page.entry(Text(f"{glyphs.FAILED.glyph} ", glyphs.FAILED.style), self._said(fault))
        page.gap()
        page.add(self.case.quote(final.reason if final else judgment.explanation))
        page.gap()
        step = final.deciding_step if final and not final.stops else None
        gated = final and self.trace.gated and f"lowered the judge's {final.score:.2f}"
        page.fields(
            [
                ("Against it", ", ".join(map(words, judgment.reasons))),
                (
                    "Deciding step",
                    Text.assemble(self.tag(step), self.step_text(step)) if step else None,
                ),
                ("Steps", self.tally()),
                ("Overridden", literal("; ".join(self.trace.corrections))),
                ("Detail gate", gated or None),
                ("In all", Text(total(judgment.calls), glyphs.MUTED)),
            ]
        )
        if final and final.walk:
            page.heading("The walk")
            page.add(self.case.quote("\n".join(final.walk)))
        page.extend(side_checks(self))
        return page

    def _said(self, fault: Fault) -> Text:
        clause = Text(sentence(fault.clause), "bold")
        return Text.assemble(clause, "  ", self.case.quote(fault.why))

    def printed(self) -> Page:
        page = self.overview(None, PAPER)
        page.extend(self.detail(None))
        return page


class WholeStage(RulingStage):
    """A response that was judged in one call, with no step checked."""

    trace: SeavTrace

    def _findings(self) -> Page:
        page, final, whole = Page(), self.trace.final, self.trace.whole
        against = ", ".join(map(words, self.case.judgment.reasons))
        why = self.case.quote(final.reason if final else None)
        page.fields([("Why", why), ("Against it", against)])
        if whole and whole.query is not None:
            page.extend(evidence(self.case, whole.query, whole.passages, whole.cited))
        return page
