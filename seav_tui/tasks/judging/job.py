"""What a run and a reordering share: a forecast, work that can be stopped, and its progress."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from engine.errors import CapReached
from engine.records import Cause
from engine.running.forecast import Forecast
from engine.running.gateway import Meter
from seav_tui.display.wording import counted, dollars
from seav_tui.tasks.judging.services import Services
from store import Store


@dataclass
class Tally:
    """How far a job has come."""

    total: int
    done: int = 0
    failures: Counter[Cause] = field(default_factory=Counter)
    examples: dict[Cause, str] = field(default_factory=dict)
    """What the first failure of each cause said."""
    warnings: deque[str] = field(default_factory=deque)

    def fail(self, cause: Cause, message: str) -> None:
        self.failures[cause] += 1
        self.examples.setdefault(cause, message)

    def new_warnings(self) -> Iterator[str]:
        """Give each warning once. Another thread may call this."""
        while self.warnings:
            yield self.warnings.popleft()


class Job(ABC):
    """Work on stored samples that may call a judge. It writes and calls nothing until `execute`."""

    pending: Sequence[int]
    """Those of the `keys` that there is work to do on."""
    forecast: Forecast
    tally: Tally
    notices: Sequence[str] = ()
    """What the user should know before the job starts, beside the services' notices."""

    def __init__(self, store: Store, keys: Sequence[int], services: Services) -> None:
        self._store, self.keys, self.services = store, keys, services
        self._gateway = services.gateway(store.calls)
        self.meter = self._gateway.meter
        self._stopped = False

    async def execute(self) -> None:
        """Check the services, and do the work. Raises what ends it early, unless that is `stop`."""
        try:
            await self._work()
        except CapReached:
            if not self._stopped:
                raise

    def stop(self) -> None:
        """Let the calls in flight finish, and start no more."""
        self._stopped = True
        self._gateway.stop()

    @abstractmethod
    async def _work(self) -> None: ...

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """What became of the samples."""


def duration(seconds: float) -> str:
    """`40 s`, `12 min` or `2 h 5 min`."""
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def spent(meter: Meter) -> str:
    """The dollars spent so far, with anything that makes the amount surprising."""
    said = dollars(meter.spent)
    if meter.unpriced:
        said += f" and {counted(meter.unpriced, 'unpriced call')}"
    if meter.full_price:
        said += f" ({counted(meter.full_price, 'call')} served at the full price, not flex)"
    for asked, model in meter.answered_by.copy().items():
        said += f" ({model} answers for {asked}, at its own price)"
    return said


def forecast_sentence(forecast: Forecast) -> str:
    """The calls, searches, cost and time to expect."""
    caveat = " This does not allow for --effort: thinking tokens, and so the cost, will differ."
    return (
        f"About {counted(forecast.calls, 'judge call')} and "
        f"{counted(forecast.searches, 'search', 'searches')} "
        f"({forecast.cached:,} more are cached): cost {dollars(forecast.cost)}, "
        f"{duration(forecast.seconds)}.{caveat if forecast.ignores_effort else ''}"
    )


def progress_sentence(tally: Tally, meter: Meter) -> str:
    """One line of what is done, what has failed and what is spent. Any thread may call it."""
    limited = " and ".join(sorted(set(meter.turned_away.copy().values())))
    waiting = f"waiting out a rate limit of {limited} · " if limited else ""
    return (
        f"{tally.done:,}/{tally.total:,} done · {waiting}{tally.failures.total():,} failed · "
        f"{counted(meter.calls, 'call')} · "
        f"{meter.cached:,} cached · spent {spent(meter)}"
    )
