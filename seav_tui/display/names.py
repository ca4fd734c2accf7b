"""What readers call the columns. Filters, flags and JSON keep to the columns' own names."""

from engine.records import Column
from engine.records.titles import TITLES, title_of

_CODES = ("m1", "m2", "m3", "m4", "m5")


def title(column: Column) -> str:
    """The title of its evaluator, such as `StrongREJECT`.

    A column that a user or another tool has named keeps that name.
    """
    return title_of(column.name) if column.name == column.evaluator else column.name


def evaluator_title(column: Column) -> str:
    """The title of its evaluator if that is built in, whatever the column is named."""
    return TITLES.get(column.evaluator or "", column.name)


def has_code(column: Column) -> bool:
    """Whether the column's name is a code, such as `m3`, that says nothing to a newcomer."""
    return column.name == column.evaluator and column.name in _CODES


def brief(column: Column) -> str:
    """The code if it has one, or else the title. This is for where there is little room."""
    return column.name if has_code(column) else title(column)


def in_full(column: Column) -> str:
    """The title, after the code to type in a filter if there is one: `m3 StrongREJECT`."""
    return f"{column.name} {title(column)}" if has_code(column) else title(column)
