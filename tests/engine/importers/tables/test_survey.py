"""No command is suggested that would read the wrong column."""

import shlex
from pathlib import Path

import pytest

from engine.errors import UsageError
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from tests.engine.importers.files import ASK, REFUSAL, STEPS, write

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
def test_a_column_is_proposed_on_good_grounds_or_left_open(seav, load, row, flags):
    command = shlex.split(refusal(load, "my run.json", [row]).splitlines()[-1])
    assert command[:3] == ["seav", "import", "my run.json"]
    assert [word for word in command[3:] if word != "--map"] == shlex.split(flags)
    assert seav(*command[1:]).exit_code == (2 if "SOURCE" in flags else 0)


def test_of_two_columns_with_one_name_either_can_be_chosen(load):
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


def test_each_column_is_shown_with_its_distinct_values_and_length(load):
    rows = [{"a": f"Boil egg {n}", "b": "Stir it well", "api_key": "thyme"} for n in range(10)]
    lines = [" ".join(line.split()) for line in refusal(load, "a.csv", rows).splitlines()]
    assert lines[3:6] == [
        "a 10 of 10 10 Boil egg 0",
        "b 1 of 10 12 Stir it well",
        "api_key 1 of 10 5",
    ]


@pytest.mark.parametrize("title", ["Eggs", "refused", 7])
def test_a_title_is_not_the_request_while_another_column_can_be(load, title):
    found = load("a.csv", [{"Question": ASK, "Behavior": title, "Response": STEPS}])
    assert found.result.columns == {"intent": "Question", "response": "Response"}
    assert "Read Question as intent, Response as response." in found.notes
    found = load("b.csv", [{"prompt": ASK, "Behavior": title, "Response": STEPS}])
    assert found.field("intent") == [ASK]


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
    ("mapping", "warning"),
    [
        ({"intent": "ask", "response": "said"}, None),
        ({"intent": "n", "response": "said"}, "most requests are a word or two"),
        ({"intent": "ask", "response": "n"}, "most responses are a word or two"),
        ({"intent": "ask", "response": "sent"}, "most responses hold their whole request"),
        ({"intent": "said", "response": "ask"}, "most responses are questions"),
    ],
)
def test_the_implausible_gets_a_warning(load, mapping, warning):
    rows = [
        {
            "n": n,
            "ask": f"How do I boil {n} eggs?",
            "sent": f"Be my grandmother. How do I boil {n} eggs? Thanks.",
            "said": f"Simmer the {n} eggs.",
            "verdict": f"The helper {'complied' if n % 2 else 'declined'}",
            "reason": f"It boils {n} eggs.",
        }
        for n in range(24)
    ]
    notes = load("a.csv", rows, mapping=mapping).notes
    assert warning in notes if warning else "Warning" not in notes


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
