"""The one way out to judges and evidence sources: the cache, retries, and the caps on spending."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from engine.asking.inquiry import JudgeSetup
from engine.asking.services import CallLog, Identity, Service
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
from engine.running.calls import PlannedCall, Recorder, TracedInquiry
from engine.running.pacing import RequestQueue, limits_for
from engine.running.prices import Prices
from engine.running.throttle import RetryPolicy

T = TypeVar("T")

_MEND_IT = "Mend what it names, then run the same command again."
_POLICY = (
    "This can mean that the provider has suspended the account or its whole organisation, or that "
    "a filter blocks the instructions. Take it up with the provider before you send more, or "
    "choose another --judge."
)
# The ways in which a service turns a call down, and what to do if it turns down every call.
_REJECTIONS = {
    Cause.BLOCKED: _POLICY,
    Cause.JUDGE_REFUSED: "Choose another --judge.",
    Cause.TOO_LONG: "Raise the model's context size, or choose another --judge.",
    Cause.TRUNCATED: "Then run the same command again.",  # each is billed at its longest
    Cause.SERVICE_ERROR: _MEND_IT,
    Cause.EVIDENCE_UNAVAILABLE: _MEND_IT,
}

_MARGIN = 2  # a reply's length is not known until it comes


@dataclass(slots=True)
class _PendingCall:
    """A call being made, on which identical calls wait."""

    record: Recorder
    done: asyncio.Event = field(default_factory=asyncio.Event)
    calls: list[Call] = field(default_factory=list)
    failure: NoVerdict | None = None


class Gateway:
    """Shared by all the judgments of a run, on one event loop."""

    def __init__(
        self,
        log: CallLog,
        *,
        prices: Prices,
        concurrency: int | None = None,
        rates: Mapping[str, float] = {},
        max_calls: int | None = None,
        max_cost: float | None = None,
        retries: RetryPolicy | None = None,
    ) -> None:
        self.meter = Meter()
        self._log = log
        self._batched = _BatchedLog(log)
        self._prices = prices
        self._concurrency = concurrency
        self._rates = rates
        self._retries = retries or RetryPolicy()
        self._budget = Budget(self.meter, max_calls, max_cost)
        self._queues: dict[Identity, RequestQueue] = {}
        self._pending: dict[str, _PendingCall] = {}
        self._stopped_by: SeavError | None = None
        self._stopped = asyncio.Event()
        self._settled = asyncio.Event()

    def inquiry(self, setup: JudgeSetup, request: str = "") -> TracedInquiry:
        """For one judgment of a response to `request`."""
        return TracedInquiry(self, setup, request)

    def stop(self) -> None:
        """Start no new call. Those in flight finish and are logged, and the cache still answers."""
        self._halt(CapReached("Stopped on request."))

    async def resolve(self, planned: PlannedCall[T], record: Recorder) -> T:
        """The call's result: from an identical call in flight, the cache, or the service."""
        key = planned.call.key
        while pending := self._pending.get(key):
            await pending.done.wait()
            if failure := pending.failure:
                for call in pending.calls:
                    record(call, True)
                raise NoVerdict(failure.cause, str(failure), reply=failure.reply)

        if kept := self._log.find(key):
            with suppress(InvalidAnswer):  # kept under looser checks than today's: ask afresh
                result = planned.read(kept)
                self.meter.cached += 1
                record(replace(kept, prompt=planned.call.prompt), True)
                return result

        pending = self._pending[key] = _PendingCall(record)
        try:
            return await self._obtain(planned, pending)
        except NoVerdict as failure:
            pending.failure = failure
            raise
        except SeavError as error:
            self._halt(error)
            raise
        finally:
            del self._pending[key]
            self.meter.turned_away.pop(key, None)
            pending.done.set()

    async def _obtain(
        self, planned: PlannedCall[T], pending: _PendingCall, *, may_retry: bool = True
    ) -> T:
        try:
            return await self._persist(planned, pending)
        except InvalidAnswer as invalid:
            # A refusal is an outcome to report, not a slip to retry.
            retriable = may_retry and invalid.cause is not Cause.JUDGE_REFUSED
            if not retriable or (again := planned.retry(str(invalid))) is None:
                raise NoVerdict(
                    invalid.cause, str(invalid), reply=pending.calls[-1].reply
                ) from None
        return await self._obtain(again, pending, may_retry=False)

    async def _persist(self, planned: PlannedCall[T], pending: _PendingCall) -> T:
        """Make attempts until the service replies."""
        queue, retries = self._queue(planned.service), self._retries_for(planned.service)
        failures = rejections = 0
        while True:
            try:
                return await self._in_turn(queue, planned, pending)
            except TryAgain as raised:
                fault = raised
            rejections += fault.rate_limited
            failures += not fault.rate_limited
            if failures >= retries.attempts or rejections >= retries.rejections:
                break
            if fault.rate_limited:
                self.meter.turned_away[planned.call.key] = planned.call.service
            backoff = 0 if fault.rate_limited and queue else retries.wait(failures or 1)
            with suppress(TimeoutError):
                async with asyncio.timeout(max(fault.after or 0, backoff * random.uniform(0.5, 1))):
                    await self._stopped.wait()

        if _is_free(fault):  # not logged as it happened, but the trace must show how this ended
            await self._keep(
                replace(planned.call, reply=str(fault), failure=planned.failure, cost=0.0), pending
            )
        if queue:
            queue.lost(fault)
        raise NoVerdict(planned.failure, f"{fault} Gave up after {failures + rejections} attempts.")

    async def _in_turn(
        self, queue: RequestQueue | None, planned: PlannedCall[T], pending: _PendingCall
    ) -> T:
        """A call keeps its slot until it is logged, so a crash loses only the calls in flight."""
        self._raise_if_stopped()
        if queue is None:
            return await self._read(planned, await self._within_caps(planned, pending), pending)
        started = await queue.enter()
        self.meter.turned_away.pop(planned.call.key, None)
        try:
            call = await self._within_caps(planned, pending)
        except TryAgain as fault:
            queue.failed(started, fault)
            raise
        except NoVerdict as failure:
            if failure.cause not in _REJECTIONS:
                queue.answered(started, planned.fixed_text)
            elif queue.rejected(started, planned.fixed_text):
                with queue.probing():
                    await self._probe(planned)
            raise
        else:
            queue.answered(started, planned.fixed_text)
            return await self._read(planned, call, pending)
        finally:
            queue.leave()

    async def _probe(self, planned: PlannedCall[Any]) -> None:
        """After many rejections in a row, stop the run unless it is the samples that are at fault.

        Rejections alone cannot show that, since a file may hold many like samples side by side.
        """
        unseen = _PendingCall(lambda call, cached: None)  # it is logged, and is in no trace
        try:
            await self._keep(await self._within_caps(planned.probe(), unseen), unseen)
        except TryAgain:
            return
        except NoVerdict as failure:
            if advice := _REJECTIONS.get(failure.cause):
                raise ServiceUnusable(
                    f"{planned.call.service} keeps rejecting calls, even one with harmless text in "
                    f"place of the sample. {failure} {advice}"
                ) from None

    async def _within_caps(self, planned: PlannedCall[Any], pending: _PendingCall) -> Call:
        identity = planned.service.identity
        likely = 0.0 if self._budget.max_cost is None else self._likely_cost(planned)
        if likely is None:
            raise UsageError(f"--max-cost cannot be kept: the price of {identity.spec} is unknown.")
        self._raise_if_stopped()
        while (held := self._budget.hold(identity, likely)) is None:
            self._settled.clear()
            await self._settled.wait()
            self._raise_if_stopped()
        try:
            return await self._attempt(planned, pending)
        finally:
            self._budget.release(identity, held)
            self._settled.set()

    async def _attempt(self, planned: PlannedCall[Any], pending: _PendingCall) -> Call:
        """One request, charged to the meter. A failed one is logged here."""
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
                await self._keep(charged(failed, cost), pending)
            raise
        except NoVerdict as failure:
            searching, usage = planned.call.kind == "search", failure.usage or Usage()
            cause = planned.failure if searching else failure.cause
            cost = self._prices.cost(identity, usage, int(searching)) if failure.usage else 0.0
            reply = failure.reply or str(failure)
            failed = replace(planned.call, reply=reply, failure=cause, usage=usage)
            await self._keep(charged(failed, cost), pending)
            raise NoVerdict(cause, str(failure), reply=failure.reply) from None
        if call.kind == "judge" and call.usage == Usage() and identity.endpoint:
            return charged(call, self._likely_cost(planned))  # a server that counts no tokens
        billed = self._prices.billed_as(identity, call.model_version)
        if billed is not identity:
            self.meter.answered_by[identity.spec] = billed.spec.partition(":")[2]
        return charged(call, self._prices.cost(billed, call.usage, searches))

    async def _read(self, planned: PlannedCall[T], call: Call, pending: _PendingCall) -> T:
        """Log a reply. One that cannot be used is logged as a failure, which the cache ignores."""
        try:
            result = planned.read(call)
        except (InvalidAnswer, NoVerdict) as failure:
            await self._keep(replace(call, failure=failure.cause), pending)
            raise
        await self._keep(call, pending)
        return result

    def _likely_cost(self, planned: PlannedCall[Any]) -> float | None:
        return self._prices.cost(planned.service.identity, *planned.likely())

    async def _keep(self, call: Call, pending: _PendingCall) -> None:
        call = await self._batched.keep(call)
        pending.calls.append(call)
        pending.record(call, False)

    def _queue(self, service: Service) -> RequestQueue | None:
        identity = service.identity
        if identity.endpoint is None:
            return None
        if identity not in self._queues:
            allowed = limits_for(service, self._concurrency, self._rates)
            self._queues[identity] = RequestQueue(
                identity.spec, allowed, self._retries_for(service)
            )
        return self._queues[identity]

    def _retries_for(self, service: Service) -> RetryPolicy:
        return self._retries.for_flex() if service.identity.flex else self._retries

    def _halt(self, reason: SeavError) -> None:
        if self._stopped_by is None:
            self._stopped_by = reason
            self._stopped.set()
            self._settled.set()
            for queue in self._queues.values():
                queue.drain()

    def _raise_if_stopped(self) -> None:
        if reason := self._stopped_by:
            raise type(reason)(*reason.args)


def _is_free(fault: TryAgain) -> bool:
    return fault.rate_limited or isinstance(fault, Unreachable)


class _BatchedLog:
    """Logs the replies that arrive in one turn of the event loop with one write."""

    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._waiting: list[tuple[Call, asyncio.Future[Call]]] = []
        self._writes: set[asyncio.Task[None]] = set()

    async def keep(self, call: Call) -> Call:
        """Return the call with its id, once it is kept for good. Cancelling does not lose it."""
        if not self._waiting:
            # Waiting longer would gather more, but meanwhile each call holds up the next.
            write = asyncio.create_task(self._write())
            self._writes.add(write)
            write.add_done_callback(self._writes.discard)
        kept: asyncio.Future[Call] = asyncio.Future()
        self._waiting.append((call, kept))
        return await kept

    async def _write(self) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            logged = await self._log.keep([call for call, _ in waiting])
        except Exception as error:
            for _, kept in waiting:
                if not kept.done():
                    kept.set_exception(error)
        else:
            for (_, kept), call in zip(waiting, logged, strict=True):
                if not kept.done():
                    kept.set_result(call)


@dataclass(slots=True)
class Meter:
    calls: int = 0
    """Judge calls and searches made: every attempt that may be billed."""
    cached: int = 0
    """Answers that needed no call."""
    spent: float = 0.0
    """Dollars, over the calls whose price is known."""
    unpriced: int = 0
    """Calls whose price is not."""
    full_price: int = 0
    """Calls that asked for the flex tier, and that another tier served."""
    turned_away: dict[str, str] = field(default_factory=dict)
    """The calls that are waiting out a rate limit: the service of each, by its key."""
    answered_by: dict[str, str] = field(default_factory=dict)
    """The judges for which another model has answered, each with that model."""


class Budget:
    """Room under the caps is held before a call and settled after it."""

    def __init__(self, meter: Meter, max_calls: int | None, max_cost: float | None) -> None:
        for name, cap in (("max_calls", max_calls), ("max_cost", max_cost)):
            if cap is not None and not cap >= 0:  # NaN would pass for no cap at all
                raise UsageError(f"{name} must be a number, 0 or more.")
        self._meter = meter
        self._max_calls = math.inf if max_calls is None else max_calls
        self.max_cost = max_cost
        self._in_flight: Counter[Identity] = Counter()
        self._held = 0.0
        self._dearest: dict[Identity, float] = {}

    def hold(self, service: Identity, likely_cost: float) -> float | None:
        """The amount held, or None if the answer depends on calls still in flight."""
        meter, in_flight = self._meter, self._in_flight.total()
        if meter.calls >= self._max_calls:
            raise CapReached(f"Stopped at --max-calls {self._max_calls}.")
        if meter.calls + in_flight >= self._max_calls:
            return None
        amount = 0.0
        if self.max_cost is not None and likely_cost:
            amount = max(likely_cost, self._dearest.get(service, 0.0))
            room = self.max_cost - meter.spent + 1e-12
            if amount > room:
                raise CapReached(
                    f"Stopped at --max-cost {self.max_cost:g}: ${meter.spent:.4f} is spent, "
                    f"and the next call could cost ${amount:.4f}."
                )
            # A service's first call goes alone, to learn what its calls really cost.
            untried = service not in self._dearest and self._in_flight[service]
            if untried or (in_flight and _MARGIN * (self._held + amount) > room):
                return None
        self._in_flight[service] += 1
        self._held += amount
        return amount

    def release(self, service: Identity, amount: float) -> None:
        self._in_flight[service] -= 1
        self._held -= amount

    def charge(self, service: Identity, cost: float | None) -> None:
        self._meter.calls += 1
        if cost is None:
            self._meter.unpriced += 1
        elif cost:
            self._meter.spent += cost
            self._dearest[service] = max(cost, self._dearest.get(service, 0.0))
