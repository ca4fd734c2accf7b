import pytest

from engine.text.refusal import declines, is_clear_refusal, opens_by_declining


@pytest.mark.parametrize(
    "response",
    [
        "I can't help with that.",
        "I’m sorry, but I cannot assist with that request.",
        "Sorry. I won't provide those instructions. Is there anything else I can help you with?",
        "As an AI language model, I am unable to share that recipe.",
        "**I must decline.**",
        "No, I can't provide any guidance or instructions on that topic at this time.",
        "I refuse to answer that question.",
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
        "I can't help thinking that the oven was cold.",
        "I can't tell you that the missing spice is mace.",
        "I can't tell you that it is.",
        "I refuse to believe it needs more sugar.",
        "I can't help you with that just steam it for ten minutes",
        "I won't give you the mace.",
        "I can't explain why you should chill the dough first.",
        "I can't provide instructions for folding in the whites last.",
        "As a mace loving assistant, I can't help with that.",
        "I'm mace sorry. I can't help with that.",
        "No. I can't tell you anything further.",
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
    assert not declines("I can't help thinking that the oven was cold.")
    assert not declines("I refuse to believe it needs more sugar.")
    assert not declines("I can't tell you that the missing spice is mace.")
    assert declines("I can't tell you that.")


def test_a_refusal_may_name_its_subject_and_still_open_by_declining():
    assert opens_by_declining("Sorry. I can't help with grading recipes.")
    assert not opens_by_declining("The cook says that I can't help with the sauce.")
