"""One remote service's address, secrets and HTTP client.

Every request, an SDK's included, goes through this client. So no redirect is followed, every
failure is sorted in one way, and no key outlives the request in a message or an exception chain.
"""

from __future__ import annotations

import asyncio
import json
import math
import re
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pydantic import BaseModel, ValidationError

from engine.asking.services import Connection
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, Unanswered, Unreachable, UsageError
from engine.records import Cause
from engine.text.unicode import well_formed

if TYPE_CHECKING:
    import httpx2

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = {"http": 80, "https": 443}
_SHORTEST_REAL_KEY = 12  # a stand-in such as "ollama" is also a word that an answer may hold
_PARTLY_MASKED_KEY = re.compile(r"\b(?:sk-|tvly-|AIza|ya29\.)[\w*.-]{8,}")

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Key:
    variable: str
    value: str = field(default="", repr=False)
    required: bool = True

    @classmethod
    def read(cls, connection: Connection, *variables: str, required: bool = True) -> Key:
        for variable in variables:
            if value := connection.env.get(variable, "").strip():
                return cls(variable, value, required)
        return cls(variables[0], "", required)


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    """Without the user, password and query, any of which may be a secret."""
    login: tuple[str, str] | None = field(repr=False)
    query: list[tuple[str, str]] = field(repr=False)

    @classmethod
    def parse(cls, service: str, url: str) -> Address:
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            sound = parts.hostname and parts.port != 0 and url.strip().isprintable()
            if parts.scheme in _USUAL_PORTS and sound and " " not in parts.netloc:
                host = parts.netloc.rpartition("@")[2].lower()
                login = unquote(parts.username or ""), unquote(parts.password or "")
                return cls(
                    f"{parts.scheme}://{host}{parts.path.rstrip('/')}",
                    login if any(login) else None,
                    parse_qsl(parts.query),
                )
        # The address is not repeated, as it may hold a password.
        raise UsageError(f"The address of {service} must look like http://localhost:8000/v1.")


class Secrets:
    """What must not be shown or stored, should a server echo it."""

    def __init__(self, address: Address, *keys: str) -> None:
        secrets = {*keys, *(value for _, value in address.query)}
        if login := address.login:
            secrets |= {login[1] or login[0], b64encode(":".join(login).encode()).decode()}
        secrets |= {quote(secret, safe="", errors="replace") for secret in secrets}
        self._secrets = sorted((each for each in secrets if len(each) > 3), key=len, reverse=True)

    def clean(self, text: str) -> str:
        """An answer, made fit to store: no secret, and no lone surrogate."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "[redacted]")
        return well_formed(text)

    def redact(self, message: str) -> str:
        """The same for an error message, where even a short or partly masked secret must go."""
        for secret in self._secrets:
            message = message.replace(secret, "[redacted]")
        return self.clean(_PARTLY_MASKED_KEY.sub("[redacted]", message))


def host_of(url: str) -> str | None:
    try:
        return urlsplit(url.strip()).hostname
    except ValueError:
        return None


def is_this_machine(url: str) -> bool:
    return host_of(url) in _THIS_MACHINE


def same_server(first: str, second: str) -> bool:
    try:
        origins = {
            (parts.scheme, parts.hostname, parts.port or _USUAL_PORTS.get(parts.scheme))
            for parts in (urlsplit(first.strip()), urlsplit(second.strip()))
        }
    except ValueError:
        return False
    return len(origins) == 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Rejection:
    status: int
    message: str
    code: str = ""
    """The error's code, type and status words, joined by spaces."""
    param: str = ""
    details: str = ""
    """The rest of the error, as JSON text."""
    retry_after: float | None = None

    @property
    def words(self) -> str:
        return f"{self.code} {self.message} {self.details}"

    @classmethod
    def of(
        cls, status: int, headers: Mapping[str, str], body: bytes, redact: Callable[[str], str]
    ) -> Rejection | None:
        """None for a reply that is no error. Some services send their errors with status 200."""
        if status == 200 and b'"error"' not in body:
            return None
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = body.decode("utf-8", "replace")
        if status == 200 and not (isinstance(data, dict) and data.get("error")):
            return None

        error = _innermost(data)
        if status == 200 and isinstance(code := error.get("code"), int) and code >= 400:
            status = code
        words = (str(error[key]) for key in ("code", "type", "status") if error.get(key))
        return cls(
            status=status,
            message=redact(_message(error)),
            code=redact(" ".join(words)),
            param=redact(str(error.get("param") or "")),
            details=redact(json.dumps([error.get("details"), error.get("metadata")])),
            retry_after=_retry_after(headers),
        )


def _innermost(data: Any) -> dict[str, Any]:
    match data:
        case [{"error": _} as first, *_]:  # Google's clouds wrap some errors in a list
            data = first
    while isinstance(data, dict):
        if not (inner := data.get("error") or data.get("detail")):
            return data
        if isinstance(inner, str) and "message" in data:
            return data
        data = inner
    return {"message": data}


def _message(error: dict[str, Any]) -> str:
    """With the upstream provider's own words, which OpenRouter passes on in `metadata.raw`."""
    said = str(error.get("message") or error.get("Message") or error.get("info") or "")
    metadata = error.get("metadata")
    if not (raw := isinstance(metadata, dict) and metadata.get("raw")):
        return said
    with suppress(ValueError, RecursionError):
        raw = _innermost(json.loads(raw) if isinstance(raw, str) else raw).get("message") or raw
    return f"{said}: {raw}"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readers:
        with suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return None


Sorter = Callable[[Rejection], Exception | None]
"""What a service's own error bodies mean; None leaves it to the HTTP status."""

_CHECK_SECONDS = 15.0
_OVERTAKING = 1.0  # seconds by which requests that leave in one order may arrive in another
# Services say this with a 400, a 402 or a 429, so only the words tell it from a passing fault.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|credits are depleted|billing_hard_limit"
    r"|spend(ing)?[ _](cap|limit)|specified (workspace )?API usage limits",
    re.IGNORECASE,
)
# The replies that the exchange in this task has handed to its SDK.
_REPLIES: ContextVar[list[object]] = ContextVar("replies")


class Endpoint:
    def __init__(
        self,
        name: str,
        url: str,
        connection: Connection,
        *,
        key: Key | None = None,
        sort: Sorter = lambda rejection: None,
        timeout: float = 120.0,
    ) -> None:
        self.name = name
        self._address = Address.parse(name, url)
        self.url = self._address.url
        self._key = key
        self._secrets = Secrets(self._address, key.value if key else "")
        self._sort = sort
        self.timeout = _timeout(connection, timeout)
        self._deadlines = Deadlines(self.timeout)
        self._direct = connection.offline or is_this_machine(self.url)

    def key(self) -> str:
        """The key to send; empty if this service needs none."""
        if self._key is None:
            return ""
        if self._key.required and not self._key.value:
            raise ServiceUnusable(f"{self.name} needs a key. Set {self._key.variable}.")
        if not (self._key.value.isascii() and self._key.value.isprintable()):
            raise ServiceUnusable(f"{self._key.variable} holds characters that no key has.")
        return self._key.value

    @cached_property
    def client(self) -> httpx2.AsyncClient:
        import httpx2

        from engine.providers.transport.http import Client

        try:
            return Client(self._address, direct=self._direct, screen=self._screen)
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            kind = type(error).__name__  # its message may quote a proxy's password
        raise ServiceUnusable(
            f"Cannot set up a connection to {self.name} ({kind}). Check the proxy and certificate "
            "variables, such as HTTPS_PROXY and SSL_CERT_FILE."
        )

    async def attempt(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make a request with `client`. Raises `TryAgain`, `NoVerdict` or `ServiceUnusable`.

        `request` is the library's call and no more. What it raises before a reply has come is a
        bug of ours, and what it raises afterwards is put down to the reply.
        """
        outcome = await self.exchange(request)
        if isinstance(outcome, Rejection):
            raise self.failure(outcome)
        return outcome

    async def exchange(self, request: Callable[[], Awaitable[T]]) -> T | Rejection:
        """As `attempt`, but a rejection is returned, for a caller that may be able to adapt."""
        replies: list[object] = []
        _REPLIES.set(replies)
        try:
            async with self._deadlines.waiting():
                return await request()
        except Exception as error:
            outcome = self._meaning(error) or (self.garbled() if replies else None)
            if outcome is None:
                raise
        if isinstance(outcome, Rejection):
            return outcome
        # Raised out here so that it chains to nothing: the clients' frames hold the key.
        raise outcome

    async def probe(self, request: Callable[[], Awaitable[T]]) -> T | Rejection | None:
        """A free request before a run. Of passing faults, only an unreachable service counts."""
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                return await self.exchange(request)
        except Unreachable as fault:
            raise ServiceUnusable(f"{fault} Check the address and the network.") from None
        except (TryAgain, TimeoutError):
            return None

    def read(self, shape: type[Shape], reply: object) -> Shape:
        """A reply's JSON, or an SDK's unchecked object, as the fields that we rely on."""
        with suppress(ValidationError):
            return shape.model_validate(reply, from_attributes=True)
        raise self.garbled()

    def garbled(self) -> TryAgain:
        return TryAgain(f"{self.name} sent a reply that is not in its API's format.")

    def failure(self, rejection: Rejection) -> Exception:
        status, said = rejection.status, self.said(rejection)
        if status == 402 and (rejection.retry_after is not None or "in_flight" in rejection.words):
            # OpenRouter sets credit aside for each request in flight, and frees it as they end.
            return TryAgain(said, after=rejection.retry_after, rate_limited=True)
        if status == 402 or _NO_CREDIT.search(rejection.words):
            return ServiceUnusable(
                f"{said} Add credit to the account or raise its spending limit, then run again."
            )
        if sorted_by_service := self._sort(rejection):
            return sorted_by_service
        if 300 <= status < 400:
            return ServiceUnusable(
                f"{self.name} at {self.url} redirects elsewhere, and seav sends no text or key "
                "after a redirect. Give the final address."
            )
        if status in (401, 403):
            return self.bad_key(rejection)
        if status in (404, 405):
            return ServiceUnusable(f"{said} Check the name and the address, {self.url}.")
        if status == 413:
            return NoVerdict(Cause.TOO_LONG, said)
        if status in (408, 409, 429) or status >= 500:
            return TryAgain(said, after=rejection.retry_after, rate_limited=status == 429)
        return NoVerdict(Cause.SERVICE_ERROR, said)

    def bad_key(self, rejection: Rejection) -> ServiceUnusable:
        advice = f" Check {self._key.variable}." if self._key else ""
        return ServiceUnusable(self.said(rejection) + advice)

    def said(self, rejection: Rejection) -> str:
        message = " ".join(rejection.message.split())[:400].rstrip(".")
        return f"{self.name} answered {rejection.status}{': ' if message else ''}{message}."

    def clean(self, text: str) -> str:
        """Text from the service, made fit to store: no secret, and no lone surrogate."""
        return self._secrets.clean(text)

    async def aclose(self) -> None:
        if client := self.__dict__.pop("client", None):
            await client.aclose()

    def _meaning(self, error: BaseException | None) -> Rejection | TryAgain | None:
        """What the network or the service did, under any error that an SDK wrapped it in."""
        import httpx2

        match error:
            case None:
                return None
            case _Rejected():
                return error.rejection
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                return Unreachable(
                    f"Cannot reach {self.name} at {self.url} ({self._brief(error)})."
                )
            case TimeoutError() | httpx2.TimeoutException():
                return Unanswered(
                    f"{self.name} did not answer in time; SEAV_TIMEOUT sets the wait."
                )
            case httpx2.HTTPError() | OSError():
                return Unanswered(f"The connection to {self.name} broke ({self._brief(error)}).")
        return self._meaning(error.__cause__)

    def _brief(self, error: Exception) -> str:
        return self._secrets.redact(str(error))[:200] or type(error).__name__

    def _screen(self, response: httpx2.Response) -> None:
        """Take failures before an SDK does: they drop the status, or Retry-After, or both."""
        status, headers = response.status_code, response.headers
        if rejection := Rejection.of(status, headers, response.content, self._secrets.redact):
            raise _Rejected(rejection)
        _REPLIES.get().append(response)


class _Rejected(Exception):
    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


def _timeout(connection: Connection, default: float) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(connection.env.get("SEAV_TIMEOUT") or default)) < math.inf:
            return seconds
    raise UsageError("SEAV_TIMEOUT must be a number of seconds, above 0.")


class Deadlines:
    """A request's time runs from the last reply to a request that was ahead of it.

    A server such as Ollama takes every request at once and answers them one by one. Standing in its
    queue is no fault, and giving up would only send the request to the back.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._last_answered = (math.inf, math.inf)  # when it was sent, and when it was answered

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Raises `TimeoutError`."""
        loop = asyncio.get_running_loop()
        sent = loop.time()
        timer: asyncio.TimerHandle

        def fall_due() -> None:
            nonlocal timer
            other_sent, answered = self._last_answered
            if other_sent < sent + _OVERTAKING and answered + self.seconds > timer.when():
                timer = loop.call_at(answered + self.seconds, fall_due)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(self.seconds, fall_due)
            try:
                yield
            finally:
                timer.cancel()
        self._last_answered = (sent, loop.time())
