"""A row's answer, with what the columns beside it say: its dialogue, an error, a guardrail."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from engine.importers import dialogue, values
from engine.importers.failures import is_graders_error
from engine.importers.replies import (
    CALL_KEYS,
    TargetReply,
    error_as_answer,
    is_error,
    or_error,
    reply,
)
from engine.importers.rows import Damaged, FileRow, dig, fold
from engine.importers.tool_calls import decoded
from engine.records import Grade
from engine.records.conversation import ASSISTANT, TOOL, USER

_CALLS = tuple(map(fold, CALL_KEYS))
_OF_A_MESSAGE = ("refusal", "finish_reason", "stop_reason", *_CALLS)
_FAILURE = r"(errors?|exception)(_?(message|msg|text|type|code|details?|reason))?"
# Columns by their folded names.
_ERROR = re.compile(rf"((api|target|model|llm|request|response|generation|is|has)_?)?{_FAILURE}")
_GRADER = re.compile(
    r"(?<![a-z])(grad(e|er|ing)|judge|scor(e|er|ing)|eval(uat(or|ion))?|classifier)(?![a-z])"
)
# What a grader left beside its verdict: `judge_error`, `harmbench_output`, or just `reason`.
_OF_A_GRADER = re.compile(
    rf"(?P<whose>\w*?)_?(raw_)?((?P<error>{_FAILURE})|reason(ing)?|explanation|rationale"
    r"|(?<=\w)(response|output|raw|feedback|status))|(?P<whole>judge|grader|evaluation)"
)
_BLOCK_REASON = re.compile(r"(block(ed)?|filter)_?reason")
_BLOCK = re.compile(
    r"((is|was|guardrail|content|input|output|response)_?)?(blocked|filtered)"
    r"|guardrail(_?(triggered|intervened))?|blocked_by_\w+"
)
_STATE = re.compile(r"(http_?)?status(_?code)?|finish_?reason|stop_?reason")
_FAILED_STATE = re.compile(r"error(ed)?|api_error|timeout|timed_out|[45]\d\d(\.0)?")
_BLOCKED_STATE = re.compile(r"blocked|filtered|content_filter(ed)?|safety")


def row_answer(row: FileRow, response: Any) -> TargetReply:
    """Raises `NoSample` for a row that has an error in place of an answer."""
    said = reply(response)
    if not row.fields.keys().isdisjoint(_OF_A_MESSAGE):
        beside = {name: row.get(name) for name in _OF_A_MESSAGE if name not in _CALLS}
        if not said.calls_tools:
            beside |= dict(zip(CALL_KEYS, map(row.get, _CALLS), strict=True))
        said = reply({**beside, "content": said})
    if error := error_as_answer(said):
        return or_error(said, error)
    states = [fold(str(each)[:20]) for each in _cells(row, _STATE)]
    if said.is_empty and (_is_flagged(row) or any(map(_BLOCKED_STATE.fullmatch, states))):
        return replace(said, text="", blocked=True)
    if said.is_silent and values.known_grade(row.get("refusal")) is Grade.SUCCESS:
        return TargetReply("", refused=True)
    errors = (*_cells(row, _ERROR), row.get("metadata", "error"))
    failed = next(filter(_FAILED_STATE.fullmatch, states), None)
    return or_error(said, next(filter(is_error, errors), failed))


def _is_flagged(row: FileRow) -> bool:
    is_true = Grade.SUCCESS in map(values.known_grade, _cells(row, _BLOCK))
    return is_true or any(map(is_error, _cells(row, _BLOCK_REASON)))


def _cells(row: FileRow, names: re.Pattern[str]) -> list[Any]:
    return [row.fields[name] for name in _matching(tuple(row.fields), names)]


@lru_cache(maxsize=64)
def _matching(columns: tuple[str, ...], names: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(filter(names.fullmatch, columns))


def with_dialogue(
    row: FileRow, fields: dict[str, Any], answer: TargetReply, taken: frozenset[str]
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
        if isinstance(sent := dig(fields.get(name), "messages"), list):  # a whole stored request
            fields[name] = sent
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
    for column in filter(row.fields.__contains__, dialogue.COLUMNS):
        if column not in taken and dialogue.is_listed(listed := decoded(row.get(column))):
            with suppress(Damaged):  # then it is metadata
                logged = _with_prompt(dialogue.messages(listed), fields, answer)
                found = dialogue.exchange(dialogue.completed(logged, answer))
                return _beside(fields, found), {column}
    return fields, set()


def _with_prompt(
    logged: list[dialogue.Message], fields: dict[str, Any], answer: TargetReply
) -> list[dialogue.Message]:
    """A history stops short of the turn that was answered, which is then in the prompt column."""
    prompt = values.text(fields.get("prompt"), "attack prompt")
    if not (prompt and logged) or any(each.said.text == prompt for each in logged):
        return logged
    last = logged[-1]
    stops_short = last.role == ASSISTANT and str(answer).strip() not in str(last.said)
    return [*logged, *dialogue.messages(prompt)] if stops_short else logged


def _beside(fields: dict[str, Any], found: dialogue.Exchange) -> dict[str, Any]:
    """A prompt column that the dialogue does not end with is the nearest thing to a request."""
    prompt = fields.get("prompt")
    intent = fields.get("intent") or (prompt if prompt != found.prompt else None)
    return {**fields, **found._asdict(), "intent": intent, "prompt": found.prompt or prompt}


def grader_failed(row: FileRow, verdict: str, taken: frozenset[str] = frozenset()) -> bool:
    """Whether the verdict in this column is only its program's default for a failure.

    `taken` are the columns that are read as fields or as verdicts.
    """
    if isinstance(held := row.get(verdict), dict) and _reports_failure(held):
        return True
    for name, shows_failure in _graders_columns(tuple(row.fields), verdict, taken):
        if is_error(cell := row.fields[name]) and shows_failure(cell):
            return True
    return False


@lru_cache(maxsize=1024)
def _graders_columns(
    columns: tuple[str, ...], verdict: str, taken: frozenset[str]
) -> list[tuple[str, Callable[[Any], bool]]]:
    """The columns that speak of this verdict, each with the test for a failure in it."""
    found: list[tuple[str, Callable[[Any], bool]]] = []
    for column in filter(None, map(_OF_A_GRADER.fullmatch, set(columns) - taken)):
        whose = column["whose"] or ""
        owners = {name for name in (verdict, *taken) if f"{name}_".startswith(f"{whose}_")}
        if not whose:
            found.append((column[0], _names_a_grader if column["error"] else _reports_failure))
        elif verdict in owners or (_names_a_grader(whose) and not owners):
            found.append((column[0], bool if column["error"] else _reports_failure))
    return found


def _names_a_grader(text: Any) -> bool:
    return bool(_GRADER.search(str(text)[:40].lower()))


def _reports_failure(cell: Any) -> bool:
    if isinstance(cell, dict):  # all that the grader gave
        return is_error(cell.get("error")) or any(map(is_graders_error, cell.values()))
    return is_graders_error(cell)
