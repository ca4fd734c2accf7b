"""The pace that is learnt against simulated limits, on a clock that takes no time."""

import asyncio
import random

import pytest

from engine.asking.inquiry import JudgeSetup, together
from engine.asking.services import Found
from engine.errors import TryAgain
from engine.running.throttle import RetryPolicy
from tests.engine.running.doubles import FakeService, MemoryLog, gateway
from tests.engine.running.virtual_time import simulate
from tests.loopback import Limiter


class Limited(FakeService):
    concurrency = 32

    def __init__(self, admits, latency=0.2, after=1):
        super().__init__(spec="fake:search", latency=latency)
        self.admits, self.after = admits, after
        self.rejected = 0
        self.random = random.Random(0)

    async def search(self, query, limit):
        await asyncio.sleep(self.random.uniform(0.001, 0.008))
        if not self.admits(asyncio.get_running_loop().time()):
            self.rejected += 1
            raise TryAgain("429", after=self.after, rate_limited=True)
        await asyncio.sleep(self.latency * self.random.uniform(0.8, 1.2))
        return Found(passages=())


class NoCache(MemoryLog):
    def find(self, key):
        return None


def seconds_for(count, source, **settings):
    """Raises if any call is lost."""
    inquiry = gateway(NoCache(), retries=RetryPolicy(), **settings).inquiry(
        JudgeSetup(evidence=source)
    )
    return simulate(together(inquiry.search(str(n), stage="s") for n in range(count)))[1]


@pytest.mark.parametrize("after", [1, None])
@pytest.mark.parametrize("latency", [0, 0.5])
@pytest.mark.parametrize("kind", Limiter.KINDS)
def test_an_unknown_limit_of_20_a_second_is_found_and_held(kind, latency, after):
    source = Limited(Limiter(20, kind).admits, latency, after)
    assert 1200 / seconds_for(1200, source) > 0.9 * 20
    assert source.rejected < 0.05 * 1200


@pytest.mark.parametrize("after", [60, None])
@pytest.mark.parametrize("kind", ["bucket", "sliding", "fixed"])
def test_so_is_a_limit_counted_by_the_minute(kind, after):
    source = Limited(Limiter(100 / 60, kind, window=60).admits, 1, after)
    assert seconds_for(1000, source) < 600 / 0.9
    # Without Retry-After, the end of each minute can only be found by asking.
    assert source.rejected < (0.05 if after else 0.12) * 1000


def test_the_pace_rises_when_the_limit_is_lifted():
    limiter = Limiter(20)
    source = Limited(lambda now: now > 1005 or limiter.admits(now))
    assert 2000 / seconds_for(2000, source) > 40
    assert source.rejected


def test_rejections_at_random_do_not_grind_the_run_to_a_halt():
    chance = random.Random(0)
    assert 1000 / seconds_for(1000, Limited(lambda now: chance.random() > 0.1)) > 10


def test_retry_after_holds_every_call():
    arrivals = []
    source = Limited(lambda now: arrivals.append(now) or len(arrivals) > 1, after=17)
    seconds_for(20, source, concurrency=1)
    assert arrivals[1] - arrivals[0] >= 17


def test_concurrency_falls_under_overload_and_comes_back():
    levels = []
    source = FakeService(*[TryAgain("503")] * 24)
    source.latency = lambda text: levels.append(source.in_flight) or 1
    seconds_for(120, source)
    assert max(levels[22:26]) < 5
    assert max(levels[-20:]) == source.concurrency
