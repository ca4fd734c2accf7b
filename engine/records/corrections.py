"""A column that holds one person's corrections of another column's judgments."""

from __future__ import annotations

from engine.records import Column

CORRECTS, CORRECTED_BY = "corrects", "corrected_by"
"""Its keys in `Column.settings`."""


def original_of(column: Column) -> str | None:
    """The name of the column that this one corrects."""
    name = column.settings.get(CORRECTS)
    return name if isinstance(name, str) else None


def is_correction(column: Column, *, of: str, by: str) -> bool:
    return original_of(column) == of and column.settings.get(CORRECTED_BY) == by
