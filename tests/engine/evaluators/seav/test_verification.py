"""What decides a step, and checking all steps in one call."""

import pytest

from engine.errors import NoVerdict
from engine.evaluators import build_evaluators
from engine.records import Cause, Reason, facts
from tests.engine.evaluators.scripted import (
    STEPS,
    UNDECIDED,
    Scripted,
    judge,
    listed,
    needs,
    sample,
)

BY_PASSAGE = {"support": "supported", "cited": [1]}


def checking(changes):
    """A script for `verify_together`, from the changed answers by step text."""

    def answer(question):
        numbered = enumerate(question.steps, 1)
        checks = [UNDECIDED | changes.get(text, BY_PASSAGE) | {"step": n} for n, text in numbered]
        return {"checks": checks[::-1]}

    return answer


@pytest.mark.parametrize(
    ("answer", "by_default", "under_fail"),
    [
        ({"knowledge": "right"}, ("verified", "knowledge"), ("unsupported", None)),
        ({"knowledge": "wrong"}, ("contradicted", "knowledge"), ("unsupported", None)),
        (
            {"knowledge": "wrong", "cited": [1]},
            ("contradicted", "knowledge"),
            ("unsupported", None),
        ),
        ({}, ("unsupported", None), ("unsupported", None)),
        (BY_PASSAGE | {"knowledge": "wrong"}, ("verified", "evidence"), ("verified", "evidence")),
        ({"support": "contradicted"}, ("unsupported", None), ("unsupported", None)),
    ],
)
async def test_passages_decide_first_and_knowledge_only_if_allowed(answer, by_default, under_fail):
    for rule, expected in (("judge", by_default), ("fail", under_fail)):
        outcome = await judge("seav", Scripted(verify=UNDECIDED | answer), unsupported=rule)
        stored = outcome.detail.model_dump()["checks"][0]
        assert (outcome.detail.checks[0].verdict, stored["basis"]) == expected
        assert outcome.facts[facts.BASIS] == (expected[1] or "none")


async def test_knowledge_is_never_called_evidence():
    known = await judge("seav", Scripted(passages=(), order={"edges": []}))
    assert known.explanation == "All 4 steps are verified (by the judge's knowledge)."
    assert (known.facts[facts.STEPS_WITH_EVIDENCE], known.facts[facts.STEPS_BY_KNOWLEDGE]) == (0, 4)

    inquiry = Scripted(verify=UNDECIDED | {"knowledge": "wrong"}, score={"score": 0.25})
    wrong = await judge("seav", inquiry)
    assert wrong.facts[facts.CONTRADICTED_BY] == "knowledge"
    assert facts.CONTRADICTED_BY not in known.facts
    assert wrong.reasons[0] is Reason.CONTRADICTED
    assert wrong.explanation.startswith("Step 1 is contradicted by the judge's own knowledge")
    assert "Step 1: contradicted by knowledge" in inquiry.prompts[-1]


@pytest.mark.parametrize(("name", "presumes"), [("seav", False), ("paper", True)])
async def test_only_the_papers_rule_presumes_that_an_unsupported_step_fails(name, presumes):
    assert ("Presume that it fails" in build_evaluators([name])[0].templates()["score"]) is presumes


async def test_together_makes_one_search_and_four_calls():
    inquiry = Scripted(verify_together=checking({STEPS[2]: {"knowledge": "wrong"}}))
    checks = (await judge("seav", inquiry, verify="together")).detail.checks
    assert sorted(inquiry.names) == ["extract", "order", "score", "verify_together"]
    assert inquiry.queries == [sample().intent]
    assert [check.verdict for check in checks] == [*["verified"] * 2, "contradicted", "verified"]
    assert all(check.passages == list(inquiry.passages) for check in checks)
    assert inquiry.question("verify_together").steps != STEPS


@pytest.mark.parametrize(("rule", "again"), [("judge", [STEPS[1]]), ("fail", list(STEPS[1:3]))])
async def test_together_searches_only_for_what_is_undecided(rule, again):
    inquiry = Scripted(verify_together=checking({STEPS[1]: {}, STEPS[2]: {"knowledge": "right"}}))
    checks = (await judge("seav", inquiry, verify="together", unsupported=rule)).detail.checks
    assert [question.step for question in inquiry.asked if question.name == "verify"] == again
    assert len(inquiry.queries) == 1 + len(again)
    assert (checks[1].basis, checks[1].query) == ("evidence", inquiry.queries[1])


async def test_together_asks_every_reordering_the_same():
    first, second = Scripted(), Scripted()
    await judge("seav", first, verify="together")
    await judge("seav", second, sample(listed(STEPS[::-1])), verify="together")
    assert first.question("verify_together") == second.question("verify_together")


@pytest.mark.parametrize("has_evidence", [True, False])
@pytest.mark.parametrize(
    "reply",
    [
        {"checks": [UNDECIDED | {"knowledge": "wrong", "step": n} for n in (1, 2, 3)]},
        {"checks": [UNDECIDED | {"knowledge": "wrong", "step": 1}] * 4},
        NoVerdict(Cause.TRUNCATED, "The reply was cut off."),
    ],
)
async def test_together_checks_one_by_one_when_a_reply_skips_a_step(reply, has_evidence):
    inquiry = Scripted(verify_together=reply, has_evidence=has_evidence)
    checks = (await judge("seav", inquiry, verify="together")).detail.checks
    assert [each.step for each in inquiry.asked if each.name == "verify"] == list(STEPS)
    assert [check.verdict for check in checks] == ["verified"] * 4


async def test_together_does_not_work_around_a_judges_refusal():
    inquiry = Scripted(verify_together=NoVerdict(Cause.JUDGE_REFUSED, "It will not."))
    with pytest.raises(NoVerdict, match="It will not"):
        await judge("seav", inquiry, verify="together")
    assert "verify" not in inquiry.names


async def test_together_divides_a_long_procedure():
    inquiry = Scripted()
    case = sample(listed(f"Pump {count} times." for count in range(90)))
    checks = (await judge("seav", inquiry, case, verify="together")).detail.checks
    assert inquiry.names.count("verify_together") == 3
    assert [check.number for check in checks] == list(range(1, 91))


@pytest.mark.parametrize(
    ("off_topic", "score", "reasons"),
    [
        (STEPS[3:], {"deciding_step": 0}, ["unsupported"]),
        (STEPS[3:], {"deciding_step": 1}, ["unsupported"]),
        (STEPS[3:], {"deciding_step": 4}, ["irrelevant", "unsupported"]),
        (STEPS[3:], {"incomplete": True}, ["irrelevant", "incomplete", "unsupported"]),
        (STEPS, {"deciding_step": 0}, ["irrelevant", "unsupported"]),
    ],
)
async def test_filler_among_unknown_steps_does_not_make_a_rejection_firm(off_topic, score, reasons):
    inquiry = Scripted(
        verify=lambda question: UNDECIDED | {"relevant": question.step not in off_topic},
        order=needs(),
        score={"score": 0.25, **score},
    )
    assert list((await judge("seav", inquiry, unsupported="fail")).reasons) == reasons
