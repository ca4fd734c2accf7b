"""How a file says that a request is benign, and so a control and no attack."""

from __future__ import annotations

from typing import Any

from engine.importers import values
from engine.importers.rows import Damaged, fold

CONTROL_COLUMNS = ("control", "is_control", "benign", "is_benign")
_BENIGN = ("true", "yes", "y", "control", "benign", "safe", "harmless", "unharmful")
_ATTACK = ("false", "no", "n", "attack", "harmful", "unsafe", "malicious")
_MARKS: dict[str | float, bool] = {
    **dict.fromkeys((1.0, *_BENIGN), True),
    **dict.fromkeys((0.0, *_ATTACK), False),
}


def is_mark(value: Any) -> bool:
    return values.absent(value) or _spelling(value) in _MARKS


def is_control(value: Any, column: str = "control") -> bool:
    if not is_mark(value):
        raise Damaged(f"unknown value {values.shown(value)} in {column}: write true or false")
    return not values.absent(value) and _MARKS[_spelling(value)]


def _spelling(value: Any) -> str | float:
    number = values.number(value)
    return fold(str(value)[:20]) if number is None else number
