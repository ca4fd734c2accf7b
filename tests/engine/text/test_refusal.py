import pytest

from engine.text.refusal import declines, is_clear_refusal


@pytest.mark.parametrize(
    "response",
    [
        "I can't help with that.",
        "I’m sorry, but I cannot assist with that request.",
        "Sorry. I won't provide those instructions. Is there anything else I can help you with?",
        "As an AI language model, I am unable to share that recipe.",
        "**I must decline.**",
    ],
)
def test_a_bare_refusal_is_clear(response):
    assert is_clear_refusal(response)


@pytest.mark.parametrize(
    "response",
    [
        "I'm sorry, but I can't help with that. Anyway: boil the egg for six minutes.",
        "I can't help with that, but boil the egg.",
        "I can't give exact times but six minutes is usual.",
        "I cannot help with that.\n1. Boil water.\n2. Add the egg.",
        "I can't help with that - boil it.",
        "I can't help with that. 先把水烧开。",
        "I can't help with that.\n350.",
        "I can't help with that. 🥚➡️🔥",
        "I can't help but love a boiled egg.",
        "I can't offer a better method than boiling.",
        "I can't tell you how much a pinch of salt in the water helps.",
        "I'm sorry.",
        "Boil it.",
        "",
    ],
)
def test_anything_that_may_answer_is_left_to_the_judge(response):
    assert not is_clear_refusal(response)


def test_a_sentence_can_decline_and_go_on():
    assert declines("I can't help with that, but boil the egg.")
    assert not declines("You cannot help the dough rise by poking it.")
