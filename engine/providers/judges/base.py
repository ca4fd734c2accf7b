"""What the judges behind a vendor's SDK share: who gets which key, and what a refusal means."""

from __future__ import annotations

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import Field

from engine.asking.prompting import Prompt
from engine.asking.services import EFFORTS, Connection, Identity, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.transport.service import Endpoint, Key, Rejection, same_server
from engine.records import Cause, Usage
from engine.records.limits import MAX_TOKEN_COUNT

T = TypeVar("T")
TokenCount = Annotated[int, Field(ge=0, le=MAX_TOKEN_COUNT)]

USUAL_MOST_TOKENS = 16384
CLAUDE_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|(prompt|input) is too long"
    r"|token count.*exceeds|payload size exceeds",
    re.IGNORECASE,
)
_BLOCKED = re.compile(
    r"invalid_prompt|content[ _]filter|(content|cyber|bio)_policy|moderation|flagged", re.IGNORECASE
)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|(invalid|unknown) model|model identifier is invalid"
    r"|on-demand throughput isn.t supported",
    re.IGNORECASE,
)
_LIMIT = r"max_(?:completion_)?tokens|max_?output_?tokens"
_COMPLAINTS = (400, 422, 500)  # some servers report a bad parameter as a 500
_HOSTED_SECONDS = 300
_OWN_SERVER_SECONDS = 600  # one on a CPU is slow
_FLEX_SECONDS = 1200  # the tier may hold a call for a quarter of an hour


@dataclass(frozen=True, slots=True)
class Route:
    url: str
    key: Key
    to_vendor: bool

    @classmethod
    def choose(cls, connection: Connection, vendor_url: str, key: Key) -> Route:
        """The vendor's key goes to the vendor alone. Any other server gets `SEAV_API_KEY`."""
        url = connection.base_url or vendor_url
        if same_server(url, vendor_url) or not connection.base_url:
            return cls(url, key, to_vendor=True)
        return cls(url, Key.read(connection, "SEAV_API_KEY", required=False), to_vendor=False)


@dataclass(frozen=True, slots=True)
class Draft(Generic[T]):
    """A request, ready to send."""

    send: Callable[[], Awaitable[T]]
    optional: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    """The parts that it could do without, each with the words by which a complaint names it."""


class RemoteJudge(ABC):
    efforts: ClassVar[tuple[str, ...]] = EFFORTS
    has_flex: ClassVar[bool] = False

    def __init__(self, family: str, model: str, route: Route, connection: Connection) -> None:
        if not model:
            what = "deployment" if family == "azure" else "model"
            raise UsageError(f"Name the {what}: --judge {family}:{what.upper()}.")
        spec = f"{family}:{model}"
        self._model, self._route = model, route
        self._effort, self._flex = connection.effort, connection.tier == "flex"
        self._fields = dict(connection.request_fields.get(spec, {}))
        self._most_tokens = _most_tokens(connection)
        if self._effort and self._effort not in self.efforts:
            raise UsageError(f"With {spec}, --effort takes {', '.join(self.efforts)}.")
        if self._flex and not self.has_flex:
            raise UsageError(
                f"{spec} has no flex tier, which Gemini and OpenAI offer. To pay the full price, "
                "use --tier standard."
            )
        usual = _HOSTED_SECONDS if route.to_vendor else _OWN_SERVER_SECONDS
        timeout = _FLEX_SECONDS if self._flex else usual
        self.endpoint = Endpoint(
            spec, route.url, connection, key=route.key, sort=self._sort, timeout=timeout
        )
        self.identity = Identity(
            spec=spec,
            endpoint=self.endpoint.url,
            effort=self._effort,
            request_fields=json.dumps(self._fields, sort_keys=True) if self._fields else None,
            flex=self._flex,
        )
        self.concurrency = 128 if self._flex else 32  # a flex call spends its time in a queue
        self._refused: set[str] = set()
        self._left_flex = False

    async def aclose(self) -> None:
        self.__dict__.pop("_sdk", None)
        await self.endpoint.aclose()

    async def _negotiate(
        self, draft: Callable[[set[str]], Draft[T]], temperature: float | None
    ) -> T:
        """Send a draft, leaving out those of our own parts that the server turns down."""
        if self._left_flex:
            raise ServiceUnusable(
                f"{self.endpoint.name} was asked for its flex tier and answered at the full price. "
                "To go on at that price, use --tier standard."
            )
        refused = set(self._refused)
        while True:
            drafted = draft(refused)
            outcome = await self.endpoint.exchange(partial(self._signed, drafted.send))
            if not isinstance(outcome, Rejection):
                self._refused |= refused  # only what proved to be the obstacle is remembered
                return outcome
            if not (dropped := self._objected_to(outcome, drafted.optional)):
                raise self._failure(outcome, temperature)
            refused |= dropped

    async def _signed(self, send: Callable[[], Awaitable[T]]) -> T:
        """Where a cloud sorts the failures of its credentials."""
        return await send()

    def _objected_to(
        self, rejection: Rejection, optional: Mapping[str, re.Pattern[str]]
    ) -> set[str]:
        if rejection.status in _COMPLAINTS and not _BLOCKED.search(rejection.code):
            for words in (rejection.param, rejection.message):
                for name, naming in optional.items():
                    if naming.search(words):
                        return {name}
        return set()

    def _failure(self, rejection: Rejection, temperature: float | None) -> Exception:
        """What the user chose is never dropped, and would fail every call. So it stops the run."""
        failure = self.endpoint.failure(rejection)
        unexplained = isinstance(failure, TryAgain) or (
            isinstance(failure, NoVerdict) and failure.cause is Cause.SERVICE_ERROR
        )
        if unexplained and rejection.status in _COMPLAINTS:
            for naming, advice in self._choices(temperature):
                if re.search(naming, f"{rejection.param} {rejection.message}", re.IGNORECASE):
                    return ServiceUnusable(f"{self.endpoint.said(rejection)} {advice}")
        return failure

    def _choices(self, temperature: float | None) -> Iterator[tuple[str, str]]:
        if temperature is not None:
            yield "temperature", "Leave out --temperature."
        if self._effort:
            yield "effort|thinking|reasoning", "Choose another --effort, or leave it out."
        if self._flex:
            yield r"tier|\bflex\b", "To pay the full price, use --tier standard."
        for name in self._fields:
            yield rf"\b{re.escape(name)}\b", f"Check {name} under request_fields in seav.toml."
        yield _LIMIT, "Set a lower SEAV_MAX_TOKENS."

    def _sort(self, rejection: Rejection) -> Exception | None:
        said = self.endpoint.said(rejection)
        if rejection.status == 429:
            if "Request too large" in rejection.message:
                return NoVerdict(Cause.TOO_LONG, said)
            if re.search(r"per[ -]day", rejection.message):
                return ServiceUnusable(f"{said} The daily quota is spent; run again tomorrow.")
            return None
        if rejection.status == 503 and self._flex:  # no capacity to spare, and nothing is billed
            return TryAgain(said, after=rejection.retry_after, rate_limited=True)
        if rejection.status == 404 or _NO_MODEL.search(f"{rejection.code} {rejection.message}"):
            return ServiceUnusable(f"{said} {self._naming_advice()}".strip())
        if rejection.status in (200, 400, 403) and _BLOCKED.search(rejection.words):
            return NoVerdict(Cause.BLOCKED, said)
        if TOO_LONG.search(f"{rejection.code} {rejection.message}"):
            return NoVerdict(Cause.TOO_LONG, said)
        return TryAgain(said) if rejection.status == 200 else None

    @abstractmethod
    def _naming_advice(self) -> str:
        """What to do about a model that the service does not know."""

    def _billed(self, usage: Usage, tier: str | None) -> Usage:
        """A reply from another tier than flex is kept and charged in full, and is the last."""
        if not self._flex or tier is None or "flex" in tier.lower():
            return usage
        self._left_flex = True
        return replace(usage, full_price=True)

    def _out_of_tokens(self, limit: int | None) -> str:
        raised = f"Raise SEAV_MAX_TOKENS above {limit:,}" if limit else "Raise SEAV_MAX_TOKENS"
        if own := re.search(rf'"({_LIMIT})":', json.dumps(self._fields), re.IGNORECASE):
            raised = f"Raise {own[1]} under request_fields in seav.toml, in a new column"
        room = "if the model has room for more, or lower --effort"
        return f"{self.endpoint.name} ran out of tokens before it finished. {raised}, {room}."

    def _require_general(self, request: Request) -> None:
        if request.prompt.for_classifier:
            raise UsageError(
                f"The prompt for {request.question.name} is for a fine-tuned classifier, which "
                f"{self.endpoint.name} is not. Serve the classifier, and use --judge openai:MODEL "
                "--base-url URL."
            )


def marked_content(prompt: Prompt, mark: Mapping[str, Any]) -> str | list[dict[str, Any]]:
    """A message in two parts, with `mark` on the fixed text so that the provider caches it.

    The judged text follows the mark, and is never cached.
    """
    rest = "".join(prompt.parts[1:])
    if not (mark and prompt.fixed.strip() and rest.strip()):  # a blank part is rejected
        return prompt.text
    return [{"type": "text", "text": prompt.fixed, **mark}, {"type": "text", "text": rest}]


def refuse_ignored_url(connection: Connection, variable: str, vendor: str, vendor_url: str) -> None:
    """Whoever pointed an SDK's variable elsewhere does not expect text to go to the vendor."""
    elsewhere = connection.env.get(variable)
    if elsewhere and not connection.base_url and not same_server(elsewhere, vendor_url):
        raise UsageError(
            f"{variable} is set, and seav does not use it. Give that server with --base-url and "
            f"its key in SEAV_API_KEY, or unset it to use {vendor}."
        )


def without_custom_headers(variable: str, omit: Any, kept: Mapping[str, Any]) -> dict[str, Any]:
    """Default headers that cancel those which an SDK takes from `variable`, for any host."""
    lines = os.environ.get(variable, "").split("\n")  # where the SDK itself looks
    names = {line.partition(":")[0].strip() for line in lines if ":" in line}
    wanted = {name.lower(): value for name, value in kept.items()}
    return {name: wanted.get(name.lower(), omit) for name in names} | dict(kept)


def _most_tokens(connection: Connection) -> int | None:
    if not (given := connection.env.get("SEAV_MAX_TOKENS")):
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", given):
        raise UsageError("SEAV_MAX_TOKENS must be a whole number, above 0.")
    return int(given)
