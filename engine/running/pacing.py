"""The queue in front of one remote service: first come, first served, at the throttle's pace."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

from engine.asking.services import Service
from engine.errors import ServiceUnusable, TryAgain, Unreachable, UsageError
from engine.running.throttle import RetryPolicy, Throttle

_POLL_SECONDS = 0.01
_OTHER_FILES = 64  # the database, modules being imported, name lookups


class SharedLimit:
    """Keeps one limit for all the runs of this process, which may be on several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_flight = 0
        self._next_start = 0.0

    def acquire(self, limits: Limits, now: float) -> float:
        """0 if a request may start, and then `release` must follow. Else the seconds to wait."""
        with self._lock:
            if now < self._next_start or self._in_flight >= limits.at_once:
                return max(self._next_start - now, _POLL_SECONDS)
            self._in_flight += 1
            self._next_start = now + (1 / limits.rate if limits.rate else 0)
            return 0

    def release(self) -> None:
        with self._lock:
            self._in_flight -= 1


@dataclass(frozen=True, slots=True)
class Limits:
    at_once: int
    rate: float | None = None
    """Requests a second."""
    shared: SharedLimit | None = field(default=None, compare=False)
    """Set where the limits are for the whole client, and not for each run."""


@runtime_checkable
class _HasPolicy(Protocol):
    """A service whose owner publishes limits that a client must keep by itself."""

    policy: Limits | None


def limits_for(service: Service, concurrency: int | None, rates: Mapping[str, float]) -> Limits:
    """The user's `concurrency` and `rates` (requests a second), within the service's own limits."""
    spec = service.identity.spec
    at_once = concurrency or service.concurrency
    rate = rates.get(spec) or rates.get(spec.partition(":")[0])
    if isinstance(service, _HasPolicy) and (policy := service.policy):
        return replace(policy, at_once=min(at_once, policy.at_once), rate=rate or policy.rate)
    return Limits(at_once, rate)


class RequestQueue:
    def __init__(self, name: str, allowed: Limits, retries: RetryPolicy) -> None:
        self._name = name
        self._limits = allowed
        self._retries = retries
        self._throttle = Throttle(allowed.at_once, allowed.rate, retries)
        self._clock = asyncio.get_running_loop()
        self._waiting: deque[asyncio.Future[float]] = deque()
        self._in_flight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._calls_lost = 0
        self._shared_places = 0
        self._rejections: Counter[str] = Counter()
        self._rejections_allowed = retries.rejected_calls
        self._draining = self._held = False

    async def enter(self) -> float:
        """Wait for a turn, and return when it began. Follow with `leave`."""
        turn = self._clock.create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            started: float = await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise
        return started

    def leave(self) -> None:
        self._in_flight -= 1
        if self._limits.shared and self._shared_places:
            self._shared_places -= 1
            self._limits.shared.release()
        self._admit()

    def drain(self) -> None:
        """Let every waiter through, to find that the run has stopped."""
        self._draining = True
        self._admit()

    def answered(self, started: float, template: str) -> None:
        """The service has answered a call of the kind that `template` stands for."""
        self._calls_lost = 0
        self._rejections.pop(template, None)
        self._throttle.accepted(started)

    def rejected(self, started: float, template: str) -> bool:
        """The service has turned a call down for good. True if it may be turning down every call.

        Each kind of call is counted apart, so that answers to one do not hide another's failure.
        """
        self._calls_lost = 0
        self._rejections[template] += 1
        self._throttle.accepted(started)
        return self._rejections.total() >= self._rejections_allowed and not self._held

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Start no call meanwhile. If the run goes on, the next probe waits for more rejections."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
            self._rejections.clear()
            most = 4 * self._retries.rejected_calls
            self._rejections_allowed = min(2 * self._rejections_allowed, most)
            self._admit()

    def failed(self, started: float, fault: TryAgain) -> None:
        """Slow down, or raise `ServiceUnusable` if waiting is of no use."""
        if (fault.after or 0) > self._retries.longest_retry_after:
            raise ServiceUnusable(
                f"{self._name} asks for a wait of {fault.after:.0f} seconds, so its quota is "
                f"probably spent. Run the same command again then. {fault}"
            )
        if not fault.rate_limited:
            self._throttle.faltered(started, self._clock.time())
            return
        self._throttle.rejected(started, self._clock.time(), fault.after)
        if self._throttle.pauses > self._retries.pauses:
            raise ServiceUnusable(
                f"{self._name} keeps turning every request away. Check the account's quota, "
                f"then run the same command again. {fault}"
            )

    def lost(self, fault: TryAgain) -> None:
        """A call has used up its attempts."""
        self._calls_lost += 1
        retries = self._retries
        most = retries.unreachable_calls if isinstance(fault, Unreachable) else retries.failed_calls
        if self._calls_lost >= most:
            raise ServiceUnusable(
                f"{self._name} has failed {self._calls_lost} calls in a row. When it is back, run "
                f"the same command again. {fault}"
            )

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._waiting:
            now = self._clock.time()
            if self._waiting[0].cancelled():
                self._waiting.popleft()
                continue
            if not self._draining:
                if self._held or self._in_flight >= int(self._throttle.at_once):
                    return
                if wait := max(self._throttle.ready_at() - now, 0) or self._take_shared_place(now):
                    self._timer = self._clock.call_at(now + wait, self._admit)
                    return
            self._waiting.popleft().set_result(now)
            self._in_flight += 1
            self._throttle.start(now)

    def _take_shared_place(self, now: float) -> float:
        """The seconds to wait for one, or 0 once it is taken."""
        if (shared := self._limits.shared) is None:
            return 0
        wait = shared.acquire(self._limits, now)
        self._shared_places += not wait
        return wait


def raise_open_file_limit(calls_at_once: Sequence[int]) -> None:
    """Raise the process's limit on open files, for services that each take so many calls at once.

    Each request in flight needs a file descriptor, and a process often starts with 256 or 1,024.
    """
    if sys.platform == "win32" or not calls_at_once:
        return None
    import resource

    needed = sum(calls_at_once) + _OTHER_FILES
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY or needed <= allowed:
        return None
    with suppress(ValueError, OSError):
        return resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
    room = allowed if most == resource.RLIM_INFINITY else most
    raise UsageError(
        f"This run needs {needed:,} open files, and the system allows {room:,} (ulimit -n). "
        f"Raise that, or use --concurrency {max(1, (room - _OTHER_FILES) // len(calls_at_once))}."
    )
