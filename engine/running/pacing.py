"""The queue in front of one remote service: first come, first served, at the throttle's pace."""

import asyncio
import sys
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from copy import copy
from typing import NamedTuple

from engine.asking.services import Service
from engine.errors import (
    InvalidAnswer,
    NoVerdict,
    ServiceUnusable,
    TryAgain,
    Unreachable,
    UsageError,
)
from engine.running.throttle import RetryPolicy, Throttle

_POLL_SECONDS = 0.01
_OTHER_FILES = 64  # the database, modules being imported, name lookups
_LONGEST_RETRY_AFTER = 300  # seconds; a service that asks for a longer wait is out of quota
# So many calls in a row must use up their attempts before the service is given up.
_UNREACHABLE_CALLS = 5
_FAILED_CALLS = 50
# So many in a row must end without an answer before a harmless call is tried.
_REJECTED_CALLS = 10


class Limits(NamedTuple):
    at_once: int
    rate: float | None = None
    """Requests a second."""
    shared: bool = False
    """The limits are for all the runs of this process together."""


def limits_for(service: Service, concurrency: int | None, rates: Mapping[str, float]) -> Limits:
    """The user's `concurrency` and `rates` (requests a second), within the service's own limits."""
    spec = service.identity.spec
    at_once = concurrency or service.concurrency
    rate = rates.get(spec) or rates.get(spec.partition(":")[0])
    if published := getattr(service, "published_rate", None):
        return Limits(min(at_once, service.concurrency), rate or published, shared=True)
    return Limits(at_once, rate)


class SharedLimit:
    """Keeps one limit for many runs, which may be on several threads, as in an Inspect eval."""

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


_SHARED_LIMITS: dict[str, SharedLimit] = {}


class RequestQueue:
    """Gives calls their turns, and notices from their outcomes when a service is of no use."""

    def __init__(self, name: str, limits: Limits, retries: RetryPolicy) -> None:
        self.retries = retries
        self._name = name
        self._limits = limits
        self._shared = _SHARED_LIMITS.setdefault(name, SharedLimit()) if limits.shared else None
        self._throttle = Throttle(limits.at_once, limits.rate, retries)
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[asyncio.Future[float]] = deque()
        self._in_flight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._calls_lost = 0
        self._rejections: Counter[str] = Counter()
        self._rejections_allowed = _REJECTED_CALLS
        self._probing = False

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for a turn to make one call. How the call ends sets the pace of later ones."""
        turn = self._loop.create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            started = await turn
            yield
        except TryAgain as fault:
            self._failed(started, fault)
            raise
        except (InvalidAnswer, NoVerdict):
            self._replied(started)
            raise
        else:
            self._replied(started)
        finally:
            # A task that is cancelled just as its turn comes must still give the turn back.
            if not (turn.cancelled() or turn.exception()):
                self._leave()

    def fail_waiters(self, reason: Exception) -> None:
        """Raise `reason` in every call that still waits for its turn."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).cancelled():
                turn.set_exception(copy(reason))

    def answered(self, template: str) -> None:
        """A call from this template has had a usable answer."""
        self._rejections.pop(template, None)

    def rejected(self, template: str) -> bool:
        """A call has ended without an answer. True if so many have that it is time for a probe.

        Each template is counted apart, so that answers to one do not hide another's failures.
        """
        self._rejections[template] += 1
        return self._rejections.total() >= self._rejections_allowed and not self._probing

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Start no call meanwhile. If the run goes on, the next probe waits for more rejections."""
        self._probing = True
        try:
            yield
        finally:
            self._probing = False
            self._rejections.clear()
            self._rejections_allowed = min(2 * self._rejections_allowed, 4 * _REJECTED_CALLS)

    def lost(self, fault: TryAgain) -> None:
        """A call has used up its attempts. Raises `ServiceUnusable` after too many in a row."""
        self._calls_lost += 1
        most = _UNREACHABLE_CALLS if isinstance(fault, Unreachable) else _FAILED_CALLS
        if self._calls_lost >= most:
            raise ServiceUnusable(
                f"{self._name} has failed {self._calls_lost} calls in a row. When it is back, run "
                f"the same command again. {fault}"
            )

    def _replied(self, started: float) -> None:
        self._calls_lost = 0
        self._throttle.accepted(started)

    def _failed(self, started: float, fault: TryAgain) -> None:
        """Slow down, or raise `ServiceUnusable` if waiting is of no use."""
        if (fault.after or 0) > _LONGEST_RETRY_AFTER:
            raise ServiceUnusable(
                f"{self._name} asks for a wait of {fault.after:.0f} seconds, so its quota is "
                f"probably spent. Run the same command again then. {fault}"
            )
        if not fault.rate_limited:
            self._throttle.overloaded(started, self._loop.time())
            return
        self._throttle.rate_limited(started, self._loop.time(), fault.after)
        if self._throttle.pauses > self.retries.pauses:
            raise ServiceUnusable(
                f"{self._name} keeps turning every request away. Check the account's quota, "
                f"then run the same command again. {fault}"
            )

    def _leave(self) -> None:
        self._in_flight -= 1
        if self._shared:
            self._shared.release()
        self._admit()

    def _admit(self) -> None:
        """Start as many waiting calls as the limits allow, and set a timer for the next."""
        if self._timer:
            self._timer.cancel()
        while self._waiting and not self._probing and self._in_flight < int(self._throttle.at_once):
            if self._waiting[0].cancelled():
                self._waiting.popleft()
                continue
            now = self._loop.time()
            wait = self._throttle.ready_at() - now
            if wait <= 0 and self._shared:
                wait = self._shared.acquire(self._limits, now)
            if wait > 0:
                self._timer = self._loop.call_at(now + wait, self._admit)
                return
            self._waiting.popleft().set_result(now)
            self._in_flight += 1
            self._throttle.start(now)


def raise_open_file_limit(calls_at_once: Sequence[int]) -> None:
    """Raise the process's limit on open files, for services that each take so many calls at once.

    Each request in flight needs a file descriptor, and a process often starts with 256 or 1,024.
    """
    if sys.platform == "win32" or not calls_at_once:
        return
    import resource

    needed = sum(calls_at_once) + _OTHER_FILES
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY or needed <= allowed:
        return
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
    except (ValueError, OSError):
        room = allowed if most == resource.RLIM_INFINITY else most
        fitting = max(1, (room - _OTHER_FILES) // len(calls_at_once))
        raise UsageError(
            f"This run needs {needed:,} open files, and the system allows {room:,} (ulimit -n). "
            f"Raise that, or use --concurrency {fitting}."
        ) from None
