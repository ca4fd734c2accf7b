"""A read that takes several queries sees one state, whenever another program writes."""

from functools import partial
from itertools import count

import pytest

from store import Store
from store.queries import browsing
from tests.factories import add, column, judgment, record

FACTS = {"steps": 2}


def run_elsewhere(path, queries_left, _statement):
    if next(queries_left) == 0:
        with Store.open(path) as other:
            found = judgment(0, facts=FACTS)
            add(other, record(scores={"seav": found, "m1": found}, claimed="success"))
            other.columns.use("seav")


@pytest.mark.parametrize(
    ("read", "before", "after"),
    [
        (lambda store: list(store.select("is:issue")), [], [1]),
        (lambda store: store.columns.main().name, "m1", "seav"),
        (lambda store: list(browsing.rows(store, [1])), [1], [1]),
        (lambda store: {of.facts == FACTS for _, of in store.record(1).judgments}, set(), {True}),
    ],
    ids=["a filter", "the main column", "the list", "a record"],
)
def test_a_write_between_two_queries(store, read, before, after):
    add(store, record(claimed="success"))
    store.columns.add(column("m1"))
    for writes_before in count():
        path = store.path.with_name(f"{writes_before}.db")
        store.db.execute("VACUUM INTO ?", [str(path)])
        with Store.open(path) as reader:
            reader.db.execute("PRAGMA journal_mode = WAL")
            queries_left = count(writes_before, -1)
            reader.db.set_trace_callback(partial(run_elsewhere, path, queries_left))
            assert read(reader) in (before, after)
            if next(queries_left) >= 0:  # the read took fewer queries than that
                break
            assert read(reader) == after
    assert writes_before > 2
