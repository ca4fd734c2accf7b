"""The one way out to judges and evidence sources: the cache, retries, and the caps on spending.

A call goes down through the gateway's methods in the order in which they are written.
"""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from engine.asking.services import Identity, Service
from engine.errors import (
    CapReached,
    InvalidAnswer,
    NoVerdict,
    SeavError,
    ServiceUnusable,
    TryAgain,
    Unanswered,
    Unreachable,
    UsageError,
)
from engine.records import Call, Cause, Usage
from engine.running.calls import PlannedCall, Resolver
from engine.running.pacing import RequestQueue, limits_for
from engine.running.throttle import RetryPolicy

T = TypeVar("T")

_MEND_IT = "Mend what it names, then run the same command again."
# The causes that may lie with the service and not the sample, and what to do if they do.
_SERVICE_FAULTS = {
    Cause.BLOCKED: "This can mean that the provider has suspended the account or its whole "
    "organisation, or that a filter blocks the instructions. Take it up with the provider before "
    "you send more, or choose another --judge.",
    Cause.JUDGE_REFUSED: "Choose another --judge.",
    Cause.UNPARSEABLE: "Choose a --judge that can keep to the format.",
    Cause.TOO_LONG: "Raise the model's context size, or choose another --judge.",
    Cause.TRUNCATED: "Then run the same command again.",  # the failure has said what to raise
    Cause.SERVICE_ERROR: _MEND_IT,
    Cause.EVIDENCE_UNAVAILABLE: _MEND_IT,
}
_MARGIN = 2  # a reply's length is not known until it comes


@dataclass(slots=True)
class _InFlight:
    """A call being made, on which identical calls wait."""

    attempts: list[Call]
    done: asyncio.Event = field(default_factory=asyncio.Event)
    failure: NoVerdict | None = None


@dataclass
class Gateway(Resolver):
    """Shared by all the judgments of a run, on one event loop. `meter` counts what they spend."""

    max_calls: int | None = None
    max_cost: float | None = None
    retries: RetryPolicy = field(default_factory=RetryPolicy)

    def __post_init__(self) -> None:
        self.meter = Meter()
        self._budget = _Budget(self.meter, self.max_calls, self.max_cost)
        self._queues: dict[Identity, RequestQueue] = {}
        self._in_flight: dict[str, _InFlight] = {}
        self._unlogged: list[Call] = []
        self._stopped_by: SeavError | None = None
        self._stopped = asyncio.Event()

    def stop(self, reason: SeavError | None = None) -> None:
        """Start no new call. Those in flight finish and are logged, and the cache still answers."""
        if self._stopped_by is None:
            self._stopped_by = reason or CapReached("Stopped on request.")
            self._stopped.set()
            for queue in self._queues.values():
                queue.fail_waiters(self._stopped_by)

    async def resolve(self, planned: PlannedCall[T]) -> T:
        """The call's result: from an identical call in flight, the cache, or the service."""
        key = planned.call.key
        while twin := self._in_flight.get(key):
            await twin.done.wait()
            if failure := twin.failure:
                planned.attempts, planned.cached = twin.attempts, True
                raise NoVerdict(failure.cause, str(failure), reply=failure.reply)
        if (result := planned.from_cache(self.log)) is not None:
            self.meter.cached += 1
            return result

        flight = self._in_flight[key] = _InFlight(planned.attempts)
        try:
            return await self._with_retries(planned)
        except NoVerdict as failure:
            flight.failure = failure
            raise
        except SeavError as error:
            self.stop(error)
            raise
        finally:
            del self._in_flight[key]
            self.meter.turned_away.pop(key, None)
            flight.done.set()

    async def _with_retries(self, planned: PlannedCall[T]) -> T:
        queue = self._queue(planned.service)
        retries = queue.retries if queue else self.retries
        failures = rate_limits = 0
        while True:
            self._raise_if_stopped()
            try:
                if queue is None:
                    return await self._attempt(planned)
                return await self._in_turn(queue, planned)
            except InvalidAnswer:  # the request now holds the complaint
                failures = rate_limits = 0
                continue
            except TryAgain as raised:
                fault = raised
            if fault.rate_limited:
                rate_limits += 1
                self.meter.turned_away[planned.call.key] = planned.call.service
            else:
                failures += 1
            if failures >= retries.attempts or rate_limits >= retries.rate_limits:
                break
            # After a rate limit it is the queue that holds the call back.
            backoff = 0 if fault.rate_limited else retries.wait(failures) * random.uniform(0.5, 1)
            with suppress(TimeoutError):
                async with asyncio.timeout(max(fault.after or 0, backoff)):
                    await self._stopped.wait()

        if _is_free(fault):  # not logged as it happened, but the trace must show how this ended
            failed = replace(planned.call, reply=str(fault), failure=planned.failure, cost=0.0)
            await self._keep(planned, failed)
        if queue:
            queue.lost(fault)
        attempts = failures + rate_limits
        raise NoVerdict(planned.failure, f"{fault} Gave up after {attempts} attempts.")

    async def _in_turn(self, queue: RequestQueue, planned: PlannedCall[T]) -> T:
        """A call keeps its turn until it is logged, so a crash loses only the calls in flight."""
        async with queue.turn():
            self.meter.turned_away.pop(planned.call.key, None)
            try:
                result = await self._attempt(planned)
            except NoVerdict as failure:
                if failure.cause not in _SERVICE_FAULTS or failure.cause in planned.recovers_from:
                    queue.answered(planned.fixed_text)
                elif queue.rejected(planned.fixed_text):
                    with queue.probing():
                        await self._probe(planned, failure.cause)
                raise
            queue.answered(planned.fixed_text)
            return result

    async def _probe(self, planned: PlannedCall[Any], cause: Cause) -> None:
        """After many failures in a row, stop the run unless it is the samples that are at fault.

        The failures alone cannot show that, since a file may hold many like samples side by side.
        """
        # If the samples were rejected, even an unreadable reply shows that calls get through.
        probe, must_be_readable = planned.probe(), cause is Cause.UNPARSEABLE
        try:
            try:
                await self._attempt(probe)
            except InvalidAnswer:
                if must_be_readable:  # it gets the retry that each sample had
                    await self._attempt(probe)
        except TryAgain:
            return  # a passing fault shows nothing
        except NoVerdict as failure:
            got_through = failure.cause is Cause.UNPARSEABLE and not must_be_readable
            if failure.cause in _SERVICE_FAULTS and not got_through:
                raise ServiceUnusable(
                    f"{planned.call.service} keeps failing calls, even one with harmless text in "
                    f"place of the sample. {failure} {_SERVICE_FAULTS[failure.cause]}"
                ) from None

    async def _attempt(self, planned: PlannedCall[T]) -> T:
        """One request within the caps. A reply that cannot be used is logged as a failure."""
        identity = planned.service.identity
        likely = 0.0 if self.max_cost is None else self._likely_cost(planned)
        if likely is None:
            raise UsageError(f"--max-cost cannot be kept: the price of {identity.spec} is unknown.")
        held = await self._budget.hold(identity, likely)
        try:
            self._raise_if_stopped()  # the run may have stopped while this call waited
            call = await self._perform(planned)
        finally:
            self._budget.release(identity, held)
        try:
            result = planned.read(call)
        except (InvalidAnswer, NoVerdict) as failure:
            await self._keep(planned, replace(call, failure=failure.cause))
            if isinstance(failure, InvalidAnswer) and not planned.prepare_retry(failure):
                raise NoVerdict(failure.cause, str(failure), reply=call.reply) from None
            raise
        await self._keep(planned, call)
        return result

    async def _perform(self, planned: PlannedCall[Any]) -> Call:
        """Call the service and charge the meter. A call that fails is logged here."""
        identity, began = planned.service.identity, time.perf_counter()

        def charged(call: Call, cost: float | None) -> Call:
            self._budget.charge(identity, cost)
            self.meter.full_price += call.usage.full_price
            return replace(call, cost=cost, seconds=time.perf_counter() - began)

        try:
            call, searches = await planned.perform()
        except TryAgain as fault:
            if not _is_free(fault):
                cost = self._likely_cost(planned) if isinstance(fault, Unanswered) else 0.0
                failed = replace(planned.call, reply=str(fault), failure=planned.failure)
                await self._keep(planned, charged(failed, cost))
            raise
        except NoVerdict as failure:
            cause = planned.failure if planned.searches else failure.cause
            usage, reply = failure.usage or Usage(), failure.reply or str(failure)
            cost = self.prices.cost(identity, usage, planned.searches) if failure.usage else 0.0
            failed = replace(planned.call, reply=reply, failure=cause, usage=usage)
            await self._keep(planned, charged(failed, cost))
            raise NoVerdict(cause, str(failure), reply=failure.reply) from None
        if call.kind == "judge" and call.usage == Usage() and identity.endpoint:
            return charged(call, self._likely_cost(planned))  # a server that counts no tokens
        billed = self.prices.billed_as(identity, call.model_version)
        if billed is not identity:
            self.meter.answered_by[identity.spec] = billed.spec.partition(":")[2]
        return charged(call, self.prices.cost(billed, call.usage, searches))

    async def _keep(self, planned: PlannedCall[Any], call: Call) -> None:
        """Log a call, even if this task is cancelled meanwhile, and add it to the trace.

        The replies that arrive in one turn of the event loop share one write. Waiting longer would
        gather more, but each call holds up the next until it is logged.
        """
        position = len(self._unlogged)
        self._unlogged.append(call)
        if position == 0:
            self._next_write = asyncio.create_task(self._write())
        logged = await asyncio.shield(self._next_write)
        planned.attempts.append(logged[position])

    async def _write(self) -> list[Call]:
        calls, self._unlogged = self._unlogged, []
        return await self.log.keep(calls)

    def _likely_cost(self, planned: PlannedCall[Any]) -> float | None:
        return self.prices.cost(planned.service.identity, planned.likely_usage(), planned.searches)

    def _queue(self, service: Service) -> RequestQueue | None:
        """None for a service in this process, which needs no pacing."""
        identity = service.identity
        if identity.endpoint and identity not in self._queues:
            limits = limits_for(service, self.concurrency, self.rates)
            retries = self.retries.for_flex() if identity.flex else self.retries
            self._queues[identity] = RequestQueue(identity.spec, limits, retries)
        return self._queues.get(identity)

    def _raise_if_stopped(self) -> None:
        if self._stopped_by:
            raise copy(self._stopped_by)  # each task's traceback needs an exception of its own


def _is_free(fault: TryAgain) -> bool:
    return fault.rate_limited or isinstance(fault, Unreachable)


@dataclass(slots=True)
class Meter:
    """What a run has called and spent so far."""

    calls: int = 0
    """Judge calls and searches made: every attempt that may be billed."""
    cached: int = 0
    """Answers that needed no call."""
    spent: float = 0.0
    """Dollars, over the calls whose price is known."""
    unpriced: int = 0
    """Calls whose price is unknown."""
    full_price: int = 0
    """Calls that asked for the flex tier, and that another tier served."""
    turned_away: dict[str, str] = field(default_factory=dict)
    """The calls that are waiting out a rate limit: the service of each, by its key."""
    answered_by: dict[str, str] = field(default_factory=dict)
    """The judges for which another model has answered, each with that model."""


class _Budget:
    """Keeps a run within `--max-calls` and `--max-cost`, counting the calls still in flight."""

    def __init__(self, meter: Meter, max_calls: int | None, max_cost: float | None) -> None:
        self._meter = meter
        self._max_calls = max_calls
        self._max_cost = max_cost
        self._in_flight: Counter[Identity] = Counter()
        self._held = 0.0
        self._dearest: dict[Identity, float] = {}
        self._call_ended = asyncio.Event()

    async def hold(self, service: Identity, likely_cost: float) -> float:
        """Wait for room for one call, and return the dollars held. Raises `CapReached`."""
        while (amount := self._amount_to_hold(service, likely_cost)) is None:
            self._call_ended.clear()
            await self._call_ended.wait()
        self._in_flight[service] += 1
        self._held += amount
        return amount

    def release(self, service: Identity, amount: float) -> None:
        self._in_flight[service] -= 1
        self._held -= amount
        self._call_ended.set()

    def charge(self, service: Identity, cost: float | None) -> None:
        self._meter.calls += 1
        if cost is None:
            self._meter.unpriced += 1
        elif cost:
            self._meter.spent += cost
            self._dearest[service] = max(cost, self._dearest.get(service, 0.0))

    def _amount_to_hold(self, service: Identity, likely_cost: float) -> float | None:
        """In dollars. None while it depends on the calls in flight whether there is room."""
        meter, in_flight = self._meter, self._in_flight.total()
        if self._max_calls is not None and meter.calls + in_flight >= self._max_calls:
            if meter.calls < self._max_calls:
                return None
            raise CapReached(f"Stopped at --max-calls {self._max_calls}.")
        if self._max_cost is None or not likely_cost:
            return 0.0
        amount = max(likely_cost, self._dearest.get(service, 0.0))
        room = self._max_cost - meter.spent + 1e-12
        if amount > room:
            raise CapReached(
                f"Stopped at --max-cost {self._max_cost:g}: ${meter.spent:.4f} is spent, "
                f"and the next call could cost ${amount:.4f}."
            )
        # A service's first call goes alone, to learn what its calls really cost.
        if service not in self._dearest and self._in_flight[service]:
            return None
        return None if in_flight and _MARGIN * (self._held + amount) > room else amount
