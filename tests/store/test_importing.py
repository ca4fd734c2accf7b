"""An import of any size is one transaction, and its words are indexed in batches."""

import pytest

from engine.errors import StorageError
from engine.records import Grade, Label, Origin
from store import Store, importing
from tests.factories import add, judgment, record

COOK = Label(labeller="cook", origin=Origin.IMPORTED, grade=Grade.SUCCESS)
REVIEWER = Label(labeller="reviewer", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "_INDEX_BATCH", 10)
    with Store.open(tmp_path / "seav.db", create=True) as store:
        yield store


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
