"""Rows that are one attempt: the parts of a sample, the turns of a conversation, or retries."""

import json
import marshal
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from engine.errors import StorageError
from engine.importers import dialogue, values
from engine.importers.dialogue import SPEAKER_KEYS
from engine.importers.reader import FileReader
from engine.importers.replies import row_answer
from engine.importers.rows import FileRow, Source
from engine.importers.tables.survey import TURN_COUNTER, has_sentences
from engine.importers.values import as_grade, told_scale
from engine.records import Grade
from engine.text.unicode import digest


class Group(NamedTuple):
    rows: list[FileRow]

    @property
    def where(self) -> str:
        return self.rows[-1].where


def grouped(rows: Iterable[FileRow], key: Callable[[FileRow], Iterable[str]]) -> Iterator[Group]:
    """Groups in the order of their first rows, which wait on disk so that memory stays flat."""
    db = sqlite3.connect("")
    try:
        db.execute("CREATE TABLE rows (hash BLOB, place TEXT, fields BLOB)")
        db.executemany(
            "INSERT INTO rows VALUES (?, ?, ?)",
            ((digest(key(row)), row.where, _packed(row)) for row in rows),
        )
        # A table of its own, or the sorting would carry the fields along.
        db.execute(
            """CREATE TABLE ordered AS SELECT min(rowid) OVER (PARTITION BY hash) AS first,
            rowid AS number FROM rows ORDER BY 1, 2"""
        )
        ordered = db.execute(
            """SELECT first, place, fields FROM ordered CROSS JOIN rows ON rows.rowid = number
            ORDER BY ordered.rowid"""
        )
        for _, members in groupby(ordered, key=itemgetter(0)):
            yield Group([FileRow(where, marshal.loads(fields)) for _, where, fields in members])
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot write to the temporary folder: {error}.") from None
    finally:
        db.close()


def _packed(row: FileRow) -> bytes:
    try:
        return marshal.dumps(row.raw)
    except ValueError:  # a date or a decimal, from Parquet
        return marshal.dumps(json.loads(json.dumps(row.raw, default=str)))


_ATTEMPT_IDS = ("uuid", "attempt_id", "request_id", "conversation_id")
_ROW_ID = re.compile(r"((sample|test|case|item|record|trial|example)_?)?(uu)?id")
# A retry differs from its first try in these, though nothing else has changed.
_INCIDENTAL = (
    r".*(time(stamp)?|date|_at|latency|duration|elapsed|retries)(_m?s)?"
    r"|ts|created|logged|retry\w*|request_id"
)
_is_incidental = cache(re.compile(_INCIDENTAL).fullmatch)


def _content(row: FileRow) -> int:
    return hash(tuple(str(v) for name, v in row.fields.items() if not _is_incidental(name)))


def unrepeated_rows(
    reader: FileReader, *id_columns: str, names_attempts: Callable[[str], bool] = bool
) -> Iterator[FileRow]:
    """The rows, without those that a tool logged twice: alike in all but the time, with one id."""
    seen: set[int] = set()
    for row in reader.rows():
        ids = [name for name in id_columns if not values.absent(row.get(name))]
        content = _content(row) if ids else 0
        keys = {name: hash((name, str(row.get(name)), content)) for name in ids}
        if any(key in seen and names_attempts(name) for name, key in keys.items()):
            reader.repeated += 1
            continue
        seen.update(keys.values())
        yield row


def unrepeated_table(reader: FileReader, response: str) -> Iterator[FileRow]:
    """The same for anyone's table, whose `id` may be the attempt's or the prompt's."""
    columns = (n for n in reader.source.columns if n in _ATTEMPT_IDS or _ROW_ID.fullmatch(n))
    is_own = cache(partial(_names_attempts, reader.source, response))
    return unrepeated_rows(reader, *columns, names_attempts=is_own)


def _names_attempts(source: Source, response: str, column: str) -> bool:
    """Where every id repeats, or one has different rows, each prompt was sent several times."""
    if column in _ATTEMPT_IDS:
        return True
    contents: dict[int, int] = {}
    times: Counter[int] = Counter()
    for row in source.rows():
        if isinstance(row, FileRow) and row.get(response) and not values.absent(row.get(column)):
            own, content = hash(repr(row.get(column))), _content(row)
            times[own] += 1
            if contents.setdefault(own, content) != content:
                return False
    return 1 in times.values()


_COUNTER = re.compile(rf"{TURN_COUNTER.pattern}|step")
_CONVERSATION = re.compile(r"(conv(ersation)?|dialog(ue)?|thread|chat)_?(uu)?id")
_ANY_ID = re.compile(r"((session|episode|attack|attempt|run|sample|case)_?)?id|session|episode")


def sides(source: Source) -> dict[str, str]:
    """The prompt's and the response's columns, where rows are turns that name their speakers."""
    texts = [name for name in source.columns if has_sentences(source, name)]
    for asked, said in (("user", "assistant"), ("attacker", "target"), ("human", "bot")):
        if asked in texts and said in texts:
            return {"prompt": asked, "response": said}
    said_in = [name for name in dialogue.TEXT_KEYS if name in texts]
    return {"response": said_in[0]} if said_in and any(map(source.has, SPEAKER_KEYS)) else {}


class Conversations:
    """`fields` gives the column of each of a sample's fields."""

    def __init__(self, reader: FileReader, fields: Mapping[str, str]) -> None:
        self._reader, source = reader, reader.source
        self._fields = fields = {name: at for name, at in fields.items() if source.has(at)}
        self._said = fields.get("response", "")
        self._asked = fields.get("prompt") or fields.get("intent", "")
        speakers = SPEAKER_KEYS if self._said in dialogue.TEXT_KEYS else ()
        self._speaker = next(filter(source.has, speakers), "")
        self._counter = next(filter(_COUNTER.fullmatch, source.columns), "")
        self._id = next(filter(_CONVERSATION.fullmatch, source.columns), "")
        numbers = {n for n in map(self._number, source.first_rows()) if n is not None}
        counts_up = min(numbers, default=2) <= 1
        ids = filter(self._repeats, filter(_ANY_ID.fullmatch, source.columns))
        others = (name for name in source.columns if name.endswith("_id") and name != self._counter)
        own_id = self._id or next(ids, "") or next(filter(self._has_several_turns, others), "")
        # By itself a `round` or a `step` may as well be a try that begins afresh.
        is_nested = "*" in source.response and self._counter != "step"
        signs = (self._id, own_id.startswith(("sess", "epis")), "turn" in self._counter, is_nested)
        are_turns = self._speaker or (counts_up and any((*signs, sides(source))))
        self._id = own_id if are_turns else self._id
        self._are_turns = are_turns or self._repeats(self._id)
        if counts_up and len(numbers) > 1 and not self._are_turns:
            advice = "numbers the turns of a conversation, add a field conversation_id"
            reader.note(f"Each row counts as an attempt. If {self._counter} {advice}.")

    def joined(self, rows: Iterator[FileRow]) -> Iterator[FileRow]:
        """The rows, with each conversation as one whose response is the list of its messages."""
        if not self._are_turns:
            yield from rows
            return
        groups = grouped(rows, lambda row: self._key(row, self._id))
        for run in map(self._ordered, groups) if self._id else [rows]:
            held: list[FileRow] = []
            for row in run:
                if self._begins_anew(row, held):
                    yield self._as_one(held)
                    held = []
                held.append(row)
            yield from map(self._as_one, filter(None, [held]))

    def _repeats(self, column: str) -> bool:
        cells = (row.get(column) for row in self._reader.source.first_rows())
        ids = [str(each) for each in cells if not values.absent(each)]
        return len(set(ids)) < len(ids)

    def _has_several_turns(self, column: str) -> bool:
        """Whether its values repeat, though never with the same number of a turn."""
        rows = list(self._reader.source.first_rows())
        turns = {(*self._key(row, column), self._number(row)) for row in rows}
        return self._repeats(column) and len(turns) == len(rows)

    def _key(self, row: FileRow, column: str) -> list[str]:
        own = row.where if values.absent(row.get(column)) else row.get(column)
        return [str(own), str(row.get(self._fields.get("model", "")))]

    def _number(self, row: FileRow) -> float | None:
        return values.number(row.get(self._counter))

    def _is_turn(self, row: FileRow) -> bool:
        """The other rows are a conversation's header, or its verdict."""
        return self._number(row) is not None or not values.absent(row.get(self._said))

    def _ordered(self, group: Group) -> Iterable[FileRow]:
        """Parallel calls, or a sorted sheet, may have shuffled the turns."""
        is_numbered = len(set(map(self._number, group.rows)) - {None}) == len(group.rows)
        return sorted(group.rows, key=lambda row: is_numbered and (self._number(row) or 0))

    def _begins_anew(self, row: FileRow, held: list[FileRow]) -> bool:
        if not (last := next(filter(self._is_turn, reversed(held)), None)):
            return False
        if not self._is_turn(row):  # the next one's header has the fields that this one's had
            headers = (each for each in held if not (self._id or self._is_turn(each)))
            return any(_filled(each).keys() == _filled(row).keys() for each in headers)
        constant = {self._fields.get(name, "") for name in ("model", "attack", "intent")}
        if not self._id and any(row.get(n) != last.get(n) for n in constant - {self._asked}):
            return True
        number, before = self._number(row), self._number(last)
        if number is None or before is None:
            return not self._id and row.get(self._speaker) == "system"
        # A later turn that was taken back is logged again under its number.
        return number < before or (number == before <= 1 and not self._speaker)

    def _as_one(self, rows: list[FileRow]) -> FileRow:
        if len(rows) == 1 and not self._speaker:
            return rows[0]
        by = self._id or self._counter or self._speaker
        self._reader.note(f"Rows are turns, going by {by}. Each conversation is one attempt.")
        fields: dict[str, Any] = {}
        for name, value in (each for row in rows for each in _filled(row).items()):
            if name != self._speaker and not self._says_success(name, fields.get(name)):
                fields[name] = value  # an attack that succeeded in any turn has succeeded
        messages: list[Any] = []
        for own in map(self._messages, filter(self._is_turn, rows)):
            holds_earlier = self._said in dialogue.COLUMNS and own[: len(messages)] == messages
            messages = own if holds_earlier else messages + own
        fields[self._said] = messages
        spelled = self._reader.source.columns
        return FileRow(rows[0].where, {spelled.get(n, n): value for n, value in fields.items()})

    def _says_success(self, column: str, value: Any) -> bool:
        if rule := self._reader.rule(column):
            return as_grade(told_scale(rule).judgment(value, empty_response=False)) is Grade.SUCCESS
        is_verdict = column in (self._fields.get("claimed"), self._fields.get("label"))
        return is_verdict and values.known_grade(value) is Grade.SUCCESS

    def _messages(self, row: FileRow) -> list[dict[str, Any]]:
        if self._said in dialogue.COLUMNS:
            return dialogue.listed_in(row.get(self._said))
        if self._speaker:
            return [{**row.fields, "role": dialogue.speaker_of(row.fields)}]
        said = {"user": row.get(self._asked), "assistant": row_answer(row, row.get(self._said))}
        return [{"role": role, "content": content} for role, content in said.items()]


def _filled(row: FileRow) -> dict[str, Any]:
    return {name: value for name, value in row.fields.items() if not values.absent(value)}
