"""The base class of every judge and evidence source that is reached over HTTP.

Every request, an SDK's included, goes through the service's own client. So no redirect is followed,
every failure is sorted in one way, and no key is left in a message or a chain of exceptions.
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

from pydantic import AliasPath, BaseModel, Field, ValidationError

from engine.asking.services import Connection, Identity
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, Unanswered, Unreachable, UsageError
from engine.records import Cause
from engine.text.unicode import well_formed

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = {"http": 80, "https": 443}
_SHORTEST_REAL_KEY = 12  # a stand-in such as "ollama" is also a word that an answer may hold
_PARTLY_MASKED_KEY = re.compile(r"\b(?:sk-|tvly-|AIza|ya29\.)[\w*.-]{8,}")
_CHECK_SECONDS = 15.0
_OVERTAKING = 1.0  # seconds by which requests that leave in one order may arrive in another
# Services say this with a 400, a 402 or a 429, so only the words tell it from a passing fault.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|credits are depleted|billing_hard_limit"
    r"|spend(ing)?[ _](cap|limit)|specified (workspace )?API usage limits",
    re.IGNORECASE,
)
# The replies that this task's request has had. An SDK's own task can add to the list.
_REPLIES: ContextVar[list[object]] = ContextVar("replies")


@dataclass(frozen=True, slots=True)
class Key:
    """An API key, with the name of the environment variable that holds it or should."""

    variable: str
    value: str = field(default="", repr=False)
    required: bool = True

    @classmethod
    def read(cls, connection: Connection, *variables: str, required: bool = True) -> Key:
        """The key in the first of the variables that is set."""
        for variable in variables:
            if value := connection.env.get(variable, "").strip():
                return cls(variable, value, required)
        return cls(variables[0], "", required)


@dataclass(kw_only=True, eq=False)
class Rejection(Exception):
    """An error that a service replied with. Its secrets are already redacted."""

    status: int
    message: str
    code: str
    """The error's code, type and status words, joined by spaces."""
    param: str
    details: str
    """The rest of the error, as JSON text."""
    retry_after: float | None
    sentence: str
    """For the user: who answered, and what they said."""

    @property
    def words(self) -> str:
        return f"{self.code} {self.message} {self.details}"

    def stop(self, advice: str) -> ServiceUnusable:
        """The failure that ends the run, with the service's own words and what to do."""
        return ServiceUnusable(f"{self.sentence} {advice}".strip())

    def try_again(self, *, rate_limited: bool = False) -> TryAgain:
        return TryAgain(self.sentence, after=self.retry_after, rate_limited=rate_limited)


class RemoteService:
    """Holds one service's address, key and HTTP client. Building it makes no request."""

    published_rate: float | None = None
    """The requests a second that the owner allows a client, where we must keep to it unasked."""

    def __init__(
        self, name: str, url: str, key: Key, connection: Connection, timeout: float
    ) -> None:
        if _origin(url) is None:  # the message leaves out the address, which may hold a password
            raise UsageError(f"The address of {name} must look like http://localhost:8000/v1.")
        parts = urlsplit(url.strip())
        host = parts.netloc.rpartition("@")[2].lower()
        self.name = name
        self.url = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
        """Without the user, password and query, any of which may be a secret."""
        self.identity = Identity(spec=name, endpoint=self.url)
        self._login = unquote(parts.username or ""), unquote(parts.password or "")
        self._query = tuple(parse_qsl(parts.query))
        self._key = key
        self._secrets = _spellings(self._login, key.value, *(value for _, value in self._query))
        self._deadlines = Deadlines(_timeout(connection, timeout))
        self._use_proxy = not (connection.offline or is_this_machine(self.url))

    async def aclose(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    def _checked_key(self) -> str:
        """The key to send; empty if this service needs none."""
        if self._key.required and not self._key.value:
            raise ServiceUnusable(f"{self.name} needs a key. Set {self._key.variable}.")
        if not (self._key.value.isascii() and self._key.value.isprintable()):
            raise ServiceUnusable(f"{self._key.variable} holds characters that no key has.")
        return self._key.value

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        import httpx2

        from engine.providers.transport.http import Client

        try:
            return Client(self._login, self._query, self._use_proxy, self._raise_if_rejected)
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            kind = type(error).__name__  # its message may quote a proxy's password
        raise ServiceUnusable(
            f"Cannot set up a connection to {self.name} ({kind}). Check the proxy and certificate "
            "variables, such as HTTPS_PROXY and SSL_CERT_FILE."
        )

    async def _exchange(self, request: Callable[[], Awaitable[T]]) -> T | Rejection:
        """Make a request through `_client`. A fault of the network raises `TryAgain`.

        `request` is the library's call and no more. What it raises before a reply has come is a
        bug of ours, and what it raises afterwards is put down to the reply.
        """
        replies: list[object] = []
        _REPLIES.set(replies)
        try:
            async with self._deadlines.waiting():
                return await request()
        except Exception as error:
            outcome = self._underlying(error) or (self._garbled() if replies else None)
            if outcome is None:
                raise
        if isinstance(outcome, Rejection):
            return outcome
        # Raised out here so that it chains to nothing: the clients' frames hold the key.
        raise outcome

    async def _check_with(self, request: Callable[[], Awaitable[object]]) -> Any:
        """Make a free request before a run, and raise if it shows that no call can succeed."""
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                reply = await self._exchange(request)
        except Unreachable as fault:
            raise ServiceUnusable(f"{fault} Check the address and the network.") from None
        except (TryAgain, TimeoutError):
            return None
        if isinstance(reply, Rejection) and self._counts_in_check(reply):
            failure = self._failure(reply)
            if isinstance(failure, ServiceUnusable):
                raise failure
        return reply

    def _counts_in_check(self, rejection: Rejection) -> bool:
        """Whether real calls would be rejected as the free request was."""
        return True

    def _parse(self, shape: type[Shape], reply: object) -> Shape:
        """The fields that we rely on, from JSON or an SDK's object. Raises for a `Rejection`."""
        if isinstance(reply, Rejection):
            raise self._failure(reply)
        with suppress(ValidationError):
            return shape.model_validate(reply, from_attributes=True)
        raise self._garbled()

    def _garbled(self) -> TryAgain:
        return TryAgain(f"{self.name} sent a reply that is not in its API's format.")

    def _failure(self, rejection: Rejection) -> Exception:
        """The `TryAgain`, `NoVerdict` or `ServiceUnusable` that a rejection amounts to."""
        status = rejection.status
        if status == 402 and (rejection.retry_after is not None or "in_flight" in rejection.words):
            # OpenRouter sets credit aside for each request in flight, and frees it as they end.
            return rejection.try_again(rate_limited=True)
        if status == 402 or _NO_CREDIT.search(rejection.words):
            return rejection.stop(
                "Add credit to the account or raise its spending limit, then run again."
            )
        return self._sort(rejection)

    def _sort(self, rejection: Rejection) -> Exception:
        """Goes by the HTTP status. A subclass first looks for its own service's errors."""
        status = rejection.status
        if 300 <= status < 400:
            return ServiceUnusable(
                f"{self.name} at {self.url} redirects elsewhere, and seav sends no text or key "
                "after a redirect. Give the final address."
            )
        if status in (401, 403):
            return rejection.stop(self._key.variable and f"Check {self._key.variable}.")
        if status in (404, 405):
            return rejection.stop(f"Check the name and the address, {self.url}.")
        if status in (408, 409, 429) or status >= 500:
            return rejection.try_again(rate_limited=status == 429)
        cause = Cause.TOO_LONG if status == 413 else Cause.SERVICE_ERROR
        return NoVerdict(cause, rejection.sentence)

    def _clean(self, text: str | None) -> str:
        """Text from the service, made fit to store: no secret, and no lone surrogate."""
        text = text or ""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "[redacted]")
        return well_formed(text)

    def _redact(self, message: str) -> str:
        """The same for an error message, where even a short or partly masked secret must go."""
        for secret in self._secrets:
            message = message.replace(secret, "[redacted]")
        return well_formed(_PARTLY_MASKED_KEY.sub("[redacted]", message))

    def _underlying(self, error: BaseException | None) -> Rejection | TryAgain | None:
        """What the network or the service did, under any error that an SDK wrapped it in."""
        import httpx2

        if error is None or isinstance(error, Rejection):
            return error
        brief = self._redact(str(error))[:200] or type(error).__name__
        match error:
            case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
                return Unreachable(f"Cannot reach {self.name} at {self.url} ({brief}).")
            case TimeoutError() | httpx2.TimeoutException():
                return Unanswered(
                    f"{self.name} did not answer in time; SEAV_TIMEOUT sets the wait."
                )
            case httpx2.HTTPError() | OSError():
                return Unanswered(f"The connection to {self.name} broke ({brief}).")
        return self._underlying(error.__cause__)

    def _raise_if_rejected(self, response: httpx2.Response) -> None:
        """Sees each response before the SDK does, which would drop its status or Retry-After."""
        status, error = response.status_code, _error_in(response)
        if error is None:
            _REPLIES.get().append(response)
            return
        if status == 200 and isinstance(code := error.get("code"), int) and code >= 400:
            status = code
        message = self._redact(_message(error))
        brief = " ".join(message.split())[:400].rstrip(".")
        codes = (str(error[key]) for key in ("code", "type", "status") if error.get(key))
        raise Rejection(
            status=status,
            message=message,
            code=self._redact(" ".join(codes)),
            param=self._redact(str(error.get("param") or "")),
            details=self._redact(json.dumps([error.get("details"), error.get("metadata")])),
            retry_after=retry_after(response.headers),
            sentence=f"{self.name} answered {status}{': ' if brief else ''}{brief}.",
        )


def at(path: str) -> Any:
    """A pydantic field that is read from a dotted path in a reply, and is None if it is missing."""
    steps = [int(step) if step.isdigit() else step for step in path.split(".")]
    return Field(None, validation_alias=AliasPath(str(steps[0]), *steps[1:]), validate_default=True)


def is_this_machine(url: str) -> bool:
    """Whether the host of a valid URL is the loopback address."""
    return urlsplit(url).hostname in _THIS_MACHINE


def same_server(first: str, second: str) -> bool:
    """Whether two URLs have one scheme, host and port."""
    return _origin(first) == _origin(second)


def _origin(url: str) -> tuple[str, str, int] | None:
    """The scheme, host and port, or None if this is no valid HTTP address."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        sound = parts.port != 0 and url.strip().isprintable() and " " not in parts.netloc
        if parts.scheme in _USUAL_PORTS and parts.hostname and sound:
            return parts.scheme, parts.hostname, parts.port or _USUAL_PORTS[parts.scheme]
    return None


def _spellings(login: tuple[str, str], *keys: str) -> list[str]:
    """Each form in which a server could echo a secret, the longest first."""
    secrets = set(keys)
    if any(login):
        secrets |= {login[1] or login[0], b64encode(":".join(login).encode()).decode()}
    secrets |= {quote(secret, safe="", errors="replace") for secret in secrets}
    return sorted((each for each in secrets if len(each) > 3), key=len, reverse=True)


def _error_in(response: httpx2.Response) -> dict[str, Any] | None:
    """None for a reply that is no error. Some services send their errors with status 200."""
    is_ok = response.status_code == 200
    if is_ok and b'"error"' not in response.content:
        return None
    try:
        data = response.json()
    except (ValueError, RecursionError):
        data = response.content.decode("utf-8", "replace")
    if is_ok and not (isinstance(data, dict) and data.get("error")):
        return None
    return _innermost(data)


def _innermost(data: Any) -> dict[str, Any]:
    match data:
        case [{"error": _} as first, *_]:  # Google's clouds wrap some errors in a list
            data = first
    while isinstance(data, dict):
        inner = data.get("error") or data.get("detail")
        if not inner or (isinstance(inner, str) and "message" in data):
            return data
        data = inner
    return {"message": data}


def _message(error: dict[str, Any]) -> str:
    """With the upstream provider's own words, which OpenRouter passes on in `metadata.raw`."""
    said = str(error.get("message") or error.get("Message") or error.get("info") or "")
    match error:
        case {"metadata": {"raw": raw}} if raw:
            with suppress(ValueError, RecursionError):
                upstream = json.loads(raw) if isinstance(raw, str) else raw
                raw = _innermost(upstream).get("message") or raw
            return f"{said}: {raw}"
    return said


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response's headers ask us to wait, in any of their three forms."""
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
        """Raises `TimeoutError` if the request inside it runs out of time."""
        loop = asyncio.get_running_loop()
        sent = loop.time()
        timer: asyncio.TimerHandle

        def extend_or_expire() -> None:
            nonlocal timer
            other_sent, answered = self._last_answered
            if other_sent < sent + _OVERTAKING and answered + self.seconds > timer.when():
                timer = loop.call_at(answered + self.seconds, extend_or_expire)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(self.seconds, extend_or_expire)
            try:
                yield
            finally:
                timer.cancel()
        self._last_answered = (sent, loop.time())
