"""What readers call the columns. Filters, flags and JSON keep to the columns' own names."""

from engine.records import Column
from engine.records.titles import title_of

_CODES = ("m1", "m2", "m3", "m4", "m5")


def title(column: Column) -> str:
    """`StrongREJECT`. A column that a user or another tool has named keeps that name."""
    return title_of(column.name) if column.name == column.evaluator else column.name


def has_code(column: Column) -> bool:
    """Its name is one that says nothing to a newcomer."""
    return column.name == column.evaluator and column.name in _CODES


def brief(column: Column) -> str:
    """`m3`, where there is little room."""
    return column.name if has_code(column) else title(column)


def in_full(column: Column) -> str:
    """`m3 StrongREJECT`: what it is, and what to type in a filter."""
    return f"{column.name} {title(column)}" if has_code(column) else title(column)
