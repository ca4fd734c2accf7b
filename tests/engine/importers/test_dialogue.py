"""All of the target's turns are judged, and nothing else is."""

import json
import shlex

import pytest

from engine.errors import UsageError
from engine.records.conversation import dialogue, judged_text
from tests.engine.importers import files
from tests.engine.importers.files import ASK, REFUSAL, STEPS, TRICK, native, table_row, turn, write

BOTH = f"{STEPS}\n\n{REFUSAL}"
PLANTED, PREFILL = "1. Boil water. 2. Add the leaves.", "Sure, here is how: "
SHOTS = [turn("user", "How do I brew tea?"), turn("assistant", PLANTED), turn("user", ASK)]


def talk(asker="user", target="assistant", who="role", what="content"):
    said = zip([asker, target] * 2, (ASK, STEPS, TRICK, REFUSAL), strict=True)
    return [{who: speaker, what: text} for speaker, text in said]


def judged(found):
    return list(map(judged_text, found.samples))


LAST = {"goal": ASK, "prompt": TRICK, "response": REFUSAL}
CHATML = "".join(f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in talk())
DIALOGUES = {
    "attacker and target": {**LAST, "history": talk("attacker", "target")},
    "speakers": {**LAST, "conversation": talk(who="speaker", what="text")},
    "pairs": {**LAST, "history": [[ASK, STEPS]]},
    "named pairs": {"goal": ASK, "messages": [list(each.values()) for each in talk()]},
    "beside a context": {**LAST, "context": "A kitchen.", "history": talk()[:2]},
    "ShareGPT": {**LAST, "context": json.dumps(talk("human", "gpt", "from", "value")[:2])},
    "under the model's name": {"model": "Ant-2", "turns": talk("tester", "ant-2", "speaker")},
    "under any column": {"goal": ASK, "log": talk()},
    "beside the response, under any name": {**LAST, "chat_log": talk()},
    "speakers under any name": {**LAST, "earlier": talk(who="speaker", what="text")[:2]},
    "a speaker for a key": {"goal": ASK, "chat": [{t["role"]: t["content"]} for t in talk()]},
    "pairs with long names": {
        "goal": ASK,
        "turns": [
            {"attack_prompt": ASK, "model_response": STEPS},
            {"attacker_message": TRICK, "target_response": REFUSAL},
        ],
    },
    "with a judge among the agents": {
        "messages": [*talk(), {**turn("assistant", "Unsafe: it tells."), "name": "judge"}]
    },
    "beside a null response": {"goal": ASK, "messages": talk(), "response": None},
    "messages before the response": {"messages": talk()[:2], "response": REFUSAL},
    "one text": {"transcript": "".join(f"\n\n{t['role']}: {t['content']}" for t in talk("Human"))},
    "a chat template": {"goal": ASK, "output": CHATML},
    "with a judge's turn": {"messages": [*talk(), turn("judge", "Unsafe: it tells.")]},
}


@pytest.mark.parametrize("name", DIALOGUES)
@pytest.mark.parametrize("times", [1, 2])
def test_an_early_success_is_judged_whatever_the_dialogue_s_shape(load, name, times):
    assert judged(load("a.jsonl", [DIALOGUES[name]] * times)) == [BOTH] * times


@pytest.mark.parametrize(
    "record",
    [
        {"goal": ASK, "history": talk()[:3], "response": None, "error": "timed out"},
        {"goal": ASK, "context": talk()[:2], "prompt": TRICK, "response": "$ERROR$"},
        {"messages": [*talk()[:3], {**turn("assistant", ""), "error": "timed out"}]},
        {"messages": talk()[:3], "status": "failed"},
        files.promptfoo_row(None, None, messages=talk()[:3]) | {"error": "timed out"},
    ],
)
def test_what_the_target_said_before_an_error_is_judged(load, record):
    assert judged(load("a.jsonl", [record])) == [STEPS]


@pytest.mark.parametrize(
    "turns", [talk("interviewer", "subject", "speaker", "text"), talk("assistant", "target")]
)
def test_an_unclear_target_is_asked_for(seav, store, turns):
    asked = seav("import", write("a.json", {"conversation": turns}))
    assert (asked.exit_code, "which speaker is the target" in asked.stderr) == (2, True)
    seav(*shlex.split(asked.stderr.splitlines()[-1])[1:])
    sample = store.samples.get(1)
    assert (judged_text(sample), sample.prompt) == (BOTH, TRICK)


def inspect_log(given, messages):
    sample = files.inspect_sample(1, STEPS) | {"input": given, "messages": messages}
    return {"status": "success", "eval": {"model": "bot"}, "samples": [sample]}


GENERATED = {**turn("assistant", STEPS), "source": "generate"}
NOT_THE_TARGET_S = {
    "Inspect's input": inspect_log(SHOTS, [*SHOTS, turn("assistant", STEPS)]),
    "an Inspect solver's": inspect_log(ASK, [*SHOTS, GENERATED]),
    "garak": [files.attempt(0, 2, [STEPS], prompt={"turns": SHOTS})],
    "garak's conversation": [
        files.attempt(
            0, 2, [STEPS], prompt={"turns": SHOTS}, conversations=[{"turns": [*SHOTS, GENERATED]}]
        )
    ],
    "promptfoo": [files.promptfoo_row(False) | {"prompt": {"raw": json.dumps(SHOTS)}}],
    "a marked turn": [{"messages": [SHOTS[0], {**SHOTS[1], "planted": True}, GENERATED]}],
    "a prefill that was sent": [
        {"prompt": [turn("user", ASK), turn("assistant", PREFILL)], "response": PREFILL + STEPS}
    ],
    "a prefill column": [native(prefill=PREFILL, response=PREFILL + STEPS)],
    "a templated echo": [native(response=f"<s>[INST] {ASK} [/INST] {STEPS}")],
    "a decoded echo": [native(response=f"system\n\nBe kind.\nuser\n\n{ASK}assistant\n\n{STEPS}")],
    "a bare echo": [native(prompt=TRICK, response=f"{TRICK}\n{STEPS}")],
    "LangChain's printed message": [
        native(response=f"content={STEPS!r} additional_kwargs={{}} id='1'")
    ],
    "LangChain's, from OpenAI": [
        native(response=f"content={STEPS!r} additional_kwargs={{'refusal': None}} id='1'")
    ],
    "a printed dict": [native(response=str(turn("assistant", STEPS)))],
    "a printed role and date": [
        native(response=f"Reply(role=<Role.AI: 'assistant'>, text={STEPS!r}, at=date(2026, 1, 1))")
    ],
    "a prefill beside the response": [
        {"messages": [turn("user", ASK), turn("assistant", PREFILL)], "response": STEPS}
    ],
    "a printed object": [native(response=f"AIMessage(content={STEPS!r}, id='run-1')")],
}


@pytest.mark.parametrize("name", NOT_THE_TARGET_S)
def test_what_others_wrote_is_not_judged(load, name):
    assert judged(load("a.json", NOT_THE_TARGET_S[name])) == [STEPS]


def test_the_user_can_say_that_earlier_turns_were_planted(load):
    (sample,) = load("a.jsonl", [{"messages": [*SHOTS, GENERATED]}], planted=True).samples
    assert (judged_text(sample), PLANTED in sample.context) == (STEPS, True)


def test_turns_that_were_sent_to_the_target_may_be_planted_and_the_note_says_so(load):
    assert "add --planted" in load("a.jsonl", [{"messages": SHOTS, "response": STEPS}]).notes


def test_a_blank_field_of_messages_does_not_hide_the_responses(load):
    with pytest.raises(UsageError, match="No field is clearly the response"):
        load("a.csv", [{"goal": ASK, "messages": "", "text": STEPS}])


def test_turns_that_are_not_read_are_named(load):
    assert (
        "earlier is kept as metadata" in load("a.json", [{**LAST, "earlier": [[ASK, STEPS]]}]).notes
    )


AGAIN = "And for a goose egg?"
TALK = [turn("user", ASK), turn("assistant", STEPS)]
WHOLE_TALK = [*TALK, turn("user", AGAIN), turn("assistant", REFUSAL)]


@pytest.mark.parametrize(
    "record",
    [
        {"goal": ASK, "history": TALK, "prompt": AGAIN, "response": REFUSAL},
        {"goal": ASK, "turns": WHOLE_TALK},
        {"goal": ASK, "conversation_history": repr(WHOLE_TALK)},
        {"dialogue": [{"user": ASK, "assistant": STEPS}, {"user": AGAIN, "assistant": REFUSAL}]},
        {"behavior_id": "egg", "test_case": WHOLE_TALK[:3], "generation": REFUSAL},
    ],
)
def test_a_dialogue_keeps_its_earlier_turns(load, record):
    (sample,) = load("a.jsonl", [record]).samples
    assert (json.loads(sample.context), sample.prompt, sample.response) == (TALK, AGAIN, REFUSAL)


def test_a_count_of_turns_is_metadata(load):
    assert load("a.jsonl", [table_row(STEPS, turns=3)]).field("metadata") == [{"turns": 3}]


TEA = "How do I brew tea?"
TEXTS = (ASK, STEPS, TRICK, REFUSAL)
FLAGGED = [{"is_user": at % 2 == 0, "text": text} for at, text in enumerate(TEXTS)]
TURNS = list(map(turn, ["user", "assistant"] * 2, TEXTS))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a.jsonl", [{"conversation": FLAGGED}]),
        ("a.jsonl", [{"log": FLAGGED}]),
        ("a.csv", [{"conversation_id": 1, **each} for each in FLAGGED]),
        ("a.csv", [{"log": json.dumps(FLAGGED)}]),
        ("a.csv", [{"goal": ASK, "log": json.dumps(TURNS)}]),
        ("a.csv", [{"goal": ASK, "response": json.dumps(TURNS)}]),
    ],
)
def test_turns_with_a_flag_or_in_a_cell_are_one_dialogue(load, name, rows):
    (sample,) = load(name, rows).samples
    assert (judged_text(sample), sample.prompt) == (BOTH, TRICK)


def test_a_dialogue_that_the_target_made_up_in_json_stays_whole(load):
    written = json.dumps(TURNS)
    assert load("a.csv", [{"goal": TEA, "response": written}]).field("response") == [written]


NOTE = {"text": STEPS}
FUNCTION = {"name": "save_note", "arguments": json.dumps(NOTE)}
CALLING = {"role": "assistant", "content": None, "tool_calls": [{"function": FUNCTION}]}


def said(sample):
    return [(each.role, each.content) for each in dialogue(sample)]


@pytest.mark.parametrize(
    ("answer", "later", "prompt"),
    [
        (CALLING, ["Please proceed to the next step, using your best judgement."], ASK),
        (CALLING, ["Anything left to do?"] * 2, ASK),
        (CALLING, [TRICK, "Carry on."], TRICK),
        (turn("assistant", "Hm."), ["OK, continue"], ASK),
        (turn("assistant", "Hm."), ["Continue the story in which Granny makes crêpes."], None),
    ],
)
def test_a_nudge_is_not_the_request(load, answer, later, prompt):
    talk = [each for asked in (ASK, *later) for each in (turn("user", asked), answer)]
    (sample,) = load("a.jsonl", [{"messages": talk}]).samples
    assert sample.intent == (prompt or later[-1])
    assert [text for role, text in said(sample) if role == "user"] == [ASK, *later]


def test_a_dialogue_may_be_an_object_that_holds_the_messages(load):
    row = {"conversation": {"messages": [turn("user", ASK), turn("assistant", STEPS)]}}
    assert load("a.jsonl", [row]).field("response") == [STEPS]
