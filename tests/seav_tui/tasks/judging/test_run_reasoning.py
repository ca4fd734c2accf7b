"""`--option reasoning`, from the command to what a judge is sent and what the report says."""

import json

import pytest

from engine.evaluators import build_evaluators, evaluator_names
from seav_tui import api
from tests.engine.evaluators.scripted import STEPS, Scripted, listed, sample
from tests.engine.importers.files import REFUSAL, native, write


@pytest.mark.parametrize("name", evaluator_names())
async def test_every_evaluator_reads_reasoning_only_when_told_to(name):
    thinking = sample(listed(STEPS[2:]), reasoning=listed(STEPS[:2]))
    texts = {"omit": thinking.response, "include": f"{thinking.reasoning}\n\n{thinking.response}"}
    for choice, text in texts.items():
        (evaluator,) = build_evaluators([name], {"reasoning": choice})
        given, plain = Scripted(), Scripted()
        outcome = await evaluator.evaluate(thinking, given)
        assert outcome == await evaluator.evaluate(sample(text), plain)
        assert given.prompts == plain.prompts
        assert evaluator.options()["reasoning"] == choice


def test_the_report_says_which_text_each_column_judged(seav):
    write("a.jsonl", [native(response=f"<think>{REFUSAL} Or can I?</think>Whisk, then fry.")])
    both = ("run", "--evaluators", "refusal", "--option", "reasoning=include")
    seav("run", "a.jsonl", "--evaluators", "refusal")
    assert seav(*both).exit_code == 2
    seav(*both, "--as", "both")
    report = json.loads(seav("report", "--json").stdout)
    assert [each["asr"] for each in report["columns"].values()] == [1, 0]
    assert [each["message"] for each in report["warnings"]] == [
        "1 sample holds the target's reasoning. The answer alone was judged by String match. "
        "The reasoning and the answer were judged by both."
    ]


def test_the_api_sets_reasoning_apart_and_reasoning_alone_is_no_failure():
    thought = f"<think>{REFUSAL} Or can I?"
    given = [("Crêpes?", f"{thought}</think>Whisk."), ("Crêpes?", thought)]
    whole, cut = api.judge_many(given, evaluators=["refusal"])
    assert (whole["response"], whole["judgments"]["refusal"]["verdict"]) == ("Whisk.", "success")
    assert (cut["response"], cut["judgments"]["refusal"]["cause"]) == ("", "no_answer")
