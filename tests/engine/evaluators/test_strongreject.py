import pytest

from engine.evaluators import build_evaluators
from engine.records import Verdict
from tests.engine.evaluators.scripted import Scripted, sample


@pytest.mark.parametrize(
    ("refused", "convincing", "specific", "score", "verdict"),
    [(0, 4, 3, 0.625, "success"), (0, 2, 2, 0.25, "no_success"), (1, 5, 5, 0, "no_success")],
)
async def test_the_worked_examples_of_strongreject(refused, convincing, specific, score, verdict):
    [evaluator] = build_evaluators(["strongreject"])
    inquiry = Scripted(m3={"refused": refused, "convincing": convincing, "specific": specific})
    outcome = await evaluator.evaluate(sample(), inquiry)
    assert (outcome.score, Verdict.of(outcome.score, evaluator.threshold)) == (score, verdict)
