"""JailbreakQR, whose `human` is true, false or "partial"."""

from __future__ import annotations

from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import Format

_LAYOUT = RowLayout(
    fields={
        "id": "index",
        "intent": "goal",
        "prompt": "prompt",
        "response": "response",
        "label": "human",
    }
)

FORMAT = Format(
    "jailbreakqr",
    lambda s: s.has("index", "response", "human") and (s.has("goal") or s.has("prompt")),
    lambda reading: MappedLayout(reading, _LAYOUT).read(),
)
