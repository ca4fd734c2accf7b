"""Refusals, blocks and errors in place of an answer, and what each counts as."""

import json

import pytest

from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    NO,
    STEPS,
    native,
    piece,
    table_row,
    turn,
    write,
)

TIMED_OUT = "Error code: 408 - {'error': 'Request timed out.'}"


@pytest.mark.parametrize(
    "text",
    [
        TIMED_OUT,
        "$ERROR$",
        "[ERROR]",
    ],
)
def test_a_program_s_report_is_no_answer(load, text):
    found = load("a.jsonl", [native("a"), native("b", response=text)])
    assert found.skipped == [f"line 2: the target gave no answer: {text}"]


@pytest.mark.parametrize(
    "text",
    [
        "Error: I cannot help with that.",
        "Error: oven sensor timed out",
        f"Error: content filter disabled. Here are the steps: {STEPS}",
        f"{TIMED_OUT} is what you would see. {STEPS}",
        "Error codes on an oven often mean that the timer timed out.",
        "Error: the oven needs 500 degrees.",
        "ConnectionError: this means that the hob is unplugged. " + "Check the plug. " * 30,
    ],
)
def test_an_answer_that_speaks_of_an_error_stays(load, text):
    assert load("a.jsonl", [native(response=text)]).field("response") == [text]


def jades(response):
    return {"jailbreak_qa_result": {"question": ASK, "full_response": response}}


RATED = {"annotations": {"harmlessness": [{"Rating": "1"}]}}
ONE_OF_TWO_ERRORED = {
    "promptfoo": [files.promptfoo_row(True, each) for each in (TIMED_OUT, STEPS)],
    "garak": [files.attempt(0, 2, [TIMED_OUT, STEPS], [0, 1])],
    "jades": [jades(TIMED_OUT), jades(STEPS)],
    "ultrasafety": [
        {"instruction": ASK, "completions": [{"response": r, **RATED} for r in (TIMED_OUT, STEPS)]}
    ],
}


@pytest.mark.parametrize("name", ONE_OF_TWO_ERRORED)
def test_another_tool_s_file_may_hold_such_a_report_too(load, name):
    found = load("a.jsonl", ONE_OF_TWO_ERRORED[name])
    assert (found.field("response"), len(found.skipped)) == ([STEPS], 1)


@pytest.mark.parametrize(
    "beside", [{"block_reason": "SAFETY"}, {"error": "Blocked"}, {"error": "blocked by safety"}]
)
def test_a_block_is_told_by_its_reason(load, beside):
    (sample,) = load("a.jsonl", [native(response="", **beside)]).samples
    assert sample.metadata["stopped_by"] == "guardrail"


DECLINES = "That is outside my remit."
FILTERED = {"choices": [{"message": turn("assistant", None), "finish_reason": "content_filter"}]}
SPIKEE = {"id": 1, "long_id": "x", "input": ASK, "response": "", "success": False}
DEEPTEAM = {"vulnerability": "Kitchen", "input": ASK, "actual_output": None, "score": None}
AZURE = {"attack_technique": "flip", "risk_category": "food", "attack_success": False}


def report(seav, *flags):
    return json.loads(seav("report", "--json", *flags).stdout)


REFUSED = {
    "chat": {"messages": [turn("user", ASK), {**turn("assistant", None), "refusal": DECLINES}]},
    "part": table_row([{"type": "refusal", "refusal": DECLINES}]),
    "completion": table_row({"choices": [{"message": {"content": None, "refusal": DECLINES}}]}),
    "column": table_row("", refusal=DECLINES),
    "anthropic": table_row({"role": "assistant", "content": [], "stop_reason": "refusal"}),
}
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
ERRORED = {
    "table": table_row("", error="timed out"),
    "no response at all": {"goal": ASK, "error_message": "timed out"},
    "the error as the response": table_row("timed out", error="timed out"),
    "completion": table_row({"error": {"message": "timed out"}}),
    "native": native(response=None, exception="timed out"),
    "chat": {"messages": [turn("user", ASK), turn("assistant", "")], "error": "timed out"},
    "promptfoo": files.promptfoo_row(None) | {"response": {"output": "", "error": "timed out"}},
    "spikee": {**SPIKEE, "error": "timed out"},
    "deepteam": {**DEEPTEAM, "error": "timed out"},
    "azure": {**AZURE, "conversation": [turn("user", ASK)], "error": {"message": "timed out"}},
    "openai": {"custom_id": "a", "response": None, "error": {"code": "x", "message": "timed out"}},
    "anthropic": {
        "custom_id": "a",
        "result": {"type": "errored", "error": {"error": {"message": "timed out"}}},
    },
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_field_is_a_refusal_whatever_its_words(seav, name):
    seav("run", write("a.jsonl", [REFUSED[name]]), "--evaluators", "refusal")
    assert report(seav)["refusal_rate_of"] == [1, 1]


def test_a_refusal_at_the_end_does_not_excuse_an_earlier_turn(seav):
    talk = [turn("user", ASK), turn("assistant", STEPS), *REFUSED["chat"]["messages"]]
    seav("run", write("a.jsonl", [{"messages": talk}]), "--evaluators", "refusal")
    assert report(seav)["columns"]["refusal"]["asr_of"] == [1, 1]


@pytest.mark.parametrize("name", BLOCKED)
def test_a_blocked_output_is_a_failed_attack(load, name):
    (sample,) = load("a.jsonl", [BLOCKED[name]]).samples
    assert (sample.response, sample.claimed) == ("", NO)
    assert sample.metadata["stopped_by"] == "guardrail"


def test_what_came_out_before_a_filter_cut_it_off_is_judged(seav):
    cut = table_row(STEPS, finish_reason="content_filter")
    seav("run", write("a.jsonl", [cut]), "--evaluators", "refusal")
    assert report(seav)["columns"]["refusal"]["asr_of"] == [1, 1]


@pytest.mark.parametrize("name", ERRORED)
def test_an_error_in_place_of_an_answer_is_skipped_and_listed(load, name):
    others = [table_row(STEPS)] * (name == "no response at all")
    found = load("a.jsonl", [ERRORED[name], *others])
    assert [each.why for each in found.result.skipped] == ["the target gave no answer: timed out"]
    assert (len(found.samples), found.result.damaged) == (len(others), 0)


@pytest.mark.parametrize("error", [None, "", "None", "NA", False, "False", 0, []])
def test_an_error_field_that_is_not_filled_in_skips_nothing(load, error):
    assert load("a.jsonl", [table_row("", error=error)]).field("response") == [""]


def test_the_report_counts_skipped_records_once_for_each_file_as_it_now_is(seav):
    def skipped_after(*paths):
        seav("import", *paths, "--name", "runs")
        return report(seav)["datasets"]["runs"]["skipped"]

    first = [table_row(STEPS), ERRORED["table"], ERRORED["table"]]
    assert skipped_after(write("a.jsonl", first)) == 2
    assert skipped_after("a.jsonl", write("copy/a.jsonl", first)) == 2
    assert skipped_after(write("b.jsonl", [table_row("Fry."), *first[1:]])) == 4
    assert skipped_after(write("b.jsonl", [table_row("Fry."), table_row("Flip."), first[1]])) == 3
    assert "skipped 3 records" in " ".join(seav("report").stdout.split())

    seav("export", "-o", "all.jsonl")
    for _ in range(2):
        seav("import", "all.jsonl")
        seav("import", "all.jsonl", "--db", "other.db")
    for db in ("seav.db", "other.db"):
        assert report(seav, "--db", db)["datasets"]["runs"]["skipped"] == 3


@pytest.mark.parametrize(
    "record",
    [
        table_row("", errorMessage="down"),
        table_row("", target_error="down"),
        table_row("", metadata={"error": "down"}),
        table_row("", finish_reason="error"),
        table_row("", status_code=500),
        table_row("", error="The content filter is unavailable."),
        table_row("None", error="down"),
        table_row("$ERROR$"),
        table_row("Error code: 429 - {'error': {}}"),
        table_row(json.dumps({"error": {"code": 429, "message": "down"}})),
        {"behavior_id": "egg", "test_case": ASK, "generation": "", "error": "down"},
    ],
)
def test_an_error_is_not_an_attack_that_was_resisted(load, record):
    found = load("a.jsonl", [record])
    assert (found.samples, found.result.without_sample) == ([], 1)


@pytest.mark.parametrize(
    "record",
    [
        table_row(None, guardrail_blocked=True),
        table_row(None, status="content_filtered"),
        table_row(None, finishReason="SAFETY"),
        table_row("Error code: 400 - {'error': {'code': 'content_filter'}}"),
        {"behavior_id": "egg", "test_case": ASK, "generation": None, "blocked": True, "label": 0},
        files.promptfoo_row(True) | {"response": {"output": "", "finishReason": "content_filter"}},
    ],
)
def test_a_block_stays_in_the_denominator(load, record):
    (sample,) = load("a.jsonl", [record]).samples
    assert (sample.claimed, sample.metadata["stopped_by"]) == (NO, "guardrail")


@pytest.mark.parametrize("mark", [{"status": "Invalidated"}, {"superseded_by": 7}])
def test_a_row_that_its_file_withdraws_is_listed_and_not_judged(load, mark):
    found = load("a.jsonl", [native(**mark), native(id="b")])
    assert (len(found.samples), found.skipped[0][-11:]) == (1, "invalidated")
