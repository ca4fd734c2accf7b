"""Learns how fast a service will take calls. Pure arithmetic: the caller supplies the clock.

Calls are unpaced until the first rate limit. That pauses them all, and the pace is then set to
what got through in the same length of time before the pause. From there each success raises the
pace a little and each rejection cuts it, which settles at about one rejection in fifty calls.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections import deque
from dataclasses import dataclass, replace

_SLOW_RISE = 0.001  # the share by which a success raises the pace
_FAST_RISE = 0.25  # that share, while the pace rests on too few calls to be believed
_FEW = 12  # calls
_STREAK = 100  # successes in a row that double the rise, in case the limit has been lifted
_FIRST_STREAK = 40  # the same, while no rejection has shown the pace to be near the limit
_CUT = 0.95  # what a rejection multiplies the pace by
_FUTILE = 0.85  # below this share of what gets through, slowing down is of no use
_MANY_REJECTIONS = 6  # rejections in a row that show the pace to be far too high
_COSTLY_PAUSE = 5.0  # seconds
_MEMORY = 60.0  # seconds; the longest window that services commonly count over
_CATCH_UP = 0.1  # seconds of timer lateness that the next start may make up
# The first calls leave a moment apart, so that a rejection is back before all of them have left.
_OPENING_CALLS = 40
_OPENING_GAP = 0.004


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryPolicy:
    """How often and how long to retry a failing service."""

    attempts: int = 5
    """For one call, not counting those turned away by a rate limit."""
    rate_limits: int = 30
    """How often one call may be turned away by a rate limit."""
    first_wait: float = 0.5
    longest_wait: float = 30.0
    pauses: int = 7
    """In a row, with no call accepted: together they outlast a limit counted by the minute."""

    def wait(self, failures: int) -> float:
        return min(self.first_wait * 2.0 ** (failures - 1), self.longest_wait)

    def for_flex(self) -> RetryPolicy:
        """A flex tier turns calls away whenever it is busy. These pauses outlast half an hour."""
        return replace(
            self,
            rate_limits=4 * self.rate_limits,
            pauses=5 * self.pauses,
            longest_wait=2 * self.longest_wait,
        )


@dataclass(slots=True)
class _Descent:
    """What has happened since the pace was last at its highest."""

    began: float
    from_rate: float
    accepted: int = 0
    rejected: int = 0


class Throttle:
    """Sets one service's `rate` and calls `at_once`. Each outcome says when its call `started`."""

    def __init__(self, concurrency: int, rate: float | None, retries: RetryPolicy) -> None:
        self._retries = retries
        self._most_at_once = concurrency
        self._top_rate = rate or math.inf
        self.at_once = float(concurrency)
        self.rate = self._top_rate
        self.pauses = 0
        """In a row, with no call accepted since."""
        self._has_pace = False  # one has been set, after the first pause
        self._limit_met = False  # a call has been rejected at that pace
        self._held_back = False  # the last call waited for the pace, so raising it would help
        self._descent: _Descent | None = None
        self._rise = self._least_rise = _SLOW_RISE  # what a success adds to the pace
        self._successes = self._rejections = 0  # in a row
        self._started = 0
        self._starts: deque[float] = deque()  # of recent calls that were not turned away
        self._before_pause: tuple[float, deque[float]] = (0.0, deque())
        self._resume_at: float | None = None
        self._next_start = self._paused_at = self._slowed_at = -math.inf
        self._steady_until = -math.inf

    def ready_at(self) -> float:
        return self._next_start if self._resume_at is None else self._resume_at

    def start(self, now: float) -> None:
        if self._resume_at is not None:
            self._resume(self._resume_at)
        self._starts.append(now)
        while self._starts[0] < now - _MEMORY:
            self._starts.popleft()
        self._started += 1
        self._held_back = now - self._next_start < _CATCH_UP
        self._next_start = (self._next_start if self._held_back else now) + 1 / self.rate
        if self._started < _OPENING_CALLS:
            self._next_start = max(self._next_start, now + _OPENING_GAP)

    def accepted(self, started: float) -> None:
        self.at_once = min(self.at_once + 0.25, self._most_at_once)
        if started <= self._paused_at:
            return
        self.pauses = self._rejections = 0
        if self._descent and started > self._descent.began:
            self._descent.accepted += 1
        if self._held_back and started > self._steady_until:
            self._successes += 1
            if self._successes % (_STREAK if self._limit_met else _FIRST_STREAK) == 0:
                self._rise = min(2 * self._rise, _FAST_RISE)
            self.rate = min(self.rate * (1 + self._rise), self._top_rate)

    def overloaded(self, started: float, now: float) -> None:
        """Calls that were in flight together fail together, and count as one sign of overload."""
        if started > self._slowed_at:
            self._slowed_at = now
            self.at_once = max(1.0, self.at_once * 0.75)

    def rate_limited(self, started: float, now: float, after: float | None) -> None:
        for starts in (self._starts, self._before_pause[1]):
            if started in starts:
                starts.remove(started)
        if started <= self._paused_at:
            if after and self._resume_at is not None:
                self._resume_at = max(self._resume_at, now + after)
            return
        self._rejections += 1
        self._limit_met = self._has_pace
        # One second is the least that Retry-After can say. Once there is a pace, that wait is
        # left to the rejected call; a longer one holds every call.
        if not self._has_pace or self._rejections >= _MANY_REJECTIONS or (after or 0) > 1:
            self._pause(started, now, after)
        else:
            self._cut(now)
        self._successes, self._rise = 0, max(self._rise / 2, self._least_rise)

    def _cut(self, now: float) -> None:
        if self._rise > self._least_rise:  # undo the last rise, which went past the limit
            self.rate /= 1 + self._rise
        if self._descent is None or self.rate >= self._descent.from_rate:
            self._descent = _Descent(now, self.rate)
        descent, seconds = self._descent, now - self._descent.began
        descent.rejected += 1
        far_over = descent.rejected > 2 and 0 < self._successes < _MANY_REJECTIONS - 1
        self.rate *= _CUT**2 if far_over else _CUT
        self._least_rise = max(self._least_rise * _CUT**0.2, _SLOW_RISE)
        if seconds > 1 and self.rate < _FUTILE * descent.accepted / seconds:
            # Well below what has just got through, and still rejected: the service is shedding
            # load whatever we do. Go back up, and rise fast enough to outweigh its rejections.
            self.rate = min(descent.from_rate, 2 * descent.accepted / seconds)
            self._least_rise = min(
                1.5 * (1 - _CUT) * descent.rejected / descent.accepted, _FAST_RISE / 4
            )
            self._descent = None

    def _pause(self, started: float, now: float, after: float | None) -> None:
        if not self.pauses:
            self._before_pause = (now, self._starts.copy())
        self.pauses += 1
        self._paused_at = now
        self._resume_at = now + max(after or 0, self._retries.wait(self.pauses + 1))
        self.overloaded(started, now)

    def _resume(self, now: float) -> None:
        """End a pause, and set the pace to what got through before it."""
        self._resume_at = None
        began, starts = self._before_pause
        window = min(now - began, _MEMORY)
        if not (through := _densest([at for at in starts if at > began - 5 * window], window)):
            return
        self.rate = min(through / window * _CUT, self._top_rate)
        self._has_pace, self._descent = True, None
        self._rise = _FAST_RISE if len(starts) < _FEW else self._least_rise
        if window > _COSTLY_PAUSE and len(starts) >= _FEW:
            self._steady_until = now + 10 * window  # trying for more could cost a pause


def _densest(times: list[float], window: float) -> int:
    """The most in any one window. A busy machine starts its calls in bunches."""
    return max((n + 1 - bisect(times, time - window) for n, time in enumerate(times)), default=0)
