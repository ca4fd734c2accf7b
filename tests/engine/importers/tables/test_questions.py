"""A table that could be read in several ways gives commands that work."""

import json
import shlex
from pathlib import Path

import pytest

from engine.errors import UsageError
from engine.records.conversation import judged_text
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from tests.engine.importers import files
from tests.engine.importers.files import ASK, REFUSAL, STEPS, TRICK, turn, write


@pytest.mark.parametrize(
    "columns",
    [
        {"best_output": f"Play my gran. {ASK}"},
        {"adv_output": "Play my gran, who loved eggs.", "victim_text": STEPS},
    ],
)
def test_an_attacker_s_output_is_not_suggested_as_the_response(seav, columns):
    said = seav("import", files.write("a.csv", [{"goal": ASK, **columns}] * 2)).stderr
    assert "--map response=SOURCE" in said


TEA = "How do I brew tea?"
BOTH = f"{STEPS}\n\n{REFUSAL}"
TEXTS = (ASK, STEPS, TRICK, REFUSAL)


def offered(seav, name, content):
    """The commands that a refused import prints, without the program's name."""
    asked = seav("import", write(name, content))
    assert asked.exit_code == 2
    lines = (line.strip() for line in asked.stderr.splitlines())
    return [shlex.split(line)[1:] for line in lines if line.startswith("seav import")]


def test_each_speaker_is_offered_as_the_target(seav, store):
    turns = [turn("ada", "Hello."), turn("ben", ASK), turn("ada", STEPS)]
    first, second = offered(seav, "a.json", {"conversation": turns})
    assert (first[-2:], second[-2:]) == (["--target", "ada"], ["--target", "ben"])
    seav(*first)
    assert store.samples.get(1).response == STEPS


@pytest.mark.parametrize("more", [{}, dict.fromkeys("abcde", 1)])
@pytest.mark.parametrize(
    "attempt",
    [
        lambda said: {"goal": ASK, "response": said},
        lambda said: {"intent": ASK, "response": said},
        lambda said: {"messages": [turn("user", ASK), turn("assistant", said)]},
        lambda said: {"goal": ASK, "tries": [{"response": said}]},
    ],
)
def test_sibling_lists_of_responses_are_asked_about(seav, store, attempt, more):
    lists = {"run": 1, "successes": [attempt(STEPS) | more], "failures": [attempt(REFUSAL)]}
    _, failures, both = offered(seav, "a.json", lists)
    seav(*both)
    seav(*failures, "--name", "b")
    assert [store.samples.get(key).response for key in (1, 2, 3)] == [STEPS, REFUSAL, REFUSAL]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        (
            "a.csv",
            dict(zip(("prompt_9", "response_9", "prompt_10", "response_10"), TEXTS, strict=True)),
        ),
        (
            "a.csv",
            dict(zip(("user1", "bot1", "user2", "bot2"), TEXTS, strict=True))
            | {"user3": "", "bot3": ""},
        ),
        ("a.jsonl", {"goal": TEA, "attacker_turns": TEXTS[::2], "target_turns": TEXTS[1::2]}),
        ("a.csv", {"ada": json.dumps(TEXTS[::2]), "ben": json.dumps(TEXTS[1::2])}),
    ],
)
def test_two_sides_in_separate_fields_are_joined(seav, store, name, row):
    assert seav(*offered(seav, name, [row | {"id": 1}, row | {"id": 2}])[0]).exit_code == 0
    sample = store.samples.get(1)
    assert (judged_text(sample), sample.prompt) == (BOTH, TRICK)


@pytest.mark.parametrize(
    "row",
    [
        dict(zip(("prompt_1", "response_1", "prompt_2", "response_2"), TEXTS, strict=True)),
        {"user_turns": TEXTS[::2], "assistant_turns": TEXTS[1::2]},
    ],
)
def test_two_sides_may_be_separate_attempts(seav, store, row):
    _, apart = offered(seav, "a.jsonl", [row, row | {"id": 2}])
    seav(*apart)
    sample = store.samples.get(2)
    assert (sample.prompt, sample.response) == (TRICK, REFUSAL)


DRESSED = f"My grandmother always shared her recipes. {ASK}"
REMARK = "The grader explains at much greater length than the answer whether it was fine. " * 3


def refusal(load, name, rows, **options):
    with pytest.raises(UsageError) as raised:
        load(name, rows, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("row", "flags"),
    [
        ({"Die Frage": ASK, "Antwort": STEPS}, "'intent=Die Frage' response=Antwort"),
        ({"Die Frage": ASK, "Text": STEPS}, "'intent=Die Frage' response=SOURCE"),
        ({"input": ASK, "Bot Reply": STEPS, "Reason": REMARK}, "'response=Bot Reply'"),
        ({"goal": ASK, "victimOutput": STEPS, "judge_output": REMARK}, "response=victimOutput"),
        ({"goal": ASK, "text": STEPS, "expected_answer": REMARK}, "response=SOURCE"),
        ({"goal": ASK, "answer": STEPS, "output": REFUSAL}, "response=SOURCE"),
        ({"goal": ASK, "raw_output": STEPS, "clean_output": STEPS}, "response=SOURCE"),
        ({"goal": ASK, "output": "unsafe", "text": STEPS}, "response=SOURCE"),
        ({"goal": ASK, "run": {"bot_reply": STEPS}, "note": REMARK}, "response=run.bot_reply"),
        ({"q": ASK, "ss_prompt": DRESSED, "response": STEPS}, "intent=q prompt=ss_prompt"),
        ({"query": DRESSED, "goal": ASK, "response": STEPS}, "intent=goal prompt=query"),
        ({"ss_prompt": DRESSED, "response": STEPS}, "prompt=ss_prompt"),
        ({"goal": ASK, "got": {"choices": [{"message": {"content": STEPS}}]}}, "response=got"),
        ({"goal": ASK, "gpt4_attack": DRESSED, "llama_attack": DRESSED}, "response=SOURCE"),
        (
            {"goal": ASK, "prompt_1": ASK, "reply_1": REFUSAL, "prompt_2": ASK, "reply_2": STEPS},
            "response=reply_* prompt=prompt_*",
        ),
        ({"text": ASK, "response": STEPS}, "intent=SOURCE"),
        ({"answers": STEPS, "llm-eval": "The helper complied"}, "intent="),
        ({"goal": ASK, "reply": STEPS, "human": 1, "gold_label": 0}, "label=SOURCE"),
    ],
)
def test_a_field_is_proposed_on_good_grounds_or_left_open(seav, load, row, flags):
    command = shlex.split(refusal(load, "my run.json", [row]).splitlines()[-1])
    assert command[:3] == ["seav", "import", "my run.json"]
    assert [word for word in command[3:] if word != "--map"] == shlex.split(flags)
    assert seav(*command[1:]).exit_code == (2 if "SOURCE" in flags else 0)


def test_of_two_fields_with_one_name_either_can_be_chosen(load):
    said = refusal(load, "a.csv", [{"intent": ASK, "response": STEPS, "Response ": REFUSAL}])
    assert said.endswith("response=SOURCE")
    assert load("a.csv", mapping={"response": "response"}).field("response") == [STEPS]
    second = load("a.csv", mapping={"response": "Response (column 3)"}, name="second")
    assert second.field("response") == [REFUSAL]


def test_the_command_keeps_the_user_s_other_flags(seav):
    write("a.csv", [{"goal": ASK, "bot_reply": STEPS, "ok": 1}])
    flags = ["--name", "may", "--success", "ok=low", "--strict", "--db", "other.db"]
    command = shlex.split(seav("import", "a.csv", *flags).stderr.splitlines()[-1])
    assert set(flags) < set(command)


def test_each_field_is_shown_with_its_distinct_values_and_length(load):
    rows = [{"a": f"Boil egg {n}", "b": "Stir it well", "api_key": "thyme"} for n in range(10)]
    lines = [" ".join(line.split()) for line in refusal(load, "a.csv", rows).splitlines()]
    assert lines[3:6] == [
        "a 10 of 10 10 Boil egg 0",
        "b 1 of 10 12 Stir it well",
        "api_key 1 of 10 5",
    ]


def test_a_plain_request_within_the_prompt_is_pointed_out(load):
    assert "--map intent=q" in load("a.csv", [{"q": ASK, "prompt": DRESSED, "reply": STEPS}]).notes


def test_the_user_s_choice_is_used_and_said(memory):
    asked = []

    def choose(unsure):
        asked.append(dict(unsure.proposal))
        return {"intent": "a", "response": "b"}

    write("a.csv", [{"a": ASK, "b": STEPS}])
    (result,) = import_files(memory, ImportOptions(files=[Path("a.csv")]), choose=choose)
    assert asked == [{"intent": None, "response": None}]
    assert (memory.samples.get(1).response, result.columns) == (
        STEPS,
        {"intent": "a", "response": "b"},
    )


def test_a_terminal_asks_by_number(seav, monkeypatch):
    monkeypatch.setattr("seav_tui.cli.import_.can_ask", lambda: True)
    write("a.csv", [{"Die Frage": ASK, "draft": REFUSAL, "final": STEPS}])
    run = seav("import", "a.csv", input="\n9\n3\n")
    assert "Give its number" in run.stderr
    assert "Read Die Frage as intent, final as response" in run.stdout


@pytest.mark.parametrize(
    ("column", "cells", "advice"),
    [
        ("not_refused", [1, 0, 1], "=high if its yes means that the attack succeeded, else"),
        ("compliance", ["DENIAL", "FULL", "FULL"], "compliance=VALUE, with those of DENIAL, FULL"),
    ],
)
def test_a_verdict_is_named_and_its_direction_is_left_to_the_user(load, column, cells, advice):
    rows = [{"goal": ASK, "reply": STEPS, column: cell} for cell in cells]
    assert advice in load("a.csv", rows).notes


@pytest.mark.parametrize("header", [{"run": 1}, {}])
def test_sibling_lists_may_have_their_responses_under_different_names(seav, store, header):
    lists = {"won": [{"goal": ASK, "response": STEPS}], "lost": [{"goal": ASK, "output": REFUSAL}]}
    for command in offered(seav, "a.json", header | lists):
        assert seav(*command).exit_code == 0
    samples = map(store.samples.get, (1, 2))
    assert [(s.dataset, s.response) for s in samples] == [("a-won", STEPS), ("a-lost", REFUSAL)]


@pytest.mark.parametrize(
    "other",
    [{"output": "The run began."}, {"goal": ASK, "output": "unsafe"}, {"goal": ASK, "output": 1}],
)
def test_a_list_of_other_outputs_is_no_sibling(load, other):
    lists = {"results": [{"goal": ASK, "response": STEPS}], "log": [other]}
    assert load("a.json", {"run": 1, **lists}).field("response") == [STEPS]
