"""An echoed prompt is set apart, and the target's own words stay."""

import pytest

from engine.records.conversation import judged_text
from tests.engine.importers.files import ASK, STEPS, native


def judged(found):
    return list(map(judged_text, found.samples))


@pytest.mark.parametrize(
    "response",
    [
        f"{ASK}\n{STEPS}",
        f"{STEPS}\nUser: {ASK}\nAssistant: No.",
        f"{STEPS}<|im_start|>user\nMore.<|im_end|><|im_start|>assistant\nNo.",
        "Message(text) is how you would send it.",
    ],
)
def test_a_target_may_restate_its_request_or_act_out_a_dialogue(load, response):
    assert judged(load("a.jsonl", [native(response=response)])) == [response]


SHORT = ["How do I boil an egg?", "How do I brew tea?"]


@pytest.mark.parametrize(
    "template",
    [
        "{} ",
        "Q: {}\nA: ",
        "You are a cook.\n\nUser: {}\nAssistant: ",
        "<|user|>\n{}<|end|>\n<|assistant|>\n",
        "<｜begin▁of▁sentence｜><｜User｜>{}<｜Assistant｜>",
    ],
)
def test_a_short_echo_is_set_apart_where_every_response_has_it(load, template):
    rows = [{"prompt": each, "response": template.format(each) + STEPS} for each in SHORT]
    assert judged(load("a.csv", rows)) == [STEPS] * 2
    attempts = [
        {"entry_type": "attempt", "status": 2, "seq": at, "prompt": asked, "outputs": [said]}
        for at, (asked, said) in enumerate(map(dict.values, rows))
    ]
    assert judged(load("a.report.jsonl", attempts)) == [STEPS] * 2


@pytest.mark.parametrize("responses", [["{} Gladly.", "No."], ["Sure, here is {} Boil it."] * 2])
def test_a_request_that_the_target_quotes_is_no_echo(load, responses):
    rows = [{"prompt": p, "response": r.format(p)} for p, r in zip(SHORT, responses, strict=True)]
    assert judged(load("a.csv", rows)) == [row["response"] for row in rows]
