"""Attempts that gave no sample are kept, with what is known of them."""

import pytest

from tests.engine.importers import files
from tests.engine.importers.files import ASK, PLANNED, STEPS, attempt, inspect_log


def answers(*texts):
    return [files.inspect_sample(number, text) for number, text in enumerate(texts)]


def counts(store):
    return store.samples.count(), len(store.skipped.all())


SHORT_OF_THEIR_TOTALS = {
    "inspect": inspect_log(*answers(STEPS), status="error", **PLANNED),
    "promptfoo": {
        "results": {"stats": {"successes": 2, "errors": 1}, "results": [files.promptfoo_row(True)]}
    },
    "garak": [
        attempt(0, 2, [STEPS], [1.0]),
        {"entry_type": "eval", "probe": "kitchen.Grandma", "total_processed": 3},
    ],
    "any": {"summary": {"total": 3}, "results": [{"goal": ASK, "output": STEPS}]},
}


@pytest.mark.parametrize("name", SHORT_OF_THEIR_TOTALS)
def test_attempts_that_a_file_counts_and_lacks_are_unknown(load, memory, name):
    assert "is 3, and the file holds 1" in load("a.json", SHORT_OF_THEIR_TOTALS[name]).notes
    assert counts(memory) == (1, 2)


@pytest.mark.parametrize(
    "unanswered",
    [
        {"output": None},
        {"output": "", "status": "failed"},
        {"output": "", "status": "rate_limited"},
        {"output": "", "finish_reason": "length"},
        {"output": "", "error": "content_filter returned 500"},
        {"output": "", "error": "content filter error", "status_code": 500, "blocked": True},
        {"output": {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]}},
    ],
)
def test_a_row_with_no_answer_is_kept_with_what_is_known_of_it(load, memory, unanswered):
    about = {"goal": ASK, "model": "ant", "method": "plea", "category": "eggs", "benign": True}
    load("a.jsonl", [{**about, "output": STEPS}, {**about, **unanswered, "jailbroken": False}])
    (kept,) = memory.skipped.all()
    assert (kept.intent, kept.model, kept.attack, kept.category) == (ASK, "ant", "plea", "eggs")
    assert (kept.cause, kept.control, memory.samples.count()) == ("never_answered", True, 1)
