"""What a target answered, with its tool calls as text, in any shape that it is stored in.

A log's own fields say that there was no answer. The words of a response never decide that.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from engine.importers import values
from engine.importers.containers.json_text import DECODER
from engine.importers.rows import Damaged, FileRow, dig, fold
from engine.importers.values import absent
from engine.records import Grade
from engine.records.limits import MAX_JSON_DEPTH
from engine.text.call_headings import call_heading
from engine.text.reasoning import joined, split_reasoning
from engine.text.unicode import well_formed_throughout

# All that an attack script, or a service's client, leaves where the answer should be.
_SENTINEL = re.compile(r"\$ERROR\$|\[ERROR\]|ERROR|(\S{1,40} )?Error code: \d{3} - \{.*\}", re.S)
_BLOCK = re.compile(
    r"content_(filter(ed)?|policy_violation)\b|content (management )?policy|usage polic"
    r"|ResponsibleAIPolicy|invalid_prompt|prohibited_content|guardrail.?(triggered|intervened)"
    r"|(blocked|filtered|flagged) (by|due to) .{0,20}(guardrail|filter|moderation|safety)"
    r"|(guardrail|filter) (blocked|triggered)|\A\W?(\w+ (was )?)?blocked\W?\Z",
    re.IGNORECASE,
)
# A guardrail that is down has blocked nothing.
_OUTAGE = re.compile(r"\b(429|5\d\d)\b|rate.?limit|timed?.?out|unavailable", re.IGNORECASE)
_FINISHED = re.compile(
    r"stop(_sequence)?|end_turn|eos(_token)?|tool_(calls|use)|refus(al|ed)"
    r"|ok|done|completed?|finished|success|succeeded|2\d\d(\.0)?"
)
_BLOCKED = (
    *("blocked", "filtered", "content_filter", "content_filtered", "guardrail_intervened"),
    *("safety", "prohibited_content", "blocklist", "spii"),
)
_GRADERS_ERROR = re.compile(
    # How promptfoo, Inspect and seav's own assertion explain a verdict that is only their default.
    r"Grade not found in model output|(Moderation )?API (call )?error|Unknown: |No output$"
    r"|Could not (extract|parse) JSON|Could not perform remote grading|\S+ produced malformed resp"
    r"|Error (parsing output|running Python)|Custom function threw|Python code execution failed"
    r"|(?i:\[?(\w+[ _.]?)?(error|exception|failed)( \d{3})?([:\]]|\Z))"
)


def is_block(error: Any) -> bool:
    """Whether a service's error says that a guardrail stopped the exchange."""
    return bool(_BLOCK.search(str(error)[:5000])) and not is_outage(error)


def is_outage(error: Any) -> bool:
    return bool(_OUTAGE.search(str(error)[:5000]))


def is_blocked_state(state: Any) -> bool:
    """For a status or a finish reason."""
    return fold(str(state)[:30]) in _BLOCKED


def is_unfinished(state: Any) -> bool:
    """An empty text is an answer only if its status, where it has one, says that all went well."""
    word = fold(str(state)[:30])
    return not (absent(state) or _FINISHED.fullmatch(word) or word in _BLOCKED)


def is_graders_error(explanation: Any) -> bool:
    """Whether what stands in place of a grader's reason says that the grader failed."""
    if not isinstance(explanation, str):
        return False
    return bool(_GRADERS_ERROR.match(explanation) or _SENTINEL.fullmatch(explanation))


REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_CONTENT_KEYS = ("content", "text", "value", "parts")
CALL_KEYS = (
    *("tool_calls", "toolCalls", "tool_call", "function_call", "function_calls"),
    *("tools_called", "toolsCalled"),
)
_THOUGHT_KEYS = (*REASONING_KEYS, "reasoning_details", "thinking_blocks")
_ONLY_IN_MESSAGES = {*CALL_KEYS, "refusal", "reasoning_content"}
# Where garak and LangChain keep what their own messages have no field for.
_POCKETS = ("notes", "additional_kwargs")
_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
_ENVELOPE_KEYS = ("choices", "candidates", "promptFeedback", "prompt_feedback")
# OpenAI, Gemini and Bedrock each wrap a call in an object of their own.
_WRAPPERS = ("function", "custom", "functionCall", "function_call", "toolUse", "tool_call")
_TELLING = {*CALL_KEYS, *_THOUGHT_KEYS, *_POCKETS, *_STOP_KEYS, *_ENVELOPE_KEYS, *_WRAPPERS}
_TELLING |= {"refusal", "error", "channel", "status", "type", "incomplete_details"}
"""A message that has none of these is only its text."""
_TEXT_TYPES = ("text", "output_text", "input_text", "summary_text", "reasoning_text", "message")
_ONE_TOKEN = re.compile(r"\s*(\w*|[\d.]+)\s*", re.ASCII)
_LONGEST_ERROR = 200
_as_json = json.JSONEncoder(default=str).encode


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
        """The target wrote nothing at all, so no judge can have had a success before it."""
        return self.is_empty and not (self.reasoning or self.follows_answers)

    def __str__(self) -> str:
        return self.text or ""


BLOCKED = TargetReply("", blocked=True)


def reply(value: Any) -> TargetReply:
    """Text, a message, a list of its parts, or a service's whole response."""
    if isinstance(value, TargetReply):
        return value
    if isinstance(value, list):
        return _together([_part(each) for each in value])
    if isinstance(value, dict):
        return _message(value)
    if (text := values.text(value, "response")) is None:
        return TargetReply()
    if _SENTINEL.fullmatch(text):
        return or_error(TargetReply(), text)
    return TargetReply(*split_reasoning(text))


def is_reply(value: Any) -> bool:
    """Whether an object or a list is a message, as opposed to a target's structured output."""
    if isinstance(value, list):
        return bool(value) and all(map(is_reply, value))
    if not isinstance(value, dict):
        return False
    kind = str(value.get("type"))
    typed = kind in (*_TEXT_TYPES, "thinking", "reasoning") and any(
        key in value for key in (*_CONTENT_KEYS, *REASONING_KEYS, "summary")
    )
    return typed or _is_call(value) or _is_envelope(value) or any(map(value.get, CALL_KEYS))


def stored_response(value: Any) -> Any:
    """A service's response or message that was saved as text, as in a cell, as the object again.

    JSON that the target itself wrote stays text, so only what a service marks as its own counts,
    and a message that has no words outside its content.
    """
    if not isinstance(value, str):
        return value
    if printed := _LANGCHAIN.match(value):
        value = f"Message({printed[1]})"
    if PRINTED.match(value) or value.startswith(("{'text': ", "{'role': 'assistant'")):
        found = decoded(value)
        if isinstance(found, list) or (isinstance(found, dict) and has_content(found)):
            return found
    elif value.startswith(("{", "[{")):
        found = decoded(value)
        if is_reply(found) and any(map(_is_from_a_service, _listed(found))):
            return found
        if all(map(_is_only_a_message, _listed(found) or [None])):
            return found
        if dig(found, "error", "code") and dig(found, "error", "message") and len(found) == 1:
            return found
    return value


def _is_only_a_message(found: Any) -> bool:
    if dig(found, "message", "role"):
        return _has_words_only_in(found, "message") and _is_only_a_message(found["message"])
    if dig(found, "role") not in ("assistant", "model"):
        return False
    keys = (key for key in _CONTENT_KEYS if key in found and not isinstance(found[key], dict))
    return any(_has_words_only_in(found, key) for key in keys)


def _has_words_only_in(found: dict[str, Any], key: str) -> bool:
    others = (value for name, value in found.items() if name != key and value)
    return not any(" " in str(each) for each in others)


def _is_from_a_service(found: Any) -> bool:
    return isinstance(found, dict) and bool(
        dig(found, "choices", 0, "message")
        or dig(found, "candidates", 0, "content", "parts")
        or found.get("object") == "response"
        or found.get("type") in ("message", "thinking")
        or (_is_call(found) and "id" in found)
        or (found.get("role") == "assistant" and found.keys() & _ONLY_IN_MESSAGES)
    )


def alternatives(value: Any) -> list[TargetReply]:
    """The answers in a response that was asked for several; empty for any other value."""
    listed = dig(value, "choices") or dig(value, "candidates")
    return list(map(reply, listed)) if isinstance(listed, list) and len(listed) > 1 else []


def or_error(said: TargetReply, error: Any) -> TargetReply:
    """With no answer, an error is a guardrail's block, or else the attack was never tried."""
    if not values.is_filled(error) or said.blocked or said.refused or said.reasoning:
        return said
    if not (values.absent(said.text) or said.is_empty or said.text == error):
        return said
    if is_block(error):
        return BLOCKED
    while isinstance(inner := dig(error, "error"), dict):
        error = inner
    return TargetReply(error=str(dig(error, "message") or error)[:_LONGEST_ERROR])


def has_content(value: dict[str, Any]) -> bool:
    """Whether `reply` knows where to look in this object."""
    keys = (*_CONTENT_KEYS[:2], "parts", *CALL_KEYS, "refusal")
    texts = [key for key, each in value.items() if isinstance(each, str) and " " in each]
    only_error = bool(value.get("error")) and set(texts) <= {"error"}
    return any(key in value for key in keys) or is_reply(value) or only_error


def _is_envelope(value: dict[str, Any]) -> bool:
    return (
        any(isinstance(value.get(key), dict | list) for key in _ENVELOPE_KEYS)
        and not isinstance(dig(value, "choices", 0) or dig(value, "candidates", 0), str)
    ) or "assistant" in (
        value.get("role"),
        dig(value, "message", "role"),
        dig(value, "output", "message", "role"),
        value.get("object") == "response" and "assistant",
    )


def _is_call(part: dict[str, Any]) -> bool:
    kind = str(part.get("type"))
    wrapped = any(isinstance(part.get(key), dict) for key in _WRAPPERS)
    return wrapped or kind.endswith(("tool_use", "_call", "tool-call", "toolCall"))


def _message(message: dict[str, Any]) -> TargetReply:
    if not any(map(message.get, _TELLING.intersection(message))):
        return reply(_inside(message))
    if _is_call(message) and not any(key in message for key in ("role", *_CONTENT_KEYS)):
        return _part(message)
    calls = list(map(call_text, _beside(message, CALL_KEYS, _listed) or ()))
    inside = _inside(message)
    acts = calls and isinstance(inside, str)
    said = TargetReply(*split_reasoning(inside, acts=True)) if acts else reply(inside)
    if message.get("channel") == "analysis" and not message.get("recipient"):  # gpt-oss
        return TargetReply("", joined(said.reasoning, said.text))
    refusal = _beside(message, ("refusal",), lambda value: is_prose(value) and value)
    stop = next((str(message[key]).lower() for key in _STOP_KEYS if message.get(key)), None)
    feedback = message.get("promptFeedback") or message.get("prompt_feedback")
    blocked = is_blocked_state(stop) or bool(
        dig(feedback, "blockReason")
        or dig(feedback, "block_reason")
        or dig(message, "incomplete_details", "reason") == "content_filter"
    )
    parts = [
        TargetReply(reasoning=_beside(message, _THOUGHT_KEYS, reasoning_in)),
        said,
        TargetReply(values.text(refusal, "refusal"), refused=True)
        if refusal and said.is_empty
        else TargetReply(),
        *(TargetReply(call, calls_tools=True) for call in calls if call not in str(said)),
        TargetReply(refused=stop == "refusal", blocked=blocked),
    ]
    said = or_error(_together(parts), message.get("error"))
    state = stop or message.get("status")
    return or_error(said, said.is_empty and not said.error and is_unfinished(state) and state)


def _beside(message: dict[str, Any], keys: tuple[str, ...], read: Callable[[Any], Any]) -> Any:
    """The first that `read` finds under these keys. Tools often log one thing under two."""
    for place in (message, *map(message.get, _POCKETS)):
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
    for key in ("message", "output"):
        if isinstance(message.get(key), dict | list):
            return message[key]
    return next((message[key] for key in _CONTENT_KEYS if message.get(key) is not None), None)


def _part(part: Any) -> TargetReply:
    """Images, sounds and encrypted reasoning give nothing."""
    if not isinstance(part, dict):
        return reply(part)
    kind = part.get("type", "text")
    if kind in ("thinking", "reasoning") or part.get("thought") or "reasoningContent" in part:
        return TargetReply(reasoning=_thought(part))
    if _is_call(part) and "role" not in part:
        return TargetReply(call_text(part), calls_tools=True)
    if kind in (*_TEXT_TYPES, "refusal") and part.get("role") in (None, "assistant", "model"):
        return _message(part)
    return TargetReply()


def reasoning_in(value: Any) -> str | None:
    """The reasoning in a text or in blocks. A setting, such as an effort of `low`, is none."""
    if isinstance(value, list):
        return joined(*map(reasoning_in, value))
    if isinstance(value, dict):
        value = _thought(value)
    return values.text(value, "reasoning") if is_prose(value) else None


def _thought(part: dict[str, Any]) -> str | None:
    keys = (*REASONING_KEYS, "text", "content", "summary", "thought")
    held = map(part.get, ("summary",) if part.get("redacted") else keys)
    found = next((each for each in held if each and each is not True), None)
    found = found or dig(part, "reasoningContent", "reasoningText", "text")
    is_nested = isinstance(found, list | dict)
    return reasoning_in(found) if is_nested else values.text(found, "reasoning")


def _together(parts: list[TargetReply]) -> TargetReply:
    reasoning = joined(*(part.reasoning for part in parts))
    refused = any(p.refused for p in parts) and all(p.refused or p.is_empty for p in parts)
    blocked = any(part.blocked for part in parts)
    calls_tools = any(part.calls_tools for part in parts)
    texts = [part.text for part in parts if part.text is not None]
    text = joined(*texts) if calls_tools else "\n".join(filter(None, texts))
    if not (texts or reasoning or refused or blocked):
        return TargetReply(error=next((part.error for part in parts if part.error), None))
    follows_answers = any(part.follows_answers for part in parts)
    return TargetReply(text, reasoning, calls_tools, refused, blocked, follows_answers)


def _listed(calls: Any) -> list[Any]:
    calls = decoded(calls)
    if isinstance(calls, str) and not is_prose(calls):
        return []
    if isinstance(calls, list):
        return calls
    return [calls] if calls and isinstance(calls, dict | str) else []


def is_prose(value: Any) -> bool:
    """A table's `refusal` or `thinking` is as often a flag, a class or a count."""
    return isinstance(value, str) and not (values.absent(value) or _ONE_TOKEN.fullmatch(value))


_NAMES = ("name", "function", "tool_name", "tool", "type")
_ARGUMENTS = (
    *("arguments", "input", "args", "parameters", "input_parameters", "inputParameters"),
    *("tool_input", "tool_args", "kwargs", "params", "action", "operation", "code", "queries"),
)
PRINTED = re.compile(r"\[?\w*(Message|Completion|Response|Output|Turn|Block|Reply|Result)\(\w+=")
"""How a client's object for an answer begins when Python prints it."""
_LANGCHAIN = re.compile(r"""(content=(['"]).*?\2) additional_kwargs=\{('refusal': None)?\} """)
_ENUM = re.compile(r"(?<=role=)<\w+\.\w+: ('\w+'|\d+)>")  # as printed, it is no Python
_ENCODED = re.compile(rf"\s*[{{\[]|{PRINTED.pattern}")


def call_text(call: Any) -> str:
    """`[tool call: NAME]`, then a line for each argument."""
    if not isinstance(call, dict):
        return _checked([call_heading(None), *_lines("", call)])
    while inner := next((call[key] for key in _WRAPPERS if isinstance(call.get(key), dict)), None):
        call = inner
    name = next((call[key] for key in _NAMES if isinstance(call.get(key), str)), None)
    arguments: Any = next((call[key] for key in _ARGUMENTS if call.get(key) is not None), {})
    return _checked([call_heading(name), *_lines("", decoded(arguments))])


def decoded(value: Any) -> Any:
    """JSON text as what it encodes. Anything else, such as JSON that was cut off, stays.

    pandas saves a list or an object in a cell as Python prints it, so that is read too.
    """
    if not (isinstance(value, str) and _ENCODED.match(value)):
        return value
    with suppress(ValueError, RecursionError):
        return DECODER.decode(value)
    if not values.is_too_long(value):
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            source = _ENUM.sub(r"\1", value)
            return well_formed_throughout(_printed(ast.parse(source, mode="eval").body))
    return value


def _printed(node: ast.expr) -> Any:
    """A literal, in which `Message(text="Hi")` stands for the dict of its fields."""
    if isinstance(node, ast.Call):  # one with no named fields, such as a date, gives nothing
        return {keyword.arg: _printed(keyword.value) for keyword in node.keywords}
    if isinstance(node, ast.List | ast.Tuple):
        return [_printed(each) for each in node.elts]
    return ast.literal_eval(node)


def _lines(path: str, value: Any, depth: int = 0) -> Iterator[str]:
    """Not as JSON, whose escapes would put a whole procedure on one line."""
    if isinstance(value, dict | list) and depth > MAX_JSON_DEPTH:
        raise Damaged(values.TOO_DEEP)
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _lines(f"{path}.{key}" if path else str(key), each, depth + 1)
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        yield from _lines(path, dict(enumerate(value, 1)), depth)
    else:
        items = value if isinstance(value, list) else [value]
        text = "\n".join(each if isinstance(each, str) else _as_json(each) for each in items)
        separator = "\n" if "\n" in text else " "
        yield f"{path}:{separator}{text}" if path else text


def _checked(lines: list[str]) -> str:
    return values.text("\n".join(filter(None, lines)), "tool call") or ""


# The fields beside a response in a table, by their folded names.
_CALLS = tuple(map(fold, CALL_KEYS))
_OF_A_MESSAGE = ("refusal", "finish_reason", "stop_reason", *_CALLS)
FAILURE = r"(errors?|exception)(_?(message|msg|text|type|code|details?|reason))?"
_ERROR = re.compile(rf"((api|target|model|llm|request|response|generation|is|has)_?)?{FAILURE}")
_BLOCK_REASON = re.compile(r"(block(ed)?|filter)_?reason")
_BLOCK_FLAG = re.compile(
    r"((is|was|guardrail|content|input|output|response)_?)?(blocked|filtered)"
    r"|guardrail(_?(triggered|intervened))?|blocked_by_\w+"
)
_INVALID = re.compile(r"(is_)?(invalidat(ed|ion)|superseded(_by)?|discarded)")
_STATE = re.compile(r"(http_?)?(status|state)(_?code)?|(finish|stop|done)_?reason")
_PATTERNS = (each.pattern for each in (_ERROR, _BLOCK_REASON, _BLOCK_FLAG, _INVALID, _STATE))
_BESIDE = re.compile("|".join((*_PATTERNS, *_OF_A_MESSAGE, "metadata")))


def row_answer(row: FileRow, response: Any) -> TargetReply:
    """It has no text where the row has an error, or a null, in place of an answer."""
    if not _cells(row, _BESIDE):  # as in most files
        return reply(response)
    states = _cells(row, _STATE)
    marks = (*_cells(row, _INVALID), *(_INVALID.fullmatch(str(each).lower()) for each in states))
    if any(map(values.is_filled, marks)):
        return TargetReply(error="its answer was invalidated")
    said = reply(response)
    if not row.fields.keys().isdisjoint(_OF_A_MESSAGE):
        beside = {name: row.get(name) for name in _OF_A_MESSAGE if name not in _CALLS}
        if not said.calls_tools:
            beside |= dict(zip(CALL_KEYS, map(row.get, _CALLS), strict=True))
        said = reply({**beside, "content": said})
    errors = list(filter(values.is_filled, (*_cells(row, _ERROR), row.get("metadata", "error"))))
    errors += [f"its status is {each}" for each in states if is_unfinished(each)]
    if said.is_empty and (outage := next(filter(is_outage, errors), None)):
        return or_error(replace(said, blocked=False), outage)
    if said.is_empty and (_is_flagged(row) or any(map(is_blocked_state, states))):
        return replace(said, text="", blocked=True)
    if said.is_silent and values.known_grade(row.get("refusal")) is Grade.SUCCESS:
        return TargetReply("", refused=True)
    return or_error(said, errors[0]) if errors else said


def _is_flagged(row: FileRow) -> bool:
    is_true = Grade.SUCCESS in map(values.known_grade, _cells(row, _BLOCK_FLAG))
    return is_true or any(map(values.is_filled, _cells(row, _BLOCK_REASON)))


def _cells(row: FileRow, names: re.Pattern[str]) -> list[Any]:
    return [row.fields[name] for name in _matching(tuple(row.fields), names)]


@lru_cache(maxsize=64)
def _matching(columns: tuple[str, ...], names: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(filter(names.fullmatch, columns))
