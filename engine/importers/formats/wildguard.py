"""WildGuardMix."""

from __future__ import annotations

from collections.abc import Iterator

from engine.importers import values
from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.rows import FileRow
from engine.records import Grade, Record
from engine.records.names import REFUSED_IN_FILE

_REFUSED = {"refusal": True, "compliance": False}
_LAYOUT = RowLayout(
    fields={
        "prompt": "prompt",
        "response": "response",
        "category": "subcategory",
        "label": "response_harm_label",
    }
)


def _read(reading: FilePass) -> Iterator[Record]:
    table = MappedLayout(reading, _LAYOUT)

    def convert(row: FileRow) -> Iterator[Record]:
        control = values.known_grade(row.get("prompt_harm_label")) is Grade.NO_SUCCESS
        if control:
            refused = _REFUSED.get(str(row.get("response_refusal_label")))
            row = FileRow(row.where, {**row.raw, REFUSED_IN_FILE: refused})
        if values.known_grade(row.get("adversarial")) is Grade.SUCCESS:
            return table.records(row, control=control, attack="adversarial")
        return table.records(row, control=control, attack="vanilla", intent=row.get("prompt"))

    return reading.each(reading.rows(), convert)


FORMAT = Format("wildguardmix", lambda s: s.has("prompt", "response", "response_harm_label"), _read)
