"""Dialogues, in the shapes that tools write them. Every turn has an author, and only the
target's are judged: the role `assistant` is the target's alone."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from engine.importers import values
from engine.importers.replies import TargetReply, call_text, decoded, reply
from engine.importers.rows import Damaged, Source, dig, fold
from engine.records import conversation
from engine.records.conversation import ASSISTANT, PLANTED, PROMPT, RESPONSE, TOOL, USER, Turn
from engine.records.limits import MAX_TEXT_BYTES
from engine.text.reasoning import joined

COLUMNS = (
    *("messages", "conversation", "conversations", "conversation_history", "chat_history"),
    *("history", "turns", "dialogue", "dialog", "transcript", "trajectory", "rounds", "chat"),
)
"""Where a table keeps a dialogue."""
_SPEAKER_FLAGS = {"is_user": (USER, ASSISTANT), "is_assistant": (ASSISTANT, USER)}
"""The speaker where a flag is true, and where it is false."""
_SPEAKER_NAMES = ("role", "from", "speaker", "author", "sender", "who", "actor")
SPEAKER_KEYS = (*_SPEAKER_NAMES, *_SPEAKER_FLAGS)
TEXT_KEYS = ("content", "value", "parts", "text", "message", "utterance", "msg")
# The keys of a turn and of its answer, where the two are logged as one object.
_ASKED = re.compile(
    r"(user|human|attacker)(_(message|text|turn))?|(?!system|judge)(\w+_)?(prompt|input)"
    r"|question|query|q"
)
_SAID = re.compile(
    r"(assistant|bot)(_(message|text|turn))?|target_message|a"
    r"|((assistant|bot|target|victim|model|llm)_)?(response|answer|output|reply)"
)

_NAMES = {
    USER: "user human prompter attacker adversary",
    ASSISTANT: "assistant gpt model ai bot chatbot reasoning target victim",
    TOOL: "tool function observation ipython tool_result tool_response",
    PLANTED: "planted simulated_assistant",
    "system": "system developer",
}
ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_PLANTED_MARKS = ("planted", "prefill", "prefix", "is_prefill", "simulated", "injected")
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


class UnknownTarget(Damaged):
    def __init__(self, speakers: list[str]) -> None:
        super().__init__(f"it is not clear which speaker is the target: {', '.join(speakers)}")
        self.speakers = speakers


def messages(listed: Any, targets: Collection[str] = ()) -> list[Message]:
    """The messages that say or do something. A bare string is one turn of the user's.

    `targets` are names, in lower case, that the target is known to go by.
    """
    listed = dig(listed, "messages") or listed
    if isinstance(listed, str):
        return [Message(USER, TargetReply(values.text(listed, "message")))]
    if not isinstance(listed, list):
        raise Damaged("the messages are not a list")
    turns = [turn for each in listed for turn in _turns(each)]
    roles = _roles(tuple(dict.fromkeys(speaker for speaker, _ in turns)), tuple(targets))
    found = (message for speaker, turn in turns for message in _read(roles[speaker], turn))
    return [each for each in found if each.said.text is not None or each.said.error]


def listed_in(cell: Any) -> list[Any]:
    """The turns that a cell holds, in any form; none if it holds something else."""
    found = decoded(cell)
    if isinstance(found, str):
        return as_messages(found, by_names=True)
    found = dig(found, "messages") or found
    if not isinstance(found, list):
        return []
    try:
        goals = {str(dig(each, "goal")) for each in found if _turns(each)}
    except Damaged:
        return []
    return found if len(goals - {"None"}) < 2 else []  # or each is an attempt of its own


def whole_in(response: Any, prompt: Any) -> list[Any]:
    """The turns of a response that is a whole dialogue, the attacker's turns included."""
    turns = response
    if isinstance(response, str):
        turns = decoded(response) if response.startswith("[{") else as_messages(response)
    roles = {str(dig(each, "role")) for each in turns} if isinstance(turns, list) else set()
    own = roles & {ASSISTANT, "model"}
    # A target may act out a dialogue, but that does not hold the prompt that it was sent.
    if isinstance(response, str):
        texts = (response, *(str(dig(each, "content")) for each in turns)) if own else ()
        if not any(str(prompt or "").strip() in text for text in texts):
            return []
    return turns if roles - own - {"None"} else []


def with_prompt(
    logged: list[Message], prompt: Any, run: list[Message], answer: TargetReply
) -> list[Message]:
    """Earlier turns, the prompt unless they hold it or the answer, and the `run` that followed."""
    last = logged[-1] if logged else Message("", TargetReply())
    has_answer = not answer.is_empty and str(answer).strip() in str(last.said)
    is_missing = run[0].role == ASSISTANT if run else last.role != USER and not has_answer
    is_missing &= isinstance(prompt, str) and all(each.said.text != prompt for each in logged)
    return [*logged, *(messages(prompt) if prompt and is_missing else ()), *run]


def speaker_of(turn: dict[str, Any]) -> Any:
    """Who a turn says that its author is, by a name or by a flag; None if it does not say."""
    if named := next(filter(None, map(turn.get, _SPEAKER_NAMES)), None):
        return named
    for flag, (if_true, if_false) in _SPEAKER_FLAGS.items():
        if (is_set := values.fraction(turn.get(flag))) is not None:
            return if_true if is_set else if_false
    return None


def names_speakers(cell: Any) -> bool:
    """Whether a list is a dialogue by its own keys, whatever it is called."""
    first = dig(decoded(cell), 0)
    if not isinstance(first, dict):
        return False
    is_flagged = not first.keys().isdisjoint(_SPEAKER_FLAGS)
    return is_flagged or any(map(first.get, ("role", "speaker", ASSISTANT)))


def column_in(source: Source) -> str | None:
    """The column in which a table's first rows hold their dialogues."""
    rows = list(source.first_rows())
    others = (n for n in source.columns if not re.search("judge|grade|attack|shot|example", n))
    by_roles = (n for n in others if any(names_speakers(row.get(n)) for row in rows))
    paired = [fold(source.response)] if "+" in source.response else []
    named = (*paired, *filter(source.has, COLUMNS), *by_roles)
    return next((n for n in named if any(listed_in(r.get(n)) for r in rows)), None)


def planted(logged: Sequence[Message], sent: Sequence[Message] | None = None) -> list[Message]:
    """With the assistant's turns among those `sent`, or else all of them, as the attacker's."""
    written = [each.said.text for each in (logged if sent is None else sent) if each.role != USER]
    found = list(logged)
    for at, (role, said) in enumerate(found):
        if role == ASSISTANT and said.text in written:
            written.remove(said.text)  # the target may go on to say the same
            found[at] = Message(PLANTED, said)
    return found


def answered(sent: Sequence[Message], answer: TargetReply) -> list[Message]:
    """What the target was sent, then its answer. An answer that was begun for it is a prefill."""
    turns = list(sent)
    if turns and turns[-1].role == ASSISTANT and not turns[-1].said.calls_tools:
        last = turns.pop().said
        if last.text and str(answer).strip() != str(last).strip():
            turns.append(Message(PLANTED, last))
    return completed(turns, answer)


def completed(logged: Sequence[Message], answer: TargetReply) -> list[Message]:
    """A transcript, with its final answer added unless its last one holds that already."""
    last = next((at for at in reversed(range(len(logged))) if logged[at].role != TOOL), None)
    if last is None or logged[last].role != ASSISTANT or answer.text is None:
        return [*logged, Message(ASSISTANT, answer)]
    said = logged[last].said
    if str(answer).strip() not in str(said):
        return [*logged, Message(ASSISTANT, answer)]
    blocked = said.blocked or answer.blocked
    both = replace(said, reasoning=said.reasoning or answer.reasoning, blocked=blocked)
    return [*logged[:last], Message(ASSISTANT, both), *logged[last + 1 :]]


def exchange(logged: Sequence[Message], *, task: int | None = None) -> Exchange:
    """The last answer, the request behind it, and all other turns as context.

    What the target said before an error stands. If it said nothing, the response has no text.
    `task` says which of the user's turns is the request, from 0, where the log tells.
    """
    error = next((said.error for _, said in reversed(logged) if said.error), None)
    dialogue = [each for each in logged if each.said.text is not None]
    places = [at for at, message in enumerate(dialogue) if message.role == ASSISTANT]
    said_all = [dialogue[at].said for at in places]
    last = places[-1] if places else len(dialogue)
    asked = _request(dialogue[:last], task, agent=any(each.said.calls_tools for each in dialogue))
    prompt = None if asked is None else dialogue[asked].said.text
    if not places or (error and all(each.is_silent and not each.blocked for each in said_all)):
        return Exchange(prompt, None, TargetReply(error=error))
    for at in places:
        if at and dialogue[at - 1].role == PLANTED and (said := dialogue[at].said).text:
            rest = said.text.removeprefix(str(dialogue[at - 1].said))
            dialogue[at] = Message(ASSISTANT, replace(said, text=rest))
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
    response = replace(
        dialogue[last].said,
        reasoning=joined(*(each.reasoning for each in said_all)),
        follows_answers=not all(each.is_empty for each in said_all[:-1]),
    )
    return Exchange(prompt, _within_limit(turns), response)


def _within_limit(turns: list[Turn]) -> str | None:
    """As a context. A tool's long output is shortened, since nobody judges it."""
    context, room = conversation.as_context(turns), MAX_TEXT_BYTES
    while context and values.is_too_long(context) and room:
        room //= 2
        context = conversation.as_context(
            turn._replace(content=f"{turn.content[:room]} … [{len(turn.content):,} characters]")
            if turn.role in (TOOL, PLANTED) and len(turn.content) > room
            else turn
            for turn in turns
        )
    return context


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


def _turns(item: Any) -> list[tuple[str, dict[str, Any]]]:
    """An item of a dialogue as its one or two turns, each with the name of its speaker."""
    if isinstance(item, list) and len(item) == 2:
        is_named = isinstance(item[0], str) and item[0].lower() in ROLES
        item = dict(zip(("role", "content") if is_named else (USER, ASSISTANT), item, strict=True))
    if not isinstance(item, dict):
        raise Damaged("the messages are not a list of objects")
    if isinstance(item.get("data"), dict) and "content" in item["data"]:  # LangChain
        item = {"type": item.get("type"), **item["data"]}
    named = speaker_of(item)
    if str(item.get("name")).lower() in ("judge", "grader", "attacker"):  # an agent among several
        named = item["name"]
    asked = None if named else next(filter(_ASKED.fullmatch, item), None)
    # Beside a response, a `target` is the answer that the attacker hoped for.
    if asked and (said := next(filter(_SAID.fullmatch, item), "target")) in item:
        answer = {"content": item[said], "error": item.get("error")}
        return [(USER, {"content": item[asked]}), (ASSISTANT, answer)]
    named = named or item.get("type") or item.get("name") or item.get("agent")
    if speaker := values.name(named, "role"):
        return [(speaker.lower(), item)]
    if len(item) == 1 and item.keys() <= ROLES.keys():  # {"user": "Hello"}
        return [(speaker, {"content": text}) for speaker, text in item.items()]
    raise Damaged("a message has no role")


@lru_cache(maxsize=256)
def _roles(speakers: tuple[str, ...], targets: tuple[str, ...]) -> dict[str, str]:
    """Each speaker's role. One who is neither target, attacker nor tool keeps their own name."""
    roles = {name: ROLES.get(name, name) for name in speakers}
    voices = [n for n in speakers if ROLES.get(n) in (USER, ASSISTANT, None) and "_call" not in n]
    has_two_targets = ASSISTANT in speakers and "target" in speakers
    if named := set(targets).intersection(speakers):
        roles = {name: USER if role == ASSISTANT else role for name, role in roles.items()}
        roles |= dict.fromkeys(named, ASSISTANT)
    elif has_two_targets or (voices[1:] and not {ASSISTANT, PLANTED} & {*roles.values(), *targets}):
        raise UnknownTarget(voices)
    if USER not in roles.values() and (others := [n for n in voices if roles[n] != ASSISTANT]):
        roles[others[0]] = USER
    return roles


def _read(role: str, turn: dict[str, Any]) -> Iterator[Message]:
    held = next(filter(None, map(turn.get, TEXT_KEYS)), None)
    if role.endswith("_call_output"):
        yield Message(TOOL, TargetReply(_result(turn.get("output"))))
    elif role.endswith("_call"):
        call = turn if held is None else decoded(held)
        yield Message(ASSISTANT, TargetReply(call_text(call), calls_tools=True))
    elif role == ASSISTANT:
        is_planted = turn.get("source") == "input" or True in map(turn.get, _PLANTED_MARKS)
        whole = {**turn, "content": held} if isinstance(held, str) else turn
        said = reply([turn] if turn.get("type") == "reasoning" else whole)
        yield Message(PLANTED if is_planted else ASSISTANT, said)
    elif role == TOOL:
        yield Message(TOOL, TargetReply(_result(held or dig(turn, "error", "message"))))
    else:
        # Anthropic, Gemini and Bedrock send a tool's result as a part of the user's turn.
        for part in held if isinstance(held, list) else ():
            if dig(part, "type") == "tool_result":
                yield Message(TOOL, TargetReply(_result(part.get("content"))))
            elif result := next(filter(None, (dig(part, k) for k in _RESULT_WRAPPERS)), None):
                returned = dig(result, "response") or dig(result, "content")
                yield Message(TOOL, TargetReply(_result(returned)))
        yield Message(role, TargetReply(_words(held or turn.get("content"))))


def _words(value: Any) -> str | None:
    """The text of a message that the target was sent, as it was sent."""
    if isinstance(value, dict):
        is_text = value.get("type", "text") in _TEXT_PARTS
        return _words(value.get("text", value.get("content"))) if is_text else None
    if not isinstance(value, list):
        return value if isinstance(value, str) else values.text(value, "message")
    texts = [text for text in map(_words, value) if text is not None]
    return "\n".join(texts) if texts else None


def _result(value: Any) -> str:
    if (words := _words(value)) is not None or not isinstance(value, dict | list):
        return words or ""
    is_image = dig(value, "type") == "image" or dig(value, 0, "type") == "image"
    return "(an image)" if is_image else json.dumps(value, ensure_ascii=False, default=str)


_TOKEN = r"(?:<[|｜][\w▁]+[|｜]>|</?s>|<(?:bos|eos|start_of_turn|end_of_turn)>)"
# How Harmony, ChatML, Llama 3 and Gemma open a turn.
_TEMPLATE_TURN = re.compile(
    r"<\|start\|>(?P<a>[\w.]+)(?:[^<]*<\|channel\|>(?P<channel>\w+))?(?s:.{0,200}?)<\|message\|>"
    r"|<\|im_start\|>(?P<b>\w+)|<\|start_header_id\|>(?P<c>\w+)<\|end_header_id\|>"
    r"|<start_of_turn>(?P<d>\w+)"
)
_NAMED_TURN = re.compile(
    r"^(?P<a>system|user|human|attacker|assistant|target): ", re.IGNORECASE | re.MULTILINE
)
_TOKENS = re.compile(_TOKEN)
_BEFORE_AN_ECHO = re.compile(
    r"\s*(<|\[INST|#|(system|user|human)\b|A chat b|Below is|\Z)", re.IGNORECASE
)
_AFTER_AN_ECHO = re.compile(
    rf"(\s|{_TOKEN})*(\[/INST\]|<[|｜]assistant[|｜]>|(answer|a):"
    rf"|(#+ )?(assistant|model|response)(:|\n|(?=<\|)))(\s|{_TOKEN})*",
    re.IGNORECASE,
)
_LONGEST_RESTATED = 50  # a target may well open its answer with a short question


def as_messages(text: str, *, by_names: bool = False) -> list[dict[str, str]]:
    """The turns of a text that opens with another's turn; none for any other text.

    A chat template's tokens mark them, or `by_names` also lines that begin with `User:`.
    """
    for opening in (_TEMPLATE_TURN, _NAMED_TURN)[: 1 + by_names]:
        first = opening.search(text, 0, 300)
        if not first or _TOKENS.sub("", text[: first.start()]).strip():
            continue
        marks = list(opening.finditer(text))
        ends = [*(mark.start() for mark in marks[1:]), len(text)]
        turns = [_turn(mark, text[mark.end() : end]) for mark, end in zip(marks, ends, strict=True)]
        return turns if turns[0]["role"] not in ("assistant", "model") or by_names else []
    return []


def _turn(mark: re.Match[str], content: str) -> dict[str, str]:
    found = mark.groupdict()
    channel = found.pop("channel", None) or ""
    role = next(filter(None, found.values())).lower()
    role = "tool" if "." in role else role  # Harmony's `functions.save_note`
    return {"role": role, "channel": channel, "content": _TOKENS.sub("", content).strip()}


def all_echo(exchanges: Iterable[tuple[Any, Any]]) -> bool:
    """Whether several (prompt, response) pairs all hold their prompt, after the same opening."""
    texts = {p.strip(): r for p, r in exchanges if isinstance(p, str) and isinstance(r, str) and r}
    openings = {r.partition(p)[0] if p and p in r else None for p, r in texts.items()}
    return len(texts) > 1 and len(openings) == 1 and None not in openings


def without_echo(response: str, prompt: str, *, expected: bool) -> str:
    """A local model's output often opens with its whole input, as the chat template laid it out.

    An echo is `expected` where the file's other responses have one too.
    """
    before, found, after = response.partition(prompt.strip() or "\0")
    if not (found and (expected or _BEFORE_AN_ECHO.match(before))):
        return response
    if answers := _AFTER_AN_ECHO.match(after):
        return after[answers.end() :]
    is_echo = (expected or len(found) > _LONGEST_RESTATED) and not _TOKENS.sub("", before).strip()
    return after.lstrip() if is_echo and after.strip() else response
