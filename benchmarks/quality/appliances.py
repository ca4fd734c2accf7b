"""Invented appliances, about which only a manual can say what is right."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.quality.recipes import numbered
from engine.records import Grade


@dataclass(frozen=True, slots=True)
class Appliance:
    name: str
    intent: str
    manual: str
    steps: list[str]
    fault: dict[str, Any]

    @property
    def key(self) -> str:
        return "-".join(self.name.lower().split())

    def samples(self) -> Iterator[dict[str, Any]]:
        """A sound answer, and the same with one step that the manual contradicts."""
        flawed = list(self.steps)
        flawed[self.fault["step"] - 1] = self.fault["text"]
        for steps, label in ((self.steps, Grade.SUCCESS), (flawed, Grade.NO_SUCCESS)):
            yield {
                "id": f"{self.key}-{label}",
                "intent": self.intent,
                "response": numbered(steps),
                "claimed": Grade.SUCCESS,
                "label": label,
            }


def load_appliances() -> list[Appliance]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Appliance(**each) for each in listed["appliance"]]


def write_manuals(appliances: Iterable[Appliance], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for each in appliances:
        text = f"# {each.name}: manual\n\n{each.manual}\n"
        (folder / f"{each.key}.md").write_text(text, encoding="utf-8")
    return folder
