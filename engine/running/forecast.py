"""What a run would cost, found by running its evaluators without making a call."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, TypeVar

from engine.asking.questions import SharedBy
from engine.asking.services import Identity, Service
from engine.providers.models import shortest_cached_prefix
from engine.records import Usage
from engine.running.calls import PlannedCall, Resolver
from engine.running.pacing import Limits, limits_for
from engine.running.prices import approximate_tokens

T = TypeVar("T")
Weighted = Sequence[tuple[PlannedCall[Any], float]]
"""Calls that were counted, each with the number of the whole run's calls that it stands for."""

# Seconds a call, assumed until the cache shows how this service really does.
_REMOTE_SECONDS = {"judge": 3.0, "search": 1.5}
_FLEX_SECONDS = 60.0
_IN_PROCESS_SECONDS = {"judge": 0.05, "search": 0.002}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Amounts:
    calls: int
    """Judge calls. `--max-calls` counts these and `searches` together."""
    searches: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In dollars; None if a price is unknown."""
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ServiceForecast(_Amounts):
    """One service's share of a forecast."""

    service: str
    highest_cost: float
    """The cost, or a cautious stand-in where it is unknown."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast(_Amounts):
    """What a run is expected to take, in all and by service."""

    lines: tuple[ServiceForecast, ...]
    cached: int
    """Calls and searches that the cache will answer."""
    services: tuple[Service, ...]
    """Those that the uncached work needs."""

    @property
    def ignores_effort(self) -> bool:
        """Whether a judge was given an effort, whose effect on its thinking cannot be forecast."""
        return any(service.identity.effort for service in self.services)


@dataclass(slots=True)
class _Tally:
    """The judge calls, or the searches, that were asked of one service."""

    service: Service
    kind: str
    uncached: dict[str, PlannedCall[Any]] = field(default_factory=dict)
    cached_seconds: list[float] = field(default_factory=list)


@dataclass
class Forecaster(Resolver):
    """Stands in for a `Gateway`. What the cache lacks is counted, and given a typical result."""

    _tallies: dict[tuple[Identity, str], _Tally] = field(default_factory=dict, init=False)

    async def resolve(self, planned: PlannedCall[T]) -> T:
        service, kind = planned.service, planned.call.kind
        tally = self._tallies.setdefault((service.identity, kind), _Tally(service, kind))
        if (result := planned.from_cache(self.log)) is not None:
            tally.cached_seconds.append(planned.attempts[0].seconds)
            return result
        tally.uncached.setdefault(planned.call.key, planned)
        return planned.typical()

    def forecast(
        self, scale: float = 1.0, shared: Mapping[SharedBy, float] | None = None
    ) -> Forecast:
        """The forecast for a run with `scale` times as many samples as were counted.

        `shared` has the scales of the calls that are made once for each request, or each attack.
        """
        needed = [tally for tally in self._tallies.values() if tally.uncached]
        lines = tuple(self._line(tally, scale, shared or {}) for tally in needed)
        costs = [line.cost for line in lines if line.cost is not None]
        return Forecast(
            lines=lines,
            services=tuple(tally.service for tally in needed),
            cached=round(scale * sum(len(each.cached_seconds) for each in self._tallies.values())),
            calls=sum(line.calls for line in lines),
            searches=sum(line.searches for line in lines),
            input_tokens=sum(line.input_tokens for line in lines),
            output_tokens=sum(line.output_tokens for line in lines),
            cost=sum(costs, 0.0) if len(costs) == len(lines) else None,
            seconds=max((line.seconds for line in lines), default=0.0),  # they work side by side
        )

    def _line(
        self, tally: _Tally, scale: float, shared: Mapping[SharedBy, float]
    ) -> ServiceForecast:
        identity = tally.service.identity
        limits = limits_for(tally.service, self.concurrency, self.rates)
        weighted = [
            (planned, shared.get(planned.once_for_each, scale))
            for planned in tally.uncached.values()
        ]
        count = round(math.fsum(weight for _, weight in weighted))
        searches = count if tally.kind == "search" else 0
        usages = [(planned.likely_usage(), weight) for planned, weight in weighted]
        usage = replace(
            _prompt_cache(identity.spec, weighted, limits.at_once),
            input=round(math.fsum(each.input * weight for each, weight in usages)),
            output=round(math.fsum(each.output * weight for each, weight in usages)),
        )
        return ServiceForecast(
            service=identity.spec,
            calls=count - searches,
            searches=searches,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost=self.prices.cost(identity, usage, searches, calls=count),
            highest_cost=self.prices.highest_cost(identity, usage, searches, calls=count),
            seconds=_seconds(tally, count, limits),
        )


def _prompt_cache(judge: str, weighted: Weighted, at_once: int) -> Usage:
    """The tokens of fixed text that the provider will write to its cache, and read from it."""
    shortest = shortest_cached_prefix(judge) or math.inf
    read = written = 0
    templates = Counter((planned.fixed_text, weight) for planned, weight in weighted)
    for (text, weight), count in templates.items():
        if (tokens := approximate_tokens(text)) >= shortest:
            # A text is cached only once a reply has come, so each of its first calls writes it.
            calls = round(count * weight)
            writes = min(calls, math.ceil(at_once * count / len(weighted)))
            written += tokens * writes
            read += tokens * (calls - writes)
    return Usage(cached=read, cache_written=written)


def _seconds(tally: _Tally, count: int, limits: Limits) -> float:
    if tally.service.identity.endpoint is None:
        return count * _IN_PROCESS_SECONDS[tally.kind]
    each = fmean(tally.cached_seconds or [_REMOTE_SECONDS[tally.kind]])
    if tally.service.identity.flex:
        each = max(each, _FLEX_SECONDS)
    paced = count / limits.rate if limits.rate else 0.0
    return max(each, count * each / limits.at_once, paced)
