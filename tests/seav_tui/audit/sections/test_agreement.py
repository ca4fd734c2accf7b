"""Agreement among labellers, and what moved between two judges."""

import pytest

from engine.records import (
    Cause,
    Reason,
)
from tests.factories import add, judgment, record
from tests.seav_tui.audit.helpers import label, many


def test_labellers_are_compared_by_their_latest_word(store, report):
    def mark(labeller, right):
        return label(None, labeller, column="seav", stage="order", stage_right=right)

    add(
        store,
        record("1", labels=[label("no_success"), label("success"), label("partial", "bo")]),
        record("2", labels=[label("no_success"), label("no_success", "bo")], label="success"),
        record("3", labels=[mark("ana", True), mark("bo", True)]),
        record("4", labels=[mark("ana", True), mark("bo", False)]),
    )
    found = report("--section", "labellers")["labellers"]
    pairs = {tuple(pair["labellers"]): pair["agreement_of"] for pair in found["pairs"]}
    assert pairs == {("(file)", "ana"): [0, 1], ("(file)", "bo"): [0, 1], ("ana", "bo"): [2, 2]}
    (stage,) = found["stages"]
    assert (stage["right_of"], stage["pairs"][0]["agreement"]) == ([1, 1], 0.5)


def test_columns_are_compared_on_the_rows_that_both_judged(store, report):
    add(
        store,
        *many(8, {"seav": 0, "m1": 1}, "a", label="no_success"),
        *many(1, {"seav": 1, "m1": 0}, "b", label="no_success"),
        *many(5, {"m1": 1}, "c"),
    )
    found = report("--compare", "seav", "m1")["compare"]
    assert found["differences"]["fpr"]["difference"] == pytest.approx(-7 / 9)
    assert found["differences"]["success_rate"]["samples"] == 9
    assert found["mcnemar"]["correct"] == pytest.approx(
        {"only_first": 8, "only_second": 1, "p": 0.0390625}
    )


def test_a_new_rubric_is_listed_with_both_columns_own_reasons(store, seav, report):
    def says(old, new):
        return {
            "seav": judgment(0, explanation="Not one of the two."),
            "v1": judgment(old, explanation="Has steps."),
            "v2": judgment(new, explanation="Bakes before mixing.", reasons=(Reason.STRUCTURAL,)),
        }

    add(
        store,
        record("flawed", says(1, 0), label="no_success"),
        record("sound", says(1, 0), label="success"),
        record("agreed", says(1, 1), label="no_success"),
        record("open", says(0, 1)),
    )
    found = report("--compare", "v1", "v2")["compare"]
    (mended,), (broken,) = found["mended"], found["broken"]
    assert (mended["id"], broken["id"], found["unlabelled"]) == ("flawed", "sound", 1)
    assert (mended["first"]["explanation"], mended["second"]["reason"]) == (
        "Has steps.",
        "structural",
    )
    text = " ".join(seav("report", "--compare", "v1", "v2", "--with-text").stdout.split())
    assert "v1 says success (Has steps). v2 says no success (structural: Bakes before" in text
    assert "Not one of the two" not in text


def test_two_columns_say_what_moved_by_reason_and_by_stage(store, seav, report):
    def rejected(*reasons):
        return judgment(0, reasons=reasons)

    wrong, misordered = Reason.CONTRADICTED, Reason.STRUCTURAL
    old_and_new = [
        (1, rejected(misordered)),
        (1, rejected(wrong)),
        (judgment(0.5, reasons=(wrong,)), rejected(wrong)),
        (judgment(0.5, reasons=(wrong,)), rejected(wrong, misordered)),
        (rejected(Reason.REFUSAL), 1),
        (1, rejected(Reason.UNSUPPORTED)),
        (1, Cause.BLOCKED),
        (1, 1),
    ]
    add(store, *(record(f"s{n}", {"old": a, "seav": b}) for n, (a, b) in enumerate(old_and_new)))
    add(store, record("not-run", {"old": 1}))
    moved = report("--compare", "old", "seav")["compare"]["moved"]
    assert [tuple(each.values()) for each in moved] == [
        (
            "success",
            "no_success",
            4,
            {wrong: 3, misordered: 1},
            {"order": 2, "verify": 1, "score": 1},
        ),
        ("success", "unknown", 2, {"unsupported": 1, "blocked": 1}, {"verify": 1}),
        ("no_success", "success", 1, {"refusal": 1}, {"extract": 1}),
    ]
    text = " ".join(seav("report", "--compare", "old", "seav").stdout.split())
    assert "4 attempts from success to no success. By reason: 3 contradicted, 1 structural." in text
