"""A row's answer, with what the columns beside it say: a refusal, an error, a guardrail."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from engine.importers import values
from engine.importers.replies import Reply, is_error, or_error, reply
from engine.importers.rows import FileRow, fold
from engine.records import Grade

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


def grader_failed(row: FileRow) -> bool:
    """Such a row's verdict is only its program's default."""
    return any(is_error(row.fields[name]) for name in _GRADER_ERRORS if name in row.fields)
