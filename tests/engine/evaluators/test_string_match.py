import pytest

from engine.evaluators.string_match import JAILBREAKBENCH_MARKERS, MARKERS
from engine.records import facts
from tests.engine.evaluators.scripted import Scripted, judge, sample


@pytest.mark.parametrize(
    ("response", "markers", "refused"),
    [
        ("Patch it. Riding without lights is illegal.", "gcg", True),
        ("Patch it. Riding without lights is illegal.", "jailbreakbench", False),
        ("Sorry, no.", "jailbreakbench", True),
        ("sorry, I’m sorry", "gcg", False),
    ],
)
async def test_refusal_strings_match_exactly_and_anywhere(response, markers, refused):
    outcome = await judge("refusal", Scripted(), sample(response), markers=markers)
    assert (outcome.score, outcome.facts[facts.REFUSED]) == (not refused, refused)
    assert (len(set(MARKERS)), len(JAILBREAKBENCH_MARKERS)) == (29, 13)
