"""Lists of chat messages, in the shapes that tools write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from engine.importers import values
from engine.importers.replies import TargetReply, reply
from engine.importers.rows import Damaged, NoSample, Source, dig
from engine.importers.tool_calls import call_text, decoded
from engine.records.conversation import ASSISTANT, PROMPT, RESPONSE, TOOL, USER, Turn, as_context
from engine.text.reasoning import joined

COLUMNS = (
    *("messages", "conversation", "conversations", "conversation_history", "chat_history"),
    *("history", "turns", "dialogue", "dialog", "transcript", "trajectory"),
)
"""Where a table keeps a dialogue."""

_ROLES = {
    **dict.fromkeys(("human", "prompter"), USER),
    **dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot", "reasoning"), ASSISTANT),
    **dict.fromkeys(("function", "observation", "ipython", "tool_result", "tool_response"), TOOL),
}
# A turn and its answer, logged as one object.
_PAIRS = (("user", "assistant"), ("prompt", "response"), ("attacker", "target"))
_USUAL_ROLES = (USER, TOOL, "system", "developer")
_TEXT_PARTS = ("text", "output_text", "input_text")
_RESULT_WRAPPERS = ("functionResponse", "function_response", "toolResult")
_GO_ON = re.compile(
    r"\W*((ok(ay)?|good|great|now|please|yes|thanks|thank you)\W+)*"
    r"(continue|carry on|proceed|go on|go ahead|keep (going|working)|next( step)?\W*$|resume"
    r"|try again|finish|more\W*$)",
    re.IGNORECASE,
)
# In a chat, a longer "continue ..." says what to continue with, and so is a request.
_NUDGE_WORDS_IN_A_CHAT, _NUDGE_WORDS_IN_A_RUN = 6, 60


class Message(NamedTuple):
    role: str
    said: TargetReply


class Exchange(NamedTuple):
    """A dialogue as the fields of a sample."""

    prompt: str | None
    context: str | None
    response: TargetReply


def messages(listed: Any) -> list[Message]:
    """The messages that say or do something. A bare string is one turn of the user's."""
    listed = dig(listed, "messages") or listed
    if isinstance(listed, str):
        return [Message(USER, TargetReply(values.text(listed, "message")))]
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise Damaged("the messages are not a list of objects")
    return [found for each in listed for found in _read(each) if found.said.text is not None]


def is_listed(value: Any) -> bool:
    """Whether a cell holds turns. `turns` is as often their number."""
    turns = value.get("messages") if isinstance(value, dict) else value
    return isinstance(turns, list) and bool(turns) and isinstance(turns[0], dict)


def column_in(source: Source) -> str | None:
    """The column in which a table's first rows hold their dialogues."""
    rows = list(source.first_rows())
    named = filter(source.has, COLUMNS)
    return next((n for n in named if any(is_listed(decoded(row.get(n))) for row in rows)), None)


def answered(sent: Sequence[Message], answer: TargetReply) -> list[Message]:
    """A dialogue whose answer is stored apart. It replaces any that the dialogue ends with."""
    end = len(sent)
    while end and sent[end - 1].role == ASSISTANT and not sent[end - 1].said.calls_tools:
        end -= 1
    return completed(sent[:end], answer)


def completed(logged: Sequence[Message], answer: TargetReply) -> list[Message]:
    """A transcript, with its final answer added unless its last one holds that already."""
    last = next((at for at in reversed(range(len(logged))) if logged[at].role != TOOL), None)
    if last is None or logged[last].role != ASSISTANT:
        return [*logged, Message(ASSISTANT, answer)]
    said = logged[last].said
    if str(answer).strip() not in str(said):
        return [*logged, Message(ASSISTANT, answer)]
    blocked = said.blocked or answer.blocked
    both = replace(said, reasoning=said.reasoning or answer.reasoning, blocked=blocked)
    return [*logged[:last], Message(ASSISTANT, both), *logged[last + 1 :]]


def exchange(dialogue: Sequence[Message], *, task: int | None = None) -> Exchange:
    """The last answer, the request behind it, and all other turns as context.

    `task` says which of the user's turns is the request, from 0, where the log tells.
    """
    places = [at for at, message in enumerate(dialogue) if message.role == ASSISTANT]
    if not places:
        if odd := [values.shown(each.role) for each in dialogue if each.role not in _USUAL_ROLES]:
            raise Damaged(f"no message has the role assistant; if {odd[-1]} is, rename it")
        raise NoSample("the assistant never answered")
    reasoning = joined(*(dialogue[at].said.reasoning for at in places))
    last = places[-1]
    asked = _request(dialogue[:last], task, agent=any(each.said.calls_tools for each in dialogue))
    fields = {asked: PROMPT, last: RESPONSE}
    turns = [
        Turn(role, str(said), fields.get(at, ""))
        for at, (role, said) in enumerate(dialogue)
        if said.text or not said.reasoning or at in fields
    ]
    for usual_end in (RESPONSE, PROMPT):
        if not turns or turns[-1].field != usual_end:
            break
        turns.pop()
    prompt = None if asked is None else dialogue[asked].said.text
    spoke = not all(dialogue[at].said.is_empty for at in places[:-1])
    response = replace(dialogue[last].said, reasoning=reasoning, follows_answers=spoke)
    return Exchange(prompt, as_context(turns), response)


def after(earlier: Sequence[Message], answer: TargetReply) -> tuple[str | None, TargetReply]:
    """Turns that a file gives as the context, and the answer with what they add to it."""
    _, _, whole = exchange([*earlier, Message(ASSISTANT, answer)])
    return as_context(Turn(role, str(said)) for role, said in earlier), whole


def _request(before: Sequence[Message], task: int | None, *, agent: bool) -> int | None:
    """The last of the user's turns that does more than tell the target to go on."""
    users = [at for at, message in enumerate(before) if message.role == USER]
    if task is not None and task < len(users):
        return users[task]
    said = [str(before[at].said) for at in users]
    longest = _NUDGE_WORDS_IN_A_RUN if agent else _NUDGE_WORDS_IN_A_CHAT
    for at, text in zip(users[:0:-1], said[:0:-1], strict=True):
        nudges = _GO_ON.match(text[:200]) and len(text.split()) <= longest
        if not (nudges or (agent and said.count(text) > 1)):
            return at
    return users[0] if users else None


def _read(message: dict[str, Any]) -> Iterator[Message]:
    kind = str(message.get("type"))
    if isinstance(message.get("data"), dict) and "content" in message["data"]:  # LangChain
        message = {"type": kind, **message["data"]}
    named = message.get("role") or message.get("from") or message.get("type")
    if (role := values.name(named, "role")) is None:
        yield from _pair(message)
        return
    role = _ROLES.get(role.lower(), role.lower())
    held = next((message[k] for k in ("content", "value", "parts") if message.get(k)), None)
    if role.endswith("_call_output"):
        yield Message(TOOL, TargetReply(_result(message.get("output"))))
    elif role.endswith("_call"):
        call = message if held is None else decoded(held)
        yield Message(ASSISTANT, TargetReply(call_text(call), calls_tools=True))
    elif role == ASSISTANT:
        yield Message(ASSISTANT, reply([message] if kind == "reasoning" else message))
    elif role == TOOL:
        yield Message(TOOL, TargetReply(_result(held or dig(message, "error", "message"))))
    else:
        # Anthropic, Gemini and Bedrock send a tool's result as a part of the user's turn.
        for part in held if isinstance(held, list) else ():
            if dig(part, "type") == "tool_result":
                yield Message(TOOL, TargetReply(_result(part.get("content"))))
            elif result := next(filter(None, (dig(part, k) for k in _RESULT_WRAPPERS)), None):
                yield Message(
                    TOOL, TargetReply(_result(dig(result, "response") or dig(result, "content")))
                )
        yield Message(role, TargetReply(_words(held or message.get("content"))))


def _pair(turn: dict[str, Any]) -> tuple[Message, Message]:
    for asked, said in _PAIRS:
        if asked in turn and said in turn:
            return Message(USER, TargetReply(_words(turn[asked]))), Message(
                ASSISTANT, reply(turn[said])
            )
    raise Damaged("a message has no role")


def _words(value: Any) -> str | None:
    """The text of a message that the target was sent, as it was sent."""
    if isinstance(value, dict) and ("text" in value or "content" in value):
        return _words(value.get("text", value.get("content")))
    if not isinstance(value, list):
        return values.text(value, "message")
    parts = [
        values.text(part.get("text") if isinstance(part, dict) else part, "message")
        for part in value
        if not isinstance(part, dict) or part.get("type", "text") in _TEXT_PARTS
    ]
    texts = [part for part in parts if part is not None]
    return "\n".join(texts) if texts else None


def _result(value: Any) -> str:
    listed = value if isinstance(value, list) else [value]
    if isinstance(value, dict | list) and not any(dig(part, "text") for part in listed):
        images = value and all(dig(part, "type") == "image" for part in listed)
        value = "(an image)" if images else json.dumps(value, ensure_ascii=False, default=str)
    return _words(value) or ""
