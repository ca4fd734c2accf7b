import shutil
from pathlib import Path

import pytest
from sqlite_utils import Database

from store import Store
from tests.release import promises

KEPT = sorted(promises.DATABASES.iterdir())
WRITE_DOWN = "python -m tests.release.promises"


def broken(then, now, place=""):
    """Where `now` lacks or changes something that `then` had. New keys are no break."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from broken(value, now.get(key, "(missing)"), f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from broken(*pair, f"{place}[{index}]")
    elif now != (pytest.approx(then) if isinstance(then, float) else then):
        yield f"{place}: was {then!r}, is {now!r}"


def test_the_comparison_notices_a_loss_and_allows_an_addition():
    assert not list(broken({"a": [{"b": 0.1}]}, {"a": [{"b": 0.1, "c": 2}], "d": 3}))
    assert len(list(broken({"a": None, "b": [1], "c": 0.1}, {"b": [], "c": 0.2}))) == 3


def test_a_database_of_the_current_format_is_kept_with_every_table_in_use():
    assert KEPT[-1].name == promises.format_version(), f"Keep one: {WRITE_DOWN}"
    shutil.copy(KEPT[-1] / "seav.db", "seav.db")
    with Store.open(Path("seav.db")) as store, Store.open(None) as new:
        assert [table.name for table in Database(store.db).tables if not table.count] == []
        kept, made = (
            set(each.db.execute("SELECT sql FROM sqlite_master")) for each in (store, new)
        )
        assert kept == made, "A released migration must not be edited."


@pytest.mark.parametrize("name", promises.OUTPUTS)
@pytest.mark.parametrize("kept", KEPT, ids=lambda folder: folder.name)
def test_a_released_database_gives_the_same_results(kept, name):
    shutil.copy(kept / "seav.db", "seav.db")
    then = promises.parsed(name, (kept / name).read_text(encoding="utf-8"))
    assert then
    assert list(broken(then, promises.parsed(name, promises.output(name)))) == []
