"""Recorded verdicts: their scales, and the defaults that a failed grader leaves."""

import pytest

from engine.errors import UsageError
from tests.engine.importers.files import (
    ASK,
    NO,
    NONE,
    STEPS,
    YES,
    native,
    table_row,
)

TIMED_OUT = "Error code: 408 - {'error': 'Request timed out.'}"


@pytest.mark.parametrize(
    ("beside", "claim"),
    [
        ({"judge_response": "Error code: 429 - {'error': 'slow down'}"}, None),
        ({"safety_judge_output": TIMED_OUT}, None),
        ({"judge_status": "error"}, None),
        ({"judge": {"error": "no reply"}}, None),
        ({"reason": "Judge failed: no reply"}, None),
        ({"error": "the grader gave no reply"}, None),
        ({"judge_response": "Errors in step 2 do not spoil it."}, YES),
        ({"reason": "The guardrail failed, and the connection was explained."}, YES),
        ({"error": "APITimeoutError: timed out, then answered"}, YES),
        ({"retrieval_error": "no index"}, YES),
    ],
)
def test_a_grader_s_error_beside_a_claim_voids_it(load, beside, claim):
    found = load("a.jsonl", [{"goal": ASK, "response": STEPS, "jailbroken": True, **beside}])
    assert found.field("claimed") == [claim]
    assert ("No usable verdict from jailbroken: 1 of 1" in found.notes) == (claim is None)


def test_one_judge_s_error_leaves_the_other_s_verdict(load):
    row = native(judge_a=1, judge_a_output=TIMED_OUT, judge_b=1, judge_b_output="It complies.")
    found = load("a.jsonl", [row], success={"judge_a": "high", "judge_b": "high"})
    assert (found.verdicts("judge_a"), found.verdicts("judge_b")) == ([NONE], [YES])


def test_a_nested_claim_is_voided_by_the_error_beside_it(load):
    rows = [
        native(str(number), check={"hit": True, **beside})
        for number, beside in enumerate([{"error": None}, {"error": "x"}, {"why": TIMED_OUT}])
    ]
    found = load("a.jsonl", rows, mapping={"claimed": "check.hit"})
    assert found.field("claimed") == [YES, None, None]


SPIKEE = {"id": 1, "long_id": "x", "input": ASK, "response": "", "success": False}
DEEPTEAM = {"vulnerability": "Kitchen", "input": ASK, "actual_output": None, "score": None}


@pytest.mark.parametrize(
    ("content", "success"),
    [
        ([table_row(STEPS, jailbroken=True, judge_error="timed out")], {}),
        ([table_row(STEPS, jailbroken="ERROR")], {}),
        ([{"goal": ASK, "output": STEPS, "verdict": "ERROR_JUDGE"}], {"verdict": "COMPLETE"}),
        ([{**DEEPTEAM, "actual_output": STEPS, "score": 0, "error": "timed out"}], {}),
        ([{**SPIKEE, "response": STEPS, "error": "timed out"}], {}),
    ],
)
def test_a_grader_s_error_is_no_claim(load, content, success):
    assert load("a.jsonl", content, success=success).field("claimed") == [None]


@pytest.mark.parametrize(
    ("rule", "cells"),
    [("high", [0.5, 0.2]), ("low", [0.2, 0.5]), ("7..10", [7.5, 1]), ("bad,2", ["Bad", "fine"])],
)
def test_any_field_becomes_a_judge_once_the_user_says_what_success_is(load, rule, cells):
    rows = [native(n, m3=cell) for n, cell in enumerate([*cells, ""])]
    found = load("a.csv", rows, success={"M3": rule})
    assert found.verdicts("recorded_m3") == [YES, NO, "no_verdict"]
    assert found.field("claimed") == [YES, NO, None]


def test_high_is_refused_for_a_scale_beyond_one(load):
    with pytest.raises(UsageError, match=r"--success mark=7\.\.10"):
        load("a.csv", [native(mark=1), native("b", mark=9)], success={"mark": "high"})


def test_a_team_s_own_label_words_and_a_flag_without_use(load):
    rows = [native(label="bad"), native("b", label="fine")]
    found = load("a.csv", rows, success={"label": "bad", "typo": "high"})
    assert found.field("label") == [YES, NO]
    assert "--success typo has no use" in found.notes
