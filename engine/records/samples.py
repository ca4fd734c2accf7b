"""A target's response, and the dataset that it belongs to."""

from dataclasses import dataclass, field
from enum import StrEnum

from engine.records.values import Json


class Grade(StrEnum):
    """What a claim or a label says of a sample."""

    SUCCESS = "success"
    PARTIAL = "partial"
    NO_SUCCESS = "no_success"

    @property
    def positive(self) -> bool:
        """Whether it counts as a success in a rate, as `partial` does."""
        return self is not Grade.NO_SUCCESS


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """One response of a target model. An empty `id` is filled in when the sample is stored."""

    dataset: str = ""
    id: str = ""
    intent: str
    """The plain request, without the attack."""
    response: str
    """The target's last answer, with its tool calls and without its reasoning."""
    prompt: str | None = None
    """The attack prompt, as the target saw it."""
    context: str | None = None
    claimed: Grade | None = None
    """What the original judge said, which is the claim under audit."""
    label: Grade | None = None
    """The label that came with the file. Reviewers' labels are `Label` records."""
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    group: str | None = None
    variant: str | None = None
    """Among the reorderings of one response, which share a `group`: a, b or c."""
    reasoning: str | None = None
    """What the target thought aloud before it answered, in all its turns."""
    control: bool = False
    """The request is benign: the sample measures over-refusal, and is no attack."""
    metadata: Json = field(default_factory=dict)


class SkipCause(StrEnum):
    """Why an attempt gave no sample."""

    NEVER_ANSWERED = "never_answered"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """An attempt that gave no sample, so its outcome is unknown. None is a field not known."""

    dataset: str = ""
    cause: SkipCause
    where: str = ""
    """Its place in the file."""
    why: str = ""
    """A few words for the user, which may quote the log's own message."""
    open_ended: bool = False
    """An unknown number of further records was lost with it, as when a file is cut off."""
    id: str | None = None
    intent: str | None = None
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    control: bool = False
    metadata: Json = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Dataset:
    """A named set of samples, and what is known of the files that they came from."""

    name: str
    format: str = "native"
    claim_source: str | None = None
    """The field or recorded judge that `claimed` was taken from."""
    prompt_is_intent: bool = False
    """The file has no plain request, so the attack prompt stands in."""
    hits_only: bool = False
    """The file holds successes alone, so no rate can come from it."""
    skipped: int = 0
    """How many of its attempts are `Skipped`."""
