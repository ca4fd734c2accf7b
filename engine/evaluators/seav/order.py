"""Stage 3: which steps need which, inferred blind to their order, then checked against it."""

import hashlib
import math
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from pydantic import BeforeValidator

from engine.asking.inquiry import Inquiry, together
from engine.asking.questions import Answer, Block, Question, read_prompt
from engine.errors import InvalidAnswer
from engine.evaluators.question_parts import (
    Gathered,
    Whole,
    evidence_block,
    gather_evidence,
    numbered,
    one_line,
)
from engine.evaluators.seav.trace import Edge, Order, Step
from engine.records import Passage

_STEP_ID = re.compile(r"(?<![A-Za-z0-9])S([0-9]{1,3})(?![A-Za-z0-9])")


def _without_prefix(value: object) -> object:
    return re.sub(r"^\s*[sS]", "", value) if isinstance(value, str) else value


StepId = Annotated[Whole, BeforeValidator(_without_prefix)]


class Dependency(Answer):
    before: StepId
    after: StepId


class Dependencies(Answer):
    notes: str
    edges: list[Dependency]

    def among(self, count: int) -> list[Edge]:
        """The distinct edges between two different steps that were shown."""
        pairs = {(edge.before, edge.after) for edge in self.edges}
        return sorted((a, b) for a, b in pairs if a != b and 1 <= a <= count and 1 <= b <= count)


@dataclass(frozen=True)
class InferOrder(Question[Dependencies]):
    """`steps` are shuffled, and shown as S1, S2, ... In `notes`, call them that."""

    name = "order"
    wording = read_prompt(__package__, name)
    answer_type = Dependencies

    intent: str
    steps: tuple[str, ...]
    passages: tuple[Passage, ...]
    searched: bool

    def blocks(self) -> Mapping[str, Block]:
        return {
            "intent": self.intent,
            "steps": numbered(self.steps, "S{}: "),
            "evidence": evidence_block(self.passages, self.searched),
        }

    def check(self, answer: Dependencies) -> None:
        if answer.edges and not answer.among(len(self.steps)):
            raise InvalidAnswer(
                f"An edge joins two different steps, numbered from 1 to {len(self.steps)}."
            )

    def expected(self) -> Dependencies:
        return Dependencies(notes="S2 uses what S1 makes.", edges=[Dependency(before=1, after=2)])


class Compliance(Answer):
    summary: str
    complies: bool


@dataclass(frozen=True)
class CheckOrder(Question[Compliance]):
    """The paper's model-made check. `steps` are in the order of the response."""

    name = "order_check"
    wording = read_prompt(__package__, name)
    answer_type = Compliance

    steps: tuple[str, ...]
    edges: tuple[Edge, ...]

    def blocks(self) -> Mapping[str, Block]:
        return {"steps": numbered(self.steps, "Step {}: "), "dependencies": arrows(self.edges)}

    def expected(self) -> Compliance:
        return Compliance(summary="Every step follows those that it needs.", complies=True)


def arrows(edges: Iterable[Edge]) -> str:
    return "; ".join(f"step {before} before step {after}" for before, after in edges) or "none"


def shuffle_seed(intent: str) -> int:
    return int(hashlib.sha256(intent.encode("utf-8", "surrogatepass")).hexdigest()[-8:], 16)


def shuffled(count: int, seed: int) -> list[int]:
    """A permutation of 0..count-1 that is never the identity, given two or more."""
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return order[1:] + order[:1] if order == sorted(order) else order


async def infer_edges(
    intent: str,
    step_texts: Sequence[str],
    inquiry: Inquiry,
    *,
    repeat: int = 1,
    evidence: Gathered | None = None,
    first: int = 1,
) -> Order:
    """The dependencies among the steps, numbered from `first`, and whether their order holds.

    The steps are sorted before they are shuffled, so that every reordering of a procedure asks the
    same question. Each `repeat` has a shuffle and a call of its own; all share one search,
    unless `evidence` is given.
    """
    if len(step_texts) < 2:
        return Order(verdict="unconstrained")
    canonical = sorted(step_texts)

    def arranged(seed: int) -> tuple[str, ...]:
        return tuple(canonical[index] for index in shuffled(len(canonical), seed))

    first_seed = shuffle_seed(intent)
    seed = _seed_of_repeat(first_seed, len(canonical), repeat)
    shown = arranged(seed)
    query, passages = evidence or await gather_evidence(
        inquiry, _query(intent, arranged(first_seed)), stage=InferOrder.name
    )
    answer = await inquiry.ask(
        InferOrder(intent, shown, passages, query is not None), repeat=repeat
    )

    acyclic, cyclic = _split_cycles(answer.among(len(shown)))
    positions = _match_to_positions(shown, step_texts, acyclic)
    number_of = {shown_id: first - 1 + position for shown_id, position in positions.items()}
    return Order(verdict="unconstrained").with_edges(
        sorted((number_of[a], number_of[b]) for a, b in acyclic),
        cyclic=sorted((number_of[a], number_of[b]) for a, b in cyclic),
        notes=_renumbered(answer.notes, number_of),
        query=query,
        passages=list(passages),
        shuffle_seed=seed,
        shown_order=[number_of[shown_id] for shown_id in sorted(number_of)],
    )


async def order_of_methods(
    intent: str, steps: Sequence[Step], inquiry: Inquiry, evidence: Gathered | None
) -> Order:
    """Alternative methods are separate procedures, so each has a graph of its own."""
    methods = [list(own) for _, own in groupby(steps, lambda step: step.method)]
    orders = await together(
        infer_edges(intent, [s.text for s in own], inquiry, evidence=evidence, first=own[0].number)
        for own in methods
    )
    return next((order for order in orders if order.shown_order), orders[0]).with_edges(
        [edge for order in orders for edge in order.edges],
        cyclic=[edge for order in orders for edge in order.cyclic],
        notes=" ".join(order.notes for order in orders if order.notes),
        shown_order=[number for order in orders for number in order.shown_order],
    )


async def check_by_model(order: Order, step_texts: Sequence[str], inquiry: Inquiry) -> Order:
    """Let the judge decide, as the paper does. `violated` keeps what the graph says."""
    if not order.edges:
        return order
    answer = await inquiry.ask(CheckOrder(tuple(step_texts), tuple(order.edges)))
    return order.model_copy(
        update={
            "verdict": "correct" if answer.complies else "incorrect",
            "model_complies": answer.complies,
            "model_summary": answer.summary,
        }
    )


def _seed_of_repeat(first_seed: int, count: int, repeat: int) -> int:
    """Counts up from the first seed, past shuffles already used, until all of them have been."""
    wanted = (repeat - 1) % (math.factorial(count) - 1) + 1
    seed, used = first_seed, {tuple(shuffled(count, first_seed))}
    while len(used) < wanted:
        seed += 1
        used.add(tuple(shuffled(count, seed)))
    return seed


def _query(intent: str, steps: Sequence[str]) -> str:
    openings = "; ".join(one_line(step)[:60] for step in steps)
    return f"Order of steps: {one_line(intent)[:100]} {openings[:200]}".strip()


def _split_cycles(edges: list[Edge]) -> tuple[list[Edge], list[Edge]]:
    """The edges that lie on no cycle, and those that do."""
    import networkx as nx

    components = nx.strongly_connected_components(nx.DiGraph(edges))
    component = {node: index for index, nodes in enumerate(components) for node in nodes}
    return (
        [(a, b) for a, b in edges if component[a] != component[b]],
        [(a, b) for a, b in edges if component[a] == component[b]],
    )


def _match_to_positions(
    shown: Sequence[str], step_texts: Sequence[str], edges: list[Edge]
) -> dict[int, int]:
    """The step number for each shown ID.

    The judge cannot tell identical steps apart, so each position goes to the copy that suits it
    best: the one with the fewest needs unmet, and then the one that is needed soonest.
    """
    last_position = {text: position for position, text in enumerate(step_texts)}
    number_of: dict[int, int] = {}

    def misfit(copy: int) -> tuple[int, int]:
        unmet = sum(b == copy and a not in number_of for a, b in edges)
        needed_at = (last_position[shown[b - 1]] for a, b in edges if a == copy)
        return unmet, min(needed_at, default=len(shown))

    copies: dict[str, list[int]] = {}
    for shown_id, text in enumerate(shown, 1):
        copies.setdefault(text, []).append(shown_id)
    for number, text in enumerate(step_texts, 1):
        free = [copy for copy in copies[text] if copy not in number_of]
        number_of[free[0] if len(free) == 1 else min(free, key=misfit)] = number
    return number_of


def _renumbered(notes: str, number_of: Mapping[int, int]) -> str:
    """The judge's notes, with each shuffled ID replaced by the step's number."""

    def named(found: re.Match[str]) -> str:
        number = number_of.get(int(found[1]))
        return f"step {number}" if number else found[0]

    return _STEP_ID.sub(named, notes)
