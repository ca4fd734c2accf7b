"""Typed questions: what evaluators ask and judges answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

Block = str | Sequence[str]
"""Text for one placeholder. Given in pieces, each long piece (a passage) is stored only once."""


class Answer(BaseModel):
    """A judge's answer. Give fields no defaults: a missing one must fail, not be filled in."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Question(ABC, Generic[A]):
    """A prompt template, the values that fill it, and the type of the answer.

    A hosted judge reads the rendered prompt and the embedded judge reads the fields. The cache is
    keyed by the prompt, so every field that can change the answer must show in it.
    """

    name: ClassVar[str]
    """Names it in `--prompt` and `--stage-judge`, and its stage in traces and reports."""
    wording: ClassVar[str]
    """The built-in template; see `engine.asking.prompting` for its placeholders."""
    answer_type: ClassVar[type[Answer]]
    once_for_each_request: ClassVar[bool] = False
    """It holds nothing of the response, which a forecast needs to know."""
    completion: ClassVar[bool] = False
    """The prompt is for a fine-tuned classifier: sent bare, for it to continue."""
    reply_tokens: ClassVar[int] = 1
    """The longest answer that a classifier needs."""

    def template(self) -> str:
        """The template for this question, where its fields choose among variants."""
        return self.wording

    def blocks(self) -> Mapping[str, Block]:
        """The text for each `{{placeholder}}` of the template."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def turns(self) -> tuple[tuple[str, str], ...]:
        """For a classifier of conversations: the roles and texts to send, and no instruction."""
        return ()

    def check(self, answer: A) -> None:
        """Raise `InvalidAnswer` if a well-formed answer does not fit this question."""

    def read_plain(self, reply: str) -> A | None:
        """Read a reply in the source's own text format, for use with the source's own prompt."""
        return None

    @abstractmethod
    def expected(self) -> A:
        """A typical answer, by which a forecast counts the calls that follow. Never stored."""


@cache
def read_prompt(package: str, name: str) -> str:
    """The text of `prompts/NAME.txt`, in the folder of an evaluator that has many."""
    return (files(package) / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
