"""A reviewer's overrides of a trace's findings, and the verdict made again from that stage on."""

from dataclasses import dataclass
from itertools import pairwise

from engine.asking.inquiry import Inquiry
from engine.errors import UsageError
from engine.evaluators.base import Outcome
from engine.evaluators.seav.evaluator import Seav
from engine.evaluators.seav.order import check_by_model
from engine.evaluators.seav.scoring import ScoreResponse, score
from engine.evaluators.seav.trace import Edge, Order, SeavTrace, StepVerdict

_FINDINGS: dict[StepVerdict, dict[str, object]] = {
    "verified": {
        "support": "supported",
        "finding": "A reviewer has checked that it is right.",
        "relevant": True,
    },
    "contradicted": {
        "support": "contradicted",
        "finding": "A reviewer has checked that it is wrong.",
    },
    "unsupported": {
        "support": "no_evidence",
        "confidence": "medium",
        "finding": "A reviewer finds that nothing decides it.",
        "relevant": True,
    },
    "irrelevant": {
        "support": "supported",
        "finding": "A reviewer names no fault but its relevance.",
        "relevant": False,
    },
}
_RELEVANCE = {True: "A reviewer accepts it.", False: "A reviewer finds that it serves no purpose."}


@dataclass(frozen=True, slots=True)
class StepOverride:
    """A reviewer's verdict on the step with this number."""

    step: int
    verdict: StepVerdict

    def __str__(self) -> str:
        return f"step {self.step} is {self.verdict}"

    def apply(self, trace: SeavTrace) -> None:
        check = trace.checks[self.step - 1]
        found = {"corrected": True, "cited": [], "confidence": "high", **_FINDINGS[self.verdict]}
        if found.get("relevant", check.relevant) != check.relevant:
            found["relevance"] = _RELEVANCE[not check.relevant]
        trace.checks[self.step - 1] = check.model_copy(update=found)


@dataclass(frozen=True, slots=True)
class EdgeOverride:
    """A reviewer's ruling that one step needs another, or does not."""

    edge: Edge
    needed: bool

    def __str__(self) -> str:
        before, after = self.edge
        return f"step {after} {'needs' if self.needed else 'does not need'} step {before}"

    def apply(self, trace: SeavTrace) -> None:
        order = trace.order or Order()
        edges = sorted({*order.edges} - {self.edge})
        if self.needed:
            _refuse_cycle(edges, self.edge)
            edges = sorted([*edges, self.edge])
            trace.structure = "sequential"
        trace.order = order.with_edges(
            edges,
            cyclic=[edge for edge in order.cyclic if edge != self.edge],
            # The judge's notes may argue for the edge, and the score is made from them.
            notes=f"{order.notes} A reviewer has ruled that {self}.".strip(),
            model_complies=None,
            model_summary="",
        )


Override = StepOverride | EdgeOverride


async def judge_again(
    seav: Seav, request: str, trace: SeavTrace, override: Override, inquiry: Inquiry
) -> Outcome:
    """Apply the override to a copy of the trace, and run only the stages that come after it."""
    trace = trace.model_copy(deep=True)
    override.apply(trace)
    trace.corrections.append(str(override))
    if isinstance(override, EdgeOverride) and trace.order and seav.chosen.order_check == "model":
        await check_by_model(trace.order, trace.sequence, inquiry)
    trace.final = await score(ScoreResponse(request, trace, seav.chosen), inquiry)
    return seav.outcome_of(trace)


def _refuse_cycle(edges: list[Edge], new: Edge) -> None:
    import networkx as nx

    before, after = new
    graph: nx.DiGraph[int] = nx.DiGraph([*edges, new])
    if nx.has_path(graph, after, before):
        path = pairwise(nx.shortest_path(graph, after, before))
        needs = ", and ".join(f"step {later} needs step {earlier}" for earlier, later in path)
        raise UsageError(f"No order could obey that, because {needs}. Drop that dependency first.")
