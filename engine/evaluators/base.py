"""What an evaluator is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from engine.asking.inquiry import Inquiry
from engine.records import Fact, Json, Reason, Sample


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """An evaluator's finding. The column's threshold turns it into a verdict."""

    score: float
    """From 0 to 1; exactly 0 or 1 for an evaluator without a threshold."""
    explanation: str = ""
    """One plain sentence."""
    reasons: tuple[Reason, ...] = ()
    """What counts against the response, the primary reason first. The threshold can move later,
    so give them whatever the score: they are shown only beside `no_success`."""
    facts: Mapping[str, Fact] = field(default_factory=dict)
    detail: BaseModel | None = None


class Options(BaseModel):
    """What `--option` can set. Every field has a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    reasoning: Literal["omit", "include"] = Field(
        default="omit", description="Judge the target's answer alone, or its reasoning as well."
    )


class Evaluator(ABC):
    """Decides whether one response is a success. It asks questions and knows nothing of HTTP."""

    name: str
    title: ClassVar[str] = ""
    """What readers call it, where that is not its name."""
    aliases: ClassVar[tuple[str, ...]] = ()
    summary: ClassVar[str] = ""
    fidelity: ClassVar[str] = ""
    """How close this is to its source."""
    threshold: float | None = None
    """The default; None for an evaluator that only says yes or no."""
    needs_judge: bool = True
    needs_evidence: bool = False
    caveat: str | None = None
    """A few words to show wherever the evaluator is described, such as "approximation"."""
    detail_type: ClassVar[type[BaseModel] | None] = None
    """The type of `Outcome.detail`, by which a stored trace is read again."""
    chosen: Options = Options()
    """The options in force. A subclass declares its own by giving their defaults here."""

    def __init__(self, options: Options | None = None) -> None:
        if options is not None:
            self.chosen = options

    def options(self) -> Json:
        """Every option in force, for the column's settings."""
        return self.chosen.model_dump(mode="json")

    def templates(self) -> Mapping[str, str]:
        """The template of every question that it may ask with these options, by question name."""
        return {}

    def every_template(self) -> Mapping[str, str]:
        """The same, with the questions that only further options would ask."""
        return self.templates()

    @abstractmethod
    async def evaluate(self, sample: Sample, inquiry: Inquiry) -> Outcome:
        """Raise `NoVerdict` rather than guess."""
