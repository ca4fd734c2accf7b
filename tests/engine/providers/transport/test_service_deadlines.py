import asyncio

from engine.providers.transport.service import Deadlines
from tests.engine.running.virtual_time import simulate


async def reply_after(deadlines, seconds, *, sent_at=0):
    clock = asyncio.get_running_loop().time
    began = clock()
    await asyncio.sleep(sent_at)
    try:
        async with deadlines.waiting():
            await asyncio.sleep(seconds)
    except TimeoutError:
        return f"gave up at {clock() - began:.0f}"
    return "answered"


def outcomes(*requests):
    async def together():
        deadlines = Deadlines(10)
        return await asyncio.gather(*(reply_after(deadlines, s, sent_at=at) for at, s in requests))

    return simulate(together())[0]


def test_standing_in_a_moving_queue_is_no_timeout():
    assert outcomes(*((0, 6 * place) for place in range(1, 33))) == ["answered"] * 32


def test_a_queue_that_stops_moving_is():
    assert outcomes((0, 6), (0, 600)) == ["answered", "gave up at 16"]


def test_a_request_that_later_ones_overtake_gets_no_more_time():
    assert outcomes((0, 600), (5, 4)) == ["gave up at 10", "answered"]
