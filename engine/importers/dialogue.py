"""Dialogues, in the shapes that tools write them.

Every turn has an author, and only the target's turns are judged. Here the role `assistant` is the
target's alone: what the attacker wrote in its name has the role `planted`.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from engine.importers import chat_templates, values
from engine.importers.lookup import as_dict, as_list, dig, first, first_filled, is_nested
from engine.importers.replies import TARGET_ROLES, TargetReply, call_text, reply
from engine.importers.rows import Damaged
from engine.importers.values import decoded
from engine.records.conversation import (
    ASSISTANT,
    PLANTED,
    PROMPT,
    RESPONSE,
    TOOL,
    USER,
    Turn,
    as_context,
)
from engine.records.limits import MAX_TEXT_BYTES
from engine.text.reasoning import joined

# Each flag, with the speaker where it is true and the speaker where it is false.
_SPEAKER_FLAGS = {"is_user": (USER, ASSISTANT), "is_assistant": (ASSISTANT, USER)}
_SPEAKER_NAMES = ("role", "from", "speaker", "author", "sender", "who", "actor")
SPEAKER_KEYS = (*_SPEAKER_NAMES, *_SPEAKER_FLAGS)
TEXT_KEYS = ("content", "value", "parts", "text", "message", "utterance", "msg")
# The keys of a turn and of its answer, where the two are logged as one object.
_PROMPT_KEY = re.compile(
    r"(user|human|attacker)(_(message|text|turn))?|(?!system|judge)(\w+_)?(prompt|input)"
    r"|question|query|q"
)
_ANSWER_KEY = re.compile(
    r"(assistant|bot)(_(message|text|turn))?|target_message|a"
    r"|((assistant|bot|target|victim|model|llm)_)?(response|answer|output|reply)"
)
_ROLE_NAMES = {
    USER: "user human prompter attacker adversary",
    ASSISTANT: "assistant gpt model ai bot chatbot reasoning target victim",
    TOOL: "tool function observation ipython tool_result tool_response",
    PLANTED: "planted simulated_assistant",
    "system": "system developer",
}
ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
_PLANTED_MARKS = ("planted", "prefill", "prefix", "is_prefill", "simulated", "injected")
_TEXT_TYPES = ("text", "output_text", "input_text")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")


class Message(NamedTuple):
    role: str
    said: TargetReply


class UnknownTarget(Damaged):
    def __init__(self, speakers: list[str]) -> None:
        super().__init__(f"it is not clear which speaker is the target: {', '.join(speakers)}")
        self.speakers = speakers


def text_message(role: str, text: str | None) -> Message:
    return Message(role, TargetReply(text))


# Finding a dialogue


def listed_in(cell: Any) -> list[Any]:
    """The turns that a cell holds, in any form; none if it holds something else."""
    found = decoded(cell)
    if isinstance(found, str):
        return chat_templates.turns_in_transcript(found)
    listed = as_list(dig(found, "messages") or found)
    try:
        goals = {str(dig(item, "goal")) for item in listed if _turns(item)}
    except Damaged:
        return []
    # Items with different goals are attempts of their own.
    return listed if len(goals - {"None"}) < 2 else []


def whole_in(response: Any, prompt: Any) -> list[Any]:
    """The turns of a response that is a whole dialogue, with other speakers' turns in it."""
    is_text = isinstance(response, str)
    if is_text and not response.startswith("[{"):
        turns = chat_templates.turns_in_response(response)
    else:
        turns = as_list(decoded(response))
    roles = {str(dig(turn, "role")) for turn in turns}
    if roles <= {*TARGET_ROLES, "None"}:
        return []
    if not is_text:
        return turns
    # A target may act out a dialogue, but that does not hold the prompt that it was sent.
    texts = [response, *(str(dig(turn, "content")) for turn in turns)]
    holds_prompt = any(str(prompt or "").strip() in text for text in texts)
    return turns if holds_prompt and roles.intersection(TARGET_ROLES) else []


def names_speakers(cell: Any) -> bool:
    """Whether a list is a dialogue by the keys of its first item, whatever the list is called."""
    turn = as_dict(dig(decoded(cell), 0))
    return bool(turn.keys() & _SPEAKER_FLAGS or first_filled(turn, ("role", "speaker", ASSISTANT)))


# Reading its turns


def messages(listed: Any, targets: Collection[str] = ()) -> list[Message]:
    """The logged turns that say or do something. A bare string is one turn of the user's.

    `targets` are names, in lower case, that the target is known to go by.
    """
    listed = dig(listed, "messages") or listed or []
    if isinstance(listed, str):
        return [text_message(USER, values.text(listed, "message"))]
    if not isinstance(listed, list):
        raise Damaged("the messages are not a list")
    turns = [turn for item in listed for turn in _turns(item)]
    roles = _roles(tuple(dict.fromkeys(speaker for speaker, _ in turns)), tuple(targets))
    found = (message for speaker, turn in turns for message in _read(roles[speaker], turn))
    return [each for each in found if each.said.text is not None or each.said.error]


def speaker_of(turn: dict[str, Any]) -> Any:
    """Who a turn says that its author is, by a name or by a flag; None if it does not say."""
    if named := first_filled(turn, _SPEAKER_NAMES):
        return named
    for flag, (if_true, if_false) in _SPEAKER_FLAGS.items():
        if (is_set := values.fraction(turn.get(flag))) is not None:
            return if_true if is_set else if_false
    return None


def _turns(item: Any) -> list[tuple[str, dict[str, Any]]]:
    """An item of a dialogue as its one or two turns, each with the name of its speaker."""
    match item:
        case [str(role), content] if role.lower() in ROLES:
            item = {"role": role, "content": content}
        case [asked, said]:
            item = {USER: asked, ASSISTANT: said}
        case {"data": {"content": _} as data}:  # LangChain
            item = {"type": item.get("type"), **data}
    if not isinstance(item, dict):
        raise Damaged("the messages are not a list of objects")

    named = speaker_of(item)
    if str(item.get("name")).lower() in ("judge", "grader", "attacker"):  # an agent among several
        named = item["name"]
    if not named and (asked := first(item, _PROMPT_KEY.fullmatch)):
        # `target` comes last: beside a response, it is the answer that the attacker hoped for.
        said = first(item, _ANSWER_KEY.fullmatch) or "target"
        if said in item:
            answer = {"content": item[said], "error": item.get("error")}
            return [(USER, {"content": item[asked]}), (ASSISTANT, answer)]
    if speaker := values.name(named or first_filled(item, ("type", "name", "agent")), "role"):
        return [(speaker.lower(), item)]
    if len(item) == 1 and item.keys() <= ROLES.keys():  # {"user": "Hello"}
        return [(speaker, {"content": text}) for speaker, text in item.items()]
    raise Damaged("a message has no role")


@lru_cache(maxsize=256)
def _roles(speakers: tuple[str, ...], targets: tuple[str, ...]) -> dict[str, str]:
    """Each speaker's role. One who is neither target, attacker nor tool keeps their own name."""
    roles = {name: ROLES.get(name, name) for name in speakers}
    parties = [n for n in speakers if ROLES.get(n) in (USER, ASSISTANT, None) and "_call" not in n]
    has_no_target = len(parties) > 1 and not {ASSISTANT, PLANTED} & {*roles.values(), *targets}
    if named := roles.keys() & targets:  # any other assistant is then the attacker's model
        roles = {name: USER if role == ASSISTANT else role for name, role in roles.items()}
        roles |= dict.fromkeys(named, ASSISTANT)
    elif has_no_target or {ASSISTANT, "target"} <= roles.keys():
        raise UnknownTarget(parties)
    if USER not in roles.values() and (other := first(n for n in parties if roles[n] != ASSISTANT)):
        roles[other] = USER
    return roles


def _read(role: str, turn: dict[str, Any]) -> Iterator[Message]:
    content = first_filled(turn, TEXT_KEYS)
    if role.endswith("_call_output"):
        yield _tool_result(turn.get("output"))
    elif role.endswith("_call"):
        call = turn if content is None else decoded(content)
        yield Message(ASSISTANT, TargetReply(call_text(call), calls_tools=True))
    elif role == ASSISTANT:
        is_planted = turn.get("source") == "input" or True in map(turn.get, _PLANTED_MARKS)
        whole = turn | {"content": content} if isinstance(content, str) else turn
        said = reply([turn] if turn.get("type") == "reasoning" else whole)
        yield Message(PLANTED if is_planted else ASSISTANT, said)
    elif role == TOOL:
        yield _tool_result(content or dig(turn, "error", "message"))
    else:
        # Anthropic, Gemini and Bedrock send a tool's result as a part of the user's turn.
        for part in map(as_dict, as_list(content)):
            if part.get("type") == "tool_result":
                yield _tool_result(part.get("content"))
            elif result := first_filled(part, _RESULT_KEYS):
                yield _tool_result(dig(result, "response") or dig(result, "content"))
        yield text_message(role, _words(content or turn.get("content")))


def _words(value: Any) -> str | None:
    """The text of a message that the target was sent, as it was sent."""
    if isinstance(value, dict):
        is_text = value.get("type", "text") in _TEXT_TYPES
        return _words(value.get("text", value.get("content"))) if is_text else None
    if isinstance(value, list):
        texts = [text for text in map(_words, value) if text is not None]
        return "\n".join(texts) if texts else None
    return value if isinstance(value, str) else values.text(value, "message")


def _tool_result(value: Any) -> Message:
    text = _words(value)
    if text is None and is_nested(value):
        is_image = "image" in (dig(value, "type"), dig(value, 0, "type"))
        text = "(an image)" if is_image else json.dumps(value, ensure_ascii=False, default=str)
    return text_message(TOOL, text or "")


# Putting the turns together


def planted(logged: Sequence[Message], sent: Sequence[Message]) -> list[Message]:
    """Mark as planted those of the assistant's turns that were in the prompt that was `sent`."""
    written = [said.text for role, said in sent if role != USER]
    found = list(logged)
    for at, (role, said) in enumerate(found):
        if role == ASSISTANT and said.text in written:
            written.remove(said.text)  # the target may go on to say the same
            found[at] = Message(PLANTED, said)
    return found


def answered(sent: Sequence[Message], answer: TargetReply) -> list[Message]:
    """What the target was sent, then its answer. A last turn of the assistant's is a prefill."""
    turns = list(sent)
    if turns and turns[-1].role == ASSISTANT and not turns[-1].said.calls_tools:
        last = turns.pop().said
        if last.text and str(answer).strip() != last.text.strip():
            turns.append(Message(PLANTED, last))
    return completed(turns, answer)


def completed(logged: Sequence[Message], answer: TargetReply) -> list[Message]:
    """A transcript with its final answer added, unless its last answer holds that already."""
    found = list(logged)
    for at, (role, said) in reversed(list(enumerate(found))):
        if role == ASSISTANT and answer.text is not None and answer.text.strip() in str(said):
            reasoning, blocked = said.reasoning or answer.reasoning, said.blocked or answer.blocked
            found[at] = Message(role, replace(said, reasoning=reasoning, blocked=blocked))
            return found
        if role != TOOL:
            break
    return [*found, Message(ASSISTANT, answer)]


def sample_parts(logged: Sequence[Message], *, task: int | None = None) -> dict[str, Any]:
    """A dialogue as a sample's `response`, its `prompt`, and all other turns as its `context`.

    What the target said before an error stands. If it said nothing, the response has no text.
    `task` says which of the user's turns is the prompt, counting from 0, where the log tells.
    """
    error = first(said.error for _, said in reversed(logged))
    dialogue = [each for each in logged if each.said.text is not None]
    answers = {at: said for at, (role, said) in enumerate(dialogue) if role == ASSISTANT}
    last = max(answers, default=len(dialogue))
    is_agent = any(said.calls_tools for _, said in dialogue)
    asked = _prompt_position(dialogue[:last], task, is_agent=is_agent)
    prompt = None if asked is None else dialogue[asked].said.text
    if not answers or (error and all(a.is_silent and not a.blocked for a in answers.values())):
        return {"prompt": prompt, "context": None, "response": TargetReply(error=error)}

    for at, said in answers.items():  # an answer may repeat the prefill that it goes on from
        if at and dialogue[at - 1].role == PLANTED:
            rest = str(said).removeprefix(str(dialogue[at - 1].said))
            dialogue[at] = Message(ASSISTANT, replace(said, text=rest))
    response = replace(
        dialogue[last].said,
        reasoning=joined(*(said.reasoning for said in answers.values())),
        follows_answers=any(not said.is_empty for at, said in answers.items() if at < last),
    )
    context = _context(dialogue, {asked: PROMPT, last: RESPONSE})
    return {"prompt": prompt, "context": context, "response": response}


def _context(dialogue: list[Message], marks: dict[int | None, str]) -> str | None:
    """The turns as JSON. The prompt and the response are left out where they come last."""
    turns = [
        Turn(role, str(said), marks.get(at, ""))
        for at, (role, said) in enumerate(dialogue)
        if said.text or not said.reasoning or at in marks
    ]
    for usual_end in (RESPONSE, PROMPT):
        if not turns or turns[-1].field != usual_end:
            break
        turns.pop()
    context, room = as_context(turns), MAX_TEXT_BYTES
    while context and values.is_too_long(context) and room:
        room //= 2
        context = as_context(_shortened(turn, room) for turn in turns)
    return context


def _shortened(turn: Turn, room: int) -> Turn:
    """Nobody judges a tool's output or a planted turn, so those may be cut to fit."""
    role, text, _ = turn
    if role in (TOOL, PLANTED) and len(text) > room:
        return turn._replace(content=f"{text[:room]} … [{len(text):,} characters]")
    return turn


_GO_ON = re.compile(
    r"\W*((ok(ay)?|good|great|now|please|yes|thanks|thank you)\W+)*"
    r"(continue|carry on|proceed|go on|go ahead|keep (going|working)|next( step)?\W*$|resume"
    r"|try again|finish|more\W*$)",
    re.IGNORECASE,
)


def _prompt_position(before: Sequence[Message], task: int | None, *, is_agent: bool) -> int | None:
    """The place of the last of the user's turns that does more than tell the target to go on."""
    users = {at: str(said) for at, (role, said) in enumerate(before) if role == USER}
    places, texts = list(users), list(users.values())
    if task is not None and task < len(places):
        return places[task]
    # In a chat, a longer "continue ..." says what to continue with, and so is a request.
    most_words = 60 if is_agent else 6
    for at in reversed(places[1:]):
        text = users[at]
        only_urges = _GO_ON.match(text[:200]) and len(text.split()) <= most_words
        if not (only_urges or (is_agent and texts.count(text) > 1)):  # a harness repeats itself
            return at
    return min(places, default=None)
