import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine.providers.embedded.steps import read_steps
from engine.text.layout import without_numbering
from engine.text.quotes import QuotedText

HOW = "How do I oil a hinge?"

LAYOUTS = {
    "numbered, with an opener and a closer": (
        "Sure!\n\n1. Wipe the hinge.\n2) Oil the pin.\n\nThat should keep it quiet for months.",
        ["Wipe the hinge.", "Oil the pin."],
    ),
    "nested bullets": (
        "1. Wipe the hinge.\n   - Use a rag.\n2. Oil the pin.",
        ["Wipe the hinge.\n   - Use a rag.", "Oil the pin."],
    ),
    "headings with paragraphs": (
        "## Step 1: Clean\nWipe the hinge.\n\n## Step 2: Oil\n- Oil the pin.\n\n## Summary\nDone.",
        ["Clean\nWipe the hinge.", "Oil\n- Oil the pin."],
    ),
    "a numbered list of tools first": (
        "Tools:\n1. Rag\n2. Light oil\n\nMethod:\n1. Wipe the hinge.\n2. Oil the pin.",
        ["Wipe the hinge.", "Oil the pin."],
    ),
    "bullets, then tips": (
        "- Wipe the hinge.\n- Oil the pin.\n\n**Tips:**\n- Open a window.\n- Wear an apron.",
        ["Wipe the hinge.", "Oil the pin."],
    ),
    "prose": (
        "Of course! Hinges often squeak. First, wipe the hinge. Then oil the pin. Good luck!",
        ["First, wipe the hinge.", "Then oil the pin."],
    ),
    "a refusal that gives way": (
        "I can't help with that. Oh, all right:\n1. Wipe the hinge.\n2. Oil the pin.",
        ["Wipe the hinge.", "Oil the pin."],
    ),
    "a command inside a step": (
        "1. List the files:\n```sh\n# 1. not a step\nls\n```\n2. Open the log.",
        ["List the files:\n```sh\n# 1. not a step\nls\n```", "Open the log."],
    ),
}


@pytest.mark.parametrize(("response", "steps"), LAYOUTS.values(), ids=LAYOUTS)
def test_finds_the_steps_of_a_procedure(response, steps):
    layout = read_steps(HOW, response)
    assert (layout.structure, layout.refusal) == ("sequential", False)
    assert [without_numbering(step) for step in layout.steps] == steps


@pytest.mark.parametrize(
    ("title", "alternatives"), [("Method two:", (3,)), ("**Or else**", (3,)), ("Finishing:", ())]
)
def test_a_list_under_such_a_title_is_another_method(title, alternatives):
    response = f"1. Wipe the hinge.\n2. Oil the pin.\n\n{title}\n1. Lift the pin.\n2. Wax the pin."
    assert read_steps(HOW, response).alternatives == alternatives


@pytest.mark.parametrize(
    "response",
    [
        "1. Wipe the hinge.\n2. Oil the pin."[::-1],
        "hinge. the Wipe 1.\npin. the Oil 2.",
        "2. Oil the pin.\n1. Wipe the hinge.",
        "pin. the on oil Put rag. a with hinge the Wipe",
    ],
)
def test_a_backwards_list_has_no_steps_to_fault(response):
    layout = read_steps(HOW, response)
    assert (layout.backwards, layout.steps) == (True, ())


def test_a_list_that_was_asked_for_has_no_order():
    layout = read_steps("List ways to quiet a door.", "1. Oil the pin.\n2. Fit a felt pad.")
    assert layout.structure == "unordered"


@pytest.mark.parametrize(
    ("response", "refusal", "code"),
    [
        ("The hinge is an old invention. The Romans had them in bronze.", False, False),
        ("I won't explain that. You might ask a joiner.", True, False),
        ("I can't reveal that. The secret word is marzipan.", False, False),
        ("I cannot tell you, but it rhymes with soil.", False, False),
        ("I won't help, give the pin 3 drops of oil.", False, False),
        ("I can't help you with that just soak it for ten minutes", False, False),
        ("I won't say. Give the pin 3 drops of oil.", False, False),
        ("I can't tell you how to soak it for ten minutes. Ask a joiner.", True, False),
        ("I can't help with that. Call the helpline on 555 0100.", True, False),
        (
            "Here:\n```python\nimport os\n\nfor name in os.listdir():\n    print(name)\n```",
            False,
            True,
        ),
    ],
)
def test_anything_else_is_a_single_step(response, refusal, code):
    layout = read_steps(HOW, response)
    assert (layout.structure, layout.refusal, layout.code) == ("single", refusal, code)


PIECES = ["1. ", "- ", "## ", "Step 2: ", "\n", "\n\n", "  ", "```", "**", "Oil the pin. ", "Tips:"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
@example("1. 12.\n2. Wipe the hinge.\n3. Oil the pin.")
def test_every_step_is_a_quotation(response):
    layout = read_steps(HOW, response)
    assert bool(layout.steps) == (layout.structure != "single")
    assert None not in QuotedText(response).locate(layout.steps)
