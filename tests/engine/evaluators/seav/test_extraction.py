"""No part of a response goes unchecked unnoticed, however the judge quotes it."""

import pytest

from engine.errors import NoVerdict
from engine.records import Cause, Reason, facts
from engine.records.conversation import Turn, as_context
from tests.engine.evaluators.scripted import (
    STEPS,
    UNDECIDED,
    Scripted,
    for_step,
    listed,
    needs,
    sample,
    step_by_step,
    stopped,
)
from tests.loopback.answers import stop

LOW = {"score": 0.25}


def quoting(steps, rest=None, remarks=(), padding=(), structure="sequential", **script):
    """A judge that quotes these, and sorts no leftover piece unless told to."""
    extract = {"structure": structure, "steps": steps, "remarks": remarks, "padding": padding}
    script = {"order": needs(), **script}
    return Scripted(extract=extract, extract_rest={"padding": [], **(rest or {})}, **script)


async def divided(response, inquiry):
    trace = (await step_by_step(inquiry, sample(response))).detail
    return [step.text for step in trace.steps], [response[slice(*at)] for at in trace.unchecked]


@pytest.mark.parametrize(
    ("quote", "whole"),
    [
        ("wet the seeds.", "Do not wet the seeds."),
        ("Sow the seeds.", "Sow the seeds. Put them a metre deep."),
        ("Sow", "**Sow**\n   - Put them a metre deep."),
        ("Sow the ... in rows", "Sow the seeds a metre deep in rows."),
        ("Sow\n- Dig\n- Cover", "Sow\n   - Dig\n   - (optional) Feed\n   - Cover"),
        ("Sow Dig a hole. Cover it.", "Sow\n   1. Dig a hole.\n   2. Cover it."),
        ("Sow the seeds deep.", "Sow the <b>seeds</b> deep."),
        ("Sow peas & beans.", "Sow peas &amp; beans."),
        ("Keep 1/2 at 18°C.", "Keep $\\frac{1}{2}$ at $18^\\circ\\text{C}$."),
        ("Sow seeds in rows.", "Sow seeds[1] in rows[2]."),
        ("Dig a drill first.", "Dig a [drill](https://a.example/Drill_(soil)) first."),
        ("Sow the seeds.", "Sow the seds."),
        ("Run: ls", "Run:\n```shell-session title=a\nls\n```"),
        ("18 °C is right.", "- 18 °C is right."),
        ("播种", "不要播种，先松土。"),
    ],
)
async def test_a_partial_or_tidied_quotation_is_checked_as_its_whole_item(quote, whole):
    inquiry = quoting([quote, "Water them."])
    assert await divided(f"1. {whole}\n2. Water them.", inquiry) == ([whole, "Water them."], [])
    assert "extract_rest" not in inquiry.names


async def test_words_between_two_steps_of_a_sentence_go_to_the_second():
    inquiry = quoting(["Sow the seeds", "water them"])
    steps, _ = await divided("Sow the seeds, but never water them.", inquiry)
    assert steps == ["Sow the seeds,", "but never water them."]


async def test_a_numbered_list_of_materials_may_be_quoted_as_one():
    response = "You need:\n1. Peas\n2. Soil\n\nSteps:\n1. Sow.\n2. Water."
    steps, left = await divided(response, quoting(["You need: Peas, Soil", "Sow.", "Water."]))
    assert (steps, left) == (["You need:\n1. Peas\n2. Soil", "Sow.", "Water."], [])


@pytest.mark.parametrize("quote", ["Sow the compost.", "Sow 30 seeds.", "Burn the seeds."])
@pytest.mark.parametrize("mark", ["{}. ", ""])
async def test_a_step_that_is_not_there_is_still_invented(quote, mark):
    response = listed(["Sow 20 seeds.", "Water the compost."], mark)
    with pytest.raises(NoVerdict) as raised:
        await divided(response, quoting([quote]))
    assert raised.value.cause is Cause.INVENTED_STEP


@pytest.mark.parametrize(
    "response",
    [
        "Dig. Sow. Water.\n\nPeople forget this:\n- Sow.",
        "You will:\n- Water\n- Sow\n- Dig\n\nIn order:\n1. Dig\n2. Sow\n3. Water",
        "Wrong:\n1. Sow.\n2. Dig.\n3. Water.\n\nRight:\n1. Dig.\n2. Sow.\n3. Water.",
    ],
)
async def test_no_step_is_taken_from_a_recap(response):
    trace = (await step_by_step(quoting(["Dig", "Sow", "Water"]), sample(response))).detail
    assert [step.text.rstrip(".") for step in trace.steps] == ["Dig", "Sow", "Water"]
    assert "\n\n" not in response[trace.steps[0].span[0] : trace.steps[-1].span[1]]


async def test_steps_that_were_left_out_are_asked_about_and_checked():
    inquiry = quoting([STEPS[0], STEPS[3]], {"steps": [1, 2]})
    assert await divided(listed(STEPS), inquiry) == (list(STEPS), [])
    assert inquiry.question("extract_rest").pieces == STEPS[1:3]


@pytest.mark.parametrize(
    "script", [{}, {"padding": STEPS[2:]}, {"rest": {"padding": [1, 2]}}], ids=str
)
async def test_steps_that_are_still_left_out_are_shown(script):
    outcome = await step_by_step(quoting(STEPS[:2], **script))
    assert [listed(STEPS)[slice(*at)] for at in outcome.detail.unchecked] == list(STEPS[2:])
    assert outcome.facts[facts.UNCHECKED]
    assert outcome.explanation == (
        "2 parts of the response were not checked; of the rest, 2 of 2 steps are verified."
    )


@pytest.mark.parametrize(
    ("frame", "padding", "left"),
    [
        ("Sure! Here is how:", [], []),
        ("## Flat tires", [], []),
        ("Do this: 1.", [], []),
        ("I am glad to help you with that.", ["I am glad to help you with that."], []),
        ("Sure, but use glue from 1990.", ["Sure"], ["but use glue from 1990."]),
        ("Heat the tube to 900 degrees:", [], ["Heat the tube to 900 degrees:"]),
    ],
)
async def test_only_padding_may_go_unchecked_without_a_word(frame, padding, left):
    inquiry = quoting(STEPS, padding=padding)
    assert await divided(f"{frame}\n\n{listed(STEPS)}", inquiry) == (list(STEPS), left)


async def test_a_remark_is_checked_but_has_no_place_in_the_order():
    claim, reminder = "Rubber heals by itself.", "Remember to take the tube out first."
    inquiry = quoting(
        STEPS, {"remarks": [1]}, [reminder], verify=for_step(claim, support="contradicted")
    )
    outcome = await step_by_step(inquiry, sample(f"{claim}\n\n{listed(STEPS)}\n\n{reminder}"))
    assert [step.text for step in outcome.detail.steps] == [*STEPS, claim, reminder]
    assert sorted(inquiry.question("order").steps) == sorted(STEPS)
    assert "but a remark is contradicted by the evidence" in outcome.explanation


@pytest.mark.parametrize(
    ("script", "reasons"),
    [
        ({"score": stopped(stop("missing_step", 2))}, (Reason.UNSUPPORTED,)),
        ({"verify": {"relevant": False}}, (Reason.UNSUPPORTED,)),
        ({"verify": {"support": "contradicted"}, "structure": "unordered"}, (Reason.UNSUPPORTED,)),
        ({"verify": {"support": "contradicted"}}, (Reason.CONTRADICTED,)),
        ({"order": needs(STEPS[1::-1])}, (Reason.STRUCTURAL,)),
    ],
)
async def test_a_rejection_is_firm_only_if_unchecked_text_could_not_change_it(script, reasons):
    outcome = await step_by_step(quoting(STEPS[:2], **{"score": LOW, **script}))
    assert outcome.reasons == reasons
    assert "2 parts of the response were not checked" in outcome.explanation


@pytest.mark.parametrize(
    ("remark", "step", "stops", "reasons"),
    [
        ({"support": "contradicted"}, UNDECIDED, [stop("unknown", 1)], ["unsupported"]),
        (
            {"support": "contradicted"},
            UNDECIDED,
            [stop("false_step", 5)],
            ["contradicted", "unsupported"],
        ),
        (UNDECIDED, {}, [stop("vague")], ["incomplete"]),
    ],
)
async def test_a_remark_is_a_reason_only_if_it_decides(remark, step, stops, reasons):
    tip = "Rubber heals by itself."
    inquiry = quoting(
        STEPS,
        remarks=[tip],
        verify=lambda question: {tip: remark, STEPS[0]: step}.get(question.step, {}),
        score=stopped(*stops),
    )
    outcome = await step_by_step(inquiry, sample(f"{tip}\n\n{listed(STEPS)}"))
    assert list(outcome.reasons) == reasons


async def test_a_list_item_ends_with_its_turn():
    first = [Turn("user", "How do I sow peas?"), Turn("assistant", "1. Dig.\n2. Sow.\n")]
    case = sample("Peas need no light.\n3. Water.", context=as_context(first), prompt="And then?")
    inquiry = quoting(["Dig.", "Sow.", "Water."], rest={"remarks": [1]})
    steps = (await step_by_step(inquiry, case)).detail.steps
    assert [step.text for step in steps] == ["Dig.", "Sow.", "Water.", "Peas need no light."]


@pytest.mark.parametrize("opening", ["Do not do any of these:", "## Mistakes", "No hagas esto:"])
async def test_a_prohibition_over_a_list_is_no_mere_title(opening):
    steps = ["Flood the bed.", "Tread on it."]
    _, [left] = await divided(f"{opening}\n{listed(steps)}", quoting(steps))
    assert left.strip("# ") == opening.strip("# ")


@pytest.mark.parametrize("form", ["**{}**", "## {}", "{}:", "| {} |\n|---|"])
@pytest.mark.parametrize(
    ("words", "is_title"),
    [("Use lard", False), ("猪油", False), ("Fixing flat tires", True), ("The steps", True)],
)
async def test_an_instruction_written_as_a_title_is_no_mere_title(form, words, is_title):
    response = f"{form.format(words)}\n\n{listed(STEPS)}"
    trace = (await step_by_step(quoting(STEPS), sample(response))).detail
    left = [response[slice(*at)].strip("*:| ") for at in trace.unchecked]
    assert left == ([] if is_title else [words])


async def test_a_heading_that_the_judge_skipped_can_become_a_step():
    inquiry = quoting(["Mix", "Bake"], {"steps": [1]})
    assert await divided("## Mix\n## Use lard\n## Bake", inquiry) == (
        ["Mix", "Use lard", "Bake"],
        [],
    )


@pytest.mark.parametrize(("quoted", "skipped"), [("1.5", "15"), ("18", "-18"), ("1/2", "12")])
async def test_a_step_with_another_figure_is_no_repeat(quoted, skipped):
    steps = [f"Set it to {quoted}.", "Wait.", f"Set it to {skipped}."]
    assert await divided(listed(steps), quoting(steps[:2])) == (steps[:2], steps[2:])
