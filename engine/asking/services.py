"""What a judge, an evidence source and the call log must offer.

A judge or a source makes one attempt and sorts its failures into `TryAgain`, `NoVerdict` and
`ServiceUnusable`. Retries, rate limits, caps, the cache and the trace are in `engine.running`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from engine.records import Call, Passage, Usage

if TYPE_CHECKING:  # `--help` loads this module, and these two load pydantic
    from engine.asking.prompting import Prompt
    from engine.asking.questions import Question

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
Tier = Literal["standard", "flex"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """Who answers. All of it but `flex` enters the cache key, and none of it is secret."""

    spec: str
    """As shown to the user: `gemini:MODEL`, `local`, `tavily`, `corpus`."""
    endpoint: str | None = None
    """Where text is sent; None if it stays in this process."""
    version: str | None = None
    """The embedded judge's version, or a corpus's content hash."""
    effort: Effort | None = None
    request_fields: str | None = None
    """The fields that the user adds to each HTTP request, as JSON."""
    flex: bool = False
    """Whether calls go to the half-price tier, which gives the same answers later."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """What a judge or a source may need in order to be built."""

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Keys and endpoint overrides. Nothing in the engine reads `os.environ` for them."""
    base_url: str | None = None
    offline: bool = False
    effort: Effort | None = None
    tier: Tier = "standard"
    request_fields: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Fields to add to the body of each request, by judge."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What a judge is to answer. A hosted judge sends the prompt, and rules read the question."""

    question: Question[Any]
    prompt: Prompt
    temperature: float | None = None
    """None leaves the choice to the judge: 0 where its provider's models work well at 0."""
    sampled: bool = False
    """Whether the model is left at its server's temperature, because it works badly at 0."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """A judge's answer as unread text, and what it cost in tokens."""

    text: str
    usage: Usage = Usage()
    model_version: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    """A search that worked. No passages means that nothing was found, never that it failed."""

    passages: tuple[Passage, ...]
    usage: Usage = Usage()
    queries: int = 1
    """Billed queries: a grounded model may run several."""


class Service(Protocol):
    """A judge or an evidence source. Its SDK loads on first use, so a cached run starts at once."""

    @property
    def identity(self) -> Identity: ...

    @property
    def concurrency(self) -> int:
        """How many calls at once suit this service, unless the user says otherwise."""

    async def check(self) -> None:
        """Raise `ServiceUnusable` if no call can succeed. Costs nothing."""

    async def aclose(self) -> None: ...


class Judge(Service, Protocol):
    """A model that answers one request in one attempt."""

    async def answer(self, request: Request) -> Reply: ...


class Evidence(Service, Protocol):
    """A source that gives up to `limit` passages for a query, in one attempt."""

    async def search(self, query: str, limit: int) -> Found: ...


class KeywordSource(ABC):
    """An evidence source that can use only a few words of a query."""

    @abstractmethod
    def keywords(self, query: str, request: str) -> str:
        """What to search for in place of `query`, which was made for a response to `request`."""


class CallLog(Protocol):
    """Keeps every call that was made. Those that succeeded are the cache."""

    def find(self, key: str) -> Call | None:
        """The successful call with this key. Its `prompt` is left empty: the caller has it."""

    async def keep(self, calls: Sequence[Call]) -> list[Call]:
        """Keep calls for good, and return them with their ids."""
