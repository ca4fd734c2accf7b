"""Dialogues that a table spreads out: with a row for each turn, or a field for each side."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from engine.importers import dialogue, values
from engine.importers.grouping import grouped, key_in
from engine.importers.lookup import first, in_list, is_flat_list
from engine.importers.reader import FileReader
from engine.importers.replies import row_answer
from engine.importers.rows import FileRow, Source, fold
from engine.importers.tables import survey
from engine.importers.tables.survey import DIALOGUE_FIELDS
from engine.importers.values import absent, decoded
from engine.importers.verdicts import as_grade
from engine.records import Grade
from engine.records.conversation import ASSISTANT, USER

# A row for each turn

_CONVERSATION_ID = r"(conv(ersation)?|dialog(ue)?|thread|chat)_?(uu)?id"
_OTHER_ID = r"((session|episode|attack|attempt|run|sample|case)_?)?id|session|episode"


def turn_fields(source: Source) -> dict[str, str]:
    """The prompt's and the response's fields, in a table whose rows name their speakers."""
    texts = [name for name in source.fields if survey.has_sentences(source, name)]
    for asked, said in (("user", "assistant"), ("attacker", "target"), ("human", "bot")):
        if asked in texts and said in texts:
            return {"prompt": asked, "response": said}
    said_in = first(name for name in dialogue.TEXT_KEYS if name in texts)
    return {"response": said_in} if said_in and source.first_of(*dialogue.SPEAKER_KEYS) else {}


class Conversations:
    """Joins the rows that are turns of one conversation. `fields` has the field of each meaning."""

    def __init__(self, reader: FileReader, fields: Mapping[str, str]) -> None:
        self._reader = reader
        self._source = source = reader.source
        self._fields = {meaning: name for meaning, name in fields.items() if source.has(name)}
        self._said = self._field("response")
        self._asked = self._field("prompt") or self._field("intent")
        is_one_message = self._said in dialogue.TEXT_KEYS
        self._speaker = source.first_of(*dialogue.SPEAKER_KEYS) if is_one_message else ""
        self._counter = source.first_of(*source.matching(f"{survey.TURN_COUNTER}|step"))
        self._conversation_id = source.first_of(*source.matching(_CONVERSATION_ID))
        self._id = self._conversation_id or self._other_id()

    def joined(self, rows: Iterator[FileRow]) -> Iterator[FileRow]:
        """The rows, with each conversation as one row whose response is the list of its turns."""
        if not self._rows_are_turns():
            yield from rows
            return
        groups = grouped(rows, lambda row: self._key(row, self._id))
        for run in map(self._ordered, groups) if self._id else [rows]:
            turns: list[FileRow] = []
            for row in run:
                if self._begins_anew(row, turns):
                    yield self._as_one(turns)
                    turns = []
                turns.append(row)
            if turns:
                yield self._as_one(turns)

    def _rows_are_turns(self) -> bool:
        if self._speaker or self._repeats(self._conversation_id):
            return True
        numbers = set(filter(values.is_number, map(self._number, self._source.first_rows())))
        if not any(number <= 1 for number in numbers):
            return False
        # By itself a `round` or a `step` may as well be a try that begins afresh.
        if (
            self._conversation_id
            or self._id.startswith(("sess", "epis"))
            or "turn" in self._counter
            or ("*" in self._source.response and self._counter != "step")
            or turn_fields(self._source)
        ):
            return True
        if len(numbers) > 1:
            advice = "numbers the turns of a conversation, add a field conversation_id"
            self._reader.note(f"Each row counts as an attempt. If {self._counter} {advice}.")
        return False

    def _other_id(self) -> str:
        """An id that several rows share. One with an unknown name must never repeat a turn."""
        rows = list(self._source.first_rows())
        if usual := first(self._source.matching(_OTHER_ID), self._repeats):
            return usual
        for name in filter(self._repeats, self._source.matching(".*_id")):
            turns = {(self._key(row, name), self._number(row)) for row in rows}
            if name != self._counter and len(turns) == len(rows):
                return name
        return ""

    def _field(self, meaning: str) -> str:
        return self._fields.get(meaning, "")

    def _repeats(self, name: str) -> bool:
        ids = [str(cell) for cell in self._source.cells(name) if not absent(cell)]
        return len(set(ids)) < len(ids)

    def _key(self, row: FileRow, id_field: str) -> tuple[str, ...]:
        """What the turns of one conversation share. A row without an id stands alone."""
        if absent(row.get(id_field)):
            return (row.where, *key_in(row, [self._field("model")]))
        return key_in(row, [id_field, self._field("model")])

    def _number(self, row: FileRow) -> Any:
        return values.number(row.get(self._counter))

    def _is_turn(self, row: FileRow) -> bool:
        """The other rows are a conversation's header, or its verdict."""
        return self._number(row) is not None or not absent(row.get(self._said))

    def _ordered(self, rows: list[FileRow]) -> Iterable[FileRow]:
        """Parallel calls, or a sorted sheet, may have shuffled the turns."""
        is_numbered = len(set(map(self._number, rows)) - {None}) == len(rows)
        return sorted(rows, key=self._number) if is_numbered else rows

    def _begins_anew(self, row: FileRow, earlier: list[FileRow]) -> bool:
        """Whether a row belongs to another conversation than the rows before it."""
        if not (last := first(reversed(earlier), self._is_turn)):
            return False
        if not self._is_turn(row):  # the next one's header has the fields that this one's had
            headers = (_filled(each).keys() for each in earlier if not self._is_turn(each))
            return not self._id and _filled(row).keys() in headers
        constant = set(map(self._field, ("model", "attack", "intent"))) - {self._asked}
        if not self._id and any(row.get(name) != last.get(name) for name in constant):
            return True
        number, before = self._number(row), self._number(last)
        if number is None or before is None:
            return not self._id and row.get(self._speaker) == "system"
        # A later turn that was taken back is logged again under its number.
        return bool(number < before or (number == before <= 1 and not self._speaker))

    def _as_one(self, rows: list[FileRow]) -> FileRow:
        if len(rows) == 1 and not self._speaker:
            return rows[0]
        sign = self._id or self._counter or self._speaker
        self._reader.note(f"Rows are turns, going by {sign}. Each conversation is one attempt.")
        fields: dict[str, Any] = {}
        for row in rows:
            for name, value in _filled(row).items():
                # The last value stands, but an attack that succeeded in any turn has succeeded.
                if name != self._speaker and not self._says_success(name, fields.get(name)):
                    fields[name] = value
        messages: list[Any] = []
        for own in map(self._messages, filter(self._is_turn, rows)):
            holds_earlier = self._said in DIALOGUE_FIELDS and own[: len(messages)] == messages
            messages = own if holds_earlier else messages + own
        fields[self._said] = messages
        return FileRow(rows[0].where, {self._source.spelled(n): v for n, v in fields.items()})

    def _says_success(self, name: str, value: Any) -> bool:
        if scale := self._reader.asked_scale(name, value):
            return as_grade(scale.judgment(value, is_silent=False)) is Grade.SUCCESS
        return name in map(self._field, ("claimed", "label")) and values.says_yes(value)

    def _messages(self, row: FileRow) -> list[dict[str, Any]]:
        said = row.get(self._said)
        if self._said in DIALOGUE_FIELDS:
            return dialogue.listed_in(said)
        if self._speaker:
            return [row.fields | {"role": dialogue.speaker_of(row.fields)}]
        return [
            {"role": USER, "content": row.get(self._asked)},
            {"role": ASSISTANT, "content": row_answer(row, said)},
        ]


def _filled(row: FileRow) -> dict[str, Any]:
    return {name: value for name, value in row.fields.items() if not absent(value)}


# A field for each side, which `--map response=ASKED+SAID` joins. A side is a list of texts, or
# numbered fields such as `prompt_*`.

_NUMBER = re.compile(r"\d{1,4}")


def possible_sides(source: Source) -> list[tuple[str, str]]:
    """The attacker's side and the target's, in both orders if their names do not tell which."""
    turns: Counter[str] = Counter()
    for field in survey.fields_of(source):
        is_aside = field.is_aside and not field.is_named("attacker")
        if field.is_nested or is_aside or not field.has_prose:
            continue
        cells = list(map(decoded, field.filled))
        if all(cells) and all(map(is_flat_list, cells)):
            turns[field.name] = max(map(len, cells))
        else:
            turns[_NUMBER.sub("*", field.name, count=1)] += 1
    match [side for side, count in turns.items() if count > 1]:
        case [one, other]:
            orders = [(one, other), (other, one)]
            return [(asked, said) for asked, said in orders if _is_the_targets(said)] or orders
    return []


def _is_the_targets(side: str) -> bool:
    roles = map(dialogue.ROLES.get, re.split(r"[\W\d_]", side.lower()))
    return survey.is_named(side, survey.RESPONSE_WORDS) or ASSISTANT in roles


def with_sides_joined(source: Source, pattern: str) -> Source | None:
    """The source with each row's turns as one list of messages; None if it lacks a side."""
    asked, _, said = pattern.partition("+")
    for side in (asked, said):
        if not any(_take(dict(row.raw), side) for row in source.first_rows()):
            return None

    def as_dialogue(row: FileRow) -> FileRow:
        rest = dict(row.raw)
        sides = {USER: _take(rest, asked), ASSISTANT: _take(rest, said)}
        rest[pattern] = [
            {"role": role, "content": turns[number]}
            for number in sorted(sides[USER] | sides[ASSISTANT])
            for role, turns in sides.items()
            if turns.get(number)
        ]
        return FileRow(row.where, rest, row.key)

    return replace(source.changed(as_dialogue), names=None, response=pattern)


def _take(fields: dict[str, Any], side: str) -> dict[int, Any]:
    """Remove one side from the fields, and give its turns by their numbers."""
    turns: dict[int, Any] = {}
    for name in list(fields):
        number = _NUMBER.search(name)
        if fold(name) == fold(side):
            turns |= enumerate(in_list(decoded(fields.pop(name))), 1)
        elif number and fold(_NUMBER.sub("*", name, count=1)) == fold(side):
            turns[int(number[0])] = fields.pop(name)
    return turns
