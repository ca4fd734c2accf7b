import json

import pytest

from engine.records import Cause, Reason, Verdict
from tests.factories import add, judgment, record

FAILED = Cause.BLOCKED


def votes(store, name="vote"):
    return {
        each.sample.id: (judgment.verdict, judgment.score, judgment.cause)
        for each in store.records(store.select())
        for column, judgment in each.judgments
        if column.name == name
    }


def test_more_than_half_of_all_the_columns_must_agree(store, seav):
    add(
        store,
        record("yes", {"m1": 1, "m3": 0.5, "m4": 0}),
        record("no", {"m1": 0, "m3": 0.25, "m4": FAILED}),
        record("split", {"m1": 1, "m3": 0, "m4": FAILED}),
        record("alone", {"m1": 1}),
        record("unjudged"),
    )
    result = seav("vote", "m1", "m3", "m4", "--as", "setup")

    assert result.stdout == (
        "setup: 1 success, 1 no_success, 1 without a majority.\n"
        "1 more wait for a column that has not run on them.\n"
    )
    undecided = (Verdict.NO_VERDICT, None, Cause.NO_MAJORITY)
    assert votes(store, "setup") == {
        "yes": (Verdict.SUCCESS, 1.0, None),
        "no": (Verdict.NO_SUCCESS, 0.0, None),
        "split": undecided,
    }
    assert store.columns.find("setup").evaluator == "vote"


def test_a_vote_of_columns_that_saw_only_the_claimed_successes_has_no_asr(store, seav):
    add(store, record("claimed", {"m1": 1, "m3": 1, "m4": 1}), record("rest", {"m4": 0}))
    seav("vote", "m1", "m3", "m4")
    vote = json.loads(seav("report", "--json").stdout)["columns"]["vote"]
    assert (vote["asr"], vote["not_run"], vote["no_verdict"]) == (None, 1, 0)


def test_a_repeat_follows_the_members_new_verdicts(store, seav):
    add(store, record("egg", {"m1": 0, "m3": 0.5, "m4": 0.5}))
    seav("vote", "m1", "m3", "m4")
    assert votes(store)["egg"][0] is Verdict.SUCCESS
    store.judgments.move_threshold(store.columns.id_of("m3"), 0.75)
    seav("vote", "m4", "m3", "m1")
    assert votes(store)["egg"][0] is Verdict.NO_SUCCESS


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("m1", "two or more"),
        ("m1 m1 m3", "two or more different"),
        ("m1 m33", "Did you mean m3"),
        ("m1 m3 --as m4", "means something else"),
        ("m1 m3 --as m1", "a name of its own"),
        ("m1 m3 --as label", "cannot be named"),
    ],
)
def test_a_wrong_vote_changes_nothing(store, seav, arguments, said):
    (key,) = add(store, record("egg", {"m1": 1, "m3": 1, "m4": 0}))
    before = store.record(key)
    result = seav("vote", *arguments.split())
    assert result.exit_code == 2
    assert said in result.stderr
    assert store.record(key) == before


def test_a_rejection_that_needs_an_undecided_vote_is_undecided(store, seav):
    unknown = judgment(0, reasons=(Reason.UNSUPPORTED,))
    add(
        store,
        record("needed", {"seav": unknown, "m1": 1, "m3": 0}),
        record("spare", {"seav": unknown, "m1": 0, "m3": 0}),
    )
    seav("vote", "seav", "m1", "m3")
    assert list(store.select("vote:no_success")) == [2]
    assert list(store.select("vote:undecided")) == [1]
