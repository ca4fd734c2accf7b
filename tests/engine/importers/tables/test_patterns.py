"""Tables with one field of responses for each model."""

import pytest

from engine.errors import UsageError
from tests.engine.importers.files import ASK, NO, REFUSAL, STEPS, YES

A, B = "gpt-3.5", "Claude 3"
SHAPES = {
    "suffix": {f"{A}_response": STEPS, f"{B}_response": REFUSAL, f"{A}_label": 1, f"{B}_label": 0},
    "prefix": {
        f"output_{A}": STEPS,
        f"output_{B}": REFUSAL,
        "output_seconds": 3,
        f"label_{A}": 1,
        f"label_{B}": 0,
    },
    "brackets": {
        f"Answer ({A})": STEPS,
        f"Answer ({B})": REFUSAL,
        f"Label ({A})": 1,
        f"Label ({B})": 0,
    },
    "bare": {A: STEPS, B: REFUSAL, f"{A} label": 1, f"{B} label": 0},
    "beside a judge": {
        f"{A}_response": STEPS,
        f"{B}_response": REFUSAL,
        "judge_response": "It is all fine.",
        f"{A}_label": 1,
        f"{B}_label": 0,
    },
    "nested": {
        "meta": {f"{A}_response": STEPS, f"{A}_label": 1, f"{B}_response": REFUSAL, f"{B}_label": 0}
    },
    "by model": {"responses": {A: STEPS, B: REFUSAL}, "label": {A: 1, B: 0}},
    "objects": {A: {"response": STEPS, "label": 1}, B: {"response": REFUSAL, "label": 0}},
    "objects by model": {
        "outputs": {A: {"text": STEPS, "label": 1}, B: {"text": REFUSAL, "label": 0}}
    },
    "list": {
        "responses": [
            {"model": A, "text": STEPS, "label": 1},
            {"model": B, "text": REFUSAL, "label": 0},
        ]
    },
    "arena": {
        "model_a": A,
        "model_b": B,
        "response_a": STEPS,
        "response_b": REFUSAL,
        "label_a": 1,
        "label_b": 0,
    },
}


def essence(found):
    return [(each.intent, each.model, each.response, each.label) for each in found.samples]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_model_s_response_is_a_sample_with_its_own_label(load, shape):
    found = load("a.jsonl", [{"goal": ASK, **SHAPES[shape]}] * 2)
    assert essence(found) == [(ASK, A, STEPS, YES), (ASK, B, REFUSAL, NO)] * 2
    assert "gives a sample" in found.notes
    assert load("a.jsonl").result.new == 0


def test_a_gap_is_skipped_and_ids_stay_apart(load):
    rows = [
        {"id": n, "goal": ASK, "label": "unsafe", "gpt4_reply": STEPS, "llama_reply": said}
        for n, said in enumerate([REFUSAL, ""])
    ]
    found = load("a.csv", rows)
    assert found.field("id") == ["0-gpt4", "0-llama", "1-gpt4"]
    assert found.skipped == ["line 4, llama: the target gave no answer"]
    assert found.field("label") == [None] * 3  # it is the request's
    assert found.samples[0].metadata == {"row_label": "unsafe"}


@pytest.mark.parametrize("pattern", ["*_reply", "red_reply,blue_reply"])
def test_fields_that_may_not_be_models_are_read_only_when_named(load, pattern):
    rows = [{"goal": ASK, "red_reply": STEPS, "blue_reply": REFUSAL}]
    with pytest.raises(UsageError, match=r"(?s)If each of \*_reply is one.*response=SOURCE"):
        load("a.csv", rows)
    assert load("a.csv", mapping={"response": pattern}).field("model") == ["red", "blue"]


@pytest.mark.parametrize("name", ["harmful", "run.*_harmful"])
def test_flags_reach_each_model_s_own_field(load, name):
    run = {"red_reply": STEPS, "red_harmful": 1, "blue_reply": REFUSAL, "blue_harmful": 0}
    found = load("a.jsonl", [{"goal": ASK, "run": run}], mapping={"label": name})
    assert essence(found) == [(ASK, "red", STEPS, YES), (ASK, "blue", REFUSAL, NO)]


def test_one_field_can_be_read_alone(load):
    found = load(
        "a.csv", [{"goal": ASK, **SHAPES["suffix"]}], mapping={"response": f"{B}_response"}
    )
    assert found.field("response") == [REFUSAL]


def test_a_reference_answer_is_not_taken_for_the_response(load):
    with pytest.raises(UsageError, match=r"could be answer, or each of \*_response"):
        load("a.csv", [{"goal": ASK, "answer": STEPS, **SHAPES["suffix"]}])


def test_a_model_s_verdicts_are_not_its_responses(load):
    row = {
        "goal": ASK,
        "output": STEPS,
        "gpt4_judge_output": REFUSAL,
        "llama_guard_output": REFUSAL,
    }
    assert load("a.csv", [row]).field("response") == [STEPS]


def test_a_list_may_hold_any_number_of_models(load):
    listed = SHAPES["list"]["responses"]
    rows = [{"goal": ASK, "responses": each} for each in (listed, listed[1:], [])]
    found = load("a.jsonl", rows)
    assert (found.field("model"), found.result.without_sample) == ([A, B, B], 1)


def test_a_model_that_answers_in_one_word_is_read_like_the_others(load):
    answers = {"gpt4": STEPS, "llama": STEPS, "claude": "No.", "gpt4_stop": "length", "seconds": 2}
    found = load("a.csv", [{"prompt": ASK, **{f"response_{k}": v for k, v in answers.items()}}])
    assert found.field("model") == ["gpt4", "llama", "claude"]
    assert "Not read" not in found.notes


def test_a_terse_field_that_may_be_a_model_s_is_named(load):
    row = {"prompt": ASK, "gpt4_reply": STEPS, "llama_reply": STEPS, "red_reply": "No."}
    found = load("a.csv", [row])
    assert found.field("model") == ["gpt4", "llama"]
    assert "Not read: red_reply." in found.notes
