"""How long to wait for a reply."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_OVERTAKING = 1.0  # seconds by which requests that leave in one order may arrive in another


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
