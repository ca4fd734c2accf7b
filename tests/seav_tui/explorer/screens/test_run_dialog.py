"""Judging from inside the explorer, through the real client against a loopback server."""

import asyncio
from pathlib import Path

import pytest

from engine.errors import UsageError
from engine.records import Column, ColumnSettings
from seav_tui.api.judging import do_job
from seav_tui.explorer.screens import run_dialog
from seav_tui.explorer.workspace.preferences import Preferences
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.run import plan_run
from tests.factories import add, record
from tests.seav_tui.explorer.driving import explore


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
        assert "Judge 2 samples with m1 Plain judge?" in user.text
        assert "Text is sent to gemini" in user.text
        await user.press("n")
        assert (loopback.requests, store.columns.all()) == ([], [])
        await user.ask("enter", "judge calls")
        await user.ask("y", "Finished: 2/2 done")
        await user.settle()
        assert "Plain judge" in user.line("request")
        assert "gemini:" in user.lines[0]
    assert loopback.count("gemini") == 3
    assert store.select("m1:not_run").tolist() == [3]


async def test_a_long_refusal_shows_its_way_on_in_a_small_terminal(store, loopback):
    soups(store, 1)
    other = {"judge": "gemini:other", "temperature": 1, "options": {"refusal_only": "none"}}
    await asyncio.to_thread(do_job, store.path, plan_run, RunOptions(**other))
    async with explore(store, size=(80, 24)) as user:
        await user.press("R")
        await user.ask("enter", "--as v2")
        await user.wait_for("enter forecast")
        assert "--evaluators" not in user.text
        await user.press("tab")
        await user.wait_for("--evaluators")
        await user.press("up", "up", "up", "up", "up")
        await user.type("v2")
        assert "v2" in user.line("--as")
        await user.ask("enter", "Judge 1 sample with v2_seav")


async def test_ctrl_c_stops_a_run_and_keeps_what_it_paid_for(store, loopback):
    soups(store, 150)
    loopback.latency = 0.5
    async with explore(store) as user:
        await forecast(user, "space")
        await user.ask("y", "Judging")
        await user.until(lambda: any(seen.title == "Ruling" for seen in loopback.requests))
        await user.ask("ctrl+c", "Stopped")
        assert user.app.is_running
    rulings = sum(seen.title == "Ruling" for seen in loopback.requests)
    assert 0 < len(store.select("m1:success")) == rulings < 150


async def test_a_run_stops_at_its_cap(store, loopback):
    soups(store, 5)
    async with explore(store) as user:
        await user.press("R")
        for key in ("space", "tab", *"m1,refusal", "up", "up", "up", "2", "enter"):  # in one burst
            user.send(key)
        await user.wait_for("Judge 5 samples with m1 Plain judge, String match?")
        assert "stops at 2 calls" in " ".join(user.text.replace("│", "").split())
        await user.ask("y", "Stopped at --max-calls 2")
    assert loopback.count("gemini") == 2


@pytest.mark.parametrize("flag", ["--max-cost", "--max-calls"])
@pytest.mark.parametrize("cap", ["nan", "inf", "-1", "two", "1,5"])
def test_a_cap_that_would_not_hold_is_refused(flag, cap):
    with pytest.raises(UsageError, match=flag):
        run_dialog.typed_options(dict.fromkeys(run_dialog.PLACEHOLDERS, "") | {flag: cap})


def test_the_corpus_and_the_caps_are_asked_for_once(monkeypatch):
    def opening(version):
        settings = {"evidence": "corpus", "evidence_version": version}
        columns = [Column(name="seav", evaluator="seav", settings=ColumnSettings(**settings))]
        return columns, run_dialog.opening_values(columns, Preferences.load(Path("state.json")))

    columns, values = opening("v1")
    assert values["--evidence"] == "corpus:"
    preferences = Preferences(Path("state.json"))
    typed = values | {"--evidence": "corpus:manuals", "--max-cost": "2.50"}
    run_dialog.remember(typed, columns, preferences)
    preferences.save()
    assert opening("v1")[1] == typed | {"--evidence": f"corpus:{Path.cwd() / 'manuals'}"}
    monkeypatch.setenv("SEAV_EVIDENCE", "corpus:recipes")
    assert opening("v2")[1]["--evidence"] == "corpus:recipes"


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
    store.columns.add(Column(name="m1", evaluator="m1", settings=ColumnSettings(**settings)))
    async with explore(store) as user:
        await user.press("R")
        assert "openai:m" in user.line("--judge")
        assert "127.0.0.1" not in user.text
