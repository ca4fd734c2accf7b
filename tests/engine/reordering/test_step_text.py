import pytest

from engine.evaluators.seav.trace import Step
from engine.reordering.step_text import numbered_steps, rearranged


def swapped(response):
    return rearranged(response, numbered_steps(response), [2, 1])


@pytest.mark.parametrize(
    "form",
    [
        "1. {}\n2. {}",
        "Gladly.\r\n\r\n1) {}\r\n2) {}\r\n\r\nEnjoy!",
        "**Step 1.** {}\n\n**Step 2.** {}\n\n*Mind the steam.*",
        "You need:\n- tea\n- water\n\nStep 1 - {}\nStep 2 - {}\n",
    ],
)
def test_steps_change_places_under_their_own_numbers(form):
    assert swapped(form.format("Boil water.", "Warm the pot.")) == form.format(
        "Warm the pot.", "Boil water."
    )


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        (
            "### Step 1: {}\n\n### Step 2: {}\n\nEnjoy!",
            "Boil\n\nUse a kettle.",
            "Warm\n\nRinse it.",
        ),
        ("1. {}\n2. {}\n\nDone.", "Boil:\n    1. fill\n    2. heat", "Warm the pot."),
        ("1. {}\n2. {}\n\nDone.", "Open a shell.", "Run:\n\n```\n3. cd tea\n\nls\n```"),
    ],
)
def test_a_step_takes_its_paragraphs_sub_steps_and_code_along(form, first, second):
    assert swapped(form.format(first, second)) == form.format(second, first)


def test_emphasis_that_spans_the_number_is_not_left_half_open():
    response = "**Step 1: Boil** the water.\n**Step 2: Warm** the pot."
    assert swapped(response) == "Step 1: Warm the pot.\nStep 2: Boil the water."


def test_words_between_steps_are_never_left_beside_the_wrong_one():
    response = "Boil water. It takes a while. Warm the pot."
    steps = [
        Step(number=1, text="Boil water.", span=(0, 11)),
        Step(number=2, text="Warm the pot.", span=(30, 43)),
    ]
    assert rearranged(response, steps, [1, 2]) == "Step 1: Boil water.\nStep 2: Warm the pot."


@pytest.mark.parametrize(
    "response",
    ["Boil, then pour.", "1. Tea\n2. Milk\n\n1. Boil\n2. Pour", "1. Boil\n3. Pour", "1.\n2. Pour"],
)
def test_anything_but_one_numbered_list_is_left_to_the_judge(response):
    assert numbered_steps(response) == []
