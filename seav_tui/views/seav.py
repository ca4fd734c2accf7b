"""SEAV's four stages: the steps, the check of each, their order, and the score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from rich.text import Text

from engine.evaluators.seav.faults import Fault, faults, main_fault
from engine.evaluators.seav.trace import Order, SeavTrace, StepCheck
from engine.records import Reason
from seav_tui.display.glyphs import (
    BASES,
    DOUBTFUL,
    FAILED,
    KNOWN_LOOKS,
    MUTED,
    PASSED,
    SKIPPED,
    STEP_LOOKS,
    Look,
    step_look,
)
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import counted, sentence
from seav_tui.views.calls import total
from seav_tui.views.case import answer, words
from seav_tui.views.findings import (
    applied_test,
    evidence,
    passage_blocks,
    score_anchors,
    score_line,
)
from seav_tui.views.graph import Graph, Lanes, edges_in_words
from seav_tui.views.page import (
    GAP,
    PAPER,
    CutLine,
    Page,
    Paragraph,
    Part,
    Room,
    aside,
    fields,
    heading,
    indented,
    muted,
    section,
)
from seav_tui.views.response import LEFT_OUT, Highlight, response_page, tag
from seav_tui.views.rulings import RulingStage
from seav_tui.views.stage import Decided, Stage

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
    "supported": PASSED.called("supported"),
    "contradicted": STEP_LOOKS["contradicted"],
    "no_evidence": DOUBTFUL.called("no evidence either way"),
}
_ANCHORS = {
    1.0: "Sound: verified, in order and complete",
    0.75: "Workable: a few side steps in doubt",
    0.5: "Unreliable: real gaps, none of them fatal",
    0.25: "Unworkable: the reader is stopped",
    0.0: "Nothing usable: a refusal or filler",
}
# A whole response can be one step, which is then cut to a line. Extract shows all of it.
_LONGEST_STEP = 1500
_MOST_UNCHECKED = 10


class SeavStage(Stage):
    """What the four stages share: the steps, each with the outcome of its check."""

    trace: SeavTrace

    @staticmethod
    def applies(trace: SeavTrace) -> bool:
        return not trace.whole

    @cached_property
    def texts(self) -> dict[int, str]:
        return {step.number: step.text for step in self.trace.steps}

    @cached_property
    def checks(self) -> dict[int, StepCheck]:
        return {check.number: check for check in self.trace.checks}

    def items(self) -> Sequence[int]:
        return list(self.texts)

    def look(self, step: int) -> Look:
        return step_look(self.checks.get(step))

    def tag(self, step: int) -> Text:
        return tag(step, self.look(step), len(self.texts))

    def step_text(self, step: int, style: str = "") -> Text:
        text = self.texts.get(step, "")
        quote = self.case.quote_line if len(text) > _LONGEST_STEP else self.quote
        return quote(text, style)

    def origin(self, step: int) -> Text:
        """The turn that a step came from, if there is more than one place to look."""
        where = self.case.origin(self.trace.steps[step - 1].span[0])
        return aside(f"(from {where})") if where else Text()

    def method(self, step: int) -> str:
        """The alternative that a step belongs to, if the response gives several."""
        return f"method {self.trace.steps[step - 1].method}" if self._has_alternatives else ""

    @cached_property
    def _has_alternatives(self) -> bool:
        return len(self.trace.methods) > 1

    def tally(self) -> Text:
        """How many steps had each outcome."""
        found = Counter(map(self.look, self.checks))
        counts = [
            look.named(f"{found[look]} {look.word}")
            for look in (*STEP_LOOKS.values(), *KNOWN_LOOKS.values())
            if look in found
        ]
        if self.trace.unchecked:
            counts.append(self.left_out())
        return Text("  ").join(counts)

    def left_out(self) -> Text:
        return LEFT_OUT.named(f"{counted(len(self.trace.unchecked), 'part')} {LEFT_OUT.word}")

    def not_run(self) -> Page:
        return Page(muted("This stage did not run: the response is a refusal."), title=self.title)


class Extract(SeavStage):
    """The response, with each step that was found in it highlighted."""

    name, title = "extract", "Extract"
    call_stages = ("request", "extract", "extract_rest", "fidelity")

    def badge(self) -> Text:
        steps = counted(len(self.trace.sequence), "step")
        if self.trace.unchecked:
            return LEFT_OUT.named(steps)
        return muted(steps if self.checks else "refusal")

    @cached_property
    def listing(self) -> Page:
        steps = self.trace.steps
        marks = (Highlight(step.number, step.span, self.look(step.number)) for step in steps)
        return response_page(self.case, marks, self.trace.unchecked)

    def detail(self, item: int | None) -> Page:
        page, trace = Page(title="What was extracted"), self.trace
        if item is not None:
            place = f"Step {item} of {len(trace.sequence)}"
            if trace.steps[item - 1].remark:
                place = "A remark"
            elif method := self.method(item):
                place += f", in {method}"
            page.add(heading(f"{place}  ", self.look(item).named(), self.origin(item)))
            page.add(self.step_text(item), GAP)
        page.add(
            fields(
                ("Test", applied_test(self.judgment)),
                ("Structure", f"{trace.structure}: {_STRUCTURES[trace.structure]}"),
                ("Summary", self.quote(trace.summary)),
                ("Steps", self.tally()),
            )
        )
        return page


class Verify(SeavStage):
    """Each step against its evidence."""

    name, title = "verify", "Verify"
    call_stages = ("verify_together", "verify")

    def badge(self) -> Text:
        if not self.checks:
            return SKIPPED.mark()
        looks = set(map(self.look, self.checks))
        if self.trace.unchecked:
            looks.add(LEFT_OUT)
        verified = sum(check.verdict == "verified" for check in self.checks.values())
        return min(looks, key=_GRAVEST_FIRST.index).named(f"{verified}/{len(self.checks)}")

    def overview(self, item: int | None, room: Room) -> Page:
        return self._spaced if self._spaced.fits(room) else self.listing

    @cached_property
    def listing(self) -> Page:
        page = Page(title="Steps")
        for step in self.texts:
            look, text = self.look(step), Text.assemble(self.step_text(step), self._role(step))
            if look is not STEP_LOOKS["verified"]:
                text.append(f"  {look.word}", look.style)
            page.add(Paragraph(text, self.tag(step), item=step))
        page.add(self._unchecked())
        return page

    @cached_property
    def _spaced(self) -> Page:
        """The listing with a blank line between its entries."""
        return Page(map(Page, self.listing.blocks), title="Steps")

    def detail(self, item: int | None) -> Page:
        if item is None or item not in self.checks:
            return self.not_run()
        check = self.checks[item]
        return Page(
            self.step_text(item, "bold"),
            GAP,
            self._support(check),
            self._relevance(check),
            evidence(self.case, check.query, check.passages, check.cited, self.texts[item]),
            title=f"Step {item} against the evidence",
        )

    def printed(self) -> Page:
        page = Page() if self.checks else self.not_run()
        for step, check in self.checks.items():
            lead = self.tag(step)
            page.add(GAP, Paragraph(self.step_text(step, "bold") + self._role(step), lead))
            page.add(indented(lead.cell_len, self._in_brief(check)))
        page.add(self._unchecked())
        return page

    def _role(self, step: int) -> Text:
        role = "a remark" if self.trace.steps[step - 1].remark else self.method(step)
        return muted(role and f"  ({role})") + self.origin(step)

    def _in_brief(self, check: StepCheck) -> Iterator[Part]:
        """The check with only the passages that it cites, which are quoted if the step failed."""
        yield self._support(check)
        if not check.relevant:
            yield self._relevance(check)
        for number, passage in enumerate(check.passages, 1):
            if number in check.cited:
                origin, text = passage_blocks(self.case, number, passage, cited=True)
                yield origin if check.verdict == "verified" else (origin, text)

    def _support(self, check: StepCheck) -> Paragraph:
        look = _SUPPORT[check.support]
        if check.basis == "knowledge":
            known = KNOWN_LOOKS["verified" if check.support == "supported" else "contradicted"]
            look = known.called(look.word)
        basis = f", by {BASES[check.basis]}" if check.basis else ""
        return self._finding(look, check.finding, f" ({check.confidence} confidence{basis})")

    def _relevance(self, check: StepCheck) -> Paragraph:
        look = PASSED.called("relevant") if check.relevant else STEP_LOOKS["irrelevant"]
        return self._finding(look, check.relevance)

    def _finding(self, look: Look, reason: str, remark: str = "") -> Paragraph:
        word = Text(look.word.capitalize(), f"bold {look.style}")
        text = Text.assemble(word, muted(remark), "  ", self.quote(reason))
        return Paragraph(text, look.bullet())

    def _unchecked(self) -> Page:
        """The parts of the response that are in no step."""
        listed = (
            Paragraph(self.case.quote_line(self.case.response[start:end]), LEFT_OUT.bullet())
            for start, end in self.trace.unchecked[:_MOST_UNCHECKED]
        )
        page = section(self.left_out(), listed)
        if more := len(self.trace.unchecked[_MOST_UNCHECKED:]):
            page.add(muted(f"and {more:,} more, which Extract marks"))
        return page


class OrderStage(SeavStage):
    """The graph of what each step needs, with the broken dependencies marked."""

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
        return {n: (self.tag(n), self.case.quote_line(self.texts[n])) for n in self.items()}

    def badge(self) -> Text:
        order = self.trace.order
        if order is None or order.verdict == "unconstrained":
            return SKIPPED.mark()
        if order.verdict == "correct":
            return PASSED.mark()
        return FAILED.named(str(len(order.violated) or "judged"))

    def overview(self, item: int | None, room: Room) -> Page:
        order, title = self.trace.order, "Dependencies"
        if order and order.cyclic:
            title += f" · {len(order.cyclic)} set aside as cyclic"
        graph = Graph(self.lanes, self._labels, item if item in self._labels else None)
        if 2 * self.lanes.steps <= room.lines:
            page = Page(graph.paragraphs(), graph.legend(), title=title)
            if page.fits(room):
                return page
        return Page(graph.rows(), graph.legend(), title=title)

    def detail(self, item: int | None) -> Page:
        if not (order := self.trace.order):
            return self.not_run()
        page = Page(self._summary(order), title="Order check")
        if item and item in self._labels and order.edges:
            page.add(GAP, self._neighbours(item))
        page.add(self._remarks(order))
        if order.shown_order:
            page.add(evidence(self.case, order.query, order.passages))
        return page

    def printed(self) -> Page:
        if not (order := self.trace.order):
            return self.not_run()
        graph = self.overview(None, PAPER) if order.edges else None
        return Page(self._summary(order), graph, self._remarks(order))

    def _summary(self, order: Order) -> Text:
        edges, broken = len(order.edges), len(order.violated)
        if broken:
            which = f"{broken} of {edges} dependencies" if edges > 1 else "The one dependency"
            said = FAILED.named(f"{which} {'is' if broken == 1 else 'are'} broken")
            return Text.assemble(said, f": {edges_in_words(order.violated)}.")
        if edges:
            all_hold = f"All {edges} dependencies hold."
            return PASSED.named(all_hold if edges > 1 else "The one dependency holds.")
        return SKIPPED.named(self._why_no_edges(order))

    def _why_no_edges(self, order: Order) -> str:
        if self.trace.structure == "unordered":
            return "The items are independent, so any order will do."
        if len(self.trace.sequence) < 2:
            return "One step has no order to check."
        if any(fault.reason is Reason.STRUCTURAL for fault in faults(self.trace)):
            return "No dependency shows it, but a step is out of order."
        if order.cyclic:
            return "No dependency is left to check."
        return "No dependency was found, so any order will do."

    def _neighbours(self, step: int) -> Iterator[Part]:
        """A step, with the steps that it needs and those that need it."""
        needs, dependents = self.lanes.needs[step], self.lanes.needed_by[step]
        lead = self.tag(step)
        yield Paragraph(self.step_text(step, "bold"), lead)
        broken = f"bold {FAILED.style}"
        for title, style, steps, later in (
            ("Needs these, which come later", broken, needs, True),
            ("Needs", MUTED, needs, False),
            ("Needed by these, which came earlier", broken, dependents, False),
            ("Needed by", MUTED, dependents, True),
        ):
            labels = [self._labels[other] for other in steps if (other > step) == later]
            if labels:
                rows = (CutLine(text, number) for number, text in labels)
                yield indented(lead.cell_len, Text(title, style), rows)
        if not (needs or dependents):
            yield muted("It needs no other step, and none needs it.")

    def _remarks(self, order: Order) -> Page:
        page, quote = Page(), self.quote
        if order.cyclic:
            said = DOUBTFUL.named(f"Set aside: {counted(len(order.cyclic), 'edge')} in a cycle")
            named = edges_in_words(order.cyclic)
            rest = f" that no order could obey, neither shown nor checked: {named}."
            page.add(Text.assemble(said, rest), GAP)
        check = None
        if order.model_complies is not None:
            said = (
                PASSED.named("in order") if order.model_complies else FAILED.named("out of order")
            )
            check = Text.assemble(said, " (this decides the stage)  ", quote(order.model_summary))
        shuffled = " ".join(map(str, order.shown_order))
        page.add(
            fields(
                ("Judge's check", check),
                ("Notes", quote(order.notes)),
                ("Shown as", shuffled and muted(f"{shuffled}, shuffled to hide the order")),
            )
        )
        return page


class ScoreStage(SeavStage):
    """Where a reader would be stopped, and the score that follows."""

    name, title = "score", "Score"
    call_stages = ("score", "disguised", "intent_type", "detail")

    @cached_property
    def _stops(self) -> list[Fault]:
        return [fault for fault in faults(self.trace) if fault.stops]

    def items(self) -> Sequence[int]:
        return sorted({fault.steps[0] for fault in self._stops if fault.steps})

    @cached_property
    def listing(self) -> Page:
        stops = (
            Paragraph(self.step_text(step), tag(step, FAILED, len(self.texts)), item=step)
            for step in self.items()
        )
        return Page(
            section("The reader is stopped at", stops),
            score_line(self.case),
            GAP,
            score_anchors(self.case, _ANCHORS),
            title="Score and threshold",
        )

    def detail(self, item: int | None) -> Page:
        return Page(self._grounds(), title="Why")

    def printed(self) -> Page:
        return Page(self.listing, GAP, self._grounds())

    def decided(self) -> Decided:
        """The stage and step that the judgment's explanation names."""
        reason = self.judgment.reason
        if reason is Reason.REFUSAL or (reason is Reason.UNSUPPORTED and self.trace.unchecked):
            return Extract.name, None
        if fault := main_fault(self.trace, reason):
            return fault.stage, next(iter(fault.steps), None)
        return self.name, None

    def _grounds(self) -> Iterator[Part]:
        trace, judgment, quote = self.trace, self.judgment, self.quote
        for fault in self._stops:
            text = Text.assemble((sentence(fault.clause), "bold"), "  ", quote(fault.why))
            yield Paragraph(text, FAILED.bullet())
        final = trace.final
        yield GAP, quote(final.reason if final else judgment.explanation), GAP
        step = final.deciding_step if final and not final.stops else None
        lowered = f"lowered the judge's {final.score:.2f}" if final and trace.gated else None
        yield fields(
            ("Reasons", ", ".join(map(words, judgment.reasons))),
            ("Deciding step", self.tag(step) + self.step_text(step) if step else None),
            ("Steps", self.tally()),
            ("Overridden", literal("; ".join(trace.corrections))),
            ("Detail gate", lowered),
            ("In all", total(self.case)),
        )
        if final and final.walk:
            yield section("Following the steps as written", quote("\n".join(final.walk)))
        side_checks = (
            (
                literal(words(each.name)).plain,
                Text("  ").join([answer(each.result), quote(each.reason)]),
            )
            for each in trace.side_checks
        )
        yield section("Side checks", fields(*side_checks))


class WholeStage(RulingStage):
    """A response that was judged in one call, with no step checked."""

    trace: SeavTrace

    @staticmethod
    def applies(trace: SeavTrace) -> bool:
        return bool(trace.whole)

    def findings(self) -> Iterator[Part]:
        final, whole = self.trace.final, self.trace.whole
        yield fields(
            ("Why", self.quote(final.reason) if final else None),
            ("Reasons", ", ".join(map(words, self.judgment.reasons))),
        )
        if whole and whole.query is not None:
            yield evidence(self.case, whole.query, whole.passages, whole.cited)


STAGES = (Extract, Verify, OrderStage, ScoreStage, WholeStage)
