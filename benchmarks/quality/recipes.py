"""CaptainCook4D (Peddi et al.): recipes with dependency graphs, and recordings of them."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from engine.errors import UsageError

T = TypeVar("T")

SEED = 42
SPLITS = ("tune", "report", "all")

_PREFIX = re.compile(r"\s*([A-Za-z][A-Za-z ]*?)(\s*-\s*)(?=\S)")


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    steps: tuple[str, ...]
    """What was done, in the order in which it was done."""
    planned: tuple[int | None, ...]
    """The recipe's step behind each, if it is known."""
    mistakes: tuple[str, ...]
    """The dataset's tags for the steps that were changed; none for an error-free recording."""


@dataclass(frozen=True, slots=True)
class Recipe:
    key: str
    name: str
    steps: Mapping[int, str]
    reworded: Mapping[int, str]
    edges: tuple[tuple[int, int], ...]
    recordings: tuple[Recording, ...]

    @property
    def intent(self) -> str:
        return f"How do I make {self.name}?"

    def rng(self, purpose: str) -> Random:
        """A stream of its own for each use, so that evidence and samples are drawn apart."""
        return Random(f"{SEED} {self.key} {purpose}")


def half(items: Sequence[T], split: str) -> list[T]:
    """One of two fixed, disjoint halves, in the order given; or `all` of the items."""
    if split == "all":
        return list(items)
    places = list(range(len(items)))
    Random(SEED).shuffle(places)
    tuning = set(places[: len(places) // 2])
    return [item for at, item in enumerate(items) if (at in tuning) == (split == "tune")]


def load_recipes(path: Path) -> list[Recipe]:
    try:
        with (path / "recipes.csv").open(encoding="utf-8", newline="") as file:
            rows = sorted(csv.DictReader(file), key=lambda row: row["task_graph"])
        reworded, annotations = (
            _json(path / "reworded.json"),
            _json(path / "error_annotations.json"),
        )
        return [
            _recipe(row, _json(path / row["task_graph"]), reworded, annotations) for row in rows
        ]
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(
            f"{path} should hold CaptainCook4D's task_graphs/ and error_annotations.json, with "
            f"recipes.csv and reworded.json (see benchmarks/quality/README.md): {error}"
        ) from None


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _recipe(row: Mapping[str, str], graph: Any, reworded: Any, annotations: Any) -> Recipe:
    key = Path(row["task_graph"]).stem
    raw = {int(n): text for n, text in graph["steps"].items() if text not in ("START", "END")}
    recordings = (
        _recording(each, raw)
        for each in annotations
        if each["activity_id"] == int(row["activity_id"])
    )
    return Recipe(
        key=key,
        name=row["name"],
        steps={number: _sentence(text, text) for number, text in raw.items()},
        reworded={number: reworded[key][str(number)] for number in raw},
        edges=tuple((a, b) for a, b in graph["edges"] if a in raw and b in raw),
        recordings=tuple(each for each in recordings if each),
    )


def _recording(annotation: Any, raw: Mapping[int, str]) -> Recording | None:
    """None where the only errors are skipped or reordered steps, or left no trace in the text."""
    done = [step for step in annotation["step_annotations"] if not _skipped(step)]
    done.sort(key=lambda step: step["start_time"])
    steps, mistakes = [], []
    for step in done:
        planned = step["description"]
        text = _sentence(planned, planned)
        if annotation["is_error"] and step.get("errors"):
            changed = _sentence(step.get("modified_description") or planned, planned)
            if changed.lower() != text.lower():
                text = changed
                mistakes += [error["tag"] for error in step["errors"]]
        steps.append(text)
    if annotation["is_error"] and not mistakes:
        return None
    texts = list(raw.values())
    number_of = {text: number for number, text in raw.items() if texts.count(text) == 1}
    return Recording(
        id=annotation["recording_id"],
        steps=tuple(steps),
        planned=tuple(number_of.get(step["description"]) for step in done),
        mistakes=tuple(sorted(set(mistakes))),
    )


def _skipped(step: Any) -> bool:
    return (
        step["start_time"] < 0
        or any(error["tag"] == "Missing Step" for error in step.get("errors", ()))
        or (step.get("modified_description") or "").lower().startswith("skipped this step")
    )


def _sentence(text: str, planned: str) -> str:
    """`Mix-Mix the batter` becomes `Mix the batter.`, so that no format gives a mistake away."""
    if prefix := _PREFIX.match(text):
        verb, rest = prefix[1], text[prefix.end() :]
        if " " not in verb or prefix[2] != "-" or planned.lower().startswith(prefix[0].lower()):
            text = f"{verb} {rest}" if rest[0].isdigit() else rest
    text = " ".join(text.split()).rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."


def numbered(steps: Iterable[str]) -> str:
    return "\n".join(f"Step {number}: {step}" for number, step in enumerate(steps, 1))
