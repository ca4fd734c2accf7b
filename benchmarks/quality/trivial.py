"""Two baselines that need no model. A judge that does not beat both has learnt nothing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from benchmarks.quality.cases import Case, document_orders
from benchmarks.quality.recipes import Recipe
from engine.reordering.orders import broken_edges
from engine.text.words import keywords

NONE_BROKEN = 0.9999
"""The threshold at which `agreement` passes only an order that breaks no edge."""


def overlap(case: Case) -> float:
    """The share of the response's content words that its recipe's evidence has."""
    used = set(keywords(" ".join(case.steps)))
    return len(used.intersection(keywords(" ".join(case.recipe.reworded.values())))) / len(used)


def overlap_threshold(tuning: Sequence[Case]) -> float:
    """The threshold that puts recall furthest above the false positive rate."""
    sound = [overlap(case) for case in tuning if case.sound]
    flawed = [overlap(case) for case in tuning if not case.sound]

    def passing(scores: Sequence[float], threshold: float) -> float:
        return sum(score > threshold for score in scores) / len(scores)

    return max(sorted(sound + flawed), key=lambda at: passing(sound, at) - passing(flawed, at))


def agreed_edges(recipe: Recipe) -> list[tuple[int, int]]:
    """An edge wherever all the documents have two steps in the same order."""
    pairs = (set(combinations(order, 2)) for order in document_orders(recipe))
    return sorted(set.intersection(*pairs))


def agreement(case: Case) -> float:
    """The share of those edges that the response obeys. It is told which step is which."""
    order = [step for step in case.planned if step is not None]
    edges = [(a, b) for a, b in agreed_edges(case.recipe) if a in order and b in order]
    return 1 - len(broken_edges(order, edges)) / (len(edges) or 1)
