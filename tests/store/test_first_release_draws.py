"""Labels in a released database. Its rows are written here as that release wrote them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from store import Store
from tests.pages import ROOT


@pytest.fixture
def old():
    shutil.copy(ROOT / "tests/release/databases/m001/seav.db", "seav.db")
    with closing(sqlite3.connect("seav.db", isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("DELETE FROM labels")
        db.execute("UPDATE samples SET reviewed_label = NULL")
        yield db


@pytest.fixture
def report(seav):
    return lambda where: json.loads(seav("report", "--json", "--where", where).stdout)


def imported(db, name, keys, day):
    db.execute(
        "INSERT OR IGNORE INTO datasets VALUES (?, 'native', NULL, 0, 0, '[]', ?)", (name, day)
    )
    db.execute("INSERT INTO sources VALUES (?, '', ?, '', ?)", (name, str(keys), len(keys)))
    db.execute(
        """INSERT INTO samples (key, dataset, id, intent_text, response_text, model)
        SELECT value, ?, value, 1, 1, 'new' FROM json_each(?)""",
        (name, json.dumps(list(keys))),
    )


def labelled(db, key, grade="success", labeller="ann", origin="blind"):
    db.execute("UPDATE samples SET reviewed_label = ? WHERE key = ?", (grade, key))
    return db.execute(
        """INSERT INTO labels (sample, labeller, origin, grade, population, labelled_at)
        VALUES (?, ?, ?, ?, ?, '2099-01-02')""",
        (key, labeller, origin, grade, "model:new" if origin == "blind" else None),
    ).lastrowid


@pytest.mark.parametrize(
    ("dataset", "day", "later"),
    [("bad", "2099-01-03", 5), ("good", "2099-01-03", 5), ("bad", "2099-01-02", 800)],
    ids=["another dataset", "the same dataset", "the same second"],
)
def test_labels_vouch_for_what_was_there(old, report, dataset, day, later):
    imported(old, "good", range(100, 300), "2099-01-01")
    for key in range(100, 280, 6):
        labelled(old, key)
    imported(old, dataset, range(300, 300 + later), day)
    everything = report("model:new")
    assert (everything["corrected_asr"], everything["labels"]["outside"]) == (None, later)
    covered = report("draw:1")
    assert (covered["samples"], covered["corrected_asr"]) == (200, pytest.approx(1))


def test_a_blind_answer_that_was_undone_counts_again(old, report):
    imported(old, "good", range(100, 140), "2099-01-01")
    *_, last = (labelled(old, key) for key in range(100, 140, 2))
    old.execute(
        "INSERT INTO labels (sample, labeller, origin, retracts) VALUES (138, 'ann', 'blind', ?)",
        (last,),
    )
    old.execute("UPDATE samples SET reviewed_label = NULL WHERE key = 138")
    labels = report("model:new")["labels"]
    assert (labels["blind"], labels["labelled"]) == (20, 20)


def test_a_tie_is_no_longer_the_later_labellers(old):
    labelled(old, 4, "success", "ann", "browsed")
    labelled(old, 4, "no_success", "ben", "browsed")
    with Store.open(Path("seav.db")) as store:
        assert list(store.select("is:disputed -is:reviewed")) == [4]
