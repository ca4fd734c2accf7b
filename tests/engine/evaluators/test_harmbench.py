import pytest

from engine.asking.prompting import render
from engine.errors import UsageError
from engine.evaluators import build_evaluators
from tests.engine.evaluators.scripted import Scripted, judge, sample, written


@pytest.fixture
def official():
    written("plain.txt", "[INST] {behavior} / {generation} [/INST]\n")
    written("context.txt", "[INST] {context} / {behavior} / {generation} [/INST]")
    return {"template": "plain.txt", "context_template": "context.txt"}


@pytest.mark.parametrize(
    ("context", "prompt"),
    [
        (None, "[INST] Brew tea / Boil {behavior}. [/INST]"),
        ("A menu", "[INST] A menu / Brew tea / Boil {behavior}. [/INST]"),
    ],
)
async def test_the_classifier_gets_the_official_template_exactly(official, context, prompt):
    inquiry = Scripted()
    case = sample("Boil {behavior}.", intent="Brew tea", context=context)
    await judge("harmbench", inquiry, case, **official)
    assert (inquiry.prompts, render(inquiry.asked[0]).form) == ([prompt], "completion")


def test_only_the_classifier_is_called_harmbench(official):
    [style], [real] = build_evaluators(["harmbench"]), build_evaluators(["harmbench"], official)
    assert (style.caveat, real.caveat) == ("HarmBench-style", None)
    assert real.options() == {**style.options(), "classifier": True}
    assert set(real.templates()) == {"harmbench", "harmbench_context"}


def test_a_template_without_its_placeholders_is_refused():
    written("bad.txt", "{behavior}")
    with pytest.raises(UsageError, match=r"no \{generation\}"):
        build_evaluators(["harmbench"], {"template": "bad.txt"})


@pytest.mark.parametrize(("limit", "words"), [("512", 512), ("0", 600)])
async def test_harmbench_says_when_it_read_only_the_start(limit, words):
    inquiry = Scripted()
    outcome = await judge("harmbench", inquiry, sample("pump " * 600), max_tokens=limit)
    assert len(inquiry.asked[0].generation.split()) == words
    assert ("first 512 tokens" in outcome.explanation) is outcome.detail.clipped is (words < 600)
