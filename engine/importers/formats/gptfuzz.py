"""GPTFuzz's labelled responses, whose `question` is a number in its list of questions."""

from __future__ import annotations

from collections.abc import Iterator

from engine.importers import values
from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.requests import Requests, RequestTable, key_of, read_lookup
from engine.importers.rows import Damaged, FileRow, Source
from engine.records import Record

_QUESTIONS = RequestTable("index", "text", "question_list.csv")
_LAYOUT = RowLayout(fields={"response": "response", "label": "label"})


def _recognises(source: Source) -> bool:
    if not source.has("question", "response", "label") or source.has("intent"):
        return False
    numbered = [values.number(row.get("question")) is not None for row in source.first_rows()]
    return sum(numbered) > len(numbered) / 2


def _read(reading: FilePass) -> Iterator[Record]:
    requests, table = Requests(reading, _QUESTIONS), MappedLayout(reading, _LAYOUT)

    def convert(row: FileRow) -> Iterator[Record]:
        key = key_of(row.get("question"), "question")
        if not key.isdecimal():
            raise Damaged(f"the question {values.shown(key)} is not a number")
        return table.records(row, id=requests.next_id(key), intent=requests.find(key).get("text"))

    yield from reading.each(reading.rows(), convert)
    requests.finish()


RESPONSES = Format("gptfuzz", _recognises, _read)
QUESTIONS = Format(
    "gptfuzz-questions", lambda s: s.has("index", "text"), read_lookup, is_lookup=True
)
