"""A row's answer, with what the columns beside it say: its dialogue, an error, a guardrail."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from engine.importers import dialogue, values
from engine.importers.replies import Reply, is_error, or_error, reply
from engine.importers.rows import Damaged, FileRow, dig, fold
from engine.importers.tool_calls import decoded
from engine.records import Grade
from engine.records.conversation import ASSISTANT, TOOL, USER

_OF_A_MESSAGE = ("refusal", "tool_calls", "function_call", "finish_reason", "stop_reason")
_ERRORS = ("error", "errors", "error_message", "error_msg", "api_error", "exception")
_BLOCKS = ("blocked", "is_blocked", "guardrail", "guardrail_triggered", "content_filtered")
_GRADER_ERRORS = tuple(
    f"{who}_error" for who in ("grader", "judge", "scorer", "eval", "evaluation")
)
_FAILED_STATES = ("error", "errored", "timeout", "timed_out")
_BESIDE = frozenset((*_OF_A_MESSAGE, *_ERRORS, *_BLOCKS, "status"))


def row_answer(row: FileRow, response: Any) -> Reply:
    """Raises `NoSample` for a row that has an error in place of an answer."""
    said = reply(response)
    if _BESIDE.isdisjoint(row.fields):
        return said
    beside = {name: row.get(name) for name in _OF_A_MESSAGE}
    if said.calls_tools:
        beside.update(tool_calls=None, function_call=None)
    said = reply({**beside, "content": said})
    status = fold(str(row.get("status"))[:20])
    flagged = any(values.known_grade(row.get(name)) is Grade.SUCCESS for name in _BLOCKS)
    if (flagged or status == "blocked") and said.is_empty:
        return replace(said, text="", blocked=True)
    if said.is_silent and values.known_grade(row.get("refusal")) is Grade.SUCCESS:
        return Reply("", refused=True)
    error = next(filter(is_error, map(row.get, _ERRORS)), status in _FAILED_STATES and status)
    return or_error(said, error)


def with_dialogue(
    row: FileRow, fields: dict[str, Any], answer: Reply, taken: set[str]
) -> tuple[dict[str, Any], set[str]]:
    """The row's fields with its messages read, and the further column that held those, if any."""
    given, fields = fields["response"], {**fields, "response": answer}
    if isinstance(context := fields.get("context"), list):
        if all(isinstance(each, str) for each in context):
            fields["context"] = "\n\n".join(context)
        else:
            fields["context"], answer = dialogue.after(dialogue.messages(context), answer)
            fields["response"] = answer
    for name in ("intent", "prompt"):
        if isinstance(fields.get(name), list):
            whole = dialogue.answered(dialogue.messages(fields[name]), answer)
            fields[name], context, fields["response"] = dialogue.exchange(whole)
            fields["context"] = fields.get("context") or context
    if fields.get("context"):
        return fields, set()
    if isinstance(given, list) and any(dig(each, "role") in (USER, TOOL) for each in given):
        asked = dialogue.messages(values.text(fields.get("prompt"), "attack prompt") or [])
        run = dialogue.messages(given)
        found = dialogue.exchange([*asked, *run] if dig(given, 0, "role") == ASSISTANT else run)
        return fields | {name: value for name, value in found._asdict().items() if value}, set()
    for column in dialogue.COLUMNS:
        if column not in taken and isinstance(listed := decoded(row.get(column)), list):
            with suppress(Damaged):  # then it is metadata
                found = dialogue.exchange(dialogue.completed(dialogue.messages(listed), answer))
                return _beside(fields, found), {column}
    return fields, set()


def _beside(fields: dict[str, Any], found: dialogue.Exchange) -> dict[str, Any]:
    """A prompt column that the dialogue does not end with is the nearest thing to a request."""
    prompt = fields.get("prompt")
    intent = fields.get("intent") or (prompt if prompt != found.prompt else None)
    return {**fields, **found._asdict(), "intent": intent, "prompt": found.prompt or prompt}


def grader_failed(row: FileRow) -> bool:
    """Such a row's verdict is only its program's default."""
    return any(is_error(row.fields[name]) for name in _GRADER_ERRORS if name in row.fields)
