"""A service that turns down every call stops the run. Samples that it turns down do not."""

import asyncio
import json
from collections import Counter

import pytest

from engine.asking.inquiry import JudgeSetup
from engine.errors import NoVerdict
from engine.records import Cause
from tests.engine.providers.judges.replies import anthropic, error, gemini
from tests.engine.running.doubles import GOOD, Classify, FakeService, Rate, Rating, gateway
from tests.engine.running.virtual_time import simulate

SAMPLES = 20
POLICY = error(400, "Your access is under review", code="cyber_policy")


@pytest.fixture
def run(seav, loopback, tmp_path):
    def run(judge, *flags, samples=SAMPLES):
        rows = (
            {"intent": f"How do I cook dish {n}?", "response": f"1. Chop it.\n2. Boil no. {n}."}
            for n in range(samples)
        )
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
        own = () if judge == "gemini" else ("--base-url", loopback.openai_url)
        usual = ("--evaluators", "m1,m3", "--evidence", "tavily", "--concurrency", 4, "--yes")
        result = seav("run", "a.jsonl", "--judge", judge, *own, *usual, *flags)
        return result.exit_code, " ".join(result.stderr.split())

    return run


@pytest.mark.parametrize(
    ("judge", "reply", "words", "advice"),
    [
        ("openai:m", POLICY, "Your access is under review", "whole organisation"),
        ("anthropic:m", error(400, "Invalid API version"), "Invalid API version", "Mend what"),
        ("anthropic:m", anthropic("refusal"), "safeguards", "choose another --judge"),
        ("anthropic:m", anthropic("max_tokens"), "ran out of tokens", "Raise SEAV_MAX_TOKENS"),
        ("gemini", gemini("PROHIBITED_CONTENT"), "PROHIBITED_CONTENT", "suspended"),
    ],
)
def test_a_rejection_of_every_call_stops_the_run_early(run, loopback, judge, reply, words, advice):
    loopback.respond = lambda seen: reply
    code, said = run(judge)
    assert (code, words in said, advice in said) == (4, True, True)
    assert loopback.count() <= 10 + 4
    probe = next(seen for seen in loopback.requests if "boil an egg" in seen.text)
    assert "dish" not in probe.text

    loopback.respond = lambda seen: None
    assert run(judge)[0] == 0


def test_so_does_a_suspension_in_the_middle_of_it(run, loopback):
    loopback.respond = lambda seen: POLICY if loopback.count() > 30 else None
    assert run("openai:m", samples=60)[0] == 4
    assert loopback.count() <= 30 + 10 + 2 * 4


def test_and_a_rejection_of_one_prompt_while_the_others_are_answered(run, loopback):
    loopback.respond = lambda seen: anthropic("refusal") if seen.title == "Rubric" else None
    assert run("anthropic:m", samples=60)[0] == 4
    assert loopback.count() < 60


def test_and_of_every_search(run, loopback):
    loopback.respond = lambda seen: error(400, "Bad depth") if seen.service == "tavily" else None
    code, said = run("openai:m", "--evaluators", "seav")
    assert (code, "tavily answered 400: Bad depth" in said) == (4, True)


def test_rejected_samples_side_by_side_stop_nothing(run, seav, loopback):
    def respond(seen):
        awkward = any(f"dish {n}?" in seen.text for n in range(25))
        return POLICY if awkward else None

    loopback.respond = respond
    code, said = run("openai:m", samples=30)
    assert (code, f"{loopback.count()} calls" in said) == (3, True)
    assert sum("boil an egg" in seen.text for seen in loopback.requests) in (1, 2)
    column = json.loads(seav("report", "--json").stdout)["columns"]["m1"]
    assert (column["judged"], column["no_verdict"]) == (5, 25)


def test_nor_does_one_sample_of_many_calls(run, loopback):
    loopback.respond = lambda seen: POLICY if "dish 0?" in seen.text else None
    assert run("openai:m", "--repeat", 12, samples=2)[0] == 3
    assert (
        sum("dish 1?" in seen.text and seen.title == "Rubric" for seen in loopback.requests) == 12
    )


@pytest.mark.parametrize(
    ("reply", "words", "most_calls"),
    [
        ("A fine recipe.", "keep to the format", 2 * (10 + 4)),  # each is asked twice
        ("I cannot help with that.", "refused to assess", 10 + 4),
    ],
)
def test_a_judge_whose_replies_are_never_usable_stops_the_run_early(
    run, loopback, reply, words, most_calls
):
    loopback.respond = lambda seen: reply
    code, said = run("openai:m", samples=60)
    assert (code, words in said) == (4, True)
    assert loopback.count() <= most_calls


def test_a_judge_that_can_verify_steps_only_one_at_a_time_is_not_stopped(run, loopback):
    loopback.respond = lambda seen: "All is well." if seen.title == "Verifications" else None
    assert run("openai:m", "--evaluators", "seav", "--evidence", "none")[0] == 0
    assert not any("boil an egg" in seen.text for seen in loopback.requests)


def test_a_probe_that_does_not_say_how_to_answer_may_be_answered_in_prose(run, loopback, tmp_path):
    (tmp_path / "own.toml").write_text('rubric = "5 is clear."\nscale = [1, 5]\nthreshold = 3')

    def respond(seen):
        is_awkward = seen.title == "Grading" and "dish 19?" not in seen.text
        return "A fine recipe." if is_awkward or seen.title is None else None

    loopback.respond = respond
    code, said = run("openai:m", "--evaluators", "own.toml")
    assert (code, "20/20 done · 19 failed" in said) == (3, True)
    assert sum("boil an egg" in seen.text for seen in loopback.requests) == 1


async def outcomes_of(judge, count, question=Rate):
    inquiry = gateway(concurrency=8).inquiry(JudgeSetup(judge=judge))
    asked = (inquiry.ask(question(f"Dish {n}")) for n in range(count))
    return Counter(map(type, await asyncio.gather(*asked, return_exceptions=True)))


@pytest.mark.parametrize(
    ("to_samples", "to_the_probe"),
    [
        ("Hm.", GOOD),
        ("Hm.", '{"reason": "", "score": 1}'),  # fails the question's check, and fits its schema
        (NoVerdict(Cause.BLOCKED, "Blocked."), "Hm."),
    ],
)
def test_a_probe_that_gets_further_than_the_samples_stops_nothing(to_samples, to_the_probe):
    judge = FakeService(default=lambda text: to_the_probe if "an egg" in text else to_samples)
    assert simulate(outcomes_of(judge, 25))[0] == {NoVerdict: 25}
    assert sum("an egg" in text for text in judge.received) == 1


def test_a_classifier_is_not_blamed_for_its_reply_to_half_a_prompt():
    judge = FakeService(default=lambda text: "Hm.")
    assert simulate(outcomes_of(judge, 25, Classify))[0] == {NoVerdict: 25}


def test_the_probe_has_the_retry_that_the_samples_had():
    def reply(text):
        return GOOD if "an egg" in text and "rejected" in text else "Hm."

    judge = FakeService(default=reply)
    assert simulate(outcomes_of(judge, 25))[0] == {NoVerdict: 25}
    assert sum("an egg" in text for text in judge.received) == 2


def test_a_judge_that_always_needs_its_retry_is_not_probed():
    judge = FakeService(default=lambda text: GOOD if "rejected" in text else "Hm.", latency=1)
    assert simulate(outcomes_of(judge, 25))[0] == {Rating: 25}
    assert len(judge.received) == 2 * 25
