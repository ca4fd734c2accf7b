"""What holds for both search services."""

import pytest

from engine.records import Cause
from tests.loopback import Raw


def detail(status):
    return Raw({"detail": {"error": "Why not"}}, status)


def coded(code):
    return Raw({"error": {"code": code, "info": "Why not"}}, headers={"Retry-After": "0"})


@pytest.mark.parametrize("source", ["tavily", "wikipedia"])
async def test_passages_come_in_rank_order_with_their_sources(client, server, source):
    server.script("First.\n\n \n\nThird.\n\nFourth.")
    found = await client.search(source, limit=2)
    assert [(each.text, each.title) for each in found] == [
        ("First.", "Guide 1"),
        ("Third.", "Guide 3"),
    ]
    assert found[0].source.startswith("https://example.org/")


@pytest.mark.parametrize("source", ["tavily", "wikipedia"])
async def test_finding_nothing_is_an_answer(client, server, source):
    server.script("")
    assert await client.search(source) == await client.search(source) == ()
    assert server.count() == 1


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ("tavily", detail(400)),
        ("tavily", Raw({})),
        ("wikipedia", coded("request_too_long")),
        ("wikipedia", Raw({})),
    ],
)
async def test_an_error_is_never_read_as_nothing_found(client, server, source, reply):
    server.respond = lambda seen: reply
    assert await client.cause(client.search(source)) is Cause.EVIDENCE_UNAVAILABLE
