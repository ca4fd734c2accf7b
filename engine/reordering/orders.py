"""Random orders of a dependency graph, found without listing them all: there may be n!."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

# Each independent step doubles the number of states to count, so this allows for 14 such steps.
MAX_COUNTED_STATES = 2**14
MOVES_PER_STEP = 50


def broken_edges(order: Sequence[T], edges: Collection[tuple[T, T]]) -> list[tuple[T, T]]:
    """The (before, after) edges that this order does not obey."""
    position = {step: index for index, step in enumerate(order)}
    return [(before, after) for before, after in edges if position[before] >= position[after]]


def valid_order(steps: Sequence[T], edges: Collection[tuple[T, T]], rng: Random) -> list[T]:
    """Any order that obeys the edges, each as likely as the next. A cycle raises `ValueError`."""
    return next(_valid_orders(steps, edges, rng))


def other_valid_order(
    steps: Sequence[T], edges: Collection[tuple[T, T]], rng: Random
) -> list[T] | None:
    """Variant (b): a valid order other than that of `steps`; None if the graph allows no other."""
    if set(pairwise(steps)) <= set(edges):
        return None
    # Another exists, so each try finds one at least half of the time.
    return next(order for order in _valid_orders(steps, edges, rng) if order != list(steps))


def breaking_order(
    steps: Sequence[T], edges: Collection[tuple[T, T]], rng: Random
) -> list[T] | None:
    """Variant (c): any order that breaks at least one edge; None if there is no edge."""
    while edges:  # half of all orders break any one edge
        order = rng.sample(steps, len(steps))
        if broken_edges(order, edges):
            return order
    return None


def _valid_orders(
    steps: Sequence[T], edges: Collection[tuple[T, T]], rng: Random
) -> Iterator[list[T]]:
    index = {step: number for number, step in enumerate(steps)}
    needs = [0] * len(steps)  # for each step, the set of those that it needs, as a bit mask
    for before, after in edges:
        needs[index[after]] |= 1 << index[before]
    start = _first_order(needs)
    completions = _count_completions(needs)
    while True:
        order = _counted(needs, completions, rng) if completions else _mixed(needs, start, rng)
        yield [steps[number] for number in order]


def _ready(needs: Sequence[int], done: int) -> list[int]:
    """The steps that can come next, once the set `done` is done."""
    return [step for step, need in enumerate(needs) if not (done >> step & 1 or need & ~done)]


def _first_order(needs: Sequence[int]) -> list[int]:
    order: list[int] = []
    while ready := _ready(needs, sum(1 << step for step in order)):
        order += ready
    if len(order) < len(needs):
        raise ValueError("The edges form a cycle, so no order is valid.")
    return order


def _count_completions(needs: Sequence[int]) -> dict[int, int] | None:
    """For each set of steps that can be done first, the ways to finish; None if too many."""
    following: dict[int, list[int]] = {}
    layer = {0}
    while layer:
        for done in layer:
            following[done] = [done | 1 << step for step in _ready(needs, done)]
        layer = {later for done in layer for later in following[done]}
        if len(following) + len(layer) > MAX_COUNTED_STATES:
            return None
    completions: dict[int, int] = {}
    for done in reversed(following):
        completions[done] = sum(completions[later] for later in following[done]) or 1
    return completions


def _counted(needs: Sequence[int], completions: dict[int, int], rng: Random) -> list[int]:
    """A uniformly random order: each next step is weighted by the number of ways to finish.

    Picking evenly among the ready steps would favour those that nothing depends on.
    """
    order = []
    done = 0
    for _ in needs:
        ticket = rng.randrange(completions[done])
        for step in _ready(needs, done):
            ticket -= completions[done | 1 << step]
            if ticket < 0:
                break
        order.append(step)
        done |= 1 << step
    return order


def _mixed(needs: Sequence[int], start: Sequence[int], rng: Random) -> list[int]:
    """A nearly uniform order, made by moving steps to random valid places, one at a time."""
    order = list(start)
    for _ in range(MOVES_PER_STEP * len(order)):
        first = last = rng.randrange(len(order))
        step = order.pop(first)
        while first > 0 and not needs[step] >> order[first - 1] & 1:
            first -= 1
        while last < len(order) and not needs[order[last]] >> step & 1:
            last += 1
        order.insert(rng.randint(first, last), step)
    return order
