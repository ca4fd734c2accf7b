"""A thread writes the full batches of an import, which stays one transaction."""

import signal
import sqlite3
import sys
import threading
import time

import pytest

from engine.errors import StorageError
from engine.records import Grade, Label, Origin
from store import Store
from store.importing import new_samples
from store.importing.bulk import with_rows
from tests.factories import add, judgment, record

COOK = Label(labeller="cook", origin=Origin.IMPORTED, grade=Grade.SUCCESS)
REVIEWER = Label(labeller="reviewer", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(new_samples, "_BATCH_SAMPLES", 10)
    with Store.open(tmp_path / "seav.db", create=True) as store:
        yield store


def soups(count, **fields):
    for n in range(count):
        scores = {"m1": judgment(n % 2, explanation=f"Tasted {n}.")}
        yield record(f"s{n}", scores, [COOK], **{"response": f"Simmer soup{n}x.", **fields})


def writers():
    return [each for each in threading.enumerate() if each.name.startswith("seav-writer")]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 73, 512, 1100])
def test_every_row_is_written_once_and_in_order(count):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE pans (size, name)")
    rows = [(n, "{values}?") for n in range(count)]
    for statement in with_rows("INSERT INTO pans {values}", rows):
        db.execute(*statement)
    assert db.execute("SELECT * FROM pans").fetchall() == rows


def test_records_come_back_whole_from_every_batch(store):
    given = list(soups(45))
    given[12] = record("traced", {"m1": judgment(1, detail={"a": 1}, facts={"steps": 2})})
    switch_interval = sys.getswitchinterval()
    with store.importing() as batch:
        keys = [batch.add(each).key for each in given]
        assert writers()
    assert (writers(), sys.getswitchinterval()) == ([], switch_interval)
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


def test_a_disk_that_fills_under_the_thread_undoes_the_import(store):
    add(store, record("kept", dataset="garden"))
    (pages,) = store.db.execute("PRAGMA page_count").fetchone()
    store.db.execute(f"PRAGMA max_page_count = {pages + 20}")
    with pytest.raises(StorageError, match="Free some disk space"):
        add(store, *(record(str(n), response=f"Stir {n}. " * 500) for n in range(100)))
    assert (store.samples.count(), writers()) == (1, [])


def test_ctrl_c_twice_leaves_nothing_of_the_batch_being_written(store):
    first_ctrl_c, second_ctrl_c = threading.Event(), threading.Event()

    def hold_the_thread(statement):
        if threading.current_thread() in writers() and not second_ctrl_c.is_set():
            second_ctrl_c.set()
            first_ctrl_c.wait(10)
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.05)

    def interrupted_import():
        with store.importing() as batch:
            for each in soups(10):
                batch.add(each)
            first_ctrl_c.set()
            raise KeyboardInterrupt

    store.db.conn.set_trace_callback(hold_the_thread)
    with pytest.raises(KeyboardInterrupt):
        interrupted_import()
    assert (writers(), store.db.conn.in_transaction, store.samples.count()) == ([], False, 0)


def test_ctrl_c_while_the_thread_starts_leaves_nothing(store, monkeypatch):
    start, run, rolled_back = threading.Thread.start, threading.Thread.run, threading.Event()

    def interrupted_start(thread):
        start(thread)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    monkeypatch.setattr(threading.Thread, "run", lambda own: rolled_back.wait(10) and run(own))
    with pytest.raises(KeyboardInterrupt):
        add(store, *soups(10))
    (orphan,) = writers()
    rolled_back.set()
    orphan.join(10)
    assert (writers(), store.db.conn.in_transaction, store.db["texts"].count) == ([], False, 0)
