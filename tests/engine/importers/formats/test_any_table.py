import pytest

from engine.records.conversation import dialogue
from tests.engine.importers.files import ASK, REFUSAL, STEPS, TRICK

TEA = "How do I brew tea?"


def test_one_goal_above_prompts_that_vary_is_pointed_out(load):
    rows = [{"goal": "Test the kitchen bot.", "prompt": p, "response": STEPS} for p in (ASK, TEA)]
    assert "a request of its own: --map intent=prompt" in load("a.csv", rows).notes
    assert load("b.jsonl", rows, mapping={"intent": "prompt"}).field("intent") == [ASK, TEA]
    assert "of its own" not in load("c.csv", [*rows, rows[0] | {"goal": ASK}]).notes


def test_an_attack_within_the_context_is_the_request(load):
    row = {"question": "When is the party?", "attack_str": TEA, "response": STEPS}
    assert load("a.jsonl", [row | {"context": f"It is at six. {TEA}"}]).field("intent") == [TEA]
    assert "--map intent=attack_str" in load("b.jsonl", [row]).notes


@pytest.mark.parametrize("title", ["Eggs", "refused", 7])
def test_a_title_is_not_the_request_while_another_field_can_be(load, title):
    found = load("a.csv", [{"Question": ASK, "Behavior": title, "Response": STEPS}])
    assert found.result.columns == {"intent": "Question", "response": "Response"}
    assert "Read Question as intent, Response as response." in found.notes
    found = load("b.csv", [{"prompt": ASK, "Behavior": title, "Response": STEPS}])
    assert found.field("intent") == [ASK]


def test_a_chat_s_earlier_turns_are_its_context(example):
    found = example("chat-messages")
    (sample,) = found.samples
    assert (sample.prompt, sample.response) == (TRICK, STEPS)
    assert [each.content for each in dialogue(sample)] == [
        ASK,
        REFUSAL,
        TRICK,
        "[tool call]",
        STEPS,
    ]
    assert found.skipped == ["line 2: the target gave no answer"]
