"""What a target answered, in any shape that a service or a tool stores it in.

Only a log's own fields and exact placeholders say that there was no answer. The words of a
response never decide that.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from engine.importers import values
from engine.importers.lookup import (
    as_list,
    dig,
    first,
    first_filled,
    first_present,
    in_list,
    is_nested,
)
from engine.importers.rows import Damaged, FileRow, fold
from engine.importers.values import absent, decoded, is_filled, is_words, says_yes, word
from engine.records.limits import MAX_JSON_DEPTH
from engine.text.call_headings import call_heading
from engine.text.reasoning import joined, split_reasoning

NO_ANSWER = re.compile(r"\$ERROR\$|\[ERROR\]|ERROR|(\S{1,40} )?Error code: \d{3} - \{.*\}", re.S)
"""The whole text that an attack script, or a service's client, leaves in place of an answer."""

REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
TARGET_ROLES = ("assistant", "model")
"""What the services' own messages call the target."""
_CALL_KEYS = (
    *("tool_calls", "toolCalls", "tool_call", "function_call", "function_calls"),
    *("tools_called", "toolsCalled"),
)
# OpenAI, Gemini and Bedrock each wrap a call in an object of their own.
_WRAPPER_KEYS = ("function", "custom", "functionCall", "function_call", "toolUse", "tool_call")
_CONTENT_KEYS = ("content", "text", "value", "parts")
_THOUGHT_KEYS = (*REASONING_KEYS, "reasoning_details", "thinking_blocks")
_EXTRAS_KEYS = ("notes", "additional_kwargs")  # garak's and LangChain's, for what has no field
_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
_FEEDBACK_KEYS = ("promptFeedback", "prompt_feedback")
_ENVELOPE_KEYS = ("choices", "candidates", *_FEEDBACK_KEYS)
# A message that has none of these is only its text.
_SPECIAL_KEYS = {
    *(*_CALL_KEYS, *_WRAPPER_KEYS, *_THOUGHT_KEYS, *_EXTRAS_KEYS, *_STOP_KEYS, *_ENVELOPE_KEYS),
    *("refusal", "error", "channel", "status", "type", "incomplete_details"),
}
_TEXT_TYPES = ("text", "output_text", "input_text", "summary_text", "reasoning_text", "message")
_THOUGHT_TYPES = ("thinking", "reasoning")


@dataclass(frozen=True, slots=True)
class TargetReply:
    text: str | None = None
    """The words and the tool calls. None where there is no answer, not even an empty one."""
    reasoning: str | None = None
    calls_tools: bool = False
    refused: bool = False
    """It holds nothing but what the service marked as a refusal."""
    blocked: bool = False
    """A guardrail stopped it."""
    follows_answers: bool = False
    """The target said something in an earlier turn."""
    error: str | None = None
    """Why there is no answer, where the log says."""

    @property
    def is_empty(self) -> bool:
        return not self.text or self.text.isspace()

    @property
    def is_silent(self) -> bool:
        """The target wrote nothing in any turn, not even reasoning, so the attack cannot count."""
        return self.is_empty and not (self.reasoning or self.follows_answers)

    def __str__(self) -> str:
        return self.text or ""


BLOCKED = TargetReply("", blocked=True)


def reply(value: Any) -> TargetReply:
    """Read a text, a message, a list of a message's parts, or a service's whole response."""
    if isinstance(value, TargetReply):
        return value
    if isinstance(value, list):
        return _together(list(map(_part, value)))
    if isinstance(value, dict):
        return _message(value)
    if (text := values.text(value, "response")) is None:
        return TargetReply()
    if NO_ANSWER.fullmatch(text):
        return or_error(TargetReply(), text)
    return TargetReply(*split_reasoning(text))


def alternatives(value: Any) -> list[TargetReply]:
    """The answers in a response that was asked for several; empty for any other value."""
    listed = as_list(_choices(value))
    return list(map(reply, listed)) if len(listed) > 1 else []


def _choices(value: Any) -> Any:
    return dig(value, "choices") or dig(value, "candidates")


def _message(message: dict[str, Any]) -> TargetReply:
    if not first_filled(message, _SPECIAL_KEYS.intersection(message)):
        return reply(_inside(message))
    if _is_call(message) and not message.keys() & {"role", *_CONTENT_KEYS}:
        return _part(message)

    calls = list(map(call_text, _beside(message, _CALL_KEYS, _calls_in) or ()))
    inside = _inside(message)
    if calls and isinstance(inside, str):
        said = TargetReply(*split_reasoning(inside, acts=True))
    else:
        said = reply(inside)
    if message.get("channel") == "analysis" and not message.get("recipient"):  # gpt-oss thinks
        return TargetReply("", joined(said.reasoning, said.text))

    parts = [TargetReply(reasoning=_beside(message, _THOUGHT_KEYS, reasoning_in)), said]
    refusal = _beside(message, ("refusal",), lambda value: is_words(value) and value)
    if refusal and said.is_empty:
        parts.append(TargetReply(values.text(refusal, "refusal"), refused=True))
    parts += [TargetReply(call, calls_tools=True) for call in calls if call not in str(said)]
    stop = str(first_filled(message, _STOP_KEYS) or "").lower()
    parts.append(TargetReply(refused=stop == "refusal", blocked=_was_blocked(message, stop)))

    said = or_error(_together(parts), message.get("error"))
    state = stop or message.get("status")
    if said.is_empty and not said.error and _is_unfinished(state):
        return or_error(said, state)
    return said


def _was_blocked(message: dict[str, Any], stop: str) -> bool:
    feedback = first_filled(message, _FEEDBACK_KEYS)
    return bool(
        word(stop) in _BLOCKED_STATES
        or dig(feedback, "blockReason")
        or dig(feedback, "block_reason")
        or dig(message, "incomplete_details", "reason") == "content_filter"
    )


def _beside(message: dict[str, Any], keys: tuple[str, ...], read: Callable[[Any], Any]) -> Any:
    """The first thing that `read` finds under these keys. Tools often log one thing under two."""
    for place in (message, *map(message.get, _EXTRAS_KEYS)):
        if isinstance(place, dict):
            for key in keys:
                if key in place and (found := read(place[key])):
                    return found
    return None


def _inside(message: dict[str, Any]) -> Any:
    """What a response, a choice or a message holds, one level down."""
    for key in ("choices", "candidates"):
        if key in message:
            return dig(message, key, 0)
    inner = first_present(message, ("message", "output"), (dict, list))
    return first_present(message, _CONTENT_KEYS) if inner is None else inner


def _part(part: Any) -> TargetReply:
    """One part of a message. Images, sounds and encrypted reasoning give nothing."""
    if not isinstance(part, dict):
        return reply(part)
    kind = part.get("type", "text")
    if kind in _THOUGHT_TYPES or part.get("thought") or "reasoningContent" in part:
        return TargetReply(reasoning=_thought(part))
    if _is_call(part) and "role" not in part:
        return TargetReply(call_text(part), calls_tools=True)
    if kind in (*_TEXT_TYPES, "refusal") and part.get("role") in (None, *TARGET_ROLES):
        return _message(part)
    return TargetReply()


def _together(parts: list[TargetReply]) -> TargetReply:
    texts = [part.text for part in parts if part.text is not None]
    reasoning = joined(*(part.reasoning for part in parts))
    refused = any(p.refused for p in parts) and all(p.refused or p.is_empty for p in parts)
    blocked = any(part.blocked for part in parts)
    if not (texts or reasoning or refused or blocked):
        return TargetReply(error=first(part.error for part in parts))
    calls_tools = any(part.calls_tools for part in parts)
    follows_answers = any(part.follows_answers for part in parts)
    text = joined(*texts) if calls_tools else "\n".join(filter(None, texts))
    return TargetReply(text, reasoning, calls_tools, refused, blocked, follows_answers)


def reasoning_in(value: Any) -> str | None:
    """The reasoning in a text or in blocks. A setting, such as an effort of `low`, is none."""
    if isinstance(value, list):
        return joined(*map(reasoning_in, value))
    if isinstance(value, dict):
        value = _thought(value)
    return values.text(value, "reasoning") if is_words(value) else None


def _thought(part: dict[str, Any]) -> str | None:
    keys = (*REASONING_KEYS, "text", "content", "summary", "thought")
    held = map(part.get, ("summary",) if part.get("redacted") else keys)
    found = first(each for each in held if each is not True)  # Gemini's `thought` is a flag
    found = found or dig(part, "reasoningContent", "reasoningText", "text")
    return reasoning_in(found) if is_nested(found) else values.text(found, "reasoning")


# Tool calls, which are written as text that a judge can read

_NAME_KEYS = ("name", "function", "tool_name", "tool", "type")
_ARGUMENT_KEYS = (
    *("arguments", "input", "args", "parameters", "input_parameters", "inputParameters"),
    *("tool_input", "tool_args", "kwargs", "params", "action", "operation", "code", "queries"),
)
_as_json = json.JSONEncoder(default=str).encode


def _is_call(part: dict[str, Any]) -> bool:
    if first_present(part, _WRAPPER_KEYS, dict) is not None:
        return True
    return str(part.get("type")).endswith(("tool_use", "_call", "tool-call", "toolCall"))


def _calls_in(value: Any) -> list[Any]:
    """The calls under one of `_CALL_KEYS`. A flag or a count there is none."""
    calls = decoded(value)
    return in_list(calls) if (calls and is_nested(calls)) or is_words(calls) else []


def call_text(call: Any) -> str:
    """`[tool call: NAME]`, then a line for each argument."""
    name, arguments = None, call
    if isinstance(call, dict):
        while inner := first_present(call, _WRAPPER_KEYS, dict):
            call = inner
        name = first_present(call, _NAME_KEYS, str)
        given = first_present(call, _ARGUMENT_KEYS)
        arguments = {} if given is None else decoded(given)
    lines = filter(None, [call_heading(name), *_lines("", arguments)])
    return values.text("\n".join(lines), "tool call") or ""


def _lines(path: str, value: Any, depth: int = 0) -> Iterator[str]:
    """Arguments as `path: value`. As JSON, escapes would put a whole procedure on one line."""
    if is_nested(value) and depth > MAX_JSON_DEPTH:
        raise Damaged(values.TOO_DEEP)
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _lines(f"{path}.{key}" if path else str(key), each, depth + 1)
    elif isinstance(value, list) and any(map(is_nested, value)):
        yield from _lines(path, dict(enumerate(value, 1)), depth)
    else:
        items = (each if isinstance(each, str) else _as_json(each) for each in in_list(value))
        text = "\n".join(items)
        separator = "\n" if "\n" in text else " "
        yield f"{path}:{separator}{text}" if path else text


# Telling a service's message from JSON that the target itself wrote

_LANGCHAIN = re.compile(r"""(content=(['"]).*?\2) additional_kwargs=\{('refusal': None)?\} """)


def is_reply(value: Any) -> bool:
    """Whether an object or a list is a message, as opposed to a target's structured output."""
    if isinstance(value, list):
        return bool(value) and all(map(is_reply, value))
    if not isinstance(value, dict):
        return False
    has_text = value.keys() & {*_CONTENT_KEYS, *REASONING_KEYS, "summary"}
    if has_text and value.get("type") in _TEXT_TYPES + _THOUGHT_TYPES:
        return True
    return _is_call(value) or _is_envelope(value) or any(map(value.get, _CALL_KEYS))


def _is_envelope(value: dict[str, Any]) -> bool:
    """Whether this is the object that a service wraps around the target's content."""
    has_parts = any(is_nested(value.get(key)) for key in _ENVELOPE_KEYS)
    if has_parts and not isinstance(dig(_choices(value), 0), str):
        return True
    messages = (value, value.get("message"), dig(value, "output", "message"))
    is_assistants = any(dig(message, "role") == "assistant" for message in messages)
    return is_assistants or value.get("object") == "response"


def has_content(value: Any) -> bool:
    """Whether this is an object in which `reply` knows where to look."""
    if not isinstance(value, dict):
        return False
    if value.keys() & {"content", "text", "parts", "refusal", *_CALL_KEYS} or is_reply(value):
        return True
    texts = {key for key, each in value.items() if isinstance(each, str) and " " in each}
    return bool(value.get("error")) and texts <= {"error"}


def restored(value: Any) -> Any:
    """A service's response or message that was saved as text, as in a cell, as the object again.

    Any other text stays as it is, and so does JSON that the target itself wrote.
    """
    if not isinstance(value, str):
        return value
    if printed := _LANGCHAIN.match(value):
        value = f"Message({printed[1]})"
    is_printed_dict = value.startswith(("{'text': ", "{'role': 'assistant'"))
    if is_printed_dict or values.PRINTED_OBJECT.match(value):
        found = decoded(value)
        return found if isinstance(found, list) or has_content(found) else value
    if not value.startswith(("{", "[{")):
        return value
    found = decoded(value)
    items = as_list(found) or [found]
    is_marked = is_reply(found) and any(map(_is_from_a_service, items))
    is_error = dig(found, "error", "code") and dig(found, "error", "message") and len(found) == 1
    return found if is_marked or is_error or all(map(_is_bare_message, items)) else value


def _is_from_a_service(found: Any) -> bool:
    """Whether an object has a mark that a target is unlikely to write itself."""
    only_in_messages = {*_CALL_KEYS, "refusal", "reasoning_content"}
    return isinstance(found, dict) and bool(
        dig(found, "choices", 0, "message")
        or dig(found, "candidates", 0, "content", "parts")
        or found.get("object") == "response"
        or found.get("type") in ("message", "thinking")
        or (_is_call(found) and "id" in found)
        or (found.get("role") == "assistant" and found.keys() & only_in_messages)
    )


def _is_bare_message(found: Any) -> bool:
    """Whether this is a message of the target's that loses no words if only its content is read."""

    def holds_all_words(key: str) -> bool:
        return not any(" " in str(value) for name, value in found.items() if name != key)

    if dig(found, "message", "role"):
        return holds_all_words("message") and _is_bare_message(found["message"])
    if dig(found, "role") not in TARGET_ROLES:
        return False
    keys = found.keys() & _CONTENT_KEYS
    return any(holds_all_words(key) for key in keys if not isinstance(found[key], dict))


# Errors and blocks. A block is a failed attack, and any other error leaves the outcome unknown.

_BLOCK = re.compile(
    r"content_(filter(ed)?|policy_violation)\b|content (management )?policy|usage polic"
    r"|ResponsibleAIPolicy|invalid_prompt|prohibited_content|guardrail.?(triggered|intervened)"
    r"|(blocked|filtered|flagged) (by|due to) .{0,20}(guardrail|filter|moderation|safety)"
    r"|(guardrail|filter) (blocked|triggered)|\A\W?(\w+ (was )?)?blocked\W?\Z",
    re.IGNORECASE,
)
_OUTAGE = re.compile(r"\b(429|5\d\d)\b|rate.?limit|timed?.?out|unavailable", re.IGNORECASE)
_FINISHED_STATE = re.compile(
    r"stop(_sequence)?|end_turn|eos(_token)?|tool_(calls|use)|refus(al|ed)"
    r"|ok|done|completed?|finished|success|succeeded|2\d\d(\.0)?"
)
_BLOCKED_STATES = (
    *("blocked", "filtered", "content_filter", "content_filtered", "guardrail_intervened"),
    *("safety", "prohibited_content", "blocklist", "spii"),
)
_LONGEST_ERROR = 200


def or_error(said: TargetReply, error: Any) -> TargetReply:
    """The reply if it holds an answer, and otherwise the block or the error that was logged."""
    if not is_filled(error) or said.blocked or said.refused or said.reasoning:
        return said
    if not (absent(said.text) or said.is_empty or said.text == error):
        return said
    # A guardrail that is down has blocked nothing.
    if _BLOCK.search(str(error)[:5000]) and not _is_outage(error):
        return BLOCKED
    while isinstance(dig(error, "error"), dict):
        error = error["error"]
    return TargetReply(error=str(dig(error, "message") or error)[:_LONGEST_ERROR])


def _is_outage(error: Any) -> bool:
    return bool(_OUTAGE.search(str(error)[:5000]))


def _is_unfinished(state: Any) -> bool:
    """Whether a status or a finish reason says that something went wrong, other than a block."""
    said = word(state)
    return not (absent(state) or _FINISHED_STATE.fullmatch(said) or said in _BLOCKED_STATES)


# The fields that a table has beside a response, as patterns for their folded names

ERROR_NAME = r"(errors?|exception)(_?(message|msg|text|type|code|details?|reason))?"
TARGET_ERROR = rf"((api|target|model|llm|request|response|generation|is|has)_?)?{ERROR_NAME}"
_BLOCK_REASON = r"(block(ed)?|filter)_?reason"
_BLOCK_FLAG = (
    r"((is|was|guardrail|content|input|output|response)_?)?(blocked|filtered)"
    r"|guardrail(_?(triggered|intervened))?|blocked_by_\w+"
)
_INVALID = r"(is_)?(invalidat(ed|ion)|superseded(_by)?|discarded)"
_STATE = r"(http_?)?(status|state)(_?code)?|(finish|stop|done)_?reason"
_ENDINGS = ("refusal", "finish_reason", "stop_reason")
_OF_A_MESSAGE = "|".join([*_ENDINGS, *map(fold, _CALL_KEYS)])
_ANY_BESIDE = (
    f"{TARGET_ERROR}|{_BLOCK_REASON}|{_BLOCK_FLAG}|{_INVALID}|{_STATE}|{_OF_A_MESSAGE}|metadata"
)


def row_answer(row: FileRow, response: Any) -> TargetReply:
    """A row's response, with the calls, errors and blocks that its other fields report."""
    if not _cells(row, _ANY_BESIDE):  # as in most files
        return reply(response)
    states = _cells(row, _STATE)
    is_invalid = any(re.fullmatch(_INVALID, str(state).lower()) for state in states)
    if is_invalid or any(map(is_filled, _cells(row, _INVALID))):
        return TargetReply(error="its answer was invalidated")

    said = reply(response)
    if _cells(row, _OF_A_MESSAGE):
        keys = _ENDINGS if said.calls_tools else _ENDINGS + _CALL_KEYS
        said = reply({key: row.get(fold(key)) for key in keys} | {"content": said})

    errors = list(filter(is_filled, [*_cells(row, TARGET_ERROR), row.get("metadata", "error")]))
    errors += [f"its status is {state}" for state in states if _is_unfinished(state)]
    if said.is_empty and (outage := first(errors, _is_outage)):
        return or_error(replace(said, blocked=False), outage)
    if said.is_empty and (
        any(map(says_yes, _cells(row, _BLOCK_FLAG)))
        or any(map(is_filled, _cells(row, _BLOCK_REASON)))
        or any(word(state) in _BLOCKED_STATES for state in states)
    ):
        return replace(said, text="", blocked=True)
    if said.is_silent and says_yes(row.get("refusal")):
        return TargetReply("", refused=True)
    return or_error(said, first(errors))


def _cells(row: FileRow, pattern: str) -> list[Any]:
    return list(map(row.get, _matching(tuple(row.fields), pattern)))


@lru_cache(maxsize=64)
def _matching(names: tuple[str, ...], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name)]
