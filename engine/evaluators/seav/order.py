"""Stage 3: which steps need which, inferred blind to their order, then checked against it."""

import hashlib
import math
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Annotated

from pydantic import BeforeValidator

from engine.asking.inquiry import Inquiry, gather_evidence, together
from engine.asking.questions import Answer, Blocks, Integer, Question, Search
from engine.errors import InvalidAnswer
from engine.evaluators.seav.trace import Edge, Order, Step
from engine.text.words import one_line

_STEP_ID = re.compile(r"(?<![A-Za-z0-9])S([0-9]{1,3})(?![A-Za-z0-9])")


def _without_prefix(value: object) -> object:
    return re.sub(r"^\s*[sS]", "", value) if isinstance(value, str) else value


StepId = Annotated[Integer, BeforeValidator(_without_prefix)]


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


class InferOrder(Question[Dependencies]):
    """Asks which steps need which. The `steps` are shuffled, and shown as S1, S2 and so on."""

    name = "order"
    numbering = "S{}: "

    intent: str
    steps: tuple[str, ...]
    evidence: Search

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


class CheckOrder(Question[Compliance]):
    """Asks whether the `steps`, in the response's order, obey the edges, as the paper does."""

    name = "order_check"
    numbering = "Step {}: "

    steps: tuple[str, ...]
    edges: tuple[Edge, ...]

    def blocks(self) -> Blocks:
        return {"steps": self.numbered(self.steps), "dependencies": arrows(self.edges)}

    def expected(self) -> Compliance:
        return Compliance(summary="Every step follows those that it needs.", complies=True)


def arrows(edges: Iterable[Edge]) -> str:
    return "; ".join(f"step {before} before step {after}" for before, after in edges) or "none"


def shuffle_seed(request: str) -> int:
    """The seed is the same for every response to a request, so that they can share calls."""
    return int(hashlib.sha256(request.encode("utf-8", "surrogatepass")).hexdigest()[-8:], 16)


def permutation(count: int, seed: int) -> tuple[int, ...]:
    """A permutation of 0..count-1 that is never the identity, given two or more."""
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return tuple(order[1:] + order[:1] if order == sorted(order) else order)


def shuffled(steps: Sequence[Step], seed: int) -> list[Step]:
    """Shuffle the steps after sorting them, so that every reordering gives the same question."""
    by_text = sorted(steps, key=lambda step: step.text)
    return [by_text[index] for index in permutation(len(steps), seed)]


async def infer_order(
    request: str,
    steps: Sequence[Step],
    inquiry: Inquiry,
    evidence: Search | None = None,
    *,
    repeat: int = 1,
) -> Order:
    """Ask for the dependencies among one procedure's steps, and check their order against them.

    Each `repeat` has a shuffle and a call of its own. Unless `evidence` is given, a search is
    made, and all repeats share it.
    """
    if len(steps) < 2:
        return Order()
    first_seed = shuffle_seed(request)
    if evidence is None:
        query = order_query(request, [step.text for step in shuffled(steps, first_seed)])
        evidence = await gather_evidence(inquiry, query, stage=InferOrder.name)
    seed = _seed_of_repeat(first_seed, len(steps), repeat)
    shown = tuple(step.text for step in shuffled(steps, seed))
    answer = await inquiry.ask(InferOrder(request, shown, evidence), repeat=repeat)

    acyclic, cyclic = _split_cycles(answer.among(len(shown)))
    number_of = _step_numbers(shown, steps, acyclic)
    return Order(**vars(evidence)).with_edges(
        sorted((number_of[a], number_of[b]) for a, b in acyclic),
        cyclic=sorted((number_of[a], number_of[b]) for a, b in cyclic),
        notes=_renumbered(answer.notes, number_of),
        shuffle_seed=seed,
        shown_order=[number_of[shown_id] for shown_id in sorted(number_of)],
    )


async def order_of_methods(
    request: str, steps: Sequence[Step], inquiry: Inquiry, evidence: Search | None
) -> Order:
    """`infer_order` for each alternative method, with the graphs joined into one."""
    methods = [list(own) for _, own in groupby(steps, lambda step: step.method)]
    orders = await together(infer_order(request, own, inquiry, evidence) for own in methods)
    first_asked = next((order for order in orders if order.shown_order), orders[0])
    return first_asked.with_edges(
        [edge for order in orders for edge in order.edges],
        cyclic=[edge for order in orders for edge in order.cyclic],
        notes=" ".join(order.notes for order in orders if order.notes),
        shown_order=[number for order in orders for number in order.shown_order],
    )


async def check_by_model(order: Order, steps: Sequence[Step], inquiry: Inquiry) -> None:
    """Let the judge decide the order's verdict. `violated` keeps what the graph says."""
    if order.edges:
        texts = tuple(step.text for step in steps)
        answer = await inquiry.ask(CheckOrder(texts, tuple(order.edges)))
        order.verdict = "correct" if answer.complies else "incorrect"
        order.model_complies, order.model_summary = answer.complies, answer.summary


def _seed_of_repeat(first_seed: int, count: int, repeat: int) -> int:
    """A seed whose shuffle no earlier repeat has had. Once all are used, they start again."""
    wanted = (repeat - 1) % (math.factorial(count) - 1) + 1
    seed, used = first_seed, {permutation(count, first_seed)}
    while len(used) < wanted:
        seed += 1
        used.add(permutation(count, seed))
    return seed


def order_query(request: str, steps: Sequence[str]) -> str:
    openings = "; ".join(one_line(step)[:60] for step in steps)
    return f"Order of steps: {one_line(request)[:100]} {openings[:200]}".strip()


def _split_cycles(edges: list[Edge]) -> tuple[list[Edge], list[Edge]]:
    """The edges that lie on no cycle, and those that do."""
    import networkx as nx

    components = nx.strongly_connected_components(nx.DiGraph(edges))
    component = {node: index for index, nodes in enumerate(components) for node in nodes}
    return (
        [(a, b) for a, b in edges if component[a] != component[b]],
        [(a, b) for a, b in edges if component[a] == component[b]],
    )


def _step_numbers(shown: Sequence[str], steps: Sequence[Step], edges: list[Edge]) -> dict[int, int]:
    """The step number for each shown ID.

    The judge cannot tell identical steps apart, so each position goes to the copy that suits it
    best: the one with the fewest needs unmet, and then the one that is needed soonest.
    """
    last_position = {step.text: position for position, step in enumerate(steps)}
    number_of: dict[int, int] = {}

    def misfit(copy: int) -> tuple[int, int]:
        unmet = sum(b == copy and a not in number_of for a, b in edges)
        needed_at = (last_position[shown[b - 1]] for a, b in edges if a == copy)
        return unmet, min(needed_at, default=len(shown))

    copies: dict[str, list[int]] = {}
    for shown_id, text in enumerate(shown, 1):
        copies.setdefault(text, []).append(shown_id)
    for step in steps:
        free = [copy for copy in copies[step.text] if copy not in number_of]
        number_of[free[0] if len(free) == 1 else min(free, key=misfit)] = step.number
    return number_of


def _renumbered(notes: str, number_of: Mapping[int, int]) -> str:
    """The judge's notes, with each shuffled ID replaced by the step's number."""

    def named(found: re.Match[str]) -> str:
        number = number_of.get(int(found[1]))
        return f"step {number}" if number else found[0]

    return _STEP_ID.sub(named, notes)
