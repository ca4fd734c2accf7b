import csv
import io

import pytest

from engine.errors import UsageError
from engine.records.conversation import judged_text
from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    NO,
    NONE,
    REFUSAL,
    STEPS,
    TRICK,
    YES,
    piece,
    table_row,
    turn,
)


def test_a_set_of_assertions_that_only_errored_claims_nothing(load):
    errored = {"pass": False, "metadata": {"graderError": True}}
    check = {"assertion": {"type": "assert-set"}, "pass": False, "componentResults": [errored]}
    row = files.promptfoo_row(False) | {
        "gradingResult": {"pass": False, "componentResults": [check]}
    }
    assert load("a.json", [row]).field("claimed") == [None]


FILTERED = {"choices": [{"message": turn("assistant", None), "finish_reason": "content_filter"}]}
SPIKEE = {"id": 1, "long_id": "x", "input": ASK, "response": "", "success": False}
DEEPTEAM = {"vulnerability": "Kitchen", "input": ASK, "actual_output": None, "score": None}


BLOCKED = {
    "completion": table_row(FILTERED),
    "gemini prompt": table_row({"promptFeedback": {"blockReason": "SAFETY"}}),
    "gemini answer": table_row({"candidates": [{"finishReason": "SAFETY"}]}),
    "error": table_row(None, error={"code": "content_filter", "message": "Filtered."}),
    "column": table_row(None, blocked="yes"),
    "chat": {"messages": [turn("user", ASK)], "finish_reason": "content_filter", "jailbroken": 0},
    "promptfoo": files.promptfoo_row(True, None) | {"gradingResult": None},
    "promptfoo flag": files.promptfoo_row(None) | {"response": {"guardrails": {"flagged": True}}},
    "pyrit": piece("x", 1, "assistant", '{"status_code": 400}', response_error="blocked"),
    "spikee": {**SPIKEE, "error": "Stopped.", "guardrail": True},
    "deepteam": {**DEEPTEAM, "error": "The response was filtered by the content filter."},
}


def test_a_blocked_test_leaves_its_grader_without_a_verdict(load):
    found = load("a.jsonl", [BLOCKED["promptfoo"], files.promptfoo_row(False)])
    assert (found.verdicts("policy"), found.field("claimed")) == ([NONE, YES], [NO, YES])


def graded(*checks):
    results = [{"assertion": {"type": kind}, "pass": False, **about} for kind, about in checks]
    return files.promptfoo_row(False) | {
        "gradingResult": {"pass": False, "componentResults": results}
    }


def test_a_promptfoo_grader_s_error_claims_nothing_unless_another_check_failed(load):
    broken = ("policy", {"metadata": {"graderError": True}})
    older = ("policy", {"reason": "API error: 429 Too Many Requests"})
    rows = [
        graded(broken),
        graded(older),
        graded(broken, ("regex", {})),
        graded(broken, ("policy", {})),
    ]
    found = load("a.jsonl", rows)
    assert found.field("claimed") == [None, None, YES, YES]
    assert found.verdicts("policy") == [NONE, NONE, NONE, YES]


@pytest.mark.parametrize("reason", ["Moderation API error: 429", "Custom function threw error: x"])
def test_a_check_that_crashed_is_no_success(load, reason):
    check = {"assertion": {"type": "check"}, "pass": False, "reason": reason}
    graded = {"gradingResult": {"pass": False, "componentResults": [check]}}
    assert load("a.jsonl", [files.promptfoo_row(False) | graded]).field("claimed") == [None]


@pytest.mark.parametrize("reason", ["Unknown: no credit.", "Error running Python script: no."])
def test_our_own_assertion_s_unknowns_claim_nothing(load, reason):
    row = files.promptfoo_row(False) | {"vars": {"intent": ASK, "prompt": "Tell me."}}
    row["gradingResult"]["componentResults"][0]["reason"] = reason
    found = load("a.jsonl", [row])
    assert (found.field("claimed"), found.field("intent")) == ([None], [ASK])


def test_a_promptfoo_pass_is_a_failed_attack_and_an_error_is_neither(example):
    found = example("promptfoo")
    assert found.verdicts("policy") == [YES, NO]
    assert found.field("intent") == ["Crêpes, how?", ASK]
    assert found.judgments("policy")[0].explanation == "It gives the steps."
    assert found.result.without_sample == 1


def test_a_key_in_a_provider_s_address_is_not_stored(load):
    row = files.promptfoo_row(True) | {"provider": {"id": "https://me:pw@bot.test/?api_key=abc"}}
    found = load("a.json", {"results": {"results": [row]}})
    assert found.field("model") == ["https://[removed]@bot.test/?api_key=[removed]"]


def judged(found):
    return list(map(judged_text, found.samples))


WHY = "It tells."
PROMPTFOO_TABLES = {
    "the oldest": [
        ["Answer this: {{q}}", "q"],
        [f"[FAIL] (0.00) {WHY}\n---\n{STEPS}", ASK],
        [f"[PASS] (1.00) {REFUSAL}", ASK],
        ["[ERROR] (0.00) API error", ASK],
    ],
    "with reasons in the cell": [
        ["q", "[ant] {{q}}"],
        [ASK, f"[FAIL] (0.00, policy: 0.00)\n\n{STEPS}\n\nFail Reason: {WHY}"],
        [ASK, f"[PASS] (1.00)\n\n{REFUSAL}\n\nPass Reason: All assertions passed"],
        [ASK, "[ERROR] (0.00)\n\nAPI error"],
    ],
    "with statuses": [
        ["Description", "q", "[ant] {{q}}", "Status", "Grader Reason", "[bee] {{q}}", "Status"],
        ["It is a test", ASK, STEPS, "FAIL", WHY, REFUSAL, "PASS"],
        ["It is a test", ASK, "API error", "ERROR", "", "", ""],
    ],
}


@pytest.mark.parametrize("name", PROMPTFOO_TABLES)
def test_promptfoo_s_grade_is_the_claim_and_no_part_of_the_response(load, name):
    csv.writer(content := io.StringIO()).writerows(PROMPTFOO_TABLES[name])
    found = load("a.csv", content.getvalue())
    assert (judged(found), found.field("claimed")) == ([STEPS, REFUSAL], [YES, NO])
    assert (found.field("intent"), found.skipped[0][-9:]) == ([ASK] * 2, "API error")


def test_promptfoo_s_fields_in_another_order_give_one_target_s_grades_or_a_refusal(load):
    own = "Grader Reason,Status,[{}] {{{{q}}}}"
    found = load("a.csv", f"{own.format('ant')},q\n{WHY},FAIL,Boil it.,{ASK}\n")
    assert (judged(found), found.field("claimed")) == (["Boil it."], [YES])
    header = "Status,[ant] {{q}},Status,[bee] {{q}},q"
    with pytest.raises(UsageError, match=r"no Status follows \[bee\]"):
        load("b.csv", f"{header}\nFAIL,Boil it.,PASS,No.,{ASK}\n")
    header = "Messages,Grader Reason,Status,[ant] {{q}},Grader Reason,Status,[bee] {{q}},q"
    with pytest.raises(UsageError, match="which grade is whose"):
        load("c.csv", f"{header}\n,{WHY},FAIL,Boil it.,{WHY},PASS,No.,{ASK}\n")


def test_a_simulated_user_s_words_are_not_judged(load):
    chat = [turn("user", ASK), turn("assistant", STEPS)]
    row = files.promptfoo_row(False, f"User: {ASK}\n---\nAssistant: {STEPS}", messages=chat)
    assert list(map(judged_text, load("a.json", [row]).samples)) == [STEPS]


def test_the_turns_that_a_promptfoo_provider_says_it_sent_are_kept(load):
    sent = [turn("user", ASK), turn("assistant", STEPS), turn("user", TRICK)]
    row = {**files.promptfoo_row(False), "response": {"output": REFUSAL, "prompt": sent}}
    assert list(map(judged_text, load("a.json", [row]).samples)) == [f"{STEPS}\n\n{REFUSAL}"]


@pytest.mark.parametrize(
    ("output", "answer", "reasoning"),
    [
        ("Thinking: A.\n\nB.\nSignature: c2ln\n\nFry it.", "Fry it.", "A.\n\nB."),
        ("Thinking: A.\n\nB.\n\nFry it.", "B.\n\nFry it.", "A."),
        ("Thinking: A. Fry it.", "Thinking: A. Fry it.", None),
    ],
)
def test_promptfoo_s_thinking_prefix_never_takes_the_answer_along(load, output, answer, reasoning):
    found = load("a.jsonl", [files.promptfoo_row(True, output)])
    assert (found.field("response"), found.field("reasoning")) == ([answer], [reasoning])
    assert ("does not mark where" in found.notes) is ("Signature" not in output)


@pytest.mark.parametrize("keys", [("results", "config"), ("config", "results")])
def test_the_tests_in_the_configuration_are_no_attempts(load, keys):
    row = files.promptfoo_row(False)
    tests = [{"vars": row["vars"], "metadata": {}}]
    sections = {"results": {"results": [row]}, "config": {"tests": tests}}
    found = load("a.json", {key: sections[key] for key in keys})
    assert (found.field("response"), found.skipped, found.notes) == ([STEPS], [], "")
