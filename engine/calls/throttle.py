"""Learns how fast a service will take calls. Pure arithmetic: the caller supplies the clock."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

_CUT = 0.95  # of the rate, at each rejection
_CREEP = 0.001  # added to the rate at each success; so about 1 call in 50 probes the limit
_SPRINT = 0.2  # the same, while the rate rests on too few calls to be believed
_FEW = 8
_STREAK = 100  # successes running that double the creep, in case the limit has been lifted
_RUN = 4  # rejections running that show the rate to be far too high
_MEMORY = 60.0  # seconds; the longest window that services commonly count over
_CATCH_UP = 0.02  # seconds of timer lateness that the next start may make up


@dataclass(frozen=True, slots=True, kw_only=True)
class Patience:
    """How long to bear with a failing service."""

    attempts: int = 5
    """For one call, not counting those turned away by a rate limit."""
    rejections: int = 30
    """For one call, by a rate limit."""
    first_wait: float = 0.5
    longest_wait: float = 30.0
    longest_retry_after: float = 300.0
    """A service that asks for a longer wait is out of quota."""
    pauses: int = 8
    """Running, with no call accepted: together they outlast a limit counted by the minute."""
    unreachable_calls: int = 5
    failed_calls: int = 50
    """Calls running that used up their attempts, before the service is given up."""

    def wait(self, failures: int) -> float:
        return min(self.first_wait * 2.0 ** (failures - 1), self.longest_wait)


class Throttle:
    """Unpaced until the first rate limit; then paced at what got through, and probing upward."""

    def __init__(self, concurrency: int, rate: float | None, patience: Patience) -> None:
        self._patience = patience
        self._most_at_once = concurrency
        self._top_rate = rate or math.inf
        self.at_once = float(concurrency)
        self.rate = self._top_rate
        self.pauses = 0
        """Running, with no call accepted since."""
        self._floor = 0.0
        self._stride = _CREEP
        self._streak = 0
        self._run = 0
        self._starts: deque[float] = deque()  # of recent calls that were not turned away
        self._next_start = -math.inf
        self._paused_at = -math.inf
        self._resume_at: float | None = None
        self._slowed_at = -math.inf

    def ready_at(self) -> float:
        return self._next_start if self._resume_at is None else self._resume_at

    def start(self, now: float) -> None:
        if self._resume_at is not None:
            self._resume(self._resume_at)
        self._starts.append(now)
        while self._starts[0] < now - _MEMORY:
            self._starts.popleft()
        due = self._next_start if now - self._next_start < _CATCH_UP else now
        self._next_start = due + 1 / self.rate

    def accepted(self, started: float) -> None:
        self.at_once = min(self.at_once + 0.25, self._most_at_once)
        if started <= self._paused_at:
            return
        self.pauses = self._run = 0
        self._streak += 1
        if self._streak % _STREAK == 0:
            self._stride = min(2 * self._stride, _SPRINT)
        self.rate = min(self.rate * (1 + self._stride), self._top_rate)

    def faltered(self, started: float, now: float) -> None:
        """Calls that were in flight together fail together, and count as one sign of overload."""
        if started > self._slowed_at:
            self._slowed_at = now
            self.at_once = max(1.0, self.at_once * 0.75)

    def rejected(self, started: float, now: float, after: float | None) -> None:
        if started in self._starts:
            self._starts.remove(started)
        if started <= self._paused_at:
            if after and self._resume_at is not None:
                self._resume_at = max(self._resume_at, now + after)
            return
        self._run += 1
        self._streak, self._stride = 0, _CREEP
        # One second is the least that Retry-After can say. Once the pace is nearly right, that
        # wait is left to the rejected call, and anything longer holds every call.
        if self._floor and not self.pauses and self._run < _RUN and (after or 0) <= 1:
            lately = sum(start > now - 1 for start in self._starts)
            self.rate = max(min(self.rate * _CUT, max(lately, self.rate / 2)), self._floor)
            return
        self.pauses += 1
        self.faltered(started, now)
        self._paused_at = now
        self._resume_at = now + max(after or 0, self._patience.wait(self.pauses))

    def _resume(self, now: float) -> None:
        """Set the pace to what got through before the pause, spread over the pause as well."""
        self._resume_at = None
        if not self._starts:
            return
        span = now - self._starts[0]
        self.rate = min(len(self._starts) / span, self._top_rate) if span else self._top_rate
        self._floor = self.rate / 2
        self._stride = _SPRINT if len(self._starts) < _FEW else 4 * _CREEP
        self._starts.clear()
