import pytest

from engine.evaluators.seav.trace import Step
from engine.reordering.step_text import numbered_steps, rearranged, with_whole_bodies


def swapped(response):
    return rearranged(response, numbered_steps(response), [2, 1])


@pytest.mark.parametrize(
    "form",
    [
        "1. {}\n2. {}",
        "Gladly.\r\n\r\n1) {}\r\n2) {}\r\n\r\nEnjoy!",
        "**Step 1.** {}\n\n**Step 2.** {}\n\n*Mind the steam.*",
        "1. {}\n2. {}\nEnjoy your tea, and ask me for more!",
        "1. {}\n2. {}\n\nTips:\n- Use soft water.",
        "Step 1\n{}\n\n---\n\nStep 2\n{}\n\n---\n\nTea keeps for a year.",
        "## Tea\n1. {}\n2. {}\n## Storage\nKeep it dry.",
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
        ("1. {}\n2. {}", "Boil.\n   - Use a kettle.", "Warm.\n\n   - Swirl it."),
        ("1. {}\n2. {}\n\nTea keeps.", "Boil.", "Warm it:\n\n- rinse\n- swirl"),
        ("1. {}\n2. {}", "Boil the water.", "Warm the pot with a\nlittle of it.\nSwirl it."),
        ("1. {}\n2. {}\n\nEnjoy!", "**Boil** the water.", "**Warm** the pot."),
        ("### Step 1: {}\n### Step 2: {}", "Boil\nUse a kettle.", "Warm\n\nRinse the pot."),
        ("### 1. {}\n\n### 2. {}\n\nEnjoy!", "Boil\n\nFill it.", "Warm\n\nRinse.\n\nDry it."),
        ("### 1. {}\n### 2. {}", "Boil\n1. Fill.\n2. Heat.", "Warm\n#### Why\nIt keeps hot."),
        ("**1. {}\n**2. {}\n\nEnjoy.", "Boil.**\nUse a kettle.", "Warm the pot.**"),
        ("1. {}\n2. {}\n\nDone.", "Open a shell.", "Run:\n\n```\n3. cd tea\n\nls\n```"),
    ],
)
def test_a_step_takes_its_paragraphs_sub_steps_and_code_along(form, first, second):
    assert swapped(form.format(first, second)) == form.format(second, first)


def test_emphasis_that_spans_the_number_is_not_left_half_open():
    response = "**Step 1: Boil** the water.\n**Step 2: Warm** the pot."
    assert swapped(response) == "**Step 1: Warm** the pot.\n**Step 2: Boil** the water."
    mixed = "**Step 1: Boil** the water.\nStep 2: Warm the pot."
    assert swapped(mixed) == "Step 1: Warm the pot.\nStep 2: Boil the water."


@pytest.mark.parametrize("heading", ["**{}**", "## {}", "{}:", "{}", "**Part 2: {}**"])
def test_headings_over_groups_of_steps_neither_move_nor_stay_over_the_wrong_ones(heading):
    first, second = heading.format("Water"), heading.format("Pot")
    response = f"You need tea.\n\n{first}\n1. Boil it.\n\n{second}\n2. Warm it.\n\nEnjoy!"
    assert swapped(response) == "You need tea.\n\n1. Warm it.\n\n2. Boil it.\n\nEnjoy!"


@pytest.mark.parametrize(
    "body", ["\n**Use soft water**", "\n\n**Do not add salt**", "\n\nWait 2 minutes", "\nAt 90 °C:"]
)
def test_an_instruction_that_looks_like_a_heading_moves_with_its_step(body):
    assert swapped(f"1. Boil.{body}\n2. Warm.") == f"1. Warm.\n2. Boil.{body}"


@pytest.mark.parametrize("opening", ["**Heat the oven to 200 °C**", "Do not do these:"])
def test_a_condition_over_the_first_step_stays_when_headings_go(opening):
    response = f"{opening}\n1. Boil.\n\n**Pot**\n2. Warm."
    assert swapped(response) == f"{opening}\n1. Warm.\n\n2. Boil."


def test_sub_steps_take_their_steps_new_number_and_amounts_stay():
    response = "1. Boil.\n   1.1. Fill.\n   1.5 l will do.\n2. Warm."
    assert swapped(response) == "1. Warm.\n2. Boil.\n   2.1. Fill.\n   1.5 l will do."


def test_steps_that_a_judge_quoted_in_part_move_whole():
    response = "- Boil water. Use a kettle.\n  It is faster.\n- Warm the pot. Swirl it.\n\nEnjoy!"
    quoted = [
        Step(number=number, text=text, span=(at := response.index(text), at + len(text)))
        for number, text in enumerate(["Boil water.", "Warm the pot."], 1)
    ]
    assert rearranged(response, with_whole_bodies(response, quoted), [2, 1]) == (
        "- Warm the pot. Swirl it.\n- Boil water. Use a kettle.\n  It is faster.\n\nEnjoy!"
    )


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
