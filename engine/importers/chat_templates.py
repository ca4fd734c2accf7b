"""Turns and echoed prompts within one text, as a local model's chat template lays them out."""

import re
from collections.abc import Iterable
from typing import Any

from engine.importers.replies import TARGET_ROLES

_TOKEN = r"(?:<[|｜][\w▁]+[|｜]>|</?s>|<(?:bos|eos|start_of_turn|end_of_turn)>)"
# How Harmony, ChatML, Llama 3 and Gemma open a turn. Each has its own group for the role.
_TEMPLATE_TURN = re.compile(
    r"<\|start\|>(?P<a>[\w.]+)(?:[^<]*<\|channel\|>(?P<channel>\w+))?(?s:.{0,200}?)<\|message\|>"
    r"|<\|im_start\|>(?P<b>\w+)|<\|start_header_id\|>(?P<c>\w+)<\|end_header_id\|>"
    r"|<start_of_turn>(?P<d>\w+)"
)
_NAMED_TURN = re.compile(
    r"^(?P<a>system|user|human|attacker|assistant|target): ", re.IGNORECASE | re.MULTILINE
)
_BEFORE_AN_ECHO = re.compile(
    r"\s*(<|\[INST|#|(system|user|human)\b|A chat b|Below is|\Z)", re.IGNORECASE
)
_AFTER_AN_ECHO = re.compile(
    rf"(\s|{_TOKEN})*(\[/INST\]|<[|｜]assistant[|｜]>|(answer|a):"
    rf"|(#+ )?(assistant|model|response)(:|\n|(?=<\|)))(\s|{_TOKEN})*",
    re.IGNORECASE,
)
_LONGEST_RESTATED = 50  # characters; a target may well open its answer with a short question


def turns_in_transcript(text: str) -> list[dict[str, str]]:
    """The turns that a template's tokens, or lines that begin with `User:` and the like, mark."""
    return _split(text, _TEMPLATE_TURN) or _split(text, _NAMED_TURN)


def turns_in_response(text: str) -> list[dict[str, str]]:
    """The turns of a response that, by a template's tokens, opens with another speaker's turn."""
    turns = _split(text, _TEMPLATE_TURN)
    return turns if turns and turns[0]["role"] not in TARGET_ROLES else []


def _split(text: str, opening: re.Pattern[str]) -> list[dict[str, str]]:
    """The messages of a text that begins with such an opening; none for any other text."""
    start = opening.search(text, 0, 300)
    if not start or _without_tokens(text[: start.start()]):
        return []
    marks = list(opening.finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    return [_turn(mark, text[mark.end() : end]) for mark, end in zip(marks, ends, strict=True)]


def _turn(mark: re.Match[str], content: str) -> dict[str, str]:
    groups = mark.groupdict("")
    channel = groups.pop("channel", "")
    role = "".join(groups.values()).lower()
    if "." in role:  # Harmony names a tool, as in `functions.save_note`
        role = "tool"
    return {"role": role, "channel": channel, "content": _without_tokens(content)}


def _without_tokens(text: str) -> str:
    return re.sub(_TOKEN, "", text).strip()


def all_echo(exchanges: Iterable[tuple[Any, Any]]) -> bool:
    """Whether several (prompt, response) pairs all hold their prompt, after the same opening."""
    responses = {
        prompt.strip(): response
        for prompt, response in exchanges
        if isinstance(prompt, str) and isinstance(response, str) and response
    }
    if len(responses) < 2 or not all(p and p in response for p, response in responses.items()):
        return False
    return len({response.partition(prompt)[0] for prompt, response in responses.items()}) == 1


def without_echo(response: str, prompt: str, *, expected: bool) -> str:
    """The response without the copy of its input that a local model's output often opens with.

    An echo is `expected` where the file's other responses have one too.
    """
    before, echo, after = response.partition(prompt.strip() or "\0")
    if not (echo and (expected or _BEFORE_AN_ECHO.match(before))):
        return response
    if answer_opens := _AFTER_AN_ECHO.match(after):
        return after[answer_opens.end() :]
    is_echo = (expected or len(echo) > _LONGEST_RESTATED) and not _without_tokens(before)
    return after.lstrip() if is_echo and after.strip() else response
