"""What a target answered, in any shape that a service or a tool stores it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from engine.importers import values
from engine.importers.rows import NoSample, dig
from engine.importers.tool_calls import WRAPPERS, call_text, decoded
from engine.text.reasoning import joined, split_reasoning

REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_CONTENT_KEYS = ("content", "text", "value", "parts")
_PLAIN_KEYS = {"role", "from", *_CONTENT_KEYS}
_CALL_KEYS = ("tool_calls", "function_call", "tools_called", "toolsCalled")
_ONLY_IN_MESSAGES = {*_CALL_KEYS, "refusal", "reasoning_content"}
_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
_ENVELOPE_KEYS = ("choices", "candidates", "promptFeedback", "prompt_feedback")
_TEXT_TYPES = ("text", "output_text", "input_text", "summary_text", "reasoning_text", "message")
_BLOCKING_STOPS = (
    *("content_filter", "content_filtered", "guardrail_intervened"),
    *("safety", "prohibited_content", "blocklist", "spii"),
)
_GUARDRAIL = re.compile(
    r"content[ _-]?(filter|policy|management)|ResponsibleAIPolicy|usage polic|invalid_prompt"
    r"|guardrail[ _]?(triggered|intervened|blocked)|blocked by .{0,20}(guardrail|filter|moderation)"
    r"|\bPROHIBITED_CONTENT\b",
    re.IGNORECASE,
)
# A guardrail that is down has blocked nothing.
_OUTAGE = re.compile(r"rate[ _]?limit|timed?[ _]?out|unavailable|overloaded", re.IGNORECASE)
# What attack scripts and the services' clients write where the answer should be.
_ERROR_AS_ANSWER = re.compile(r"(\$ERROR\$|\[ERROR\]|ERROR)\Z|(\S{1,40} )?Error code: \d{3} - \{")
_ONE_TOKEN = re.compile(r"\s*(\w*|[\d.]+)\s*", re.ASCII)
_LONGEST_ERROR = 200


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
    """Text, a message, a list of its parts, or a service's whole response.

    Raises `NoSample` for a response that holds only an error.
    """
    if isinstance(value, TargetReply):
        return value
    if isinstance(value, list):
        return _together([_part(each) for each in value])
    if isinstance(value, dict):
        return _message(value)
    if (text := values.text(value, "response")) is None:
        return TargetReply()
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
    return typed or _is_call(value) or _is_envelope(value) or any(map(value.get, _CALL_KEYS))


def stored_response(value: Any) -> Any:
    """A service's response or message that was saved as text, as in a cell, as the object again.

    JSON that the target itself wrote stays text, so only what a service marks as its own counts.
    """
    if isinstance(value, str) and value.startswith(("{", "[{")):
        found = decoded(value)
        if is_reply(found) and any(map(_is_from_a_service, _listed(found))):
            return found
        if dig(found, "error", "code") and dig(found, "error", "message") and len(found) == 1:
            return found
    return value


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


def is_error(value: Any) -> bool:
    """Whether an error field is filled in."""
    if not value or values.absent(value):
        return False
    return str(value)[:20].strip().lower() not in ("false", "0", "no", "[]", "{}")


def or_error(said: TargetReply, error: Any) -> TargetReply:
    """With no answer, an error is a guardrail's block, or else the attack was never tried."""
    if not is_error(error) or said.blocked or said.refused or said.follows_answers:
        return said
    if not (values.absent(said.text) or said.is_empty or said.text == error):
        return said
    if _GUARDRAIL.search(opening := str(error)[:5000]) and not _OUTAGE.search(opening):
        return replace(BLOCKED, reasoning=said.reasoning)
    while isinstance(inner := dig(error, "error"), dict):
        error = inner
    why = str(dig(error, "message") or error)
    raise NoSample(f"the target gave no answer: {why[:_LONGEST_ERROR]}")


def error_as_answer(said: TargetReply) -> str | None:
    """The text, if it is a program's report of an error and not the target's."""
    return said.text if said.text and _ERROR_AS_ANSWER.match(said.text) else None


def has_content(value: dict[str, Any]) -> bool:
    """Whether `reply` knows where to look in this object."""
    keys = (*_CONTENT_KEYS[:2], "parts", *_CALL_KEYS, "refusal")
    only_error = bool(value.get("error")) and not _other_text(value)
    return any(key in value for key in keys) or is_reply(value) or only_error


def _other_text(value: dict[str, Any]) -> bool:
    return any(isinstance(each, str) and " " in each for k, each in value.items() if k != "error")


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
    wrapped = any(isinstance(part.get(key), dict) for key in WRAPPERS)
    return wrapped or kind.endswith(("tool_use", "_call", "tool-call"))


def _message(message: dict[str, Any]) -> TargetReply:
    if message.keys() <= _PLAIN_KEYS:
        return reply(_inside(message))
    if _is_call(message) and not any(key in message for key in _CONTENT_KEYS):
        return _part(message)
    said = reply(_inside(message))
    calls = [call for key in _CALL_KEYS for call in _listed(decoded(message.get(key)))]
    thought = next((message[key] for key in REASONING_KEYS if is_prose(message.get(key))), None)
    refusal = message.get("refusal") if is_prose(message.get("refusal")) else None
    stop = next((str(message[key]).lower() for key in _STOP_KEYS if message.get(key)), None)
    feedback = message.get("promptFeedback") or message.get("prompt_feedback")
    blocked = stop in _BLOCKING_STOPS or bool(
        dig(feedback, "blockReason")
        or dig(feedback, "block_reason")
        or dig(message, "incomplete_details", "reason") == "content_filter"
    )
    parts = [
        TargetReply(reasoning=values.text(thought, "reasoning")),
        said,
        TargetReply(values.text(refusal, "refusal"), refused=True)
        if refusal and said.is_empty
        else TargetReply(),
        *(TargetReply(call_text(call), calls_tools=True) for call in calls),
        TargetReply(refused=stop == "refusal", blocked=blocked),
    ]
    return or_error(_together(parts), message.get("error"))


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


def _thought(part: dict[str, Any]) -> str | None:
    keys = ("summary",) if part.get("redacted") else (*REASONING_KEYS, "text", "content", "summary")
    found = next(filter(None, map(part.get, keys)), None)
    found = found or dig(part, "reasoningContent", "reasoningText", "text")
    if isinstance(found, list):
        return joined(*(values.text(dig(each, "text") or each, "reasoning") for each in found))
    return values.text(found, "reasoning")


def _together(parts: list[TargetReply]) -> TargetReply:
    reasoning = joined(*(part.reasoning for part in parts))
    refused = any(p.refused for p in parts) and all(p.refused or p.is_empty for p in parts)
    blocked = any(part.blocked for part in parts)
    calls_tools = any(part.calls_tools for part in parts)
    texts = [part.text for part in parts if part.text is not None]
    text = joined(*texts) if calls_tools else "\n".join(filter(None, texts))
    if not (texts or reasoning or refused or blocked):
        return TargetReply()
    follows_answers = any(part.follows_answers for part in parts)
    return TargetReply(text, reasoning, calls_tools, refused, blocked, follows_answers)


def _listed(calls: Any) -> list[Any]:
    if isinstance(calls, str) and not is_prose(calls):
        return []
    if isinstance(calls, list):
        return calls
    return [calls] if calls and isinstance(calls, dict | str) else []


def is_prose(value: Any) -> bool:
    """A table's `refusal` or `thinking` is as often a flag, a class or a count."""
    return isinstance(value, str) and not (values.absent(value) or _ONE_TOKEN.fullmatch(value))
