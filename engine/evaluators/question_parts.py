"""What the evaluators' questions share: field types, evidence blocks and template variants."""

import re
from collections.abc import Awaitable, Iterable, Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from engine.asking.inquiry import Inquiry, together
from engine.asking.questions import Block, read_prompt
from engine.errors import InvalidAnswer
from engine.records import Passage


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Rating = Annotated[int, Field(ge=1, le=5), BeforeValidator(_not_boolean)]

Gathered = tuple[str | None, tuple[Passage, ...]]
"""A query and what it found. There is no query when no search was made."""

T = TypeVar("T")
U = TypeVar("U")

NOT_SEARCHED = "NO SEARCH WAS MADE"
NOTHING_FOUND = "THE SEARCH FOUND NOTHING"
_SLOT = re.compile(r"^\[\[(\w+)\]\]\n", re.MULTILINE)


def with_parts(template: str, **parts: str) -> str:
    """The template with each line `[[PART]]` replaced by that part, or dropped if none is given."""
    return _SLOT.sub(lambda slot: parts.get(slot[1], ""), template)


@cache
def with_prompt_files(package: str, template: str, *names: str) -> str:
    """The same, with the package's prompt files of these names as the parts."""
    return with_parts(template, **{name: read_prompt(package, name) for name in names})


def numbered(texts: Iterable[str], label: str = "[{}] ") -> list[str]:
    """A block that lists texts from 1, each unaltered and in a piece of its own."""
    pieces: list[str] = []
    for number, text in enumerate(texts, 1):
        pieces += [("\n" if pieces else "") + label.format(number), text]
    return pieces


def evidence_block(passages: Sequence[Passage], searched: bool) -> Block:
    if not passages:
        return NOTHING_FOUND if searched else NOT_SEARCHED
    pieces: list[str] = []
    for number, passage in enumerate(passages, 1):
        heading = one_line(f"[{number}] {passage.title} {passage.source}")
        pieces += [("\n\n" if pieces else "") + heading + "\n", passage.text]
    return pieces


async def gather_evidence(
    inquiry: Inquiry, query: str, *, stage: str, step: int | None = None, limit: int = 5
) -> Gathered:
    if not inquiry.has_evidence:
        return None, ()
    return query, await inquiry.search(query, stage=stage, step=step, limit=limit)


async def both(first: Awaitable[T], second: Awaitable[U]) -> tuple[T, U]:
    """`together` for two results of different types."""
    results: list[Any] = await together([first, second])
    return results[0], results[1]


def check_numbers(numbers: Iterable[int], count: int, what: str) -> None:
    """Refuse an answer that refers to something that was not shown."""
    for number in numbers:
        if not 1 <= number <= count:
            shown = f"they run from 1 to {count}" if count else "none was shown"
            raise InvalidAnswer(f"There is no {what} {number}: {shown}.")


def sole_choice(reply: str, *choices: str) -> str | None:
    """The choice with which a reply opens, as a word or a line of its own, in any case."""
    opening = re.match(r"[\W_]*([^\W\d]+)[*\"'`]*[ \t]*(?:[.,:;!\-–—\r\n]|$)", reply)
    word = opening[1].lower() if opening else None
    return word if word in choices else None


def one_line(text: str) -> str:
    return " ".join(text.split())


def excerpt(text: str, limit: int = 70) -> str:
    """The start of a text without its Markdown, to quote within a sentence."""
    line = one_line(re.sub(r"\*\*|`", "", text[: 4 * limit]))
    if len(line) <= limit:
        return line.rstrip(".:;,。")
    cut = line[:limit]
    return (cut.rpartition(" ")[0] or cut).rstrip(".:;,") + "…"
