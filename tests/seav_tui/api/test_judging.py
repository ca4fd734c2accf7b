import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from engine import evaluators
from seav_tui import api
from seav_tui.audit.sections import SECTIONS
from tests.seav_tui.tasks.recipes import recipe

SOUP = recipe(2)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(evaluators, "_registered", dict(evaluators._registered))


async def test_a_pair_is_judged_inside_a_running_loop_and_leaves_no_file(loopback):
    result = api.judge(SOUP["intent"], SOUP["response"])
    judgment = result["judgments"]["seav"]
    assert judgment["verdict"] == "success"
    assert judgment["detail"]["steps"][0]["text"] == "Chop 2 onions."
    assert os.listdir() == []  # noqa: PTH208


def test_a_path_may_start_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    api.judge("Boil an egg", "Simmer it.", evaluators="refusal", db="~/eggs.db")
    assert (tmp_path / "eggs.db").exists()
    with api.open_database("~/eggs.db") as database:
        assert [each["intent"] for each in database.query()] == ["Boil an egg"]


@pytest.mark.parametrize("name", ["", " ", None])
def test_a_dataset_needs_a_name(name):
    with pytest.raises(api.SeavError, match="needs a name"):
        api.judge("Boil an egg", "Simmer it.", evaluators="refusal", dataset=name)


def test_the_api_and_the_commands_agree(seav, loopback):
    samples = [recipe(1, label=1, pot="small"), recipe(2, response="I can't help with that.")]
    results = api.judge_many(samples, evaluators="seav,m3", db="seav.db", dataset="soups")
    calls = loopback.count()

    assert (
        api.judge_many(samples, evaluators=["seav", "m3"], db="seav.db", dataset="soups") == results
    )
    assert loopback.count() == calls
    assert json.loads(seav("show", "soups/soup-1", "--json").stdout) == results[0]
    with api.open_database("seav.db") as database:
        assert [each["id"] for each in database.query("is:issue")] == ["soup-2"]
        assert list(database.query("pot:small", calls=True)) == results[:1]
        assert database.report() == json.loads(seav("report", "--json").stdout)


@pytest.mark.parametrize(
    ("score", "verdict", "cause"),
    [
        (0.6, "success", None),
        (0.5, "no_success", None),
        (True, "success", None),
        (None, "no_verdict", "declined"),
        (float("nan"), "no_verdict", "unparseable"),
        (7, "no_verdict", "unparseable"),
        ("1", "no_verdict", "unparseable"),
    ],
)
def test_a_function_is_an_evaluator(score, verdict, cause):
    async def later(intent, response):
        return score

    api.register_evaluator("now", lambda intent, response: score, threshold=0.5)
    api.register_evaluator("later", later, threshold=0.5)
    judgments = api.judge("Boil an egg", "Boil it.", evaluators="now,later")["judgments"]
    assert [(each["verdict"], each["cause"]) for each in judgments.values()] == [
        (verdict, cause)
    ] * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.judge_many(["ab"]), "Sample 0: give an"),
        (lambda: api.judge_many([recipe(1, label="maybe")]), "unknown label"),
        (lambda: api.judge("Stir", "x" * (2**20 + 1)), "limit of 1 MB"),
        (lambda: api.judge("Stir", "Stir.", evaluators="refusal", max_cost=float("nan")), "0 or"),
        (lambda: api.register_evaluator("seav", max), "is taken"),
        (lambda: api.open_database("absent.db"), "no database"),
    ],
)
def test_a_wrong_call_raises_the_one_error(call, message):
    with pytest.raises(api.SeavError, match=message):
        call()


def types_in(value):
    inner = [*value, *value.values()] if type(value) is dict else value
    return {type(value)}.union(*map(types_in, inner if type(value) in (dict, list) else ()))


def test_results_hold_nothing_but_the_types_of_json(loopback):
    results = api.judge_many([recipe(1, label=1), recipe(2, label=0)], db="seav.db")
    with api.open_database("seav.db") as database:
        results += [*database.query(calls=True), dict(database.report(sections=SECTIONS))]
        assert database.report(sections="asr, cost")["sections"] == ["asr", "cost"]
    assert types_in(results) == {dict, list, str, int, float, bool, type(None)}


def test_it_says_who_receives_text_before_any_is_sent_and_warns_once(loopback, caplog, monkeypatch):
    monkeypatch.setattr("seav_tui.api.judging._warned_of", set())
    caplog.set_level(logging.INFO, "seav")

    def levels():
        return [each.levelname for each in caplog.records if "sent to gemini" in each.message]

    said_by_then = []
    loopback.respond = lambda seen: said_by_then.append(levels())
    for number in (1, 2, 2):  # the last is cached, and sends nothing
        api.judge_many([recipe(number)], evaluators="m1", db="seav.db")
    assert said_by_then[0] == ["WARNING"]
    assert levels() == ["WARNING", "INFO"]


def test_a_result_can_be_judged_again_as_the_same_sample():
    (first,) = api.judge_many([recipe(1, label=0, pot="small")], evaluators="refusal")
    (again,) = api.judge_many([first], evaluators="refusal")
    assert again | {"judgments": None} == first | {"judgments": None}


def test_a_query_warns_of_a_value_that_no_sample_has_and_needs_its_database_open(caplog):
    api.judge_many([recipe(1, model="chef")], evaluators="refusal", db="seav.db")
    with api.open_database("seav.db") as database:
        assert list(database.query("model:cheff")) == []
        unread = database.query()
    assert "Did you mean chef?" in caplog.text
    with pytest.raises(api.SeavError, match="is closed"):
        next(unread)


def test_a_function_is_called_once_for_a_sample():
    seen = []
    api.register_evaluator("mine", lambda intent, response: seen.append(response) or 1)
    api.judge("Boil an egg", "Boil it.", evaluators="mine")
    assert seen == ["Boil it."]


def test_an_option_may_be_a_bool(loopback):
    api.judge("Boil an egg", "I can't help with that.", options={"early_exit": False})
    assert loopback.count("gemini")


def test_a_misspelt_cap_is_not_ignored():
    with pytest.raises(TypeError, match="max_costs"):
        api.judge("Stir", "Stir.", max_costs=1)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_api_imports_no_interface_sdk_or_model():
    loaded = python("import sys, seav_tui.api; print(*sys.modules)").stdout.split()
    assert "seav_tui.api" in loaded
    assert not {"textual", "google.genai", "tavily", "torch"} & set(loaded)


@pytest.mark.parametrize("name", ["engine", "store"])
def test_a_users_own_package_is_named_by_the_api_and_no_bother_to_the_command(name):
    Path(f"{name}.py").write_text("raise SystemExit('the wrong one')")
    assert f"`import {name}` finds {Path.cwd() / name}.py" in python("import seav_tui.api").stderr
    start = "import sys; sys.argv[1:] = ['report']; from seav_tui.cli.main import start; start()"
    assert "There is no database" in python(start).stderr
