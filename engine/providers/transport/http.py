"""The HTTP client that every service is given. It imports httpx2, so import it on first use."""

from collections.abc import Callable
from functools import partial
from typing import Any

import httpx2

_CONNECT_SECONDS = 10.0


class Client(httpx2.AsyncClient):
    """Follows no redirect, and gives each request in flight a connection pool of its own.

    One shared pool looks at all its connections for every request, so that its cost a request
    grows with the concurrency. `inspect` sees each response first, and may raise.
    """

    def __init__(
        self,
        login: tuple[str, str],
        query: tuple[tuple[str, str], ...],
        use_proxy: bool,
        inspect: Callable[[httpx2.Response], None],
    ) -> None:
        super().__init__(params=query or None, transport=httpx2.AsyncBaseTransport())
        self._inspect = inspect
        self._new_pool = partial(
            httpx2.AsyncClient,
            auth=login if any(login) else None,
            verify=httpx2.create_ssl_context(),
            trust_env=use_proxy,
        )
        self._idle = [self._new_pool()]  # now, so that a wrong proxy variable shows at once

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        # Overrules the SDKs. The whole exchange has a deadline of its own, which no trickle resets.
        request.extensions["timeout"] = {"connect": _CONNECT_SECONDS}
        pool = self._idle.pop() if self._idle else self._new_pool()
        try:
            response = await pool.send(request, follow_redirects=False)
        finally:
            self._idle.append(pool)
        self._inspect(response)
        return response

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()
        await super().aclose()
