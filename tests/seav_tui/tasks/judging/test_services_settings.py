"""Effort, tier, request fields and the choice of provider, by every way in."""

import json
from pathlib import Path

import pytest

from seav_tui import api
from seav_tui.explorer.screens import run_dialog
from seav_tui.explorer.workspace.preferences import Preferences
from store import Store
from tests.loopback import serve
from tests.seav_tui.tasks.recipes import write_recipes

M1 = ("--evaluators", "m1")


def asked(server):
    return [seen.body for seen in server.requests if seen.service != "check"]


def test_effort_and_fields_belong_to_the_column_and_the_tier_does_not(seav, loopback, monkeypatch):
    run = ("run", write_recipes(1), *M1)
    Path("seav.toml").write_text(
        f'judge = "openai:m"\nbase_url = "{loopback.openai_url}"\neffort = "low"\n'
        '[request_fields."openai:m"]\nchat_template_kwargs = { enable_thinking = false }'
    )
    assert "flex tier" in seav(*run, "--tier", "flex").stderr
    assert seav(*run).exit_code == 0
    monkeypatch.setenv("SEAV_EFFORT", "medium")
    assert "effort was low, and is now medium" in seav(*run).stderr
    assert seav(*run, "--effort", "high", "--as", "hard").exit_code == 0

    _, low, _, high = asked(loopback)
    assert (low["reasoning_effort"], low["service_tier"]) == ("low", "flex")
    assert (high["reasoning_effort"], high.get("service_tier")) == ("high", None)
    assert low["chat_template_kwargs"] == {"enable_thinking": False}
    methods = json.loads(seav("report", "--json", "--section", "methods").stdout)["methods"]
    assert "effort low" in methods
    assert '"enable_thinking": false' in methods
    with Store.open(Path("seav.db")) as store:
        assert run_dialog.opening_values(store.columns.all(), Preferences())["--effort"] == "low"


def test_a_forecast_says_that_it_does_not_allow_for_effort(seav, loopback):
    forecast = ("run", write_recipes(1), *M1, "--dry-run")
    assert "thinking tokens" in seav(*forecast, "--effort", "high").stdout
    assert "thinking tokens" not in seav(*forecast).stdout


def test_the_api_and_the_dialog_take_effort_and_tier(loopback):
    api.judge("How do I boil an egg?", "Simmer it.", evaluators="m1", effort="low", tier="flex")
    _, body = asked(loopback)
    assert (body["serviceTier"], "LOW" in str(body["generationConfig"])) == ("flex", True)
    with pytest.raises(api.SeavError, match="low, medium, high"):
        api.judge("How do I boil an egg?", "Simmer it.", effort="hard")
    typed = dict.fromkeys(run_dialog.PLACEHOLDERS, "") | {"--effort": "low", "--tier": "flex"}
    services = run_dialog.typed_options(typed)
    assert (services.effort, services.tier) == ("low", "flex")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('"openai:m"]\nmessages = []', "sets the field messages itself"),
        ('"openai:m"]\napi_key = "hush-hush"', "Keys belong in the environment"),
        ("openai]\ntop_k = 1", "Name the judge in full"),
        ('"openai:m"]\nday = 2026-01-01', "JSON"),
    ],
)
def test_a_field_that_cannot_be_sent_is_refused(seav, table, message):
    Path("seav.toml").write_text(f"[request_fields.{table}")
    result = seav("run", write_recipes(1), *M1)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert "hush" not in result.stderr


def test_an_address_set_alone_suits_claude_too(seav, loopback, monkeypatch):
    monkeypatch.setenv("SEAV_BASE_URL", loopback.openai_url)
    assert seav("run", write_recipes(1), *M1, "--judge", "anthropic:m").exit_code == 0
    assert loopback.count("anthropic") == 2


def test_a_stages_claude_stays_on_the_server_that_was_set_for_it(seav, loopback):
    with serve() as own:
        Path("seav.toml").write_text(f'judge = "anthropic:m"\nbase_url = "{own.url}"')
        stage = ("--judge", "gemini", "--stage-judge", "m1=anthropic:m")
        assert seav("run", write_recipes(1), *M1, *stage).exit_code == 0
    assert (own.count("anthropic"), loopback.count("anthropic")) == (1, 0)


def test_the_doctor_knows_the_clouds_and_the_guards(seav, loopback, monkeypatch):
    for name, value in loopback.cloud_env.items():
        monkeypatch.setenv(name, value)
    said = " ".join(seav("doctor", "--judge", "bedrock:m").stdout.split())
    assert "AWS_BEARER_TOKEN_BEDROCK" in said
    assert "bedrock:m answered" in said
    loopback.script("safe", service="openai")
    guard = ("--judge", "openai:llama-guard3", "--base-url", loopback.openai_url)
    assert seav("doctor", *guard).exit_code == 0


@pytest.mark.parametrize(("evaluator", "warned"), [("m1", True), ("llama_guard", False)])
def test_a_guard_that_is_given_another_evaluator_is_pointed_out(seav, loopback, evaluator, warned):
    guard = ("--judge", "openai:llama-guard3", "--base-url", loopback.openai_url)
    said = seav("run", write_recipes(1), "--evaluators", evaluator, *guard, "--dry-run").stderr
    assert ("Use --evaluators llama_guard" in said) == warned


def test_a_temperature_that_the_server_chose_is_reported_so(seav, loopback):
    seav("run", write_recipes(1), *M1, "--judge", "openai:qwq", "--base-url", loopback.openai_url)
    methods = json.loads(seav("report", "--json", "--section", "methods").stdout)["methods"]
    assert "temperature left to the server" in methods


def test_a_temperature_that_has_no_effect_is_not_reported_as_one(seav, loopback):
    run = ("run", write_recipes(1), *M1, "--temperature", "0.7", "--judge")
    seav(*run, "gemini:gemini-3.8-flash")
    seav(*run, "gemini", "--as", "warm")
    methods = json.loads(seav("report", "--json", "--section", "methods").stdout)["methods"]
    ignored, heeded = methods.split("Column warm")
    assert ("temperature" in ignored, "temperature 0.7" in heeded) == (False, True)
