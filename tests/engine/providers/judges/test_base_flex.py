"""The half-price tier."""

import asyncio
from dataclasses import replace

import pytest

from engine.errors import ServiceUnusable
from seav_tui.tasks.judging.job import Tally, progress_sentence
from tests.engine.providers.judges.replies import error, gemini, openai
from tests.engine.running.doubles import QUICK, Rate, gateway
from tests.loopback import Raw

OPENAI, GEMINI, VERTEX = "openai:gpt-4o", "gemini", "vertex"
with_flex = pytest.mark.parametrize("spec", [OPENAI, GEMINI, VERTEX])


def asks_for_flex(seen):
    tier = seen.headers.get("X-Vertex-AI-LLM-Shared-Request-Type")
    in_body = seen.body.get("service_tier") or seen.body.get("serviceTier")
    return (tier, in_body) == (("flex", None) if "v1beta1" in seen.path else (None, "flex"))


@with_flex
async def test_it_costs_half_and_shares_the_cache(client, server, spec):
    await client.ask(client.judge(spec, tier="flex"), Rate("Fry it."))
    await client.ask(spec, Rate("Fry it."))
    await client.ask(spec, Rate("Mix it."))
    assert list(map(asks_for_flex, server.requests)) == [True, False]
    flex, standard = client.log.calls
    assert flex.cost == pytest.approx(standard.cost / 2)
    assert flex.cost > 0


@with_flex
async def test_a_busy_tier_is_waited_for_at_no_cost_and_never_left(client, server, spec):
    server.script(*[error(503, "Busy"), error(429, "Busy", code="resource_unavailable")] * 5)
    await client.ask(client.judge(spec, tier="flex"))
    assert list(map(asks_for_flex, server.requests)) == [True] * 11
    assert (client.gateway.meter.calls, client.gateway.meter.turned_away) == (1, {})


@with_flex
async def test_a_model_without_the_tier_stops_the_run(client, server, spec):
    server.script(error(400, "Invalid service_tier argument"))
    with pytest.raises(ServiceUnusable, match="--tier standard"):
        await client.ask(client.judge(spec, tier="flex"))
    assert server.count() == 1


@pytest.mark.parametrize(
    ("spec", "reply", "price"),
    [
        (OPENAI, openai().body | {"service_tier": "default"}, 2.5),
        (GEMINI, {"serviceTier": "standard"}, 0.5),
        (VERTEX, {"trafficType": "ON_DEMAND"}, 0.5),
    ],
)
async def test_an_answer_at_full_price_is_charged_so_and_is_the_last(
    client, server, spec, reply, price
):
    if spec != OPENAI:
        reply = gemini().body | {"usageMetadata": {"promptTokenCount": 9, **reply}}
    server.script(Raw(reply))
    judge = client.judge(spec, tier="flex")
    await client.ask(judge)
    assert client.gateway.meter.spent == pytest.approx(9 * price / 1e6)
    assert "1 call served at the full price" in progress_sentence(Tally(1), client.gateway.meter)
    with pytest.raises(ServiceUnusable, match="full price"):
        await client.ask(judge, Rate("Fry it."))
    assert server.count() == 1


async def test_a_call_may_wait_for_a_quarter_of_an_hour(client, server):
    await client.ask(client.judge(GEMINI, tier="flex"))
    assert int(server.requests[0].headers["X-Server-Timeout"]) > 15 * 60


async def test_the_meter_names_the_service_that_is_being_waited_for(client, server):
    client.gateway = gateway(client.log, retries=replace(QUICK, first_wait=30, longest_wait=30))
    server.script(error(429, "Slow down"))
    asking = asyncio.ensure_future(client.ask(OPENAI))
    meter = client.gateway.meter
    while not (meter.turned_away or asking.done()):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert f"waiting out a rate limit of {OPENAI}" in progress_sentence(Tally(total=1), meter)
    asking.cancel()
    await asyncio.wait([asking])
    assert "waiting" not in progress_sentence(Tally(total=1), meter)
