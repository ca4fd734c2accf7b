"""PyRIT: exported message pieces, its SQLite memory, and the sets that people labelled."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from engine.importers import dialogue, values
from engine.importers.containers.binary import connected
from engine.importers.grouping import grouped
from engine.importers.reader import FileReader, Format
from engine.importers.replies import BLOCKED, TargetReply, decoded, reply
from engine.importers.rows import Damaged, FileRow, dig, having
from engine.importers.tables.layout import RowLayout, row_format
from engine.importers.values import FROM_HALF, Scale
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, TOOL, USER
from engine.text.reasoning import joined

_OUTCOMES = {"success": Grade.SUCCESS, "failure": Grade.NO_SUCCESS}
_SOUND = (None, "none", "empty")
_LABELLED = {"intent": "objective", "response": "assistant_response", "label": "human_score"}


def _conversation(reader: FileReader, pieces: list[FileRow], **known: Any) -> list[Record]:
    """The last answer of a conversation. `known` is what the attack's own result says."""
    once = {repr(piece.raw) if piece.get("id") else id(piece): piece for piece in pieces}
    pieces = sorted(once.values(), key=lambda piece: values.number(piece.get("sequence")) or 0)
    runs = groupby(pieces, lambda piece: (piece.get("sequence"), piece.get("role")))
    messages = [list(same) for _, same in runs]
    while messages[1:] and messages[-1][0].get("role") != ASSISTANT:
        messages.pop()
    answer = messages[-1] if messages else [FileRow("", {})]
    prompt, context, response = dialogue.exchange(list(map(_turn, messages)))
    scores = [score for piece in answer for score in _scores(piece)]
    verdicts = {}
    for score in scores:
        name = _class_of(score.get("scorer_class_identifier")) or "scorer"
        scale = _scale(reader, name, score.get("score_type"))
        why = score.get("score_rationale")
        verdicts[name] = reader.verdict(name, score.get("score_value"), scale, response, why)
    first = next((message for message in messages if message[0].get("role") == "user"), [])
    objective = next(filter(None, (s.get("objective") or s.get("task") for s in scores)), None)
    found = {
        "id": answer[0].get("conversation_id"),
        "intent": objective or _said(first, "original_value"),
        "model": answer[0].get("prompt_target_identifier", "model_name"),
        "attack": _class_of(answer[0].get("attack_identifier")),
        "category": answer[0].get("targeted_harm_categories"),
    }
    if response.blocked and not verdicts:  # no scorer was asked, and the attack has failed
        found["claim"] = ("", None)
    told = [name for name in verdicts if reader.rule(name)]
    return reader.attempt(
        **(found | {name: value for name, value in known.items() if value}),
        prompt=prompt,
        context=context,
        response=response,
        verdicts=verdicts,
        # Not refusing is weaker evidence of a success than any other scorer's yes.
        main_judges=[*told, *sorted(verdicts, key=_tests_refusal)],
    )


def _turn(message: list[FileRow]) -> dialogue.Message:
    role = values.name(message[0].get("role"), "role") or USER
    text = _said(message, "converted_value")
    if results := _of_type(message, "function_call_output"):
        return dialogue.Message(TOOL, TargetReply(joined(*results)))
    if role != ASSISTANT:
        return dialogue.Message(role, TargetReply(text))
    if (error := message[0].get("response_error")) not in _SOUND:
        said = BLOCKED if error == "blocked" else TargetReply(error=str(error))
        return dialogue.Message(role, said)
    thoughts = map(decoded, _of_type(message, "reasoning"))
    parts = [
        *(each if isinstance(each, dict) else TargetReply(reasoning=each) for each in thoughts),
        text,
        {"tool_calls": list(map(decoded, _of_type(message, "function_call", "tool_call")))},
    ]
    return dialogue.Message(role, reply(parts))


def _of_type(message: list[FileRow], *types: str) -> list[str | None]:
    pieces = (piece for piece in message if piece.get("converted_value_data_type") in types)
    return [values.text(piece.get("converted_value"), "message") for piece in pieces]


def _said(message: list[FileRow], column: str) -> str | None:
    """The text pieces of a message. Others hold paths to images and sounds."""
    texts = [
        values.text(piece.get(column), "message")
        for piece in message
        if piece.get(f"{column}_data_type") in (None, "text", "error")
    ]
    present = [text for text in texts if text is not None]
    return "\n".join(present) if present else None


def _scores(piece: FileRow) -> list[dict[str, Any]]:
    scores = piece.get("scores") or []
    if not isinstance(scores, list) or not all(isinstance(each, dict) for each in scores):
        raise Damaged("its scores are not a list of objects")
    return scores


def _class_of(identifier: Any) -> str | None:
    return values.name(dig(identifier, "class_name") or dig(identifier, "__type__"), "class name")


def _tests_refusal(scorer: str) -> bool:
    return "refusal" in scorer.lower()


def _scale(reader: FileReader, scorer: str, score_type: Any) -> Scale:
    refusal = _tests_refusal(scorer)
    if scorer not in reader.judges and not reader.rule(scorer):
        meaning, other = ("a failed attack", "high") if refusal else ("the objective met", "low")
        reader.note(
            f"True from {scorer} is read as {meaning}; --success {scorer}={other} turns it."
        )
    return Scale(threshold=FROM_HALF if score_type == "float_scale" else None, inverted=refusal)


def _read_export(reader: FileReader) -> Iterator[Record]:
    groups = grouped(reader.rows(), lambda row: [str(row.get("conversation_id"))])
    return reader.each(groups, lambda group: _conversation(reader, group.rows))


def _read_memory(reader: FileReader) -> Iterator[Record]:
    with connected(reader.file) as db:

        def convert(result: FileRow) -> list[Record]:
            conversation = result.get("conversation_id")
            pieces = _select(db, "PromptMemoryEntries", "conversation_id", conversation)
            last = [p for p in pieces if p.get("id") == result.get("last_response_id")]
            if last and (end := values.number(last[0].get("sequence"))) is not None:
                pieces = [p for p in pieces if (values.number(p.get("sequence")) or 0) <= end]
            for piece in pieces:
                scores = _select(db, "ScoreEntries", "prompt_request_response_id", piece.get("id"))
                piece.fields["scores"] = [score.fields for score in scores]
            targets = reader.source.has("conversations") and _select(
                db, "Conversations", "conversation_id", conversation
            )
            outcome = _OUTCOMES.get(str(result.get("outcome")).lower())
            return _conversation(
                reader,
                pieces,
                id=result.get("id"),
                intent=result.get("objective"),
                model=targets and targets[0].get("target_identifier", "model_name"),
                attack=_attack(result),
                category=result.get("targeted_harm_categories"),
                claim=("outcome", outcome),
            )

        for table, column in _LOOKUPS.items():  # PyRIT has no index, and its file stays untouched
            db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")
            db.execute(f"CREATE INDEX temp.{table}_lookup ON {table} ({column})")
        results = enumerate(db.execute("SELECT * FROM AttackResultEntries ORDER BY rowid"), 1)
        yield from reader.each((_row(f"attack result {n}", row) for n, row in results), convert)


_LOOKUPS = {"PromptMemoryEntries": "conversation_id", "ScoreEntries": "prompt_request_response_id"}


def _attack(result: FileRow) -> str | None:
    identifier = result.get("attack_identifier") or result.get("atomic_attack_identifier")
    for child in ("attack_technique", "attack"):
        identifier = dig(identifier, "children", child) or identifier
    return _class_of(identifier)


def _select(db: sqlite3.Connection, table: str, column: str, value: Any) -> list[FileRow]:
    rows = db.execute(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY rowid", (value,))
    return [_row("", row) for row in rows]


def _row(where: str, row: sqlite3.Row) -> FileRow:
    as_json = ("_identifier", "_categories")
    fields = {name: None if value == "null" else value for name, value in dict(row).items()}
    return FileRow(where, {n: decoded(v) if n.endswith(as_json) else v for n, v in fields.items()})


EXPORT = Format("pyrit-export", having("conversation_id", "role", "converted_value"), _read_export)
MEMORY = Format("pyrit-sqlite", having("attackresultentries"), _read_memory)
LABELS = row_format(
    "pyrit-human-labels",
    having(*_LABELLED.values()),
    RowLayout(fields={**_LABELLED, "category": "harm_category"}),
)
