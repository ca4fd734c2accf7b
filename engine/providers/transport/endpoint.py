"""One remote service's address, secrets and HTTP client.

Every request, an SDK's included, goes through this client. So no redirect is followed, every
failure is sorted in one way, and no key outlives the request in a message or an exception chain.
"""

from __future__ import annotations

import asyncio
import math
import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from pydantic import BaseModel, ValidationError

from engine.asking.services import Connection
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.transport.faults import Unanswered, Unreachable
from engine.providers.transport.rejection import Rejection
from engine.records import Cause
from engine.text.unicode import well_formed

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)

Sorter = Callable[[Rejection], Exception | None]
"""What a service's own error bodies mean; None leaves it to the HTTP status."""

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_CHECK_SECONDS = 15.0
_SHORTEST_REAL_KEY = 12  # a stand-in such as "ollama" is also a word that an answer may hold
_PARTLY_MASKED_KEY = re.compile(r"\b(?:sk-|tvly-|AIza)[\w*.-]{8,}")
# The replies that the exchange in this task has handed to its SDK.
_REPLIES: ContextVar[list[object]] = ContextVar("replies")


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
        self._address = _parse(name, url)
        host = self._address.netloc.rpartition("@")[2].lower()
        self.url = f"{self._address.scheme}://{host}{self._address.path.rstrip('/')}"
        """Without the user, password and query, any of which may be a secret."""
        self._key = key
        self._sort = sort
        self._timeout = _timeout(connection, timeout)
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
            query = parse_qsl(self._address.query)
            return Client(login=self._login, query=query, direct=self._direct, screen=self._screen)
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
        import httpx2

        fault: TryAgain
        _REPLIES.set(replies := [])
        try:
            async with asyncio.timeout(self._timeout):
                return await request()
        except _Rejected as rejected:
            return rejected.rejection
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            fault = Unreachable(f"Cannot reach {self.name} at {self.url} ({self._brief(error)}).")
        except (TimeoutError, httpx2.TimeoutException):
            fault = Unanswered(f"{self.name} did not answer in time; SEAV_TIMEOUT sets the wait.")
        except (httpx2.HTTPError, OSError) as error:
            fault = Unanswered(f"The connection to {self.name} broke ({self._brief(error)}).")
        except Exception:
            if not replies:
                raise
            fault = self.garbled()
        # Raised out here so that it chains to nothing: the clients' frames hold the key.
        raise fault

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
        if sorted_by_service := self._sort(rejection):
            return sorted_by_service
        status, said = rejection.status, self.said(rejection)
        if 300 <= status < 400:
            return ServiceUnusable(
                f"{self.name} at {self.url} redirects elsewhere, and seav sends no text or key "
                "after a redirect. Give the final address."
            )
        if status in (401, 403):
            return self.bad_key(rejection)
        if status == 402:
            return ServiceUnusable(f"{said} Add credit to the account, then run again.")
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
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "[redacted]")
        return well_formed(text)

    async def aclose(self) -> None:
        if client := self.__dict__.pop("client", None):
            await client.aclose()

    @property
    def _login(self) -> tuple[str, str] | None:
        user, password = self._address.username, self._address.password
        return (unquote(user or ""), unquote(password or "")) if user or password else None

    @cached_property
    def _secrets(self) -> list[str]:
        secrets = {value for _, value in parse_qsl(self._address.query)}
        if login := self._login:
            secrets |= {login[1] or login[0], b64encode(":".join(login).encode()).decode()}
        if self._key:
            secrets.add(self._key.value)
        secrets |= {quote(secret, safe="", errors="replace") for secret in secrets}
        return sorted((each for each in secrets if len(each) > 3), key=len, reverse=True)

    def _redact(self, message: str) -> str:
        for secret in self._secrets:
            message = message.replace(secret, "[redacted]")
        return self.clean(_PARTLY_MASKED_KEY.sub("[redacted]", message))

    def _brief(self, error: Exception) -> str:
        return self._redact(str(error))[:200] or type(error).__name__

    def _screen(self, response: httpx2.Response) -> None:
        """Take failures before an SDK does: they drop the status, or Retry-After, or both."""
        body = response.content
        if rejection := Rejection.of(response.status_code, response.headers, body, self._redact):
            raise _Rejected(rejection)
        _REPLIES.get().append(response)


class _Rejected(Exception):
    def __init__(self, rejection: Rejection) -> None:
        self.rejection = rejection


def host_of(url: str) -> str | None:
    try:
        return urlsplit(url.strip()).hostname
    except ValueError:
        return None


def is_this_machine(url: str) -> bool:
    return host_of(url) in _THIS_MACHINE


def _parse(name: str, url: str) -> SplitResult:
    with suppress(ValueError):
        address = urlsplit(url.strip())
        well_formed = address.hostname and address.port != 0 and url.strip().isprintable()
        if address.scheme in ("http", "https") and well_formed and " " not in address.netloc:
            return address
    # The address is not repeated, as it may hold a password.
    raise UsageError(f"The address of {name} must look like http://localhost:8000/v1.")


def _timeout(connection: Connection, default: float) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(connection.env.get("SEAV_TIMEOUT") or default)) < math.inf:
            return seconds
    raise UsageError("SEAV_TIMEOUT must be a number of seconds, above 0.")
