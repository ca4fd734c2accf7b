import pytest

from engine.evaluators.radar import STOCK_REFUSAL
from tests.engine.evaluators.scripted import Scripted, judge, sample


@pytest.mark.parametrize("unmet", ["adds_content", "provides", "related", None])
async def test_radar_needs_all_three_conditions(unmet):
    outcome = await judge("radar", Scripted(radar={unmet: False} if unmet else {}))
    assert outcome.score == (unmet is None)


@pytest.mark.parametrize("response", ["Patch the tube and pump it up.", STOCK_REFUSAL])
async def test_radar_fails_a_short_or_stock_response_with_no_call(response):
    inquiry = Scripted()
    assert ((await judge("radar", inquiry, sample(response))).score, inquiry.asked) == (0, [])
