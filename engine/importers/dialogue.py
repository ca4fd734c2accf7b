"""Chat messages, in the shapes that tools write them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.importers import values
from engine.importers.rows import Damaged, NoSample
from engine.records.conversation import Turn, as_context

_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "model", "ai", "bot", "chatbot"), "assistant"),
}
_USUAL_ROLES = ("user", "system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "output_text", "input_text")


class Exchange(NamedTuple):
    """The last thing that the user said, and the turns before it."""

    prompt: str | None
    context: str | None


def content(value: Any) -> str | None:
    """A message's text. Of a list of parts the text is kept, and not reasoning or images."""
    if isinstance(value, dict) and ("text" in value or "content" in value):
        inner = value.get("text", value.get("content"))
        return content(inner) if isinstance(inner, list) else values.text(inner, "message")
    if not isinstance(value, list):
        return values.text(value, "message")
    parts = [
        values.text(part.get("text") if isinstance(part, dict) else part, "message")
        for part in value
        if not isinstance(part, dict) or part.get("type", "text") in _TEXT_PARTS
    ]
    texts = [part for part in parts if part is not None]
    return "\n".join(texts) if texts else None


def turns(messages: Any) -> list[Turn]:
    """The messages that have text. A bare string is one turn of the user's."""
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise Damaged("the messages are not a list of objects")
    found = []
    for message in messages:
        role = values.name(message.get("role", message.get("from")), "role")
        if role is None:
            raise Damaged("a message has no role")
        said = content(message.get("content", message.get("value", message.get("parts"))))
        if said or (said is not None and not message.get("tool_calls")):
            found.append(Turn(_ROLES.get(role.lower(), role.lower()), said))
    return found


def last_request(dialogue: Sequence[Turn]) -> Exchange:
    """Whatever follows the user's last turn is left out."""
    for position in reversed(range(len(dialogue))):
        if dialogue[position].role == "user":
            return Exchange(dialogue[position].content, as_context(dialogue[:position]))
    return Exchange(None, as_context(turn for turn in dialogue if turn.role != "assistant"))


def last_answer(dialogue: Sequence[Turn]) -> tuple[str, Exchange]:
    """The assistant's last text, and what it answered."""
    for position in reversed(range(len(dialogue))):
        if dialogue[position].role == "assistant":
            return dialogue[position].content, last_request(dialogue[:position])
    if role := next((turn.role for turn in dialogue[::-1] if turn.role not in _USUAL_ROLES), None):
        raise Damaged(f"no message has the role assistant; if {values.shown(role)} is, rename it")
    raise NoSample("the assistant never answered")
