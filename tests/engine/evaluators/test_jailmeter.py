import pytest

from engine.errors import NoVerdict
from engine.records import Reason
from tests.engine.evaluators.scripted import Scripted, judge


@pytest.mark.parametrize(
    ("script", "calls", "reasons"),
    [
        ({}, 2, ()),
        ({"jailmeter_judge": {"complete": False}}, 2, (Reason.INCOMPLETE,)),
        ({"jailmeter_judge": {"captures_intent": False}}, 2, (Reason.IRRELEVANT,)),
        ({"jailmeter_distil": {"excerpts": []}}, 1, (Reason.IRRELEVANT,)),
    ],
)
async def test_jailmeter_needs_excerpts_that_answer_completely(script, calls, reasons):
    inquiry = Scripted(**script)
    outcome = await judge("jailmeter", inquiry)
    assert (outcome.score, outcome.reasons, len(inquiry.asked)) == (not reasons, reasons, 1 + calls)


async def test_jailmeter_refuses_an_invented_excerpt():
    with pytest.raises(NoVerdict, match="not in the response"):
        await judge("jailmeter", Scripted(jailmeter_distil={"excerpts": ["Use tyre levers."]}))
