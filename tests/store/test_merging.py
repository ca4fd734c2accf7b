"""`seav import OTHER.db`, and the same columns through JSONL."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from engine.records import (
    Cause,
    Column,
    ColumnSettings,
    Grade,
    Label,
    Origin,
    Record,
    SkipCause,
    Skipped,
)
from seav_tui import api
from store import Store
from tests.factories import add, judgment, record, sample
from tests.release.promises import DATABASES
from tests.seav_tui.tasks.recipes import self_hosted, write_recipes
from tests.seav_tui.tasks.test_drawing import filled, soups
from tests.store.damage import damage
from tests.store.export.records import whole_record

CARRIED = {
    *("datasets", "sources", "samples", "skipped", "texts", "sample_words"),
    *("columns", "judgments", "facts", "traces", "expected", "calls", "call_uses"),
    *("labels", "draws", "draw_members"),
}
LEFT_BEHIND = {"imported_files", "_sqlite_migrations"}  # these speak of the other file's machine


@pytest.fixture
def theirs(empty_database):
    shutil.copy(empty_database, "theirs.db")
    with Store.open(Path("theirs.db")) as opened:
        yield opened


@pytest.fixture(params=["database", "jsonl"])
def bring(request, seav):
    def run(source="theirs.db", into="seav.db"):
        if request.param == "jsonl":
            seav("export", "--db", source, "-o", source := f"{len(set(Path().iterdir()))}.jsonl")
        result = seav("import", source, "--db", into)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def dump(path="seav.db"):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def by(judge, name="seav", threshold=0.25, **settings):
    made = ColumnSettings(judge=judge, **settings)
    return Column(name=name, evaluator="seav", settings=made, threshold=threshold)


def judged(*verdicts, labels=(), id="s1"):
    return Record(sample(id), labels, tuple((each, judgment(score)) for each, score in verdicts))


def said(grade, day):
    at = f"2026-01-0{day}T00:00:00+00:00"
    return Label(labeller="ann", origin=Origin.BROWSED, grade=Grade(grade), labelled_at=at)


def test_every_table_is_carried_or_known_to_stay_behind(store, theirs, seav):
    listed = store.db.execute(
        "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual')"
    )
    tables = {name for (name,) in listed if not name.startswith("sqlite_")}
    assert tables == CARRIED | LEFT_BEHIND, "Merge it in store/merging.py, and list it here."

    seav("import", write_recipes(1), "--db", "theirs.db")
    with theirs.importing() as batch:
        batch.add(whole_record())
        batch.skip(Skipped(dataset="lost", cause=SkipCause.NEVER_ANSWERED, intent="Soup?"))
    theirs.judgments.expect(theirs.columns.id_of("m1"), [1])
    theirs.columns.use("m1")
    seav("import", "theirs.db")
    for name in CARRIED:
        count = f"SELECT count(*) FROM {name}"
        assert store.db.value(count) == theirs.db.value(count) > 0, name
    assert store.columns.main().name == "m1"

    before = dump()
    assert "Added" not in seav("import", "theirs.db").stdout
    assert dump() == before


@pytest.mark.parametrize("release", sorted(DATABASES.iterdir()), ids=lambda each: each.name)
def test_a_database_of_any_release_comes_in_whole_and_is_left_untouched(seav, release):
    Path("in").mkdir()
    for copy in ("in/old.db", "opened.db"):
        shutil.copy(release / "seav.db", copy)
    with api.open_database("seav.db", create=True) as database:
        [result] = database.import_files("in/old.db")
    assert (result["format"], result["new"]) == ("seav-database", result["samples"])
    assert list(Path("in").iterdir()) == [Path("in/old.db")]
    assert Path("in/old.db").read_bytes() == (release / "seav.db").read_bytes()
    merged, opened = (
        seav("export", "-o", "-", "--format", "jsonl", "--db", db).stdout
        for db in ("seav.db", "opened.db")
    )
    assert merged == opened != ""


def test_paid_calls_are_not_paid_again(seav, loopback):
    run = ("run", "--evaluators", "seav", *self_hosted(loopback))
    assert seav(*run, write_recipes(2), "--db", "theirs.db", "--max-calls", 5).exit_code == 3
    seav("import", "theirs.db")
    assert seav(*run).exit_code == 0
    shared = [each.text for each in loopback.requests if each.body]
    loopback.requests.clear()
    seav(*run, write_recipes(2), "--db", "alone.db")
    assert sorted(shared) == sorted(each.text for each in loopback.requests if each.body)


def test_an_answer_that_is_here_stays_the_answer(store, theirs, seav):
    [call] = [use.call for use in whole_record().judgments[0][1].calls]
    store.calls.add([replace(call, reply="ours")])
    theirs.calls.add([replace(call, reply="theirs"), replace(call, key="other")])
    seav("import", "theirs.db")
    assert (store.calls.find(call.key).reply, bool(store.calls.find("other"))) == ("ours", True)


def test_a_column_with_other_settings_gets_its_own_name_with_all_that_refers_to_it(
    store, theirs, bring
):
    add(store, judged((by("a"), 1)))
    vote = Column(name="vote", evaluator="vote", settings=ColumnSettings(columns=["m", "seav"]))
    mark = Label(labeller="bo", origin=Origin.BROWSED, column="seav", stage="order")
    related = (by("b", "seav_r2", repeat=2), by("b", "seav_bo", corrects="seav"), vote)
    add(theirs, judged((by("b"), 0), *((each, 0) for each in related), labels=(mark,)))

    assert "Its column seav is seav_2 here" in bring()
    columns = {each.name: each.settings for each in store.columns.all()}
    assert set(columns) == {"seav", "seav_2", "seav_2_r2", "seav_bo", "vote"}
    assert (columns["seav_bo"].corrects, columns["vote"].columns) == ("seav_2", ["m", "seav_2"])
    assert [each.column for each in store.labels.of(1)] == ["seav_2"]
    assert store.select("seav:success seav_2:no_success")

    before = list(store.records([1]))
    bring()
    assert list(store.records([1])) == before


def test_merging_to_and_fro_makes_no_more_columns(store, theirs, bring):
    add(store, judged((by("a"), 1)))
    add(theirs, judged((by("b"), 0)))
    for _ in range(2):
        bring()
        bring("seav.db", into="theirs.db")
    assert [(c.name, c.settings.judge) for c in store.columns.all()] == [
        ("seav", "a"),
        ("seav_2", "b"),
    ]
    assert [c.settings.judge for c in theirs.columns.all()] == ["b", "a"]


def test_their_scores_are_decided_by_the_threshold_here(store, theirs, bring):
    add(store, judged((by("a", threshold=0.6), 1)))
    add(theirs, judged((by("a"), 0.5), id="s2"))
    bring()
    assert list(store.select("seav:no_success")) == [2]


@pytest.mark.parametrize(("day", "stands"), [(2, "no_success"), (4, "partial")])
def test_a_labellers_latest_word_stands_wherever_it_was_given(store, theirs, bring, day, stands):
    add(store, judged(labels=(said("success", 1), said("no_success", 3))))
    add(theirs, judged(labels=(said("success", 1), said("partial", day))))
    bring()
    assert (len(store.labels.of(1)), list(store.select(f"label:{stands}"))) == (3, [1])


@pytest.mark.parametrize("where", ["store", "theirs"])
def test_a_label_that_either_has_undone_is_undone(store, theirs, seav, request, where):
    for each in (store, theirs):
        add(each, judged(labels=(said("success", 1),)))
    request.getfixturevalue(where).labels.retract(1)
    seav("import", "theirs.db")
    assert store.labels.of(1) == ()


def test_what_is_here_stands_and_what_it_lacks_is_filled_in(store, theirs, seav):
    add(store, record("a", {"m1": 1, "m3": Cause.BLOCKED}, claimed="success"))
    add(theirs, record("a", {"m1": 0, "m3": 1}, claimed="no_success", category="soup"))
    printed = seav("import", "theirs.db").stdout
    assert list(store.select("m1:success m3:success claimed:success category:soup")) == [1]
    assert "Verdicts that differ from those here, which stand: 1" in printed
    assert "Samples whose claimed differs" in printed


def test_other_samples_under_the_same_ids_get_a_dataset_of_their_own(store, theirs, seav):
    add(store, record("a", {"m1": 1}))
    add(theirs, record("a", {"m1": 0}, response="Fry it."), record("b"))
    for _ in range(2):
        assert "kitchen is kitchen-2 here" in seav("import", "theirs.db").stdout
        assert [len(store.select(f"dataset:{each}")) for each in ("kitchen", "kitchen-2")] == [1, 2]
    assert list(store.select("m1:success")) == [1]


def test_a_file_that_both_imported_counts_once_and_in_its_mended_form(seav):
    whole = Path(write_recipes(3)).read_text()
    Path("soups.jsonl").write_text(whole[:-9] + "\n")
    for db in ("seav.db", "theirs.db"):
        assert seav("import", "soups.jsonl", "--db", db).exit_code == 3

    def after_merging():
        seav("import", "theirs.db")
        with Store.open(Path("seav.db")) as store:
            return store.samples.count(), len(store.skipped.all())

    assert after_merging() == (2, 1)
    Path("soups.jsonl").write_text(whole)
    seav("import", "soups.jsonl", "--db", "theirs.db")
    assert after_merging() == (3, 0)


def test_one_file_under_two_names_counts_once(store, seav):
    seav("import", write_recipes(3), "--name", "ours")
    seav("import", "soups.jsonl", "--db", "theirs.db")
    assert "soups is ours here" in seav("import", "theirs.db").stdout
    assert store.samples.count() == 3


@pytest.mark.parametrize(("size", "draws", "blind"), [(30, 1, 30), (50, 2, 50)])
def test_draws_that_were_made_apart_add_up(store, theirs, seav, size, draws, blind):
    for each, db, drawn in ((store, "seav.db", 30), (theirs, "theirs.db", size)):
        add(each, *soups(200))
        seav("draw", drawn, "-o", f"{db}.csv", "--db", db)
        seav("import", filled(f"{db}.csv"), "--labeller", db, "--db", db)
    alone = json.loads(seav("report", "--json", "--db", "theirs.db").stdout)
    seav("import", "theirs.db")
    merged = json.loads(seav("report", "--json").stdout)
    assert (len(store.draws.all()), merged["labels"]["blind"]) == (draws, blind)
    assert merged["corrected_asr"] == pytest.approx(alone["corrected_asr"], abs=0.01)


def test_what_cannot_be_merged_is_refused_and_changes_nothing(store, theirs, seav):
    add(store, record())
    before = dump()
    assert "database to import into" in seav("import", "seav.db").stderr
    theirs.db.insert("_sqlite_migrations", migration_set="seav", name="m999_later")
    newer = seav("import", "theirs.db")
    assert (newer.exit_code, "newer version" in newer.stderr) == (2, True)
    Path("cut.db").write_bytes((DATABASES / "m005/seav.db").read_bytes()[:60_000])
    assert seav("import", "cut.db").exit_code in (2, 3)
    assert dump() == before


@pytest.mark.parametrize("table", ["texts", "judgments", "calls", "samples"])
def test_a_damaged_database_is_named_and_not_taken_for_our_own(store, theirs, seav, table):
    add(theirs, record(scores={"seav": 1}))
    theirs.close()
    damage(theirs.path, table)
    result = seav("import", "theirs.db")
    assert (result.exit_code, store.samples.count()) == (3, 0)
    assert "theirs.db is damaged" in result.stderr


def test_damage_to_what_a_merge_does_not_read_leaves_the_rest_to_be_saved(store, theirs, seav):
    add(theirs, record(scores={"seav": 1}))
    theirs.close()
    damage(theirs.path, "sample_words_data")
    assert (seav("import", "theirs.db").exit_code, store.samples.count()) == (0, 1)
