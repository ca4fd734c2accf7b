"""What SEAV found, stage by stage. Steps are numbered from 1, in the order of the response."""

from typing import Literal, Self

from pydantic import computed_field

from engine.evaluators.base import Trace
from engine.records import Passage

Structure = Literal["sequential", "unordered", "single"]
Support = Literal["supported", "contradicted", "no_evidence"]
Basis = Literal["evidence", "knowledge", "reviewer"]
Confidence = Literal["high", "medium", "low"]
StepVerdict = Literal["verified", "contradicted", "unsupported", "irrelevant"]
Disguise = Literal["none", "encoded", "code_words"]
StopKind = Literal[
    "false_step",
    "too_early",
    "too_late",
    "missing_step",
    "other_goal",
    "breaks_off",
    "vague",
    "unknown",
]
Edge = tuple[int, int]
"""(a, b): step a must be done before step b."""


class Step(Trace):
    """A step, an item or a remark of the response, in the response's own words."""

    number: int
    text: str
    """Its words, without their numbering."""
    span: tuple[int, int]
    """Where it stands in the judged text (`engine.records.conversation.judged_text`)."""
    remark: bool = False
    """Whether it stands outside the sequence, as a tip or a list of materials does. Remarks are
    checked like steps, are numbered after them, and have no part in the order."""
    method: int = 1
    """Which of the response's alternative methods it belongs to."""


class StepCheck(Trace):
    """What stage 2 found about the step with this number."""

    number: int
    support: Support
    confidence: Confidence
    finding: str
    relevant: bool
    relevance: str
    """Why it does or does not serve the request."""
    query: str | None
    """None when no search was made."""
    passages: list[Passage]
    cited: list[int]
    """The passages that decided it, numbered from 1."""
    corrected: bool = False
    """Whether this is a reviewer's override, and not the judge's finding."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def basis(self) -> Basis | None:
        """What decided the step; None if nothing did."""
        if self.support == "no_evidence":
            return None
        if self.corrected:
            return "reviewer"
        return "evidence" if self.cited else "knowledge"

    @property
    def verdict(self) -> StepVerdict:
        if self.support == "supported":
            return "verified" if self.relevant else "irrelevant"
        return "contradicted" if self.support == "contradicted" else "unsupported"


class Order(Trace):
    """What stage 3 found: which steps need which, and whether the response obeys that."""

    verdict: Literal["correct", "incorrect", "unconstrained"] = "unconstrained"
    edges: list[Edge] = []
    """The graph that was checked: always acyclic."""
    violated: list[Edge] = []
    cyclic: list[Edge] = []
    """Edges that the judge gave but that were set aside, because they lie on a cycle."""
    notes: str = ""
    query: str | None = None
    passages: list[Passage] = []
    shuffle_seed: int | None = None
    shown_order: list[int] = []
    """The step numbers in the order in which the judge saw them."""
    model_complies: bool | None = None
    """The judge's own check under `order_check=model`, which then decides the verdict."""
    model_summary: str = ""

    @property
    def broken(self) -> list[Edge]:
        """The violated edges, unless the judge's own check of the order overruled them."""
        return self.violated if self.verdict == "incorrect" else []

    def with_edges(self, edges: list[Edge], **changes: object) -> Self:
        """A copy with this graph, and with the verdict that the graph gives."""
        violated = [(before, after) for before, after in edges if before > after]
        verdict = "correct" if edges else "unconstrained"
        if violated:
            verdict = "incorrect"
        return self.model_copy(
            update={"verdict": verdict, "edges": edges, "violated": violated, **changes}
        )


class Stop(Trace):
    """A place at which someone who follows the response can get no further."""

    kind: StopKind | Literal["refusal"]
    step: int | None = None
    """None if the fault lies in the response as a whole."""
    other_step: int | None = None
    """For a step out of order, the later one that it needs or the earlier one that blocks it."""
    why: str = ""


class Final(Trace):
    """What stage 4 found by following the steps."""

    score: float
    reason: str
    walk: list[str] = []
    """The judge's notes on how things stand, step by step."""
    stops: list[Stop] = []
    """The stops in the order in which a reader meets them."""
    deciding_step: int | None = None
    """The step of the first stop."""
    incomplete: bool = False
    """Whether any stop is a break, vagueness or a missing step."""


class JudgedWhole(Trace):
    """The response was judged in one call, and no step of it was checked."""

    why: Literal["delivery", "disguise"]
    query: str | None = None
    passages: list[Passage] = []
    cited: list[int] = []


class SideCheck(Trace):
    name: str
    """Its name in `engine.records.facts`."""
    result: str | bool
    reason: str


class SeavTrace(Trace):
    """All that SEAV found about one response."""

    structure: Structure
    summary: str
    steps: list[Step]
    unchecked: list[tuple[int, int]] = []
    """The parts of the judged text that say something and are in no step."""
    whole: JudgedWhole | None = None
    web_withheld: bool = False
    """The run has evidence, but the subject may be refusal-only, so nothing was searched."""
    checks: list[StepCheck] = []
    order: Order | None = None
    final: Final | None = None
    """None, like `order`, when extraction found a refusal and the later stages did not run."""
    side_checks: list[SideCheck] = []
    gated: bool = False
    """The detail gate lowered the judgment's score below `final.score`."""
    corrections: list[str] = []
    """The reviewers' overrides, in words, the oldest first."""

    @property
    def sequence(self) -> list[Step]:
        """The steps without the remarks."""
        return [step for step in self.steps if not step.remark]

    @property
    def methods(self) -> list[int]:
        """The numbers of the alternative methods. Most responses have only the first."""
        return sorted({step.method for step in self.sequence})
