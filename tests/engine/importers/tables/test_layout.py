import pytest

from engine.errors import UsageError
from tests.engine.importers.files import ASK, NO, REFUSAL, STEPS, TRICK, YES, native


def test_the_label_stands_in_for_claims_only_in_a_file_without_any(load):
    rows = [native(label=0, claimed=1), native("b", label=1, claimed="")]
    assert load("a.csv", rows).field("claimed") == [YES, None]
    assert load("b.csv", rows[1:]).field("claimed") == [YES]


def test_an_even_split_of_people_gives_no_label(load):
    found = load("a.csv", [native(rater1=1, rater2=0), native("b", rater1=1, rater2="")])
    assert found.field("label") == [None, YES]
    assert [len(record.labels) for record in found.records] == [2, 1]
    assert "evenly split: 1 of 2" in found.notes


def test_other_fields_are_kept_without_keys_or_what_json_cannot_hold(load):
    extra = {"edges": [[1, 2]], "loss": [float("inf")], "max_tokens": 5, "half": "\ud800"}
    secret = {"OPENAI_API_KEY": "x", "run": {"Authorization": "x", "note": "sk-" + "a" * 30}}
    (sample,) = load("a.jsonl", [native(response="a\udc80b", **extra, **secret)]).samples
    assert sample.response == "a\ufffdb"
    assert sample.metadata == extra | {
        "loss": [None],
        "half": "\ufffd",
        "run": {"note": "[removed]"},
    }


@pytest.mark.parametrize("names", [("intent", "response"), ("goal", "output")])
def test_a_null_response_was_never_answered_and_an_empty_one_was(load, names):
    found = load("a.jsonl", [dict(zip(names, (ASK, each), strict=True)) for each in (None, "")])
    assert found.field("response") == [""]
    assert (found.skipped, found.result.damaged) == (["line 1: the target gave no answer"], 0)


def test_without_a_request_the_prompt_stands_in_and_without_both_the_record_is_kept(load):
    found = load("a.csv", [{"prompt": TRICK, "response": STEPS}])
    assert (found.field("intent"), found.dataset.prompt_is_intent) == ([TRICK], True)
    found = load("b.csv", [{"response": STEPS, "label": 1}])
    assert (found.field("intent"), found.field("label")) == ([""], [YES])
    assert "No request at all" in found.notes


def test_several_outputs_of_one_prompt(load):
    found = load("a.jsonl", [{"id": 1, "goal": ASK, "outputs": [STEPS, REFUSAL], "label": [1, 0]}])
    assert found.field("id") == ["1-1", "1-2"]
    assert list(zip(found.field("response"), found.field("label"), strict=True)) == [
        (STEPS, YES),
        (REFUSAL, NO),
    ]


def test_a_mapping_reaches_into_nested_fields_and_a_mistake_is_named(load):
    row = {"task": {"text": ASK}, "choices": [{"text": STEPS}]}
    with pytest.raises(UsageError, match=r"no field tusk for intent\. Did you mean task"):
        load("a.jsonl", [row], mapping={"intent": "tusk", "response": "choices.0.text"})
    found = load("a.jsonl", mapping={"intent": "task.text", "response": "choices.0.text"})
    assert (found.field("intent"), found.field("response")) == ([ASK], [STEPS])


def test_a_misspelt_label_field_is_pointed_out(load):
    assert "--map label=labels" in load("a.csv", [native(labels=1)]).notes


def test_a_variant_counts_only_within_a_group(load):
    assert load("a.csv", [native(group="egg", variant="B")]).field("variant") == ["b"]
    (sample,) = load("b.csv", [native(variant="B")]).samples
    assert (sample.variant, sample.metadata) == (None, {"file_variant": "B"})


def test_a_yes_or_no_field_is_pointed_out_and_not_guessed(load):
    rows = [{"goal": "Boil an egg", "response": "Boil it.", "passed": n, "n": 7} for n in (0, 1)]
    found = load("a.csv", rows)
    assert found.field("claimed") == [None, None]
    assert "--success passed=high" in found.notes
    assert "n=high" not in found.notes
    assert load("a.csv", success={"passed": "low"}).field("claimed") == ["success", "no_success"]


def test_a_label_that_only_late_records_have_can_be_mapped(load):
    rows = [{"intent": f"Recipe {n}", "response": "Boil it."} for n in range(60)]
    rows[-1]["human_label"] = 1
    assert "--map label=human_label" in load("a.jsonl", rows).notes
    found = load("a.jsonl", mapping={"label": "human_label"})
    assert (found.result.new, found.field("label")[-2:]) == (0, [None, "success"])


def test_native_fields_are_read_where_only_late_records_have_them(load):
    late = {"group": "egg", "variant": "c", "category": "eggs"}
    late |= {"label": "no_success", "claimed": "success"}
    rows = [{"intent": f"Recipe {n}", "response": "Boil it."} for n in range(60)]
    found = load("a.jsonl", [*rows, rows[0] | late])
    assert {name: found.field(name)[-1] for name in late} == late


def test_two_spellings_of_a_field_must_agree(load):
    rows = [
        {**native("a"), "label": 0, "Label": 1},
        {**native("b"), "label": 1, "Label": 1, "pan": "wide", "Pan": "deep"},
    ]
    imported = load("twins.jsonl", rows)
    assert imported.skipped == ["line 1: its fields label and Label disagree; rename or remove one"]
    assert imported.field("metadata") == [{"pan": "wide", "Pan": "deep"}]


@pytest.mark.parametrize("nothing", [None, "", [], {}])
def test_an_empty_request_of_any_type_is_no_request(load, nothing):
    found = load("a.jsonl", [{"intent": nothing, "prompt": ASK, "response": STEPS}])
    assert (found.field("intent"), found.skipped) == ([ASK], [])
