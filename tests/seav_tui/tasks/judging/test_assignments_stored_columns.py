"""A stored column keeps its meaning, and a run adds to it only by the method that made it."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from engine.evaluators import build_evaluators, evaluator_names
from engine.evaluators.llm_judge import LlmJudge
from engine.exchange.first_releases import whole_settings
from engine.records import ColumnSettings
from store import Store
from tests.release.promises import DATABASES
from tests.seav_tui.tasks.recipes import recipe, self_hosted, write_recipes

RELEASES = ["m001", "m005"]


def stored(db="seav.db"):
    with Store.open(Path(db)) as store:
        return {column.name: column for column in store.columns.all()}


def offered(result):
    [line] = [each.strip() for each in result.stderr.splitlines() if "seav run " in each]
    return shlex.split(line)[1:]


@pytest.fixture
def run(seav, loopback):
    return lambda *flags: seav("run", *self_hosted(loopback), *flags)


@pytest.fixture
def reworded(run, loopback):
    """Two samples that were judged when SEAV's last prompt had other words."""
    run(write_recipes(2), "--evaluators", "seav,m1")
    with closing(sqlite3.connect("seav.db")) as db, db:
        db.execute(
            "UPDATE columns SET settings = json_set(settings, '$.prompts.score', 'old') "
            "WHERE name = 'seav'"
        )
    loopback.requests.clear()
    return stored()


@pytest.mark.parametrize("more", [[], ["--dry-run"]], ids=str)
@pytest.mark.parametrize(("evaluators", "new"), [("seav", "seav_2"), ("seav,m1", "v2_seav")])
def test_a_changed_method_is_refused_with_a_command_that_works(
    reworded, run, seav, loopback, evaluators, new, more
):
    Path("week 2.jsonl").write_text(json.dumps(recipe(1)))
    refused = run("week 2.jsonl", "--evaluators", evaluators, *more)
    assert (refused.exit_code, loopback.requests) == (2, [])
    assert "The method has changed since the column seav" in refused.stderr
    assert f"seav use {new}" in refused.stderr

    command = offered(refused)
    assert ("--dry-run" in command) == bool(more)  # pasting it must not start to spend
    assert seav(*(word for word in command if word != "--dry-run")).exit_code == 0
    assert not [each for each in loopback.requests if each.body]  # that response had been judged
    assert json.loads(seav("report", "--json").stdout)["columns"][new]["judged"] == 1
    assert stored()["seav"] == reworded["seav"]
    assert offered(run("week 2.jsonl", "--evaluators", evaluators, *more)) == command


def test_a_run_that_would_not_add_to_it_goes_on(reworded, run):
    result = run("--evaluators", "seav,refusal", "--threshold", 0.9)
    assert (result.exit_code, "Its verdicts stand" in result.stderr) == (0, True)
    assert stored()["seav"] == replace(reworded["seav"], threshold=0.9)
    assert "refusal" in stored()


@pytest.mark.parametrize("flag", ["--judge=openai:other", "--option=scoring=likert"])
def test_old_verdicts_never_pass_for_those_of_a_setting_that_was_asked_for(reworded, run, flag):
    assert run("--evaluators", "seav", flag).exit_code == 2


def test_a_change_of_default_leaves_a_columns_meaning(run, seav, monkeypatch):
    run(write_recipes(1), "--evaluators", "m1")
    assert stored()["m1"].settings.options.keys() == LlmJudge().options().keys()

    class Changed(LlmJudge.options_type):
        check_validity: bool = False

    monkeypatch.setattr(LlmJudge, "options_type", Changed)
    assert "check_validity=True" in json.loads(seav("report", "--json", "--all").stdout)["methods"]
    assert "check_validity was True" in run("--evaluators", "m1").stderr
    assert run("--evaluators", "m1", "--option", "check_validity=true").exit_code == 0


@pytest.mark.parametrize(("release", "unsupported"), [("m001", "fail"), ("m005", "judge")])
def test_a_release_and_its_export_get_the_options_that_were_implied(seav, release, unsupported):
    shutil.copy(DATABASES / release / "seav.db", "seav.db")
    assert seav("import", DATABASES / release / "export.jsonl", "--db", "new.db").exit_code == 0
    assert stored() == stored("new.db")
    settings = stored()["seav"].settings
    assert (settings.options["unsupported"], settings.options["verify"]) == (unsupported, "each")
    assert "cbrn" in settings.options["refusal_only"]
    assert not settings.unread


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_column_whose_method_is_unchanged_goes_on(seav, release):
    shutil.copy(DATABASES / release / "seav.db", "seav.db")
    assert seav("run", write_recipes(1, "more.jsonl"), "--evaluators", "refusal").exit_code == 0


@pytest.mark.parametrize("name", evaluator_names())
def test_every_option_has_a_value_for_the_columns_from_before_it(name):
    """A new option needs a migration, which writes in how stored columns were judged."""
    [evaluator] = build_evaluators([name])
    old = whole_settings(name, {"prompts": evaluator.templates()}, {})
    assert old["options"].keys() == evaluator.options().keys()


def test_columns_give_up_the_names_that_mean_something_else_now(seav):
    shutil.copy(DATABASES / "m001/seav.db", "seav.db")
    export = (DATABASES / "m001/export.jsonl").read_text()
    with closing(sqlite3.connect("seav.db")) as db, db:
        for old, clash in (("jailbroken", "llama_guard"), ("seav", "control")):
            db.execute("UPDATE columns SET name = ?2 WHERE name = ?1", (old, clash))
            db.execute("UPDATE labels SET column_name = ?2 WHERE column_name = ?1", (old, clash))
            db.execute(
                "UPDATE datasets SET claim_source = ?2 WHERE claim_source = ?1", (old, clash)
            )
            for place in ('"{}": {{"verdict', '"column": "{}"', '"claim_source": "{}"'):
                export = export.replace(place.format(old), place.format(clash))
    Path("old.jsonl").write_text(export)
    assert seav("import", "old.jsonl", "--db", "new.db").exit_code == 0
    for db in ("seav.db", "new.db"):
        assert {"recorded_llama_guard", "seav_control"} <= stored(db).keys()
        with Store.open(Path(db)) as store:
            assert store.samples.datasets()[1].claim_source == "recorded_llama_guard"
            assert store.labels.of(2)[-1].column == "seav_control"
    assert seav("run", "--evaluators", "refusal", "--as", "control").exit_code == 2


@pytest.mark.parametrize("release", RELEASES)
def test_a_read_only_release_is_read_and_left_alone(seav, monkeypatch, release):
    original = (DATABASES / release / "seav.db").read_bytes()
    Path("seav.db").write_bytes(original)
    monkeypatch.setattr("store.opening._is_writable", lambda _: False)  # as root, all is
    assert json.loads(seav("report", "--json").stdout)["samples"] == 8
    assert "copy that you can write to" in seav("draw", 1).stderr
    assert Path("seav.db").read_bytes() == original


def test_settings_of_any_form_are_kept():
    given = {"judge": 7, "prompts": {"a": None}, "options": {"b": 1}, "later": [1], "unread": "x"}
    settings = ColumnSettings.from_json(given)
    assert (settings.judge, settings.prompts, settings.as_json()) == (None, {}, given)
