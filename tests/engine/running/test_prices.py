from dataclasses import replace
from datetime import datetime

import pytest

from engine.asking.services import Identity
from engine.errors import UsageError
from engine.providers.judges.gemini import DEFAULT_MODEL
from engine.records import Usage
from engine.running.prices import Prices

USAGE = Usage(input=1_000_000, cached=400_000, output=100_000, thinking=200_000)


def remote(spec):
    return Identity(spec=spec, endpoint="http://127.0.0.1")


def test_cached_and_thinking_tokens_have_their_own_prices():
    prices = Prices({"a": {"input": 1, "cached": 0.1, "output": 10, "search": 0.5}})
    assert prices.cost(remote("a"), USAGE, searches=2) == pytest.approx(0.6 + 0.04 + 3 + 1)


def test_without_a_cached_price_all_input_costs_the_same():
    assert Prices({"a": {"input": 1, "output": 0}}).cost(remote("a"), USAGE) == 1


def dollars_for(spec, endpoint="http://127.0.0.1", usage=USAGE, overrides=None, **more):
    return Prices(overrides or {}).cost(Identity(spec=spec, endpoint=endpoint, **more), usage)


def test_an_override_wins_and_keeps_the_rest_of_the_list_price():
    spec = f"gemini:{DEFAULT_MODEL}"
    assert dollars_for(spec) == pytest.approx(0.6 * 0.5 + 0.4 * 0.05 + 0.3 * 3)
    overridden = dollars_for(spec, overrides={spec: {"output": 99}})
    assert overridden == pytest.approx(0.6 * 0.5 + 0.4 * 0.05 + 0.3 * 99)


@pytest.mark.parametrize(
    ("spec", "endpoint", "dollars"),
    [
        ("openai:gpt-4o", "https://api.openai.com/v1", 2.5),
        ("openai:gpt-4o", "https://gateway.invalid/v1", 2.5),
        ("azure:gpt-4o", "https://lab.openai.azure.com", 2.5),
        ("azure:my-judge", "https://lab.openai.azure.com", None),
        ("anthropic:claude-sonnet-4-5", "https://api.anthropic.com", 3),
        ("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "http://127.0.0.1", 3.3),
        ("vertex:gemini-3-flash-preview", "https://aiplatform.googleapis.com", 0.5),
        ("openai:anthropic/claude-sonnet-4.5", "https://openrouter.ai/api/v1", 3),
        ("openai:claude-sonnet-4-5", "http://127.0.0.1", None),
        ("openai:gpt-oss-120b", "http://127.0.0.1", None),
    ],
)
def test_a_model_is_priced_by_its_provider_and_address(monkeypatch, spec, endpoint, dollars):
    monkeypatch.setattr("socket.socket", None)
    cost = dollars_for(spec, endpoint, Usage(input=1000))
    assert cost == (dollars and pytest.approx(dollars / 1000))


@pytest.mark.parametrize(("day", "dollars"), [("2026-12-31", 0.75), ("2027-01-01", 1.5)])
def test_a_price_rises_on_its_day(monkeypatch, day, dollars):
    class Clock(datetime):
        now = staticmethod(lambda zone: datetime.fromisoformat(day))

    monkeypatch.setattr("engine.running.prices.datetime", Clock)
    assert dollars_for("gemini:gemini-3.8-flash", usage=Usage(input=10**6)) == dollars


def test_a_cache_write_costs_a_quarter_more():
    usage = Usage(input=10_000, cache_written=8_000)
    assert dollars_for("openai:gpt-5.6", usage=usage) == pytest.approx(0.002 * 5 + 0.008 * 6.25)
    free = {"openai:gpt-5.6": {"input": 0}}
    assert dollars_for("openai:gpt-5.6", usage=usage, overrides=free) == 0


def test_the_surcharge_on_a_long_prompt_goes_by_one_call_and_not_by_a_runs_total():
    prices, judge, usage = Prices(), remote("openai:gpt-5.6"), Usage(input=10**6)
    assert (prices.cost(judge, usage), prices.cost(judge, usage, calls=1000)) == (10, 5)


def test_flex_halves_the_tokens_that_it_served():
    full = dollars_for("openai:gpt-4o")
    assert dollars_for("openai:gpt-4o", flex=True) == pytest.approx(full / 2)
    assert dollars_for("openai:gpt-4o", usage=replace(USAGE, full_price=True), flex=True) == full


def test_unknown_is_not_free():
    prices = Prices({"a": {"input": 1, "output": 1}})
    assert not prices.knows(remote("openai:mine"))
    assert prices.cost(remote("openai:mine"), Usage()) is None
    assert prices.cost(remote("a"), USAGE, searches=1) is None
    assert prices.knows(Identity(spec="local"))
    assert prices.cost(remote("wikipedia"), Usage(), searches=9) == 0


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"inptu": 1}, "Did you mean input"),
        ({"input": 1}, "both input and output"),
        ({"search": -1}, "0 or more"),
        ({"search": float("nan")}, "0 or more"),
        ({"search": "1"}, "a number"),
        (3, "a table"),
    ],
)
def test_a_bad_override_is_refused(override, message):
    with pytest.raises(UsageError, match=message):
        Prices({"a": override})


@pytest.mark.parametrize(
    ("spec", "endpoint", "dollars"),
    [
        ("openai:cheap", "https://judge.invalid/v1", 3),
        ("openai:unlisted", "https://judge.invalid/v1", 3000),
        ("openai:unlisted", "http://localhost:8000/v1", 0),
        ("gemini:unlisted", "http://localhost:8000", 3000),
    ],
)
def test_an_unknown_price_counts_as_the_highest_unless_the_server_is_local(spec, endpoint, dollars):
    listed = {"openai:cheap": {"input": 1, "output": 2}, "dear": {"input": 1000, "output": 2000}}
    service, usage = Identity(spec=spec, endpoint=endpoint), Usage(input=10**6, output=10**6)
    assert Prices(listed).highest_cost(service, usage) == dollars


@pytest.mark.parametrize(
    "spec", ["anthropic:claude-sonnet-5-6", "anthropic:claude-opus-5-6", "gemini:gemini-helium"]
)
def test_current_models_are_priced(spec):
    assert dollars_for(spec) > 0
