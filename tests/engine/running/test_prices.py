import pytest

from engine.asking.services import Identity
from engine.errors import UsageError
from engine.providers.judges.gemini import DEFAULT_MODEL
from engine.records import Usage
from engine.running import Prices

USAGE = Usage(input=1_000_000, cached=400_000, output=100_000, thinking=200_000)


def remote(spec):
    return Identity(spec=spec, endpoint="http://127.0.0.1")


def test_cached_and_thinking_tokens_have_their_own_prices():
    prices = Prices.load({"a": {"input": 1, "cached": 0.1, "output": 10, "search": 0.5}})
    assert prices.cost(remote("a"), USAGE, searches=2) == pytest.approx(0.6 + 0.04 + 3 + 1)


def test_without_a_cached_price_all_input_costs_the_same():
    assert Prices.load({"a": {"input": 1, "output": 0}}).cost(remote("a"), USAGE) == 1


def test_an_override_keeps_the_rest_of_the_row_and_changes_no_other_table():
    spec = f"gemini:{DEFAULT_MODEL}"
    listed = Prices.load().table[spec]
    assert Prices.load({spec: {"output": 99}}).table[spec] == {**listed, "output": 99}
    assert Prices.load().table[spec] == listed


def test_unknown_is_not_free():
    prices = Prices.load({"a": {"input": 1, "output": 1}})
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
        Prices.load({"a": override})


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
    assert Prices.load(listed).highest_cost(service, usage) == dollars
