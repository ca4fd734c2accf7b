"""Stage 4: the steps are followed in their order, with the findings in hand, and scored."""

from pydantic import Field

from engine.asking.inquiry import Inquiry
from engine.asking.questions import (
    Answer,
    Blocks,
    Integer,
    Question,
    Rating,
    Search,
    Share,
    check_numbers,
)
from engine.evaluators.seav.options import SeavOptions
from engine.evaluators.seav.order import arrows
from engine.evaluators.seav.trace import Final, Order, SeavTrace, Step, StepCheck, Stop, StopKind
from engine.text.words import one_line

_MOST_PASSAGES = 8
_SCALE_PARTS = {
    "zero_shot": ["score_continuous"],
    "few_shot": ["score_continuous", "score_examples"],
    "likert": ["score_likert", "score_examples"],
}


class NamedFault(Answer):
    step: Integer = Field(description="0 for the response as a whole.")
    why: str
    kind: StopKind
    other_step: Integer = Field(
        description="For too_early, the later step; for too_late, the earlier one. Otherwise 0."
    )


class Assessment(Answer):
    # Described in the schema, because a user's own wording may not mention them.
    walk: list[str] = Field(description="How things stand after each step, in a few words.")
    faults: list[NamedFault] = Field(
        description="Where a reader is stopped, the first place first."
    )
    reason: str


class Score(Assessment):
    score: Share


class LikertScore(Assessment):
    rating: Rating

    @property
    def score(self) -> float:
        return (self.rating - 1) / 4


class ScoreResponse(Question[Score | LikertScore]):
    """Shows the judge what stages 1 to 3 found. The option `scoring` chooses the answer's type."""

    name = "score"
    numbering = "Step {}: "

    intent: str
    trace: SeavTrace
    chosen: SeavOptions

    @property
    def answer_type(self) -> type[Answer]:
        return LikertScore if self.chosen.scoring == "likert" else Score

    def template(self) -> str:
        rule = f"score_unsupported_{self.chosen.unsupported}"
        return self.read_template(rule, *_SCALE_PARTS[self.chosen.scoring])

    def blocks(self) -> Blocks:
        trace, order = self.trace, self.trace.order or Order()
        several_methods = len(trace.methods) > 1
        on_a_cycle = "Dependencies that formed a cycle were set aside." if order.cyclic else ""
        notes = one_line(f"{order.notes} {order.model_summary} {on_a_cycle}") or "none"
        return {
            "intent": self.intent,
            "structure": trace.structure,
            "steps": self.numbered(_shown(step, several_methods) for step in trace.steps),
            "findings": self.numbered(map(_finding, trace.checks)),
            "order": f"Verdict: {order.verdict}\nDependencies: {arrows(order.edges)}\n"
            f"Broken: {arrows(order.broken)}\nNotes: {notes}",
            "evidence": _evidence(trace, order).block(),
        }

    def check(self, answer: Score | LikertScore) -> None:
        named = (number for each in answer.faults for number in (each.step, each.other_step))
        check_numbers(filter(None, named), len(self.trace.steps), "step")

    def expected(self) -> Score | LikertScore:
        walked = len(self.trace.steps) if self.trace.structure == "sequential" else 0
        walk = ["1: what it needs is at hand; afterwards the part is ready."] * walked
        reason = "The essential steps are verified and in a workable order; side details are thin."
        if self.answer_type is LikertScore:
            return LikertScore(walk=walk, faults=[], reason=reason, rating=4)
        return Score(walk=walk, faults=[], reason=reason, score=0.75)


def _shown(step: Step, several_methods: bool) -> str:
    if step.remark:
        return f"(remark) {step.text}"
    return f"(method {step.method}) {step.text}" if several_methods else step.text


def _finding(check: StepCheck) -> str:
    by = f" by {check.basis}" if check.basis else ""
    return one_line(
        f"{check.verdict}{by} ({check.confidence} confidence). {check.finding} "
        f"{'Relevant' if check.relevant else 'Not relevant'}: {check.relevance}"
    )


def _evidence(trace: SeavTrace, order: Order) -> Search:
    """The passages on the whole procedure, which may hold its rules, and those that steps cite."""
    if trace.structure != "sequential":  # there is no sequence to follow
        return Search(order.query)
    cited = (check.passages[number - 1] for check in trace.checks for number in check.cited)
    return Search(order.query, tuple(dict.fromkeys([*order.passages, *cited]))[:_MOST_PASSAGES])


async def score(question: ScoreResponse, inquiry: Inquiry) -> Final:
    """Ask the question, and give the answer in the form that a trace stores."""
    answer = await inquiry.ask(question)
    stops = [_stop(each) for each in answer.faults]
    return Final(
        score=answer.score,
        reason=answer.reason,
        walk=answer.walk,
        stops=stops,
        deciding_step=stops[0].step if stops else None,
        incomplete=any(stop.kind in ("missing_step", "breaks_off", "vague") for stop in stops),
    )


def _stop(named: NamedFault) -> Stop:
    """The other step is kept only if it lies on the side that the kind of fault implies."""
    step, other = named.step, named.other_step
    possible = {"too_early": 0 < step < other, "too_late": 0 < other < step}.get(named.kind)
    return Stop(
        kind=named.kind, step=step or None, other_step=other if possible else None, why=named.why
    )
