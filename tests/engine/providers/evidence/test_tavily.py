import pytest

from engine.errors import ServiceUnusable
from tests.engine.providers.evidence.test_evidence import detail
from tests.loopback import KEYS


async def test_tavily_gets_its_key_and_a_query_that_fits(client, server):
    await client.search("tavily", "egg " * 200, limit=3)
    (seen,) = server.requests
    assert seen.headers["Authorization"] == f"Bearer {KEYS['TAVILY_API_KEY']}"
    assert (len(seen.text), seen.body["max_results"]) == (400, 3)
    assert client.gateway.meter.spent == 0.008


@pytest.mark.parametrize(
    ("status", "advice"),
    [(401, "TAVILY_API_KEY"), (403, "TAVILY_API_KEY"), (432, "credits"), (433, "credits")],
)
async def test_tavilys_bad_key_or_spent_plan_stops_the_run(client, server, status, advice):
    server.script(detail(status))
    with pytest.raises(ServiceUnusable, match=f"Why not.*{advice}"):
        await client.search("tavily")
