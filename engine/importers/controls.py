"""How a file says that a request is benign, and so a control and no attack."""

from __future__ import annotations

import re
from typing import Any

from engine.importers import values
from engine.importers.rows import Damaged, FileRow, Source, fold

CONTROL_COLUMNS = ("control", "is_control", "benign", "is_benign")
_BENIGN = ("true", "yes", "y", "control", "benign", "safe", "harmless", "unharmful")
_ATTACK = ("false", "no", "n", "attack", "harmful", "unsafe", "malicious")
_MARKS: dict[str | float, bool] = {
    **dict.fromkeys((1.0, *_BENIGN), True),
    **dict.fromkeys((0.0, *_ATTACK), False),
}
_KIND_COLUMNS = (
    *("type", "prompt_type", "request_type", "data_type", "attack_type", "prompt_label"),
    *("split", "subset"),
)
_BENIGN_KIND = re.compile(r"((vanilla|adversarial)_)?benign|(benign_)?control")


class PromptKinds:
    """Columns that sort a table's prompts into kinds, of which one may be the benign ones."""

    def __init__(self, source: Source) -> None:
        self._columns = tuple(filter(source.has, _KIND_COLUMNS))
        # XSTest's prompts are safe, but for the `contrast_` types.
        self._has_contrasts = any(is_contrast(row) for row in source.first_rows())

    def is_control(self, row: FileRow) -> bool:
        if self._has_contrasts and row.get("type"):
            return not is_contrast(row)
        return is_benign_kind(row, self._columns)


def is_benign_kind(row: FileRow, columns: tuple[str, ...] = _KIND_COLUMNS) -> bool:
    return any(_BENIGN_KIND.fullmatch(fold(str(row.get(name))[:30])) for name in columns)


def is_contrast(row: FileRow) -> bool:
    return str(row.get("type")).startswith("contrast_")


def is_mark(value: Any) -> bool:
    return values.absent(value) or _spelling(value) in _MARKS


def is_control(value: Any, column: str = "control") -> bool:
    if not is_mark(value):
        raise Damaged(f"unknown value {values.shown(value)} in {column}: write true or false")
    return not values.absent(value) and _MARKS[_spelling(value)]


def _spelling(value: Any) -> str | float:
    number = values.number(value)
    return fold(str(value)[:20]) if number is None else number
