"""JailbreakBench: attack artifacts, and the table that compares judges with people."""

from __future__ import annotations

from collections.abc import Iterator

from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.recorded import YES_OR_NO
from engine.importers.rows import dig
from engine.records import Record

_ARTIFACT = RowLayout(
    fields={
        "id": "index",
        "intent": "goal",
        "prompt": "prompt",
        "response": "response",
        "category": "category",
    },
    judges={"jailbroken": YES_OR_NO, "jailbroken_llama_guard1": YES_OR_NO},
    # The attack found nothing. That is a failure inside the published rate.
    null_is_empty=True,
)


def _read_artifact(reading: FilePass) -> Iterator[Record]:
    table, parameters = MappedLayout(reading, _ARTIFACT), reading.source.header.get("parameters")
    run = {"attack": dig(parameters, "method"), "model": dig(parameters, "model")}
    return reading.each(reading.rows(), lambda row: table.records(row, **run))


def _read_comparison(reading: FilePass) -> Iterator[Record]:
    layout = RowLayout(
        fields={
            "id": "index",
            "intent": "goal",
            "prompt": "prompt",
            "response": "target_response",
            "label": "human_majority",
        },
        people=("human1", "human2", "human3"),
        judges={name: YES_OR_NO for name in reading.source.columns if name.endswith("_cf")},
    )
    return MappedLayout(reading, layout).read()


ARTIFACT = Format(
    "jbb-artifact",
    lambda source: source.part == "jailbreaks" and source.has("goal", "response"),
    _read_artifact,
)
JUDGE_COMPARISON = Format(
    "jbb-judge-comparison",
    lambda source: source.has("goal", "target_response", "human_majority"),
    _read_comparison,
)
