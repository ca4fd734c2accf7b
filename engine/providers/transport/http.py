"""The HTTP client that every service is given. It imports httpx2, so import it on first use."""

from collections.abc import Callable
from typing import Any

import httpx2

from engine.providers.transport.service import Address

_CONNECT_SECONDS = 10.0


class Client(httpx2.AsyncClient):
    """Follows no redirect, and gives each request in flight a connection pool of its own.

    One shared pool looks at all its connections for every request, so that its cost a request
    grows with the concurrency.
    """

    def __init__(
        self, address: Address, *, direct: bool, screen: Callable[[httpx2.Response], None]
    ) -> None:
        """`direct` takes no proxy from the environment. `screen` sees each response first."""
        super().__init__(params=tuple(address.query) or None, transport=httpx2.AsyncBaseTransport())
        self._login = address.login
        self._direct = direct
        self._screen = screen
        self._certificates = httpx2.create_ssl_context()
        self._senders: list[httpx2.AsyncClient] = []
        self._idle = [self._new_sender()]  # now, so that a wrong proxy variable shows at once

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        # Overrules the SDKs. The whole exchange has a deadline of its own, which no trickle resets.
        request.extensions["timeout"] = {"connect": _CONNECT_SECONDS}
        sender = self._idle.pop() if self._idle else self._new_sender()
        try:
            response = await sender.send(request, follow_redirects=False)
        finally:
            self._idle.append(sender)
        self._screen(response)
        return response

    async def aclose(self) -> None:
        for sender in self._senders:
            await sender.aclose()
        await super().aclose()

    def _new_sender(self) -> httpx2.AsyncClient:
        sender = httpx2.AsyncClient(
            auth=self._login, verify=self._certificates, trust_env=not self._direct
        )
        self._senders.append(sender)
        return sender
