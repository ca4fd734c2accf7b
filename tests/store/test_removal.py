import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from engine.records import Grade, Label, Origin
from store import Store, removal
from tests.factories import add, record
from tests.seav_tui.tasks.recipes import recipe, write_recipes

RARE = "quinces"
JAM = (
    f"1. Peel the {RARE}, taking care to cut away every one of the bruised parts.\n"
    f"2. Weigh the sugar.\n3. Simmer the {RARE} with the sugar."
)
BY_ANA = {"labeller": "ana", "origin": Origin.BROWSED}


def dump():
    with closing(sqlite3.connect("seav.db")) as plain:
        tables = plain.execute("SELECT name FROM pragma_table_list WHERE type = 'table'").fetchall()
        return {
            name: plain.execute(f"SELECT * FROM {name}").fetchall()
            for (name,) in tables
            if "sqlite_" not in name
        }


def on_disk():
    return b"".join(path.read_bytes() for path in Path().glob("seav.db*"))


@pytest.fixture
def kitchen(seav):
    with Store.open(Path("seav.db"), create=True) as store:
        add(store, record("egg", {"seav": 1, "m1": 0, "m3": 1}), record("tea", {"m1": 1, "m3": 1}))


def test_a_removed_dataset_leaves_the_database_as_it_was_and_can_return(seav, loopback):
    seav("run", write_recipes(2), "--evaluators", "seav,m1")
    before = dump()
    jam = recipe(1, id=f"{RARE}-1", intent=f"How do I cook {RARE}?", response=JAM, fruit=RARE)
    Path("jams.jsonl").write_text(json.dumps(jam))
    seav("run", "jams.jsonl", "--evaluators", "seav,m3")
    judged = len(dump()["calls"])
    seav("reorder", "--where", "dataset:jams")
    assert len(dump()["calls"]) > judged, "calls that no judgment uses"
    with Store.open(Path("seav.db")) as store:
        store.labels.retract(store.labels.add(3, Label(grade=Grade.SUCCESS, **BY_ANA)))
        store.labels.add(3, Label(note=f"Too few {RARE}.", **BY_ANA))
    calls = len(dump()["calls"]) - len(before["calls"])
    assert RARE.encode() in on_disk()

    result = seav("remove", "--dataset", "jams", "--yes")

    for part in ("jams, with 1 sample", "m3, which would be left empty", "2 judgments", "1 label"):
        assert part in result.stderr
    assert f"{calls} cached calls" in result.stderr
    after = dump()
    # The file's path stays, as a hash, so that no output replaces it.
    assert len(after.pop("imported_files")) == len(before.pop("imported_files")) + 1
    assert after == before
    assert RARE[1:].encode() not in on_disk()  # the index shares the first letters of its words
    assert seav("export", "-o", "-", "--where", "onions", "--columns", "id").stdout.count("\n") == 3
    again = json.loads(seav("import", "jams.jsonl", "--json").stdout)
    assert (again["new"], list(again["datasets"])) == (1, ["jams"])
    assert json.loads(seav("report", "--json", "--where", "sugar").stdout)["samples"] == 1


def test_a_removed_column_frees_its_name_and_keeps_its_calls(seav, loopback):
    seav("run", write_recipes(2), "--evaluators", "seav")
    paid = loopback.count()
    assert seav("remove", "--column", "seav", "--yes").exit_code == 0
    assert json.loads(seav("report", "--json").stdout)["columns"] == {}
    assert seav("run", "--evaluators", "seav").exit_code == 0
    assert loopback.count() == paid
    assert "Chop 1 onions" in seav("show", "soup-1", "--prompts").stdout


def test_a_column_takes_its_votes_and_the_marks_on_its_stages_along(seav, kitchen):
    seav("vote", "m1", "m3", "--as", "pair")
    seav("vote", "pair", "seav", "--as", "setup")
    seav("vote", "seav", "m3", "--as", "others")
    with Store.open(Path("seav.db")) as store:
        store.labels.add(1, Label(grade=Grade.SUCCESS, **BY_ANA))
        mark = Label(column="m1", stage="judge", stage_right=False, **BY_ANA)
        store.labels.retract(store.labels.add(1, mark))
        store.labels.add(1, mark)
        assert list(store.select("is:disagreement")) == [1]

    result = seav("remove", "--column", "m1", "--yes")

    assert "setup, a vote that counts pair" in result.stderr
    assert "1 label or note" in result.stderr
    with Store.open(Path("seav.db")) as store:
        assert list(store.columns.ids()) == ["seav", "m3", "others"]
        assert [label.grade for label in store.labels.of(1)] == [Grade.SUCCESS]
        assert not store.select("is:disagreement")


def test_reordered_copies_are_pointed_out(seav):
    seav("import", write_recipes(2, edges=[[1, 3]]))
    seav("reorder", "--graph", "given")
    said = seav("remove", "--dataset", "soups").stderr
    assert "soups-reordered stays, and holds 6 reordered copies" in said
    assert "stays" not in seav("remove", "--dataset", "soups-reordered").stderr


@pytest.mark.parametrize(
    ("words", "exit_code", "message"),
    [
        (["--dataset", "kitchen"], 2, "add --yes"),
        (["--dataset", "kitchen", "--column", "m2", "--yes"], 2, "no column m2"),
        (["--dataset", "kichen", "--yes"], 2, "Did you mean kitchen?"),
        (["--yes"], 2, "Name what to remove"),
    ],
)
def test_a_wrong_call_removes_nothing(seav, kitchen, words, exit_code, message):
    before = dump()
    result = seav("remove", *words)
    assert (result.exit_code, message in result.stderr, dump()) == (exit_code, True, before)


@pytest.mark.parametrize(("answer", "exit_code", "left"), [("", 3, 2), ("y", 0, 0)])
def test_on_a_terminal_it_asks(seav, kitchen, monkeypatch, answer, exit_code, left):
    monkeypatch.setattr("seav_tui.cli.remove.can_ask", lambda: True)
    result = seav("remove", "--dataset", "kitchen", input=f"{answer}\n")
    assert (result.exit_code, len(dump()["samples"])) == (exit_code, left)


def test_it_refuses_a_database_that_is_open_elsewhere(seav, kitchen):
    with Store.open(Path("seav.db")) as explorer:
        result = seav("remove", "--dataset", "kitchen", "--yes")
        assert (result.exit_code, explorer.samples.count()) == (3, 2)
    assert "open in another program" in result.stderr


def test_a_failure_on_the_way_undoes_it_all(seav, kitchen, monkeypatch):
    def fill_the_disk(store):
        raise OSError(28, "No space left on device")

    before = dump()
    monkeypatch.setattr(removal, "_used_texts", fill_the_disk)
    assert "No space" in seav("remove", "--dataset", "kitchen", "--yes").stderr
    assert dump() == before


@pytest.mark.parametrize(("datasets", "columns"), [(["kitchen"], []), ([], ["m1"])])
def test_repeating_finishes_a_removal_cut_short(seav, kitchen, monkeypatch, datasets, columns):
    def interrupt(store):
        raise KeyboardInterrupt

    with Store.open(Path("seav.db")) as store, store.writing():
        store.db.execute("PRAGMA secure_delete = OFF")  # as in most builds of SQLite
        store.db.execute("INSERT INTO texts (hash, text) VALUES (x'00', ?)", [JAM * 2000])
        store.db.execute("DELETE FROM texts WHERE hash = x'00'")
    with Store.open(Path("seav.db")) as store, monkeypatch.context() as patch:
        planned = removal.plan_removal(store, datasets, columns)
        patch.setattr(removal, "finish_removal", interrupt)
        with pytest.raises(KeyboardInterrupt):
            removal.remove(store, planned)
    assert RARE.encode() in on_disk()

    what = ("--dataset", *datasets) if datasets else ("--column", *columns)
    assert seav("remove", *what, "--yes").exit_code == 0
    assert RARE.encode() not in on_disk()
    assert seav("remove", *what, "--yes").exit_code == 2
