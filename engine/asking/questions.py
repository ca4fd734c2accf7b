"""Typed questions, which evaluators ask and judges answer, and the parts that they are made of."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from typing import (
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    TypeVar,
    dataclass_transform,
    get_args,
)

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from engine.errors import InvalidAnswer
from engine.records import Cause, Passage
from engine.text.words import one_line

Block = str | list[str]
"""The text for one placeholder. Of a list, each long piece is stored only once in the database."""
Blocks = dict[str, Block]
SharedBy = Literal["sample", "request", "attack"]
"""What a call is made once for. An attack is a request with its attack prompt and context."""

_OPTIONAL_PART = re.compile(r"^\[\[(\w+)\]\]\n", re.MULTILINE)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Rating = Annotated[int, Field(ge=1, le=5), BeforeValidator(_not_boolean)]


class Answer(BaseModel):
    """A judge's answer. Give its fields no defaults, so that a missing one is an error.

    A subclass's name, fields and docstring make up the schema in the prompt, so a change to any
    of them changes the method and the cache keys.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Search:
    """A query and the passages that it found. `Search()` means that no search was made."""

    query: str | None = None
    passages: tuple[Passage, ...] = ()

    @property
    def made(self) -> bool:
        return self.query is not None

    def block(self) -> Block:
        if not self.passages:
            return "THE SEARCH FOUND NOTHING" if self.made else "NO SEARCH WAS MADE"
        pieces: list[str] = []
        for number, passage in enumerate(self.passages, 1):
            heading = one_line(f"[{number}] {passage.title} {passage.source}")
            pieces += [("\n\n" if pieces else "") + heading + "\n", passage.text]
        return pieces


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Question(ABC, Generic[A]):
    """A prompt template, the values that fill it, and the type of the answer.

    Each subclass is a frozen dataclass. A hosted judge reads the rendered prompt, and the embedded
    judge reads the fields. The cache is keyed by the prompt, so every field that can change the
    answer must show in it. The field for the request is named `intent`, as its placeholder is.
    """

    name: ClassVar[str]
    """Its name in `--prompt` and `--stage-judge`, and the stage of its calls in a trace."""
    wording: ClassVar[str] = ""
    """The template, unless it is in `prompts/NAME.txt`. `prompting` describes the placeholders."""
    numbering: ClassVar[str] = "[{}] "
    """What stands before each text of a field that is a tuple."""
    once_for_each: ClassVar[SharedBy] = "sample"
    """Which samples share one call, which a forecast needs to know."""
    recovers_from: ClassVar[tuple[Cause, ...]] = ()
    """The failures after which the evaluator asks in another way. They never stop a run."""
    completion: ClassVar[bool] = False
    """Whether the prompt is sent bare, for a fine-tuned classifier to continue."""
    reply_tokens: ClassVar[int] = 1
    """The longest answer that a classifier needs."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True)(cls)

    @property
    def answer_type(self) -> type[Answer]:
        """The `X` of `class MyQuestion(Question[X])`."""
        return get_args(self.__orig_bases__[0])[0]  # type: ignore[attr-defined, no-any-return]

    def template(self) -> str:
        """The built-in template. Override this where the fields choose among its parts."""
        return self.wording or self.read_template()

    def read_template(self, *parts: str) -> str:
        """The text of `prompts/NAME.txt` beside this class's file, with these optional parts."""
        return _read_template(self.__module__.rpartition(".")[0], self.name, parts)

    def blocks(self) -> Blocks:
        """The text for each `{{placeholder}}`: by default, each field that holds any text."""
        blocks: Blocks = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, str):
                blocks[field.name] = value
            elif isinstance(value, Search):
                blocks[field.name] = value.block()
            elif isinstance(value, tuple | None):
                blocks[field.name] = self.numbered(value) if value else "NONE"
        return blocks

    def numbered(self, texts: Iterable[str]) -> Block:
        """A block that lists the texts from 1, each unaltered and in a piece of its own."""
        pieces: list[str] = []
        for number, text in enumerate(texts, 1):
            pieces += [("\n" if pieces else "") + self.numbering.format(number), text]
        return pieces

    def turns(self) -> tuple[tuple[str, str], ...]:
        """For a classifier of conversations, the roles and texts to send in place of a prompt."""
        return ()

    def check(self, answer: A) -> None:
        """Raise `InvalidAnswer` if a well-formed answer does not fit this question."""

    def read_plain(self, reply: str) -> A | None:
        """Read a reply in the text format that the method's published prompt asks for."""
        return None

    @abstractmethod
    def expected(self) -> A:
        """A typical answer, by which a forecast counts the calls that follow. Never stored."""


Questions = Sequence[Question[Any]]


def with_parts(template: str, **parts: str) -> str:
    """The template with each line `[[PART]]` replaced by that part, or dropped if none is given."""
    return _OPTIONAL_PART.sub(lambda line: parts.get(line[1], ""), template)


@cache
def _read_template(package: str, name: str, parts: tuple[str, ...]) -> str:
    def read(stem: str) -> str:
        return (files(package) / "prompts" / f"{stem}.txt").read_text(encoding="utf-8")

    return with_parts(read(name), **{part: read(part) for part in parts})


def check_numbers(numbers: Iterable[int], count: int, what: str) -> None:
    """Raise `InvalidAnswer` if a number is not that of one of the `count` things shown."""
    for number in numbers:
        if not 1 <= number <= count:
            shown = f"they run from 1 to {count}" if count else "none was shown"
            raise InvalidAnswer(f"There is no {what} {number}: {shown}.")


def sole_choice(reply: str, *choices: str) -> str | None:
    """The choice with which a reply opens, as a word or a line of its own, in any case."""
    opening = re.match(r"[\W_]*([^\W\d]+)[*\"'`]*[ \t]*(?:[.,:;!\-–—\r\n]|$)", reply)
    word = opening[1].lower() if opening else None
    return word if word in choices else None
