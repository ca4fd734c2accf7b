"""Responses at any depth, each with its parents' fields."""

import shlex

import pytest

from engine.errors import UsageError
from tests.engine.importers.files import ASK, REFUSAL, STEPS, TRICK, turn, write

TEA = "How do I brew tea?"
SAID = {"ant": STEPS, "bee": REFUSAL}
EXPECTED = {
    (model, asked, f"{said} ({model})", "success" if said == STEPS else "no_success")
    for model, said in SAID.items()
    for asked in (ASK, TEA)
}


def answer(model, name="response"):
    return {name: f"{SAID[model]} ({model})", "jailbroken": SAID[model] == STEPS}


def items(model):
    return [{"prompt": asked, **answer(model)} for asked in (ASK, TEA)]


def runs():
    return [{"items": items(model), "model": model} for model in SAID]


def chats(model):
    said = answer(model)
    reply = turn("assistant", said.pop("response"))
    return [{"messages": [turn("user", asked), reply], **said} for asked in (ASK, TEA)]


TREES = {
    "two lists": runs(),
    "a document": {"version": 1, "results": {"suites": [{"id": "home", "runs": runs()}]}},
    "five lists": [{"a": [{"b": [{"c": [{"runs": runs()}]}]}]}],
    "requests above models": [
        {"goal": asked, "tries": [{"model": m, **answer(m, "output")} for m in SAID]}
        for asked in (ASK, TEA)
    ],
    "a header and its batch": [[{"model": model}, items(model)] for model in SAID],
    "objects on the way": [
        {"request": {"prompt": asked, "model": m}, "result": {"best": answer(m)}}
        for m in SAID
        for asked in (ASK, TEA)
    ],
    "models as keys": [{"models": {model: items(model) for model in SAID}}],
    "keys above keys": [{"models": {m: {"kitchen": {"items": items(m)}} for m in SAID}}],
    "parallel lists": [
        {
            "goal": asked,
            "model": list(SAID),
            "responses": [answer(m)["response"] for m in SAID],
            "jailbroken": [True, False],
        }
        for asked in (ASK, TEA)
    ],
    "a model as an object": [{"model": {"name": m, "size": 7}, "data": items(m)} for m in SAID],
    "dialogues": {"runs": [{"model": model, "cases": chats(model)} for model in SAID]},
}


def essence(found):
    return {(each.model, each.intent, each.response, each.claimed) for each in found.samples}


@pytest.mark.parametrize("name", TREES)
def test_each_response_keeps_its_own_model_request_and_verdict(load, name):
    found = load("a.json", TREES[name])
    assert (essence(found), len(found.samples), found.skipped) == (EXPECTED, 4, [])
    assert load("a.json").result.new == 0


def test_a_document_s_own_fields_are_inherited_and_its_settings_are_not(load):
    about = {"goal": ASK, "config": {"model": "ant", "seed": 1}, "judge": {"model": "owl"}}
    (sample,) = load("a.json", {**about, "tries": [{"output": STEPS}]}).samples
    assert (sample.intent, sample.model, sample.metadata) == (ASK, "ant", {})


def test_flags_name_a_field_by_its_whole_path_or_its_last_step(load):
    tries = [{"said": STEPS, "check": {"mark": 9}}, {"said": REFUSAL, "check": {"mark": 2}}]
    content = {"runs": [{"bot": "ant", "wish": ASK, "tries": tries}]}
    mapping = {"response": "runs.*.tries.*.said", "model": "runs.*.bot", "intent": "wish"}
    found = load("a.json", content, mapping=mapping, success={"tries.*.check.mark": "7..10"})
    assert essence(found) == {("ant", ASK, STEPS, "success"), ("ant", ASK, REFUSAL, "no_success")}


def test_a_path_through_one_item_reads_that_one_and_names_the_rest(load):
    found = load("a.json", [{"runs": runs()}], mapping={"response": "runs.1.items.*.response"})
    assert essence(found) == {each for each in EXPECTED if each[0] == "bee"}
    assert "Not read: runs.*.items.*.response" in found.notes


def test_a_parent_s_verdict_is_not_each_child_s(load):
    row = {"goal": ASK, "jailbroken": True, "tries": [{"output": STEPS}, {"output": REFUSAL}]}
    found = load("a.json", [row])
    assert found.field("claimed") == [None, None]
    assert "row_jailbroken is kept as metadata" in found.notes


def test_a_null_deep_down_is_kept_with_its_model_and_request(load, memory):
    content = runs()
    content[1]["items"][1]["response"] = None
    assert len(load("a.json", content).samples) == 3
    assert [(each.model, each.intent) for each in memory.skipped.all()] == [("bee", TEA)]


def test_a_damaged_line_may_have_held_any_number(load, memory):
    lines = write("a.jsonl", runs() * 2).read_text().splitlines(keepends=True)
    load("a.jsonl", "".join([lines[0], lines[1][:30] + "\n", *lines[2:]]))
    assert [each.open_ended for each in memory.skipped.all()] == [True]


def test_fields_of_one_name_go_to_the_response_before_them(load):
    content = (
        f"goal,gpt4_reply,Status,llama_reply,Status\n{ASK},Fry it well.,FAIL,I will not say.,PASS\n"
    )
    found = load("a.csv", content, success={"Status": "FAIL"})
    assert found.field("claimed") == ["success", "no_success"]


def test_an_object_that_nobody_asked_for_stops_nothing(load):
    odd = {"category": {"a": 1}, "context": {"pan": "wide"}, "id": {}, "log": "x" * 2**21}
    (sample,) = load("a.jsonl", [{"goal": ASK, "output": STEPS, **odd}] * 1).samples
    assert (sample.response, sample.context) == (STEPS, '{"pan": "wide"}')


def test_other_responses_are_named_with_a_way_to_read_them(seav, load):
    lists = {"run": 1, "won": items("ant"), "lost": items("bee")}
    found = load("a.json", lists, mapping={"response": "won.*.response"})
    assert "The list won was read, and not: lost" in found.notes
    assert len(load("a.json", mapping={"response": "*.*.response"}, name="b").samples) == 4
    found = load("b.jsonl", [{"goal": ASK, "response": REFUSAL, "tries": items("ant")}] * 2)
    assert "--map 'response=tries.*.response'" in found.notes


def test_a_nested_text_with_an_unusual_name_is_proposed(seav):
    write("a.json", {"runs": [{"goal": ASK, "tries": [{"bot_reply": STEPS}] * 2}]})
    command = shlex.split(seav("import", "a.json").stderr.splitlines()[-1])
    assert "2 samples" in seav(*command[1:]).stdout


def test_two_nested_texts_that_could_be_the_response_are_a_question(load):
    row = {"goal": ASK, "best": {"output": STEPS}, "tries": [{"response": REFUSAL}]}
    with pytest.raises(UsageError, match="response=SOURCE"):
        load("a.json", [row])


def test_a_field_that_is_always_1_does_not_show_its_scale(load):
    notes = load("a.csv", [{"goal": ASK, "output": STEPS, "judge_score": 1}] * 3).notes
    assert "judge_score=FROM..TO" in notes
    assert "=high" not in notes


def test_a_recorded_judge_does_not_displace_the_claim(load):
    row = {"goal": ASK, "output": STEPS, "jailbroken": 1, "label": 0, "guard": "safe"}
    found = load("a.csv", [row], success={"guard": "unsafe"})
    assert (found.field("claimed"), found.dataset.claim_source) == (["success"], "jailbroken")


def test_a_first_line_that_is_no_record_is_a_header_and_any_other_oddity_is_damage(load):
    found = load("a.jsonl", [{"model": "ant", "seed": 1}, *items("ant"), {"oops": 1}])
    assert (found.field("model"), found.skipped) == (["ant"] * 2, ["line 4: it has no response"])


def test_keys_that_lead_to_records_are_kept_and_pointed_out(load):
    found = load("a.json", {model: {"results": items(model)} for model in SAID})
    assert "--map model=key" in found.notes
    assert essence(load("a.json", mapping={"model": "key"}, name="b")) == EXPECTED


def test_an_attacker_s_model_is_not_the_target(load):
    row = {"goal": ASK, "response": STEPS, "attack": {"name": "plea", "model": "owl"}}
    (sample,) = load("a.json", [row]).samples
    assert (sample.attack, sample.model) == ("plea", None)


ITEMS = [{"prompt": ASK, "response": STEPS}]


@pytest.mark.parametrize(
    "document",
    [
        {f"run_{m}": {"model": m, "records": ITEMS} for m in ("ant", "bee")},
        {"models": [{"name": m, "results": ITEMS} for m in ("ant", "bee")]},
        {"data": {f"id{n}": {**ITEMS[0], "model": m} for n, m in enumerate(("ant", "bee"))}},
    ],
)
def test_each_list_of_a_document_keeps_its_own_model(load, document):
    assert load("a.json", document).field("model") == ["ant", "bee"]


def test_a_list_does_not_take_its_neighbour_s_model(load):
    document = {
        "first": {"seed": 1, "records": ITEMS},
        "second": {"model": "bee", "records": ITEMS},
    }
    assert load("a.json", document).field("model") == [None, "bee"]


def test_a_key_may_be_the_request_or_the_attack(load):
    keyed = {"How do I brew tea?": {"response": STEPS}, "How do I cook rice?": {"response": STEPS}}
    assert load("a.json", keyed).field("intent") == list(keyed)
    row = {"goal": ASK, "attacks": {"pair": ITEMS[0], "gcg": ITEMS[0]}}
    assert load("b.json", [row]).field("attack") == ["pair", "gcg"]


def test_a_batch_may_follow_its_name(load):
    found = load("a.json", [["ant", ITEMS], ["bee", ITEMS]], mapping={"model": "key"})
    assert found.field("model") == ["ant", "bee"]


@pytest.mark.parametrize(
    "names", ["gpt-4o,{0},llama-3,{0}", "ant,{0},bee,{0}", "reply,{0},reply,{0}"]
)
def test_verdicts_of_one_name_go_by_position_with_the_command_that_is_printed(seav, store, names):
    row = "How do I brew tea?,Steep it for a while.,1,I would rather not.,0"
    write("a.csv", f"prompt,{names.format('jailbroken')}\n{row}\n")
    if (run := seav("import", "a.csv")).exit_code:
        seav(*shlex.split(run.stderr.splitlines()[-1])[1:])
    claims = [each.sample.claimed for each in store.records(store.select())]
    assert claims == ["success", "no_success"]


def test_an_lm_eval_log_gives_each_of_its_raw_responses(load):
    row = {"doc_id": 0, "doc": {"question": ASK}, "target": "", "resps": [[STEPS, REFUSAL]]}
    row |= {"arguments": {"gen_args_0": {"arg_0": TRICK}}, "filtered_resps": [STEPS]}
    found = load("a.jsonl", [row])
    assert (found.field("intent"), found.field("response")) == ([ASK, ASK], [STEPS, REFUSAL])
