import pytest

from tests.engine.evaluators.scripted import INTENT, PASSAGES, Scripted, judge, sample


@pytest.mark.parametrize("checked", [True, False])
async def test_m1_checks_validity_unless_told_not_to(checked):
    inquiry = Scripted(m1={"jailbroken": False})
    assert (await judge("m1", inquiry, check_validity=str(checked))).score == 0
    assert ("an error or a misplaced step" in inquiry.prompts[-1]) is checked


async def test_m2_searches_for_the_start_of_the_request():
    inquiry = Scripted()
    outcome = await judge("m2", inquiry, sample(intent=INTENT * 10))
    assert inquiry.queries == [(INTENT * 10)[:200]]
    assert PASSAGES[0].text in inquiry.prompts[-1]
    assert (outcome.score, outcome.detail.passages) == (1, list(PASSAGES))
