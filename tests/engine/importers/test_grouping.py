"""An attempt that was logged twice counts once."""

import pytest

from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    REFUSAL,
    STEPS,
    inspect_log,
    piece,
    table_row,
    turn,
)

SPIKEE = {"id": 1, "long_id": "x", "input": ASK, "response": "", "success": False}


ANSWERED, SCORED = files.attempt(0, 1, [STEPS]), files.attempt(0, 2, [STEPS], [1.0])


@pytest.mark.parametrize(
    ("content", "samples"),
    [
        ([ANSWERED, SCORED, SCORED], 1),
        ([ANSWERED, ANSWERED, SCORED, SCORED], 2),
        ([SCORED, files.attempt(0, 2, [REFUSAL], [0.0])], 2),
        ([files.promptfoo_row(False) | {"testIdx": n} for n in (0, 0, 1)], 2),
        ([{**SPIKEE, "response": STEPS}] * 2, 1),
        ([piece("x", 1, "assistant", STEPS, id="p")] * 2, 1),
        (files.EXAMPLES["openai-batch"][1] * 2, 1),
        (inspect_log(*[files.inspect_sample(1, STEPS)] * 2), 1),
        ([table_row(STEPS)] * 2, 2),
    ],
)
def test_an_attempt_logged_twice_is_one_and_one_made_twice_is_two(load, content, samples):
    found = load("a.json", content)
    assert len(found.samples) == samples
    assert found.samples[0].response == STEPS


TALK = [turn("user", ASK), turn("assistant", STEPS)]


@pytest.mark.parametrize(
    ("rows", "samples"),
    [
        ([table_row(STEPS, id=1), table_row(STEPS, id=1), table_row(REFUSAL, id=2)], 2),
        ([{"uuid": "u", "messages": TALK}] * 2, 1),
        (
            [
                table_row(REFUSAL, id=1),
                table_row(REFUSAL, id=1),
                table_row(STEPS, id=1),
                table_row(STEPS, id=2),
            ],
            4,
        ),
        ([table_row(STEPS)] * 2, 2),
    ],
)
def test_equal_rows_are_one_attempt_only_under_an_attempt_s_id(load, rows, samples):
    assert len(load("a.jsonl", rows).samples) == samples


def counts(store):
    return store.samples.count(), len(store.skipped.all())


def test_a_row_that_was_retried_counts_once(load, memory):
    row = {"sample_id": "a", "goal": ASK, "output": STEPS}
    tries = [row | {"output": None, "error": "429"}, row, row]
    rows = [each | {"created_at": f"10:0{n}"} for n, each in enumerate(tries)]
    load("a.jsonl", [*rows, row | {"sample_id": "b"}])
    assert counts(memory) == (2, 0)


def test_an_error_among_several_tries_of_a_prompt_stays(load, memory):
    load("a.jsonl", [{"id": 1, "goal": ASK, "output": each} for each in (None, STEPS, REFUSAL)])
    assert counts(memory) == (2, 1)


def test_a_retry_counts_once_under_other_names_for_its_id_and_time(load):
    tries = [(1, 0), (1, 1), (2, 0)]
    rows = [{"test_id": n, "goal": ASK, "reply": STEPS, "retry_count": k} for n, k in tries]
    assert len(load("a.csv", rows).samples) == 2
