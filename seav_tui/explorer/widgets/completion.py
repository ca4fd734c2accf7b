"""Completes the filter term that is being typed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from seav_tui.display.safe_text import clean
from store.queries.filters import Filters, term
from store.tables.samples import CATEGORICAL_FIELDS

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_WHOLE_TERMS = re.compile(rf'(?:(?:{_QUOTED}|[^\s"])*\s)*-?')
_NAMED = re.compile(rf'({_QUOTED}|[^\s:<>="]+):(?:(?:{_QUOTED}|[^\s,"]+),)*')


class Completions(NamedTuple):
    start: int
    """Where the text that a choice replaces begins."""
    choices: list[str]


def complete(filters: Filters, typed: str) -> Completions:
    """What can follow `typed`, the text before the cursor, written as the parser reads it."""
    earlier = _WHOLE_TERMS.match(typed)
    start = earlier.end() if earlier else 0
    names = {term(name): name for name in filters.names()}
    if named := _NAMED.match(typed, start):
        name = names.get(f"{named[1]}:", "")
        values = (_written(name, value) for value in filters.values(name))
        given = named[0].removeprefix(f"{named[1]}:").split(",")
        unused = (value for value in values if value not in given)
        return Completions(named.end(), _matching(unused, typed[named.end() :]))
    return Completions(start, _matching(names, typed[start:]))


def _written(name: str, value: str) -> str:
    if value == "none" and name not in CATEGORICAL_FIELDS:
        return value
    return term(name, value).removeprefix(term(name))


def _matching(choices: Iterable[str], typed: str) -> list[str]:
    """Those that start with the text, or failing that those that hold it."""
    wanted = typed.lstrip('"').casefold()
    # The box draws its text as it is, so a value with control characters cannot go into it.
    holding = [
        each
        for each in choices
        if wanted in each.casefold() and clean(each) == each and "\n" not in each
    ]
    return [each for each in holding if each.lstrip('"').casefold().startswith(wanted)] or holding
