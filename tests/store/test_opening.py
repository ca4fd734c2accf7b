import os
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from engine.errors import StorageError, UsageError
from seav_tui.tasks.importing import importing_into
from store import Store
from store.opening import SCHEMA_VERSION
from tests.factories import add, record
from tests.processes import run_seav

PATH = Path("results.db")


def run_sql(script):
    with closing(sqlite3.connect(PATH)) as connection:
        connection.executescript(script)


def from_a_newer_version():
    Store.open(PATH, create=True).close()
    run_sql("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('seav', 'm999_later')")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PATH.write_text("intent,response\n" * 100), "not a seav database"),
        (lambda: PATH.write_text("x"), "not a seav database"),
        (lambda: run_sql("CREATE TABLE samples (id)"), "not a seav database"),
        (from_a_newer_version, "newer version"),
    ],
)
def test_another_file_is_refused_untouched(make, message):
    make()
    before = PATH.read_bytes()
    with pytest.raises(UsageError, match=message):
        Store.open(PATH, create=True)
    assert PATH.read_bytes() == before
    assert list(Path().iterdir()) == [PATH]


def test_reading_creates_nothing():
    with pytest.raises(UsageError, match="seav import"):
        Store.open(PATH)
    assert not PATH.exists()


@pytest.mark.parametrize("in_an_empty_file", [False, True])
def test_a_new_database_is_private_and_in_wal_mode(in_an_empty_file):
    if in_an_empty_file:
        PATH.touch()
        PATH.chmod(0o664)
    with Store.open(PATH, create=True) as store:
        add(store, record())
        assert store.db.value("PRAGMA journal_mode") == "wal"
        modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in Path().iterdir()}
    assert modes == dict.fromkeys(("results.db", "results.db-wal", "results.db-shm"), 0o600)


def test_a_database_that_its_owner_has_shared_stays_shared():
    Store.open(PATH, create=True).close()
    PATH.chmod(0o640)
    Store.open(PATH, create=True).close()
    assert stat.S_IMODE(PATH.stat().st_mode) == 0o640


def test_several_may_create_one_database_at_once():
    def join(number):
        with Store.open(PATH, create=True) as store:
            return add(store, record(f"s{number}"))[0]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(join, range(6))) == [1, 2, 3, 4, 5, 6]


def test_a_full_disk_is_advice_and_loses_nothing(store):
    add(store, record("kept"))
    store.db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="Free some disk space"):
        add(store, record("large", response="stir " * 50_000))
    assert [store.samples.get(key).id for key in store.select()] == ["kept"]


def test_plain_sql_reads_the_results(store):
    add(store, record(scores={"seav": 0.75}))
    with closing(sqlite3.connect("seav.db")) as plain:
        rows = plain.execute(
            "SELECT response, column_name, verdict, score "
            "FROM responses JOIN verdicts USING (dataset, id)"
        )
        assert rows.fetchall() == [("Boil it.", "seav", "success", 0.75)]


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UsageError, match=r"needs SQLite 3\.37"):
        Store.open(PATH, create=True)
    assert not PATH.exists()


def test_a_read_only_database_is_read_without_side_files(monkeypatch):
    path = Path("what? 100%.db")
    with Store.open(path, create=True) as store:
        add(store, record())
    monkeypatch.setattr(os, "access", lambda *_: False)  # a mode would not stop root
    with Store.open(path) as store:
        assert list(store.select("egg")) == [1]
        with pytest.raises(StorageError, match="Work on a copy"):
            add(store, record("other"))
        assert list(Path().iterdir()) == [path]


def test_a_reader_without_the_right_to_write_sees_a_run_in_progress(store, monkeypatch):
    add(store, record())
    monkeypatch.setattr(os, "access", lambda *_: False)
    with Store.open(store.path) as reader:
        add(store, record("later"))
        assert reader.samples.count() == 2


def test_a_failed_import_keeps_a_new_database_that_another_is_filling():
    with suppress(UsageError), importing_into(PATH):
        other = Store.open(PATH)
        raise UsageError("unreadable")
    with other:
        add(other, record())
    with Store.open(PATH) as store:
        assert store.samples.count() == 1


def test_a_database_deleted_while_open_neither_spoils_its_successor_nor_takes_writes():
    Path("eggs.jsonl").write_text('{"intent": "How do I boil an egg?", "response": "Simmer it."}')
    with Store.open(PATH, create=True) as explorer:
        add(explorer, record("old"))
        PATH.unlink()
        assert run_seav("import", "eggs.jsonl", "--db", PATH).returncode == 0
        with pytest.raises(StorageError, match="deleted or replaced"):
            add(explorer, record("lost"))
    with Store.open(PATH) as store:
        assert [each.sample.response for each in store.records(store.select())] == ["Simmer it."]


def test_the_schema_s_version_is_the_number_of_migrations(store):
    assert store.db.value("SELECT count(*) FROM _sqlite_migrations") == SCHEMA_VERSION


def test_a_current_database_opens_without_sqlite_utils_which_would_load_pandas(store):
    code = """
import pathlib, sys, store
store.Store.open(pathlib.Path("seav.db")).select("is:issue")
assert not {"sqlite_utils", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
