"""Judging from inside the explorer, through the real client against a loopback server."""

from engine.records import Column
from tests.explorer.driving import explore
from tests.factories import add, record


def soups(store, count):
    add(store, *(record(f"soup-{n}", response=f"Chop {n} onions.") for n in range(count)))


async def forecast(user, *scope_keys):
    await user.press("R", *scope_keys, "tab")
    await user.type("m1")
    await user.ask("enter", "judge calls")


async def test_nothing_is_called_or_written_before_the_forecast_is_confirmed(store, loopback):
    soups(store, 3)
    async with explore(store) as user:
        await user.press("space", "space")
        await forecast(user)
        assert "Judge 2 samples with m1?" in user.text
        assert "Text is sent to gemini" in user.text
        await user.press("n")
        assert (loopback.requests, store.columns.all()) == ([], [])
        await user.ask("enter", "judge calls")
        await user.ask("y", "Finished: 2/2 done")
        await user.settle()
        assert "m1" in user.line("request")
        assert "gemini:" in user.lines[0]
    assert loopback.count("gemini") == 2
    assert store.select("m1:not_run").tolist() == [3]


async def test_ctrl_c_stops_a_run_and_keeps_what_it_paid_for(store, loopback):
    soups(store, 150)
    loopback.latency = 0.5
    async with explore(store) as user:
        await forecast(user, "space")
        await user.ask("y", "Judging")
        await user.until(lambda: loopback.count("gemini"))
        await user.ask("ctrl+c", "Stopped")
        assert user.app.is_running
    assert 0 < len(store.select("-m1:not_run")) == loopback.count("gemini") < 150


async def test_a_wrong_choice_is_explained_in_the_dialog(store, loopback):
    soups(store, 1)
    async with explore(store) as user:
        await user.press("R", "tab")
        await user.type("m11")
        await user.press("enter")
        assert "Did you mean m1?" in user.text


async def test_a_stored_endpoint_is_never_offered(store):
    soups(store, 1)
    settings = {"judge": "openai:m", "endpoint": "http://127.0.0.1:9/v1"}
    store.columns.add(Column(name="m1", evaluator="m1", settings=settings))
    async with explore(store) as user:
        await user.press("R")
        assert "openai:m" in user.line("--judge")
        assert "127.0.0.1" not in user.text
