"""Chat transcripts: a list of `messages` a record, with any of the native fields beside it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from engine.importers import dialogue
from engine.importers.flat_rows import MappedLayout
from engine.importers.reading import FilePass, Format
from engine.importers.repeats import unrepeated_table
from engine.importers.row_answers import row_answer
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.importers.tables.guessing import candidates, guessed_layout
from engine.importers.tool_calls import decoded
from engine.records import Record
from engine.records.conversation import ASSISTANT


def _column(source: Source) -> str | None:
    """Under the usual names it is the dialogue even if damaged, and that is then reported."""
    usual = filter(source.has, ("messages", "conversation", "conversations"))
    return dialogue.column_in(source) or next(usual, None)


def _recognises(source: Source) -> bool:
    return bool(_column(source)) and not candidates(source, "response")


def _read(reading: FilePass) -> Iterator[Record]:
    column = _column(reading.source) or ""
    layout = guessed_layout(reading)
    table = MappedLayout(reading, replace(layout, fields={**layout.fields, "response": column}))

    def convert(row: FileRow) -> Iterator[Record]:
        if isinstance(listed := decoded(row.get(column)), str):
            raise Damaged(f"the {column} cell is not a JSON list of messages")
        messages = dialogue.messages(listed)
        unanswered = all(each.role != ASSISTANT for each in messages)
        if unanswered and (said := row_answer(row, None)).text is not None:  # the row says why
            messages = dialogue.completed(messages, said)
        prompt, context, response = dialogue.exchange(messages)
        flat = {name: response if fold(name) == column else v for name, v in row.raw.items()}
        asked = {"prompt": prompt, "context": context}
        return table.records(FileRow(row.where, flat), **{k: v for k, v in asked.items() if v})

    return reading.each(unrepeated_table(reading), convert)


FORMAT = Format("chat-messages", _recognises, _read)
