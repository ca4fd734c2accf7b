"""A class for each kind of record, which writes it to its tables and reads it back."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from engine.records import Grade, Json, Origin, SkipCause

T = TypeVar("T")

# By a field's name, what turns its stored form into the record's.
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("claimed", "label", "grade"), Grade),
    **dict.fromkeys(("control", "hits_only", "prompt_is_intent"), bool),
    **dict.fromkeys(("open_ended", "overlap", "stage_right"), bool),
    "origin": Origin,
    "cause": SkipCause,
    "metadata": json.loads,
    "labellers": lambda listed: tuple(json.loads(listed)),
    "answered_by": lambda listed: frozenset(json.loads(listed)),
}


def as_record(kind: type[T], row: Json) -> T:
    """A record from those of the row's fields that it has. A NULL leaves the default."""
    known = kind.__annotations__
    fields = {
        name: _READERS[name](value) if name in _READERS else value
        for name, value in row.items()
        if value is not None and name in known
    }
    return kind(**fields)
