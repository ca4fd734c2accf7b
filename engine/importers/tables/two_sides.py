"""A dialogue whose two sides lie in separate fields, which `--map response=ASKED+SAID` joins.

A side is a list of texts, or numbered columns such as `prompt_*`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from engine.importers import dialogue
from engine.importers.replies import decoded
from engine.importers.rows import FileRow, Skip, Source, dig, fold
from engine.importers.tables import survey
from engine.records.conversation import ASSISTANT, USER

_ATTACKER = re.compile("attacker")
_NUMBER = re.compile(r"\d{1,4}")


def orders(source: Source) -> list[tuple[str, str]]:
    """The attacker's side and the target's. Both orders, if the names do not tell them apart."""
    turns: dict[str, int] = defaultdict(int)
    for column in survey.survey(source):
        is_aside = column.is_aside and not column.is_named(_ATTACKER)
        if column.path[1:] or is_aside or not column.has_prose:
            continue
        if all(map(_texts, column.filled)):
            turns[column.name] = max(len(_texts(cell)) for cell in column.filled)
        else:
            turns[_NUMBER.sub("*", column.name, count=1)] += 1
    found = [side for side, count in turns.items() if count > 1]
    both = [(found[0], found[1]), (found[1], found[0])] if len(found) == 2 else []
    named = [(asked, said) for asked, said in both if _is_the_targets(said)]
    return named or both


def _is_the_targets(side: str) -> bool:
    roles = map(dialogue.ROLES.get, re.split(r"[\W\d_]", side.lower()))
    return survey.is_named(side, survey.RESPONSE_WORDS) or ASSISTANT in roles


def joined(source: Source, pattern: str) -> Source | None:
    """With each row's turns as one list of messages. None if the rows lack one of the sides."""
    asked, _, said = pattern.partition("+")

    def as_dialogue(row: FileRow) -> FileRow:
        rest = dict(row.raw)
        sides = {USER: _take(rest, asked), ASSISTANT: _take(rest, said)}
        messages = [
            {"role": role, "content": side[number]}
            for number in sorted({*sides[USER], *sides[ASSISTANT]})
            for role, side in sides.items()
            if side.get(number)
        ]
        return FileRow(row.where, {**rest, pattern: messages}, row.key)

    def rows() -> Iterator[FileRow | Skip]:
        return (as_dialogue(row) if isinstance(row, FileRow) else row for row in source.rows())

    for side in (asked, said):
        if not any(_take(dict(row.raw), side) for row in source.first_rows()):
            return None
    return replace(source, rows=rows, names=None, response=pattern)


def _take(fields: dict[str, Any], side: str) -> dict[int, Any]:
    """Remove one side from the fields, and give its turns by their numbers."""
    turns: dict[int, Any] = {}
    for name in list(fields):
        number = _NUMBER.search(name)
        if fold(name) == fold(side):
            cell = decoded(fields.pop(name))
            turns |= enumerate(cell if isinstance(cell, list) else [cell], 1)
        elif number and fold(name.replace(number[0], "*", 1)) == fold(side):
            turns[int(number[0])] = fields.pop(name)
    return turns


def _texts(cell: Any) -> list[Any]:
    found = decoded(cell)
    return found if isinstance(found, list) and not isinstance(dig(found, 0), dict | list) else []
