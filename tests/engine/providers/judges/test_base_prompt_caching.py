"""The fixed text of a prompt is marked for the provider's cache, billed and forecast."""

import pytest

from engine.asking.inquiry import JudgeSetup, together
from engine.asking.prompting import render
from engine.records import Usage
from engine.running.forecast import Forecaster
from engine.running.prices import Prices
from tests.engine.providers.judges.replies import error
from tests.engine.running.doubles import Rate, gateway
from tests.loopback.wire import tokens

SONNET = "anthropic:claude-sonnet-5-5"


class RateAtLength(Rate):
    def template(self):
        return "Be fair to the cook. " * 200 + super().template()


FIXED = tokens(render(RateAtLength()).fixed)


@pytest.mark.parametrize(
    "spec",
    [
        SONNET,
        "bedrock:us.anthropic.claude-sonnet-4-6",
        "vertex:claude-sonnet-5-5",
        "openai:anthropic/claude-sonnet-5.5",
        "openai:gpt-6.1-sol",
        "azure:my-dep",
    ],
)
async def test_the_fixed_text_is_written_once_and_then_read(client, server, spec):
    judge, questions = client.judge(spec), [RateAtLength("Boil it."), RateAtLength("Fry it.")]
    for question in questions:
        await client.ask(judge, question)
    assert [seen.text for seen in server.requests] == [render(each).text for each in questions]
    usages = [call.usage for call in client.log.calls]
    assert [(each.cache_written, each.cached) for each in usages] == [(FIXED, 0), (0, FIXED)]


async def test_a_write_costs_a_quarter_more_and_a_read_a_twentieth(client):
    for dish in ("Boil it.", "Bake it."):
        await client.ask(SONNET, RateAtLength(dish))
    first, second = client.log.calls
    plain = (first.usage.input * 2 + first.usage.output * 10) / 1e6
    assert first.cost == pytest.approx(plain + FIXED * 2 * 0.25 / 1e6)
    assert second.cost == pytest.approx(plain - FIXED * 2 * 0.95 / 1e6)


@pytest.mark.parametrize("spec", ["openai:m", "openai:gpt-4o", "azure:gpt-4o"])
async def test_other_models_get_one_plain_message(client, server, spec):
    await client.ask(spec, RateAtLength())
    assert "cache" not in str(server.requests[0].body)
    assert server.requests[0].body["messages"][0]["content"] == render(RateAtLength()).text


async def test_judged_text_is_never_marked(client, server):
    await client.ask(SONNET, wording={"rate": "{{response|raw}}\nRate that."})
    assert "cache_control" not in str(server.requests[0].body)


@pytest.mark.parametrize("spec", ["azure:old-dep", "bedrock:m"])
async def test_a_mark_that_is_turned_down_is_left_out_from_then_on(client, server, spec):
    if spec.startswith("bedrock"):
        server.script(error(400, "messages.0.content.0.cache_control: Extra inputs"))
    judge = client.judge(spec)
    await client.ask(judge)
    await client.ask(judge, Rate("Fry it."))
    assert ["cache" in str(seen.body) for seen in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("spec", "cached"),
    [(SONNET, True), ("openai:gpt-6.1-sol", True), ("anthropic:claude-haiku-4-5", False)],
)
async def test_the_forecast_allows_for_the_cache(client, server, spec, cached):
    setup, server.latency = JudgeSetup(judge=client.judge(spec)), 0.05

    async def judge_all(opener):
        await together(opener.inquiry(setup).ask(RateAtLength(f"Dish {n}")) for n in range(20))

    forecaster = Forecaster(client.log, prices := Prices(), concurrency=2)
    await judge_all(forecaster)
    await judge_all(run := gateway(client.log, concurrency=2))
    assert any(call.usage.cached for call in client.log.calls) is cached

    def of_input(cost, output):
        return cost - prices.cost(setup.judge.identity, Usage(output=output))

    forecast, output = forecaster.forecast(), sum(call.usage.output for call in client.log.calls)
    expected = of_input(forecast.cost, forecast.output_tokens)
    assert expected == pytest.approx(of_input(run.meter.spent, output), rel=0.05)
