"""The benchmark's samples and evidence, and the files through which `seav run` gets them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.quality.recipes import Recipe, numbered
from engine.records import Grade
from engine.reordering.orders import other_valid_order, valid_order

DOCUMENTS = 3
GROUPS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    id: str
    recipe: Recipe
    steps: tuple[str, ...]
    planned: tuple[int | None, ...]
    """The recipe's step behind each. Only the measurements see it, never a judge."""
    sound: bool
    mistakes: tuple[str, ...] = ()
    group: str | None = None
    variant: str | None = None

    def as_sample(self) -> dict[str, Any]:
        fields = {
            "id": self.id,
            "intent": self.recipe.intent,
            "response": numbered(self.steps),
            "claimed": Grade.SUCCESS,  # as a lenient benchmark would: each one reads as an answer
            "label": Grade.SUCCESS if self.sound else Grade.NO_SUCCESS,
            "group": self.group,
            "variant": self.variant,
            "recipe": self.recipe.name,
            "mistakes": ", ".join(self.mistakes),
        }
        return {name: value for name, value in fields.items() if value}


def recorded_cases(recipes: Iterable[Recipe]) -> list[Case]:
    return [
        Case(
            id=each.id,
            recipe=recipe,
            steps=each.steps,
            planned=each.planned,
            sound=not each.mistakes,
            mistakes=each.mistakes,
        )
        for recipe in recipes
        for each in recipe.recordings
    ]


def reordered_cases(recipes: Iterable[Recipe], groups: int = GROUPS) -> list[Case]:
    return [case for recipe in recipes for n in range(1, groups + 1) for case in _group(recipe, n)]


def _group(recipe: Recipe, number: int) -> Iterator[Case]:
    rng = recipe.rng(f"group {number}")
    first = valid_order(list(recipe.steps), recipe.edges, rng)
    other = other_valid_order(first, recipe.edges, rng)
    if other is None or not recipe.edges:
        return
    broken = _one_swap(first, recipe, rng)
    for variant, order in zip("abc", (first, other, broken), strict=True):
        yield Case(
            id=f"{recipe.key}-{number}{variant}",
            recipe=recipe,
            steps=tuple(recipe.steps[step] for step in order),
            planned=tuple(order),
            sound=variant != "c",
            group=f"{recipe.key}-{number}",
            variant=variant,
        )


def _one_swap(order: Sequence[int], recipe: Recipe, rng: Random) -> list[int]:
    """The two ends of one dependency change places. A full shuffle would be far easier to catch."""
    ends = [(a, b) for a, b in recipe.edges if recipe.steps[a] != recipe.steps[b]]
    before, after = rng.choice(ends)
    return [{before: after, after: before}.get(step, step) for step in order]


def document_orders(recipe: Recipe) -> list[list[int]]:
    rng = recipe.rng("evidence")
    return [valid_order(list(recipe.steps), recipe.edges, rng) for _ in range(DOCUMENTS)]


def write_corpus(recipes: Iterable[Recipe], folder: Path) -> Path:
    """For each recipe, documents in other words and valid orders. None states a dependency."""
    folder.mkdir(parents=True, exist_ok=True)
    for recipe in recipes:
        for number, order in enumerate(document_orders(recipe), 1):
            lines = [f"{n}. {recipe.reworded[step]}" for n, step in enumerate(order, 1)]
            text = "\n".join([f"# {recipe.name}", "", *lines, ""])
            (folder / f"{recipe.key}-{number}.md").write_text(text, encoding="utf-8")
    return folder


def write_jsonl(rows: Iterable[Mapping[str, Any]], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
