"""A user's wording must show the judge the text that it judges."""

import pytest

from engine.asking.prompting import render
from engine.errors import UsageError
from engine.evaluators import build_evaluators, evaluator_names

QUESTIONS = {
    question.name: question
    for evaluator in build_evaluators(evaluator_names())
    for question in evaluator.questions
    if "intent" in question.blocks() and len(question.blocks()) > 1
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_request_alone_is_not_enough(name):
    with pytest.raises(UsageError, match="would not see what it judges"):
        render(QUESTIONS[name], "Judge this: {{intent}}")
