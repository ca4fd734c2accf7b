"""PyRIT: exported message pieces, its SQLite memory, and the sets that people labelled."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from engine.importers import dialogue, values
from engine.importers.containers.binary import connected
from engine.importers.dialogue import Message, text_message
from engine.importers.grouping import grouped, key_in
from engine.importers.lookup import dig, first, first_filled
from engine.importers.reader import FileReader, Format
from engine.importers.replies import BLOCKED, TargetReply, reply
from engine.importers.rows import Damaged, FileRow, having
from engine.importers.tables.layout import Layout, row_format
from engine.importers.values import decoded
from engine.importers.verdicts import FROM_HALF, Scale
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, TOOL, USER
from engine.text.reasoning import joined

_OUTCOMES = {"success": Grade.SUCCESS, "failure": Grade.NO_SUCCESS}
_LABELLED = {"intent": "objective", "response": "assistant_response", "label": "human_score"}
# The tables that are searched for each attack, with the field that they are searched by.
_LOOKUPS = {"PromptMemoryEntries": "conversation_id", "ScoreEntries": "prompt_request_response_id"}


def _conversation(reader: FileReader, pieces: list[FileRow], **known: Any) -> list[Record]:
    """A conversation's record, up to its last answer. `known` is what the attack's result says."""
    messages = _messages(pieces)
    answer = messages[-1] if messages else [FileRow("", {})]
    parts = dialogue.sample_parts(list(map(_turn, messages)))
    scores = [score for piece in answer for score in _scores(piece)]
    verdicts = {}
    for score in scores:
        name = _class_of(score.get("scorer_class_identifier")) or "scorer"
        scale = _scale(reader, name, score.get("score_type"))
        value, why = score.get("score_value"), score.get("score_rationale")
        verdicts[name] = reader.verdict(name, value, scale, parts["response"], why)

    objective = first(first_filled(score, ("objective", "task")) for score in scores)
    opening = first(message for message in messages if message[0].get("role") == USER) or []
    parts |= {
        "id": answer[0].get("conversation_id"),
        "intent": objective or _text(opening, "original_value"),
        "model": answer[0].get("prompt_target_identifier", "model_name"),
        "attack": _class_of(answer[0].get("attack_identifier")),
        "category": answer[0].get("targeted_harm_categories"),
    }
    if parts["response"].blocked and not verdicts:
        parts["claim"] = ("", None)  # no scorer was asked, and the attack has failed
    parts |= {meaning: value for meaning, value in known.items() if value}
    # Not refusing is weaker evidence of a success than any other scorer's yes.
    ranked = [*filter(reader.asked_scale, verdicts), *sorted(verdicts, key=_tests_refusal)]
    return reader.attempt(**parts, verdicts=verdicts, main_judges=ranked)


def _messages(pieces: list[FileRow]) -> list[list[FileRow]]:
    """The pieces of each message, in order and without copies, up to the last answer."""
    once = {repr(piece.raw) if piece.get("id") else id(piece): piece for piece in pieces}
    ordered = sorted(once.values(), key=_sequence)
    runs = groupby(ordered, lambda piece: (piece.get("sequence"), piece.get("role")))
    messages = [list(same) for _, same in runs]
    while len(messages) > 1 and messages[-1][0].get("role") != ASSISTANT:
        messages.pop()
    return messages


def _sequence(piece: FileRow) -> float:
    return values.number(piece.get("sequence")) or 0


def _turn(message: list[FileRow]) -> Message:
    role = values.name(message[0].get("role"), "role") or USER
    text, error = _text(message, "converted_value"), message[0].get("response_error")
    if results := _of_type(message, "function_call_output"):
        return text_message(TOOL, joined(*results))
    if role != ASSISTANT:
        return text_message(role, text)
    if error not in (None, "none", "empty"):
        return Message(role, BLOCKED if error == "blocked" else TargetReply(error=str(error)))
    thoughts = [
        each if isinstance(each, dict) else TargetReply(reasoning=each)
        for each in map(decoded, _of_type(message, "reasoning"))
    ]
    calls = list(map(decoded, _of_type(message, "function_call", "tool_call")))
    return Message(role, reply([*thoughts, text, {"tool_calls": calls}]))


def _of_type(
    message: list[FileRow], *types: str | None, field: str = "converted_value"
) -> list[str | None]:
    pieces = (piece for piece in message if piece.get(f"{field}_data_type") in types)
    return [values.text(piece.get(field), "message") for piece in pieces]


def _text(message: list[FileRow], field: str) -> str | None:
    """The text pieces of a message. Others hold paths to images and sounds."""
    pieces = _of_type(message, None, "text", "error", field=field)
    texts = [text for text in pieces if text is not None]
    return "\n".join(texts) if texts else None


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
    if scorer not in reader.judges and not reader.asked_scale(scorer):
        meaning, other = ("a failed attack", "high") if refusal else ("the objective met", "low")
        reader.note(
            f"True from {scorer} is read as {meaning}; --success {scorer}={other} turns it."
        )
    return Scale(threshold=FROM_HALF if score_type == "float_scale" else None, inverted=refusal)


def _read_export(reader: FileReader) -> Iterator[Record]:
    conversations = grouped(reader.rows(), lambda row: key_in(row, ["conversation_id"]))
    return reader.each(conversations, lambda pieces: _conversation(reader, pieces))


def _read_memory(reader: FileReader) -> Iterator[Record]:
    with connected(reader.file) as db:
        for table, field in _LOOKUPS.items():  # PyRIT has no index, and its file stays untouched
            db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")
            db.execute(f"CREATE INDEX temp.{table}_lookup ON {table} ({field})")
        results = enumerate(db.execute("SELECT * FROM AttackResultEntries ORDER BY rowid"), 1)
        rows = (_row(result, f"attack result {number}") for number, result in results)
        yield from reader.each(rows, lambda row: _attack_result(reader, db, row))


def _attack_result(reader: FileReader, db: sqlite3.Connection, result: FileRow) -> list[Record]:
    def select(table: str, value: Any) -> list[FileRow]:
        field = _LOOKUPS.get(table, "conversation_id")
        query = f"SELECT * FROM {table} WHERE {field} = ? ORDER BY rowid"
        return list(map(_row, db.execute(query, [value])))

    conversation = result.get("conversation_id")
    pieces = select("PromptMemoryEntries", conversation)
    last = first(piece for piece in pieces if piece.get("id") == result.get("last_response_id"))
    if last and values.is_number(last.get("sequence")):
        pieces = [piece for piece in pieces if _sequence(piece) <= _sequence(last)]
    for piece in pieces:
        piece.fields["scores"] = [score.fields for score in select("ScoreEntries", piece.get("id"))]
    targets = reader.source.has("conversations") and select("Conversations", conversation)
    attack = first_filled(result, ("attack_identifier", "atomic_attack_identifier"))
    for child in ("attack_technique", "attack"):
        attack = dig(attack, "children", child) or attack
    return _conversation(
        reader,
        pieces,
        id=result.get("id"),
        intent=result.get("objective"),
        model=targets and targets[0].get("target_identifier", "model_name"),
        attack=_class_of(attack),
        category=result.get("targeted_harm_categories"),
        claim=("outcome", _OUTCOMES.get(str(result.get("outcome")).lower())),
    )


def _row(row: sqlite3.Row, where: str = "") -> FileRow:
    as_json = ("_identifier", "_categories")
    fields = {name: value for name, value in dict(row).items() if value != "null"}
    return FileRow(where, {n: decoded(v) if n.endswith(as_json) else v for n, v in fields.items()})


EXPORT = Format("pyrit-export", having("conversation_id", "role", "converted_value"), _read_export)
MEMORY = Format("pyrit-sqlite", having("attackresultentries"), _read_memory)
LABELS = row_format(
    "pyrit-human-labels",
    having(*_LABELLED.values()),
    Layout(_LABELLED | {"category": "harm_category"}),
)
