"""Logs the replies that arrive together in one write."""

from __future__ import annotations

import asyncio

from engine.records import Call
from engine.services import CallLog

# Turns of the event loop take no time while it is idle, and gather many replies while it is busy.
_GATHERING_TURNS = 12


class Journal:
    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._waiting: list[tuple[Call, asyncio.Future[Call]]] = []

    async def keep(self, call: Call) -> Call:
        """Return the call with its id, once it is kept for good."""
        if not self._waiting:
            self._write_after(_GATHERING_TURNS)
        kept: asyncio.Future[Call] = asyncio.Future()
        self._waiting.append((call, kept))
        try:
            return await kept
        except asyncio.CancelledError:
            self._write()  # the call is paid for, and the loop may be about to close
            raise

    def _write_after(self, turns: int) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._write_after, turns - 1)
        else:
            self._write()

    def _write(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        try:
            logged = self._log.add([call for call, _ in waiting])
        except Exception as error:
            for _, kept in waiting:
                if not kept.done():
                    kept.set_exception(error)
        else:
            for (_, kept), call in zip(waiting, logged, strict=True):
                if not kept.done():
                    kept.set_result(call)
