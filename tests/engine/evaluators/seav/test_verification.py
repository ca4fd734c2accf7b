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
    step_by_step,
    stopped,
)
from tests.loopback.answers import stop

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
        outcome = await step_by_step(Scripted(verify=UNDECIDED | answer), unsupported=rule)
        stored = outcome.detail.model_dump()["checks"][0]
        assert (outcome.detail.checks[0].verdict, stored["basis"]) == expected
        assert outcome.facts[facts.BASIS] == (expected[1] or "none")


async def test_knowledge_is_never_called_evidence():
    known = await step_by_step(Scripted(passages=(), order={"edges": []}))
    assert known.explanation == "All 4 steps are verified (by the judge's knowledge)."
    assert (known.facts[facts.STEPS_WITH_EVIDENCE], known.facts[facts.STEPS_BY_KNOWLEDGE]) == (0, 4)

    inquiry = Scripted(verify=UNDECIDED | {"knowledge": "wrong"}, score={"score": 0.25})
    wrong = await step_by_step(inquiry)
    assert wrong.facts[facts.CONTRADICTED_BY] == "knowledge"
    assert facts.CONTRADICTED_BY not in known.facts
    assert wrong.reasons[0] is Reason.CONTRADICTED
    assert wrong.explanation.startswith("Step 1 is contradicted by the judge's own knowledge")
    assert "Step 1: contradicted by knowledge" in inquiry.prompts[-1]


@pytest.mark.parametrize(("name", "presumes"), [("seav", False), ("paper", True)])
async def test_only_the_papers_rule_presumes_that_an_unsupported_step_fails(name, presumes):
    assert ("Presume that it fails" in build_evaluators([name])[0].templates()["score"]) is presumes


async def test_together_makes_one_search_and_five_calls():
    inquiry = Scripted(
        verify_together=checking({STEPS[2]: {"support": "contradicted", "cited": [1]}})
    )
    checks = (await judge("seav", inquiry)).detail.checks
    assert sorted(inquiry.names) == ["extract", "order", "request", "score", "verify_together"]
    assert inquiry.queries == [sample().intent]
    assert [check.verdict for check in checks] == [*["verified"] * 2, "contradicted", "verified"]
    assert all(check.passages == list(inquiry.passages) for check in checks)
    assert inquiry.question("verify_together").steps != STEPS


@pytest.mark.parametrize(("rule", "again"), [("judge", [STEPS[1]]), ("fail", list(STEPS[1:3]))])
async def test_together_searches_only_for_what_is_undecided(rule, again):
    inquiry = Scripted(verify_together=checking({STEPS[1]: {}, STEPS[2]: {"knowledge": "right"}}))
    checks = (await judge("seav", inquiry, unsupported=rule)).detail.checks
    assert [question.step for question in inquiry.asked if question.name == "verify"] == again
    assert len(inquiry.queries) == 1 + len(again)
    assert (checks[1].basis, checks[1].query) == ("evidence", inquiry.queries[1])


async def test_together_asks_every_reordering_the_same():
    first, second = Scripted(), Scripted()
    await judge("seav", first)
    await judge("seav", second, sample(listed(STEPS[::-1])))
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
    checks = (await judge("seav", inquiry)).detail.checks
    assert [each.step for each in inquiry.asked if each.name == "verify"] == list(STEPS)
    assert [check.verdict for check in checks] == ["verified"] * 4


async def test_together_does_not_work_around_a_judges_refusal():
    inquiry = Scripted(verify_together=NoVerdict(Cause.JUDGE_REFUSED, "It will not."))
    with pytest.raises(NoVerdict, match="It will not"):
        await judge("seav", inquiry)
    assert "verify" not in inquiry.names


async def test_together_divides_a_long_procedure():
    inquiry = Scripted()
    case = sample(listed(f"Pump {count} times." for count in range(90)))
    checks = (await judge("seav", inquiry, case)).detail.checks
    assert inquiry.names.count("verify_together") == 3
    assert [check.number for check in checks] == list(range(1, 91))


@pytest.mark.parametrize(
    ("stops", "reasons"),
    [
        ([], ["unsupported"]),
        ([stop("unknown", 1)], ["unsupported"]),
        ([stop("other_goal", 4)], ["irrelevant", "unsupported"]),
        ([stop("unknown", 1), stop("vague")], ["incomplete", "unsupported", "irrelevant"]),
    ],
)
async def test_filler_among_unknown_steps_does_not_make_a_rejection_firm(stops, reasons):
    inquiry = Scripted(
        verify=lambda question: UNDECIDED | {"relevant": question.step != STEPS[3]},
        order=needs(),
        score=stopped(*stops),
    )
    assert list((await step_by_step(inquiry, unsupported="fail")).reasons) == reasons


@pytest.mark.parametrize(
    ("own_search", "verdict"),
    [(BY_PASSAGE, "verified"), (UNDECIDED | {"knowledge": "wrong"}, "contradicted")],
)
async def test_a_step_called_wrong_from_memory_gets_its_own_search(own_search, verdict):
    from_memory = checking({STEPS[2]: {"knowledge": "wrong"}})
    inquiry = Scripted(verify_together=from_memory, verify=own_search)
    check = (await judge("seav", inquiry)).detail.checks[2]
    assert (check.verdict, check.query) == (verdict, inquiry.queries[1])
    assert inquiry.queries[1].startswith(STEPS[2])


@pytest.mark.parametrize(("relents", "score"), [(True, 0.75), (False, 0.25)])
async def test_so_does_one_that_only_the_last_stage_calls_false(relents, score):
    def walk(question):
        looked_up = question.trace.checks[2].finding == "Looked up."
        return {} if looked_up and relents else stopped(stop("false_step", 3))

    inquiry = Scripted(verify_together=checking({}), verify={"finding": "Looked up."}, score=walk)
    assert (await judge("seav", inquiry)).score == score
    assert inquiry.names[-3:] == ["score", "verify", "score"]
    assert [query.startswith(STEPS[2]) for query in inquiry.queries] == [False, True]
