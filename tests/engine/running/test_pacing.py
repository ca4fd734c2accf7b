import pytest

from engine.running.pacing import Limits, SharedLimit
from tests.engine.running.doubles import FakeService
from tests.engine.running.test_throttle import Limited, seconds_for
from tests.loopback import Limiter


def test_a_shared_limit_spaces_the_requests_of_all_runs():
    shared, limits = SharedLimit(), Limits(3, 10 / 60)
    assert [shared.acquire(limits, now) for now in (100, 101, 106)] == [0, 5, 0]


@pytest.mark.parametrize("name", ["fake", "fake:search"])
def test_a_configured_rate_is_never_passed(name):
    source = Limited(Limiter(10, "spaced").admits)
    assert seconds_for(100, source, rates={name: 10}) == pytest.approx(10, abs=0.2)
    assert source.rejected == 0


def test_calls_are_served_in_order_and_no_more_at_once_than_allowed():
    source = FakeService(latency=1)
    assert seconds_for(30, source, concurrency=3) == pytest.approx(10, abs=0.1)
    assert (source.received, source.peak) == ([str(n) for n in range(30)], 3)
