"""What a run would cost, found by running its evaluators without making a call."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from engine.asking.inquiry import JudgeSetup
from engine.asking.services import CallLog, Identity, Service
from engine.errors import InvalidAnswer
from engine.providers.models import shortest_cached_prefix
from engine.records import Usage
from engine.running.calls import JudgeCall, PlannedCall, Recorder, TracedInquiry
from engine.running.pacing import limits_for
from engine.running.prices import Prices, approximate_tokens

T = TypeVar("T")

# Seconds a call, assumed until the cache shows how this service really does.
_REMOTE_SECONDS = {"judge": 3.0, "search": 1.5}
_FLEX_SECONDS = 60.0
_IN_PROCESS_SECONDS = {"judge": 0.05, "search": 0.002}


@dataclass(frozen=True, slots=True, kw_only=True)
class ServiceForecast:
    service: str
    calls: int
    """Judge calls."""
    searches: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    highest_cost: float
    """The cost, or a cautious stand-in where it is unknown."""
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast:
    lines: tuple[ServiceForecast, ...]
    cached: int
    """Calls and searches that the cache will answer."""
    services: tuple[Service, ...]
    """Those that the uncached work needs."""

    @property
    def calls(self) -> int:
        """Judge calls. `--max-calls` counts these and `searches` together."""
        return sum(line.calls for line in self.lines)

    @property
    def searches(self) -> int:
        return sum(line.searches for line in self.lines)

    @property
    def input_tokens(self) -> int:
        return sum(line.input_tokens for line in self.lines)

    @property
    def output_tokens(self) -> int:
        return sum(line.output_tokens for line in self.lines)

    @property
    def cost(self) -> float | None:
        known = [line.cost for line in self.lines if line.cost is not None]
        return sum(known, 0.0) if len(known) == len(self.lines) else None

    @property
    def ignores_effort(self) -> bool:
        """A judge was given an effort, which changes its thinking by an amount that none lists."""
        return any(service.identity.effort for service in self.services)

    @property
    def seconds(self) -> float:
        """Services work side by side, so the slowest sets the time."""
        return max((line.seconds for line in self.lines), default=0.0)


@dataclass(slots=True)
class _Tally:
    service: Service
    by_sample: Counter[str] = field(default_factory=Counter)
    """Calls, searches, and input and output tokens."""
    by_request: Counter[str] = field(default_factory=Counter)
    """The same, for the work that all the responses to one request share."""
    timed: int = 0
    timed_seconds: float = 0.0
    fixed_texts: Counter[tuple[str, bool]] = field(default_factory=Counter)
    """How many of the calls start with each, and whether they are of that shared work."""


class Forecaster:
    """Stands in for a `Gateway`. What the cache lacks is counted, and given a typical result."""

    def __init__(
        self,
        log: CallLog,
        prices: Prices,
        concurrency: int | None = None,
        rates: Mapping[str, float] = {},
    ) -> None:
        self._log = log
        self._prices = prices
        self._concurrency = concurrency
        self._rates = rates
        self._tallies: dict[tuple[Identity, str], _Tally] = {}
        self._counted: set[str] = set()
        self._cached = 0
        self._request = ""

    def inquiry(self, setup: JudgeSetup, request: str = "") -> TracedInquiry:
        """For one judgment at a time, of a response to `request`."""
        self._request = " ".join(request.split())
        return TracedInquiry(self, setup, request)

    async def resolve(self, planned: PlannedCall[T], record: Recorder) -> T:
        tally = self._tallies.setdefault(
            (planned.service.identity, planned.call.kind), _Tally(planned.service)
        )
        if kept := self._log.find(planned.call.key):
            try:
                result = planned.read(kept)
            except InvalidAnswer:
                pass
            else:
                self._cached += 1
                tally.timed += 1
                tally.timed_seconds += kept.seconds
                return result
        self._count(planned, tally)
        return planned.typical()

    def forecast(self, scale: float = 1.0, request_scale: float | None = None) -> Forecast:
        """The scales are the whole run over the part that was counted: in samples, and requests."""
        needed = [each for each in self._tallies.values() if each.by_sample or each.by_request]
        return Forecast(
            lines=tuple(self._line(tally, scale, request_scale or scale) for tally in needed),
            cached=round(self._cached * scale),
            services=tuple(tally.service for tally in needed),
        )

    def _count(self, planned: PlannedCall[Any], tally: _Tally) -> None:
        if planned.call.key in self._counted:
            return
        self._counted.add(planned.call.key)
        usage, searches = planned.likely()
        if isinstance(planned, JudgeCall):
            shared = planned.request.question.once_for_each_request
        else:
            shared = self._request.startswith(planned.call.prompt[0])
        tally.fixed_texts[planned.fixed_text, shared] += 1
        (tally.by_request if shared else tally.by_sample).update(
            calls=int(planned.call.kind == "judge"),
            searches=searches,
            input=usage.input,
            output=usage.output,
        )

    def _line(self, tally: _Tally, scale: float, request_scale: float) -> ServiceForecast:
        def whole(name: str) -> int:
            return round(tally.by_sample[name] * scale + tally.by_request[name] * request_scale)

        identity = tally.service.identity
        calls, searches = whole("calls"), whole("searches")
        cache = self._prompt_cache(tally, scale, request_scale)
        usage = replace(cache, input=whole("input"), output=whole("output"))
        return ServiceForecast(
            service=identity.spec,
            calls=calls,
            searches=searches,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost=self._prices.cost(identity, usage, searches, calls=calls + searches),
            highest_cost=self._prices.highest_cost(
                identity, usage, searches, calls=calls + searches
            ),
            seconds=self._seconds(tally, "judge" if calls else "search", calls + searches),
        )

    def _prompt_cache(self, tally: _Tally, scale: float, request_scale: float) -> Usage:
        """The tokens of fixed text that the provider will write to its cache, and read from it."""
        if (shortest := shortest_cached_prefix(tally.service.identity.spec)) is None:
            return Usage()
        # A text is cached only once a reply has come, so each of its first calls writes it.
        at_once = limits_for(tally.service, self._concurrency, self._rates).at_once
        read = written = 0
        for (text, shared), count in tally.fixed_texts.items():
            if (tokens := approximate_tokens(text)) >= shortest:
                calls = round(count * (request_scale if shared else scale))
                writes = min(calls, math.ceil(at_once * count / tally.fixed_texts.total()))
                written += tokens * writes
                read += tokens * (calls - writes)
        return Usage(cached=read, cache_written=written)

    def _seconds(self, tally: _Tally, kind: str, requests: int) -> float:
        if tally.service.identity.endpoint is None:
            return requests * _IN_PROCESS_SECONDS[kind]
        each = tally.timed_seconds / tally.timed if tally.timed else _REMOTE_SECONDS[kind]
        if tally.service.identity.flex:
            each = max(each, _FLEX_SECONDS)
        allowed = limits_for(tally.service, self._concurrency, self._rates)
        paced = requests / allowed.rate if allowed.rate else 0.0
        return max(each, requests * each / allowed.at_once, paced)
