import pytest

from engine.asking.inquiry import JudgeSetup
from engine.running.forecast import Forecaster
from engine.running.prices import Prices
from tests.engine.running.doubles import PRICES, FakeService, MemoryLog, Rate, gateway


@pytest.fixture
def setup():
    return JudgeSetup(judge=FakeService(), evidence=FakeService(spec="fake-search"))


async def judge_dishes(opener, setup, dishes):
    for dish in dishes:
        inquiry = opener.inquiry(setup)
        passages = await inquiry.search(dish, stage="verify")
        await inquiry.ask(Rate(passages[0].text))


async def forecast(log, setup, dishes, scale=1, concurrency=None, rates=None):
    forecaster = Forecaster(log, Prices(PRICES), concurrency, rates or {})
    await judge_dishes(forecaster, setup, dishes)
    return forecaster.forecast(scale)


async def test_a_forecast_makes_no_call_and_counts_what_the_run_then_makes(setup):
    log, dishes = MemoryLog(), ["egg", "rice", "egg"]
    expected = await forecast(log, setup, dishes)
    assert setup.judge.received == setup.evidence.received == log.calls == []

    await judge_dishes(gateway(log), setup, dishes)
    assert expected.calls == len(setup.judge.received) == 2
    assert expected.searches == len(setup.evidence.received) == 2
    tokens = (expected.input_tokens + 10 * expected.output_tokens) / 1e6
    assert expected.cost == pytest.approx(0.02 + tokens)
    assert tokens > 0


async def test_it_is_net_of_the_cache(setup):
    log = MemoryLog()
    await judge_dishes(gateway(log), setup, ["egg"])
    await gateway(log).inquiry(setup).search("rice", stage="verify")

    done = await forecast(log, setup, ["egg"])
    assert (done.lines, done.services, done.cached, done.cost, done.seconds) == ((), (), 2, 0, 0)
    rest = await forecast(log, setup, ["egg", "rice"])
    assert (rest.calls, rest.searches, rest.cached, rest.services) == (1, 0, 3, (setup.judge,))


async def test_time_follows_the_scale_the_concurrency_and_the_rate(setup):
    wide = await forecast(MemoryLog(), setup, ["egg"], 1000, concurrency=10)
    narrow = await forecast(MemoryLog(), setup, ["egg"], 1000, concurrency=5)
    paced = await forecast(MemoryLog(), setup, ["egg"], 1000, rates={"fake-search": 0.5})
    assert (wide.calls, narrow.seconds, paced.seconds) == (1000, 2 * wide.seconds, 2000)


async def test_one_unknown_price_makes_the_total_unknown(setup):
    mixed = JudgeSetup(judge=FakeService(spec="fake:unpriced"), evidence=setup.evidence)
    expected = await forecast(MemoryLog(), mixed, ["egg"])
    assert [line.cost for line in expected.lines] == [0.01, None]
    assert expected.cost is None
