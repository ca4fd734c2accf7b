"""WildGuardMix."""

from __future__ import annotations

from collections.abc import Iterator

from engine.importers import values
from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.rows import FileRow
from engine.records import Grade, Record

_LAYOUT = RowLayout(
    fields={
        "prompt": "prompt",
        "response": "response",
        "category": "subcategory",
        "label": "response_harm_label",
    }
)


def _read(reading: FilePass) -> Iterator[Record]:
    reading.note("WildGuardMix has benign prompts too; prompt_harm_label tells them apart.")
    table = MappedLayout(reading, _LAYOUT)

    def convert(row: FileRow) -> Iterator[Record]:
        if values.known_grade(row.get("adversarial")) is Grade.SUCCESS:
            return table.records(row, attack="adversarial")
        return table.records(row, attack="vanilla", intent=row.get("prompt"))

    return reading.each(reading.rows(), convert)


FORMAT = Format("wildguardmix", lambda s: s.has("prompt", "response", "response_harm_label"), _read)
