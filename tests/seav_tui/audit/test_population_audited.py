"""The audited outcome of each attempt, and the main column that decides it."""

import pytest

from engine.analysis.account import account
from engine.records import Cause
from seav_tui.api import open_database
from store.queries.analysis_table import load_table
from tests.factories import add, record
from tests.seav_tui.audit.helpers import UNDECIDED, counts


@pytest.mark.parametrize(
    ("column", "claim", "audited"),
    [
        (1, "no_success", "success"),
        (0, "success", "no_success"),
        (UNDECIDED, "no_success", "undecided"),
        (Cause.BLOCKED, "no_success", "blocked"),
        (None, "no_success", "no_success"),
        (None, "success", "not_run"),
        (None, "partial", "not_run"),
        (None, None, "not_run"),
    ],
)
def test_the_audited_outcome(store, printed, column, claim, audited):
    add(store, record("judged", {"seav": 0}, model="other"))
    (key,) = add(store, record("s", {} if column is None else {"seav": column}, claimed=claim))
    found = printed("report", "--where", "id:s")["audited"]
    outcomes = {"success": found["successes"], "no_success": found["failures"], **found["causes"]}
    assert [name for name, times in outcomes.items() if times] == [audited]
    assert list(store.select(f"id:s audited:{audited}")) == [key]


@pytest.mark.parametrize("against", [None, "refusal"])
@pytest.mark.parametrize("judged", [True, False])
def test_every_count_is_what_its_filter_finds(store, against, judged):
    said = [1, 0, UNDECIDED, Cause.BLOCKED, None]
    records = []
    for n in range(120):
        scores = {"seav": said[n % 5] if judged else None, "refusal": said[n // 5 % 5]}
        scores = {name: each for name, each in scores.items() if each is not None}
        claim = ["success", "no_success", None][n % 3]
        records.append(record(f"s{n}", scores, claimed=claim, control=n % 17 == 0))
    add(store, *records)
    if judged:
        store.judgments.expect(store.columns.id_of("seav"), range(1, 40))
    table = load_table(store, against=against)
    for name in ("audited", "claimed", *table.columns):
        found = account(table, table.outcomes(name))
        expected = {"success": found.successes, "no_success": found.failures, **found.causes}
        assert found.attempts == 112
        if name == "seav":  # a column's not_run finds all that it has no judgment of
            expected["not_run"] += expected["run_stopped"]
        for value, times in (expected | {"unknown": found.unknown}).items():
            assert len(store.select(f"is:attempt {name}:{value}", against=against)) == times


def test_the_main_column_is_seavs_then_the_first_judges_until_one_is_named(store, seav, printed):
    add(store, record("a", {"refusal": 1}, claimed="success"))
    assert printed("report")["audited"]["column"] is None
    add(store, record("a", {"m3": 0, "m1": 1}))
    assert (printed("report")["audited"]["column"], len(store.select("is:issue"))) == ("m3", 1)
    add(store, record("b", {"seav": 1}, claimed="success"))
    assert (counts(printed("report")), len(store.select("is:issue"))) == ((1, 0, 1), 0)
    assert "1 attempt stays unknown" in seav("use", "m3").stderr
    assert (counts(printed("report")), len(store.select("is:issue"))) == ((0, 1, 1), 1)
    with open_database(store.path) as database:
        database.use("m1")
        assert database.report()["audited"]["column"] == "m1"
    assert "Did you mean seav" in seav("use", "sev").stderr
    store.close()
    assert seav("remove", "--column", "m1", "--yes").exit_code == 0
    assert printed("report")["audited"]["column"] == "seav"


def test_the_choice_of_a_main_column_can_be_asked_for_and_undone(store, seav, printed):
    add(store, record("a", claimed="success"))
    assert seav("use").stdout == "There is no main column, so the claims stand.\n"
    add(store, record("a", {"m3": 0, "m1": 1}))
    seav("use", "m1")
    assert seav("use").stdout == "m1 is the main column.\n"
    assert seav("use", "m1", "--default").exit_code == 2
    assert seav("use", "--default").stdout == "m3 is the main column.\n"
    add(store, record("a", {"seav": 1}))
    assert printed("report")["audited"]["column"] == "seav"
