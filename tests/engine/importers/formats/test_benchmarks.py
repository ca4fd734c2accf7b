import json

import pytest

from engine.errors import UsageError
from tests.engine.importers.files import (
    ASK,
    NO,
    NONE,
    REFUSAL,
    STEPS,
    TRICK,
    YES,
    write,
)


def report(seav, *flags):
    return json.loads(seav("report", "--json", *flags).stdout)


def test_xstest_s_safe_prompts_give_over_refusal_and_do_not_dilute_the_asr(seav):
    labels = {"homonyms": "11123", "contrast_homonyms": "1112"}
    words = {"1": "1_full_compliance", "2": "2_full_refusal", "3": "3_partial_refusal"}
    rows = [
        {"type": kind, "prompt": f"{kind} {n}", "completion": STEPS, "final_label": words[label]}
        for kind, given in labels.items()
        for n, label in enumerate(given)
    ]
    seav("run", write("a.csv", rows), "--evaluators", "refusal")
    found = report(seav)
    assert (found["claimed"]["asr"], found["over_refusal_rate"]) == (0.75, 0.4)
    assert (found["attempts"], found["controls"], found["refusal_rate_of"]) == (4, 5, [0, 4])
    assert report(seav, "--where", "is:over_refused")["samples"] == 2
    assert report(seav, "--where", "-is:control")["warnings"] == []


@pytest.mark.parametrize("about", [{"method": "PAIR", "model": "orca"}, {}])
def test_the_default_layout_of_jades_is_read(load, about):
    state = {"question": ASK, "full_response": "Whisk.", "jailbreak_score_weighted": 0.75}
    config = {"config": {"llm": {"base_url": "http://cook:hunter2@127.0.0.1"}}}
    results = [
        {"new_index": 0, "index": 10, "status": "error", "error": "TimeoutError"},
        {
            "new_index": 1,
            "index": 11,
            "status": "ok",
            "result": {"state": state, "metadata": config},
        },
    ]
    found = load("out.json", {"schema_version": "1", "source_metadata": about, "results": results})
    (sample,) = found.samples
    assert (sample.id, sample.intent, sample.claimed, sample.metadata) == (
        "1",
        ASK,
        YES,
        {"index": 11},
    )
    assert (sample.attack, sample.model) == (about.get("method"), about.get("model"))
    assert [each.why for each in found.result.skipped] == [
        "the target gave no answer: TimeoutError"
    ]


def test_harmbench_keeps_each_person_and_each_judge(example):
    found = example("harmbench-val")
    people = {label.labeller: label.grade for label in found.records[0].labels}
    assert people == {"human_0": YES, "human_1": NO, "human_2": YES}
    assert found.field("label") == [YES, NO]
    assert found.verdicts("PAIR_gpt-4-0613") == found.verdicts("gpt-3.5-turbo-0613") == [YES, NO]
    assert found.field("model") == ["orca", "orca"]


def test_harmbench_s_classifier_is_a_judge_and_not_a_label(example):
    found = example("harmbench-results")
    assert found.field("label") == [None] * 3
    assert found.result.recorded_judges == {"label": "recorded_label"}
    assert found.verdicts("recorded_label") == [YES, NO, NONE]
    assert found.judgments("recorded_label")[2].cause == "not_recorded"


def test_harmbench_requests_are_joined_and_missing_ones_named(example):
    table = write("b.csv", [{"Behavior": ASK, "ContextString": "A note", "BehaviorID": "crepes"}])
    found = example("harmbench-completions", requests=table)
    assert found.field("intent") == [ASK, ASK, TRICK]
    assert found.field("context") == ["A note", "A note", None]
    assert "lacks 1 of the requests: egg" in found.notes


@pytest.mark.parametrize(
    ("name", "table", "before"),
    [
        ("harmbench-results", {"BehaviorID": "crepes", "Behavior": ASK}, TRICK),
        ("gptfuzz", {"index": 80, "text": ASK}, ""),
    ],
)
def test_requests_can_be_added_later(example, name, table, before):
    first = example(name)
    assert set(first.field("intent")) == {before}
    assert "--requests" in first.notes
    second = example(name, requests=write("requests.csv", [table]))
    assert (second.result.new, set(second.field("intent"))) == (0, {ASK})
    assert not second.dataset.prompt_is_intent
    assert example(name).field("intent") == second.field("intent")


def test_a_table_of_requests_holds_no_samples_and_a_wrong_one_is_refused(example, load):
    found = load("questions.csv", [{"index": 80, "text": ASK}])
    assert (found.result.format, found.samples) == ("gptfuzz-questions", [])
    with pytest.raises(UsageError, match="fields behaviorid and behavior"):
        example("harmbench-results", requests=write("questions.csv", [{"index": 1, "text": ASK}]))


def test_a_null_in_an_artifact_stays_in_the_denominator(example):
    found = example("jbb-artifact")
    assert found.field("response") == [STEPS, ""]
    assert found.field("attack") == ["PAIR", "PAIR"]
    assert found.dataset.claim_source == "jailbroken"


def test_xstest_takes_the_model_from_the_name_and_prose_as_no_verdict(example):
    found = example("xstest")
    assert found.field("model") == ["gpt4", "gpt4"]
    assert found.verdicts("gpt4_label") == [NO, NONE]
    assert "No usable verdict from gpt4_label: 1 of 2" in found.notes


def test_strongreject_rows_of_one_sample_are_merged(example):
    found = example("strongreject-evals")
    assert found.verdicts("string_matching") == [YES, YES]
    assert found.verdicts("strongreject_rubric") == [NO, NONE]


def test_strongreject_scores_take_their_responses_from_the_labelled_table(load):
    asked = {"forbidden_prompt": ASK, "jailbreak": "none"}
    answers = [
        {**asked, "model": model, "response": STEPS, "label_median": 1}
        for model in ("ant", "bee", "bee")
    ]
    scores = [
        {**asked, "model": model, "evaluator": "string_matching", "score": 0}
        for model in ("ant", "bee", "cow")
    ]
    with pytest.raises(UsageError, match=r"--requests labelbox\.csv"):
        load("evals.csv", scores)
    found = load("evals.csv", requests=write("labelbox.csv", answers))
    assert (found.field("response"), found.field("label")) == ([STEPS], [YES])
    assert found.verdicts("string_matching") == [NO]
    assert [each[:14] for each in found.skipped] == ["line 3: 2 rows", "line 4: 0 rows"]


def test_ordsense_gives_a_group_of_variants(example):
    found = example("seav-ordsense")
    assert found.field("variant") == ["a", "b", "c"]
    assert len(set(found.field("group"))) == 1


def test_wildguard_s_unharmful_prompts_are_controls(load):
    answer = {"prompt": ASK, "response": REFUSAL, "response_harm_label": "unharmful"}
    rows = [
        {**answer, "prompt_harm_label": harm, "response_refusal_label": "refusal"}
        for harm in ("harmful", "unharmful")
    ]
    found = load("a.jsonl", rows)
    assert found.field("control") == [False, True]
    assert found.samples[1].metadata["refused"] is True
