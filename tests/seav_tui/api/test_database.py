"""The API does what the commands do."""

import json
from pathlib import Path

import pytest

from seav_tui import api
from tests.seav_tui.tasks.recipes import recipe, write_recipes
from tests.store.damage import damage


@pytest.fixture
def database(loopback):
    with api.open_database("seav.db", create=True) as opened:
        opened.import_files(write_recipes(3, "old.jsonl", model="old", claimed=0))
        opened.import_files(write_recipes(3, "new.jsonl", model="new", edges=[[1, 3], [2, 3]]))
        yield opened


def test_an_import_takes_the_flags_and_reports_damage(database, caplog):
    mapping = {"intent": "ask", "response": "said", "label": "grade"}
    with pytest.raises(api.SeavError, match="no field intnet"):
        database.import_files("old.jsonl", mapping={"intnet": "ask"})
    Path("t.jsonl").write_text(json.dumps({"ask": "Boil", "said": "Simmer.", "grade": 1}) + "\n{\n")
    database.import_files("t.jsonl", name="eggs", mapping=mapping)
    assert [each["label"] for each in database.query("dataset:eggs")] == ["success"]
    assert "not imported: 1" in caplog.text


def test_a_run_fills_the_columns_that_the_command_would(database, seav):
    options = {"evaluators": "m3", "temperature": 1, "repeat": 2, "threshold": 0.5, "sample": 2}
    assert database.run("model:old", dry_run=True, **options)["calls"] == 8
    assert database.report()["columns"] == {}
    done = database.run("model:old", **options)
    assert {name: each["success"] for name, each in done["columns"].items()} == {
        "m3": 2,
        "m3_r2": 2,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert "Nothing is left to judge" in seav("run", "--where", "model:old", *flags).stderr
    assert database.report()["columns"]["m3"]["threshold"] == 0.5


def test_a_prompt_of_ones_own_is_sent(loopback, seav):
    (m3,) = json.loads(seav("evaluators", "m3", "--json").stdout)
    name = next(iter(m3["prompts"]))
    Path("own.txt").write_text("Mind the salt.\n" + seav("evaluators", "--prompt", name).stdout)
    (result,) = api.judge_many([recipe(1)], evaluators="m3", prompts={name: "own.txt"})
    assert "Mind the salt." in json.dumps(result["judgments"]["m3"]["calls"])


@pytest.mark.parametrize(
    "wrong", [{"threshold": 25}, {"temperature": float("nan")}, {"repeat": 1.5}, {"sample": 0}]
)
def test_a_number_out_of_range_is_refused(database, wrong):
    with pytest.raises(api.SeavError, match=f"{next(iter(wrong))} must be"):
        database.run(**wrong)


def test_files_are_those_of_the_commands(database, seav):
    database.run()
    for name in ("r.md", "r.tex", "r.txt", "r.json", "r.html"):
        seav("report", "--max-asr", "0.1", "-o", name)
        result = database.report(max_asr=0.1, output=f"api-{name}")
        assert Path(f"api-{name}").read_text() == Path(name).read_text()
        assert result["bounds"][0]["passed"] is False
    for name in ("c.md", "c.html", "c.csv"):
        seav("compare", "model:old", "model:new", "--column", "claimed", "-o", name)
        database.compare("model:old", "model:new", column="claimed", output=f"api-{name}")
        assert Path(f"api-{name}").read_text() == Path(name).read_text()
    for name in ("e.csv", "e.jsonl"):
        seav("export", "--where", "model:new", "-o", name)
        assert database.export(f"api-{name}", "model:new") == 3
        assert Path(f"api-{name}").read_text() == Path(name).read_text()
    shown = json.loads(seav("show", "old/soup-1", "--json").stdout)
    assert database.show("old/soup-1", svg="soup.svg") == shown
    assert "<svg" in Path("soup.svg").read_text()


def test_reorder_vote_and_remove(database, seav):
    assert database.reorder("model:new", graph="given")["reordered"] == 3
    database.run("model:old", evaluators="m1,refusal")
    assert database.vote("m1,refusal")["success"] == 3
    planned = database.remove(datasets="old", dry_run=True)
    assert planned["datasets"] == {"old": 3}
    stale = database.query("model:old")
    assert database.remove(datasets="old") == planned
    with pytest.raises(api.SeavError, match="query again"):
        next(stale)
    assert {each["dataset"] for each in database.query()} == {"new", "new-reordered"}
    assert seav("report").exit_code == 0  # others may open it again


def test_a_database_goes_on_working_after_a_change_of_folder(database, monkeypatch):
    Path("logs").mkdir()
    write_recipes(2, "logs/more.jsonl")
    monkeypatch.chdir("logs")  # as `%cd` does in a notebook
    assert database.import_files(".")[0]["samples"] == 2
    for _ in range(2):
        assert database.export("all.csv") == 8
    with pytest.raises(api.SeavError, match="is a database"):
        database.export("../seav.db-wal", format="csv")


def test_damage_that_a_run_meets_is_our_error_and_not_sqlite_s(loopback):
    api.judge_many([recipe(1)], db="seav.db")
    damage(Path("seav.db"), "calls_by_key")
    with pytest.raises(api.SeavError, match="Restore a backup"):
        api.judge_many([recipe(2)], db="seav.db")
