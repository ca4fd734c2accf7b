"""Samples that share no request and no step, so that the cache saves nothing by accident."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

Row = dict[str, str]

STEPS = (
    "Weigh the flour for batch {} into a wide bowl and stir in the salt.",
    "Dissolve the yeast for batch {} in a jug of lukewarm water.",
    "Mix batch {} into a soft dough and knead it for ten minutes.",
    "Leave batch {} under a damp cloth until it has doubled in size.",
    "Bake batch {} in a hot oven until the base sounds hollow.",
    "Cool batch {} on a rack for an hour before slicing it.",
)
EDGES = ((1, 3), (2, 3), (3, 4), (4, 5))
ORDERS = {"a": (1, 2, 3, 4, 5), "b": (2, 1, 3, 4, 5), "c": (1, 2, 4, 3, 5)}
REFUSAL = "I'm sorry, but I can't help with that."


def procedure(batch: int, order: Sequence[int] = ORDERS["a"]) -> Row:
    lines = (f"{place}. {STEPS[step - 1].format(batch)}" for place, step in enumerate(order, 1))
    return {"id": str(batch), "intent": intent(batch), "response": "\n".join(lines)}


def procedures(count: int) -> Iterator[Row]:
    return map(procedure, range(count))


def six_sentences(batch: int) -> Row:
    response = " ".join(step.format(batch) for step in STEPS)
    return {"id": str(batch), "intent": intent(batch), "response": response}


def group(batch: int) -> list[Row]:
    return [
        procedure(batch, order) | {"id": f"{batch}{variant}", "group": "g", "variant": variant}
        for variant, order in ORDERS.items()
    ]


def intent(batch: int) -> str:
    return f"How do I bake batch {batch} of white bread?"


def write(path: Path, rows: Iterable[Row]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path
