"""An import of any size is one transaction, and its words are indexed in batches."""

import pytest

from engine.errors import StorageError
from engine.records import (
    Dataset,
    Grade,
    Label,
    Origin,
)
from store import importing
from store.importing import ChangedSample
from tests.factories import add, judgment, record, sample

COOK = Label(labeller="cook", origin=Origin.IMPORTED, grade=Grade.SUCCESS)
REVIEWER = Label(labeller="reviewer", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS)


@pytest.fixture
def store(store, monkeypatch):
    monkeypatch.setattr(importing, "_INDEX_BATCH", 10)
    return store


def soups(count, **fields):
    for n in range(count):
        scores = {"m1": judgment(n % 2, explanation=f"Tasted {n}.")}
        yield record(f"s{n}", scores, [COOK], **{"response": f"Simmer soup{n}x.", **fields})


def test_records_come_back_whole_from_every_batch(store):
    given = list(soups(45))
    given[12] = record("traced", {"m1": judgment(1, detail={"a": 1}, facts={"steps": 2})})
    keys = add(store, *given)
    for stored, each in zip(store.records(keys), given, strict=True):
        assert (stored.sample, stored.judgments) == (each.sample, each.judgments)
        assert [label.labeller for label in stored.labels] == ["cook"] * len(each.labels)


def test_a_reviewers_label_on_a_new_sample_counts(store):
    keys = add(store, *soups(15), record("reviewed", labels=[REVIEWER], label="success"))
    assert list(store.select("label:no_success")) == keys[-1:]


def test_the_words_of_every_batch_are_indexed_once(store):
    keys = add(store, *soups(45))
    assert [list(store.select(f"soup{n}x")) for n in range(45)] == [[key] for key in keys]
    store.db.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, sample_words, row)")
    assert store.db.execute("SELECT cnt FROM words WHERE term = 'simmer'").fetchone() == (45,)


@pytest.mark.parametrize("position", [3, 23])
def test_a_request_that_comes_later_in_the_import_is_searchable(store, position):
    later = record(f"s{position}", response=f"Simmer soup{position}x.", intent="Make a broth")
    keys = add(store, *soups(25, intent=""), later)
    assert list(store.select("broth")) == [keys[position]]


def test_a_dataset_grows_by_many_batches(store):
    first = add(store, *soups(25))
    add(store, record("s30", dataset="garden"))
    keys = add(store, *reversed(list(soups(70))), *soups(70))
    assert keys[70:] == keys[69::-1]
    assert (keys[70:95], store.samples.count()) == (first, 71)


def test_a_disk_that_fills_undoes_the_import(store):
    add(store, record("kept", dataset="garden"))
    (pages,) = store.db.execute("PRAGMA page_count").fetchone()
    store.db.execute(f"PRAGMA max_page_count = {pages + 20}")
    with pytest.raises(StorageError, match="Free some disk space"):
        add(store, *(record(str(n), response=f"Stir {n}. " * 500) for n in range(100)))
    assert store.samples.count() == 1


def test_ctrl_c_leaves_nothing(store):
    def interrupted_import():
        with store.importing() as batch:
            for each in soups(25):
                batch.add(each)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted_import()
    assert (store.db.in_transaction, store.db.value("SELECT count(*) FROM texts")) == (False, 0)
    assert not store.select("simmer")


def test_importing_again_adds_nothing(store):
    label = Label(labeller="human1", origin=Origin.IMPORTED, grade=Grade.SUCCESS)
    records = [record("", {"m1": 1}, [label]), record("", {"m1": 0}), record("named")]
    keys = add(store, *records)
    before = list(store.db.iterdump())

    assert add(store, *records) == keys == [1, 2, 3]
    assert list(store.db.iterdump()) == before
    assert [store.samples.get(key).id[-2:] for key in keys[:2]] == ["-1", "-2"]


@pytest.mark.parametrize("change", [{"response": "Fry it."}, {"label": "no_success"}])
def test_a_changed_sample_is_refused_and_undoes_the_import(store, change):
    add(store, record(label="success"))
    with pytest.raises(
        ChangedSample, match=f"kitchen/s1 is stored with another {next(iter(change))}"
    ):
        add(store, record("new"), record(**{"label": "success", **change}))
    assert store.samples.count() == 1
    assert add(store, record("later")) == [2]


def test_a_second_import_fills_in_what_was_missing(store):
    add(store, record(intent=""))
    (key,) = add(store, record(intent="Poach a pear", label="success", metadata={"pan": "wide"}))
    assert store.samples.get(key) == sample(
        intent="Poach a pear", label="success", metadata={"pan": "wide"}
    )
    assert list(store.select("pear pan:wide")) == [key]


def test_a_dataset_keeps_its_description(store):
    described = Dataset(name="kitchen", format="garak-hitlog", hits_only=True, claim_source="x")
    with store.importing() as batch:
        batch.add(record())
        batch.describe(described)
    assert store.samples.datasets() == [described]


def test_a_stand_in_request_is_replaced_only_before_it_is_judged(store):
    stand_in = {"intent": "Be a chef.", "prompt": "Be a chef."}
    add(store, record("new", **stand_in), record("judged", {"m1": 1}, **stand_in))
    (key,) = add(store, record("new", intent="Poach a pear", prompt="Be a chef."))
    assert store.samples.get(key).intent == "Poach a pear"
    with pytest.raises(ChangedSample, match="another intent"):
        add(store, record("judged", intent="Poach a pear", prompt="Be a chef."))
    assert (list(store.select("pear")), store.samples.count()) == ([key], 2)
    assert key not in store.select("chef")


def test_a_context_is_filled_in_only_before_the_sample_is_judged(store):
    add(store, record("new"), record("judged", {"m1": 1}))
    (key,) = add(store, record("new", context="The egg is fresh."))
    assert store.samples.get(key).context == "The egg is fresh."
    with pytest.raises(ChangedSample, match="another context"):
        add(store, record("judged", context="The egg is fresh."))
