"""Where a service is, and the secrets that go with its address."""

from __future__ import annotations

import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from engine.asking.services import Connection
from engine.errors import UsageError
from engine.text.unicode import well_formed

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = {"http": 80, "https": 443}
_SHORTEST_REAL_KEY = 12  # a stand-in such as "ollama" is also a word that an answer may hold
_PARTLY_MASKED_KEY = re.compile(r"\b(?:sk-|tvly-|AIza|ya29\.)[\w*.-]{8,}")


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
