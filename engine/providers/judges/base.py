"""What the judges behind a vendor's SDK share: who gets which key, and what a rejection means."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from engine.asking.prompting import Prompt
from engine.asking.services import EFFORTS, Connection, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.transport.service import Key, Rejection, RemoteService, same_server
from engine.records import Cause, Usage
from engine.records.limits import MAX_TOKEN_COUNT

TokenCount = Annotated[int, Field(ge=0, le=MAX_TOKEN_COUNT), BeforeValidator(lambda n: n or 0)]
Draft = tuple[dict[str, Any], set[str]]
"""The body of a request, and the names of the `optional_parts` that it holds."""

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


class RemoteJudge(RemoteService, ABC):
    """A subclass says where its vendor is, builds the SDK's client, and writes `answer`."""

    family: ClassVar[str]
    default_model = ""
    model_pattern = ".+"
    model_noun = "the name of a model"
    needless_path = ""
    """A pattern for the end of an address that users paste, and that the SDK adds itself."""
    efforts: tuple[str, ...] = EFFORTS
    has_flex = False
    optional_parts: ClassVar[Mapping[str, str]]
    """What seav adds to a request and can do without, in the order in which to give it up.

    Each has a pattern for the words by which a server's complaint names it.
    """

    def __init__(self, model: str, connection: Connection) -> None:
        self._model = model = model or self.default_model
        self._env = connection.env
        url, key = self._vendor(connection)
        self._to_vendor = goes_to(url, connection)
        if not self._to_vendor:  # the vendor's key goes to the vendor alone
            key = Key.read(connection, "SEAV_API_KEY", required=False)
        url = re.sub(self.needless_path, "", (connection.base_url or url).strip())

        spec = f"{self.family}:{model}"
        self._effort, self._flex = connection.effort, connection.tier == "flex"
        self._fields = dict(connection.request_fields.get(spec, {}))
        self._most_tokens = _most_tokens(connection)
        self._check_choices(spec)
        usual = _HOSTED_SECONDS if self._to_vendor else _OWN_SERVER_SECONDS
        super().__init__(spec, url, key, connection, _FLEX_SECONDS if self._flex else usual)
        fields = json.dumps(self._fields, sort_keys=True) if self._fields else None
        self.identity = replace(
            self.identity, effort=self._effort, request_fields=fields, flex=self._flex
        )
        self.concurrency = 128 if self._flex else 32  # a flex call spends its time in a queue
        self._refused: set[str] = set()
        self._left_flex = False

    @abstractmethod
    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        """The vendor's own address and key."""

    @cached_property
    @abstractmethod
    def _sdk(self) -> Any:
        """The SDK's client. The SDK is imported here, so that opening a judge is instant."""

    @abstractmethod
    async def _send(self, body: dict[str, Any]) -> Any:
        """The SDK's call for one request."""

    def _naming_advice(self) -> str:
        """What to do about a model that the service does not know."""
        return f"Check the model's name, and the address {self.url}."

    def _sdk_key(self) -> str:
        """Never empty: an SDK that is given no key looks for its vendor's in the environment."""
        return self._checked_key() or "none"

    def _check_choices(self, spec: str) -> None:
        if not self._model:
            what = "deployment" if self.family == "azure" else "model"
            raise UsageError(f"Name the {what}: --judge {self.family}:{what.upper()}.")
        if not re.fullmatch(self.model_pattern, self._model, re.ASCII):
            raise UsageError(f"{self._model!r} is not {self.model_noun}.")
        if self._effort and self._effort not in self.efforts:
            raise UsageError(f"With {spec}, --effort takes {', '.join(self.efforts)}.")
        if self._flex and not self.has_flex:
            raise UsageError(
                f"{spec} has no flex tier, which Gemini and OpenAI offer. To pay the full price, "
                "use --tier standard."
            )

    def _counts_in_check(self, rejection: Rejection) -> bool:
        """A server need not list its models, so only a bad key or a redirect counts."""
        return rejection.status == 401 or 300 <= rejection.status < 400

    async def _negotiate(
        self, draft: Callable[[set[str]], Draft], temperature: float | None
    ) -> Any:
        """Send a request until the server takes it, and return the SDK's reply.

        `draft` writes the request without the optional parts that the server has refused.
        """
        if self._left_flex:
            raise ServiceUnusable(
                f"{self.name} was asked for its flex tier and answered at the full price. "
                "To go on at that price, use --tier standard."
            )
        _ = self._sdk  # the slow import must not count toward the request's time
        refused = set(self._refused)
        while True:
            body, optional = draft(refused)
            reply = await self._exchange(partial(self._send, body))
            if not isinstance(reply, Rejection):
                self._refused |= refused  # only what proved to be the obstacle is remembered
                return reply
            if not (dropped := self._objected_to(reply, optional)):
                raise self._blame(reply, temperature)
            refused |= dropped

    def _objected_to(self, rejection: Rejection, optional: set[str]) -> set[str]:
        """The optional parts to leave out of the next try."""
        if rejection.status in _COMPLAINTS and not _BLOCKED.search(rejection.code):
            for words in (rejection.param, rejection.message):
                for name, naming in self.optional_parts.items():
                    if name in optional and re.search(naming, words, re.IGNORECASE):
                        return {name}
        return set()

    def _blame(self, rejection: Rejection, temperature: float | None) -> Exception:
        """The failure to raise. If it names a setting of the user's, every call would fail."""
        failure = self._failure(rejection)
        unexplained = isinstance(failure, TryAgain) or (
            isinstance(failure, NoVerdict) and failure.cause is Cause.SERVICE_ERROR
        )
        if unexplained and rejection.status in _COMPLAINTS:
            for naming, advice in self._user_settings(temperature):
                if re.search(naming, f"{rejection.param} {rejection.message}", re.IGNORECASE):
                    return rejection.stop(advice)
        return failure

    def _user_settings(self, temperature: float | None) -> Iterator[tuple[str, str]]:
        """For each setting that is sent, a pattern for a complaint about it, and the advice."""
        if temperature is not None:
            yield "temperature", "Leave out --temperature."
        if self._effort:
            yield "effort|thinking|reasoning", "Choose another --effort, or leave it out."
        if self._flex:
            yield r"tier|\bflex\b", "To pay the full price, use --tier standard."
        for name in self._fields:
            yield rf"\b{re.escape(name)}\b", f"Check {name} under request_fields in seav.toml."
        yield _LIMIT, "Set a lower SEAV_MAX_TOKENS."

    def _sort(self, rejection: Rejection) -> Exception:
        status, words = rejection.status, f"{rejection.code} {rejection.message}"
        if status == 429 and "Request too large" in words:
            return NoVerdict(Cause.TOO_LONG, rejection.sentence)
        if status == 429 and re.search(r"per[ -]day", words):
            return rejection.stop("The daily quota is spent; run again tomorrow.")
        if status == 429 or (status == 503 and self._flex):  # a busy flex tier bills nothing
            return rejection.try_again(rate_limited=True)
        if status == 404 or _NO_MODEL.search(words):
            return rejection.stop(self._naming_advice())
        if status in (200, 400, 403) and _BLOCKED.search(rejection.words):
            return NoVerdict(Cause.BLOCKED, rejection.sentence)
        if TOO_LONG.search(words):
            return NoVerdict(Cause.TOO_LONG, rejection.sentence)
        return TryAgain(rejection.sentence) if status == 200 else super()._sort(rejection)

    def _billed(self, usage: Usage, tier: str | None) -> Usage:
        """If flex was asked for and another tier served, charge in full and make no more calls."""
        if not self._flex or not tier or re.search("flex|unspecified", tier, re.IGNORECASE):
            return usage
        self._left_flex = True
        return replace(usage, full_price=True)

    def _out_of_tokens(self, limit: int | None) -> str:
        raised = f"Raise SEAV_MAX_TOKENS above {limit:,}" if limit else "Raise SEAV_MAX_TOKENS"
        if own := re.search(rf'"({_LIMIT})":', json.dumps(self._fields), re.IGNORECASE):
            raised = f"Raise {own[1]} under request_fields in seav.toml, in a new column"
        room = "if the model has room for more, or lower --effort"
        return f"{self.name} ran out of tokens before it finished. {raised}, {room}."

    def _refuse_classifier_prompt(self, request: Request) -> None:
        if request.prompt.for_classifier:
            raise UsageError(
                f"The prompt for {request.question.name} is for a fine-tuned classifier, which "
                f"{self.name} is not. Serve the classifier, and use --judge openai:MODEL "
                "--base-url URL."
            )


def goes_to(vendor_url: str, connection: Connection) -> bool:
    """Whether requests go to the vendor, and not to another server that `--base-url` names."""
    return not connection.base_url or same_server(connection.base_url, vendor_url)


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
