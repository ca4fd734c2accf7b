"""Caps and stops, with many calls under way."""

import asyncio

import pytest

from engine.asking.inquiry import JudgeSetup
from engine.errors import CapReached, NoVerdict, ServiceUnusable, TryAgain, Unreachable, UsageError
from engine.records import Usage
from tests.engine.running.doubles import FakeService, MemoryLog, Rate, Rating, gateway
from tests.engine.running.virtual_time import simulate


async def crowd(shared, judge, count=40, source=None):
    inquiry = shared.inquiry(JudgeSetup(judge=judge, evidence=source))
    work = [inquiry.ask(Rate(str(n))) for n in range(count)]
    work += [inquiry.search(str(n), stage="verify") for n in range(count if source else 0)]
    return await asyncio.gather(*work, return_exceptions=True)


def kinds(outcomes):
    return {type(outcome) for outcome in outcomes}


@pytest.mark.parametrize("cap", [0, 1, 7, 23])
def test_max_calls_counts_judge_calls_searches_and_retries_together(cap):
    judge = FakeService("Hm.", TryAgain("500"), latency=1)
    source, log = FakeService(spec="fake-search", latency=0.3), MemoryLog()
    outcomes, _ = simulate(crowd(gateway(log, max_calls=cap), judge, source=source))
    assert len(judge.received) + len(source.received) == len(log.calls) == cap
    assert CapReached in kinds(outcomes) <= {CapReached, Rating, tuple}


def test_a_cap_that_just_suffices_is_not_reached_and_rate_limits_use_none_of_it():
    judge = FakeService(*[TryAgain("429", rate_limited=True)] * 3, latency=1)
    outcomes, _ = simulate(crowd(gateway(max_calls=5), judge, 5))
    assert kinds(outcomes) == {Rating}


def test_a_capped_run_continues_where_it_stopped():
    log, judge = MemoryLog(), FakeService(latency=1)
    simulate(crowd(gateway(log, max_calls=25), judge))
    outcomes, _ = simulate(crowd(gateway(log, max_calls=15), judge))
    assert kinds(outcomes) == {Rating}
    assert len(judge.received) == 40


@pytest.mark.parametrize("output_tokens", [100, 5000])
def test_max_cost_holds_even_when_calls_cost_far_more_than_forecast(output_tokens):
    judge = FakeService(latency=1)
    judge.usage = Usage(input=1000, output=output_tokens)
    shared = gateway(max_cost=0.3, concurrency=64)
    outcomes, _ = simulate(crowd(shared, judge, 300))
    assert 0.24 < shared.meter.spent <= 0.3
    assert judge.peak > 1
    assert kinds(outcomes) == {Rating, CapReached}


def test_max_cost_refuses_an_unknown_price():
    judge = FakeService(spec="fake:unpriced")
    outcomes, _ = simulate(crowd(gateway(max_cost=1), judge))
    assert (kinds(outcomes), judge.received) == ({UsageError}, [])


def test_a_service_in_this_process_is_free_and_unpaced():
    judge = FakeService(spec="local", endpoint=None, latency=1)
    shared = gateway(concurrency=2, rates={"local": 1}, max_cost=0)
    outcomes, seconds = simulate(crowd(shared, judge))
    assert (kinds(outcomes), judge.peak, shared.meter.unpriced) == ({Rating}, 40, 0)
    assert seconds == pytest.approx(1)


def test_stop_lets_calls_in_flight_finish_and_the_cache_answer():
    log, judge = MemoryLog(), FakeService(TryAgain("503", after=200), latency=1)
    shared = gateway(log)

    async def interrupted():
        asyncio.get_running_loop().call_later(1.5, shared.stop)
        return await crowd(shared, judge), await crowd(shared, judge)

    (outcomes, again), seconds = simulate(interrupted())
    assert kinds(outcomes) == kinds(again) == {Rating, CapReached}
    assert 8 < len(log.calls) == len(judge.received) <= 16
    assert seconds < 2.1


def test_an_unusable_service_stops_every_waiter_at_once():
    judge = FakeService(ServiceUnusable("Bad key."), latency=1)
    source = FakeService(spec="fake-search")
    outcomes, seconds = simulate(crowd(gateway(rates={"fake-search": 0.1}), judge, source=source))
    assert (len(judge.received), len(source.received)) == (judge.concurrency, 1)
    assert {str(each) for each in outcomes if isinstance(each, Exception)} == {"Bad key."}
    assert seconds < 1.1


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Unreachable("Refused."), "failed 5 calls in a row"),
        (TryAgain("500"), "failed 50 calls in a row"),
        (TryAgain("429", rate_limited=True), "keeps turning every request away"),
        (TryAgain("429", rate_limited=True, after=7200), "wait of 7200 seconds"),
    ],
)
def test_a_service_that_never_recovers_stops_the_run(fault, advice):
    outcomes, _ = simulate(crowd(gateway(), FakeService(*[fault] * 1000), 80))
    assert kinds(outcomes) <= {NoVerdict, ServiceUnusable}
    (reason,) = {str(each) for each in outcomes if isinstance(each, ServiceUnusable)}
    assert advice in reason
