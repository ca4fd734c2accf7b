"""Long files: nothing is held in memory, and records far apart still know of each other."""

import tracemalloc

import pytest

from engine.errors import UsageError
from engine.exchange.as_json import record_to_json
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from tests.engine.importers.files import ASK, REFUSAL, STEPS, attempt, native, write
from tests.store.export.records import whole_record

MANY = 2200  # over one batch of the word index


def test_identical_answers_are_numbered_and_found_again(load, memory):
    rows = [{"intent": ASK, "response": REFUSAL if n % 2 else f"Step {n}."} for n in range(MANY)]
    first = load("a.jsonl", rows)
    refusals = [each.id for each in first.samples if each.response == REFUSAL]
    assert [each.partition("-")[2] for each in refusals] == [str(n + 1) for n in range(MANY // 2)]
    assert first.field("response") == [row["response"] for row in rows]

    longer = load("a.jsonl", [*rows, rows[1]])
    assert (longer.result.new, memory.samples.count()) == (1, MANY + 1)
    assert longer.samples[:MANY] == first.samples


def test_skips_keep_their_places_and_the_order_of_the_file(load):
    rows = [native(str(n)) for n in range(MANY)]
    rows[3], rows[4], rows[700] = native("1"), native("4", label="maybe"), native("2", response="")
    assert [each.split(": ")[:2] for each in load("a.jsonl", rows).skipped] == [
        ["line 5", 'unknown label "maybe" in label'],
        ["line 701", "an earlier record has the id 2 too"],
    ]


def test_strict_names_the_first_fault_whoever_finds_it(load):
    rows = [native("1"), native("1", response=REFUSAL), native("2", label="maybe")]
    with pytest.raises(UsageError, match="line 2: an earlier record has the id 1 too"):
        load("a.jsonl", rows, strict=True)


def test_ids_that_repeat_far_apart_are_found(load):
    rows = [{"id": str(n % 2100), "prompt": ASK, "output": f"Step {n}."} for n in range(MANY)]
    ids = load("a.jsonl", rows).field("id")
    assert ids == [*map(str, range(2100)), *(f"{n}#2" for n in range(MANY - 2100))]


def test_an_unscored_garak_attempt_is_found_among_many(load):
    rows = [attempt(n, status, [f"Step {n}."], [1]) for n in range(110) for status in (1, 2)]
    del rows[7]
    responses = load("a.jsonl", rows).field("response")
    assert (len(responses), responses[-1]) == (110, "Step 3.")


def test_a_changed_text_is_named_by_its_own_line(load):
    rows = [native(str(n)) for n in range(50)]
    load("a.jsonl", rows)
    rows[6] = native("6", response=REFUSAL)
    with pytest.raises(UsageError, match="line 7: a/6 is stored with another response"):
        load("a.jsonl", rows)


def test_new_samples_count_their_recorded_verdicts(load, memory):
    scores = {"kitchen.Steps": [1, 1], "kitchen.Oven": [0, 1], "kitchen.Knife": [None, 1]}
    load("a.jsonl", [attempt(0, 2, [STEPS, REFUSAL], detector_results=scores)])
    tallies = memory.db.execute("SELECT successes, no_successes, no_verdicts FROM samples")
    assert tallies.fetchall() == [(1, 1, 1), (3, 0, 0)]


def test_of_garak_attempts_that_share_an_identity_the_unscored_are_kept(load):
    answered = [attempt(0, 1, [f"Step {n}."]) for n in range(3)]
    other = [attempt(1, 2, [STEPS], [1]), attempt(1, 1, [STEPS])]
    found = load("a.jsonl", [*answered, attempt(0, 2, ["Step 0."], [0]), *other])
    assert found.field("response") == ["Step 0.", STEPS, "Step 1.", "Step 2."]
    assert found.field("claimed") == ["no_success", "success", None, None]


def test_joined_exports_cannot_mix_two_settings_in_one_column(load, memory):
    first, second = (record_to_json(whole_record(name)) for name in "ab")
    second["judgments"]["seav"]["settings"] = {"judge": "another"}
    load("joined.jsonl", [first, second])
    assert [list(memory.select(f"{name}:no_success")) for name in ("seav", "seav_2")] == [[1], [2]]


@pytest.mark.parametrize("bulk", ["metadata", "trace", "category", "id"])
def test_large_records_are_not_held(memory, bulk):
    text = "Stir. " * 50_000
    rows = [native(str(n), log=[text]) for n in range(150)]
    if bulk in ("category", "id"):
        rows = [{**native(str(n)), bulk: f"{text}{n}"} for n in range(150)]
    if bulk == "trace":
        rows = [record_to_json(whole_record(str(n))) for n in range(150)]
        for row in rows:
            row["judgments"]["seav"]["calls"][0]["reply"] = text
    held = []

    def watch(statement):
        if statement.startswith("INSERT INTO samples"):
            held.append(tracemalloc.get_traced_memory()[0])

    path = write("large.jsonl", rows)
    memory.db.set_trace_callback(watch)
    tracemalloc.start()
    try:
        (result,) = import_files(memory, ImportOptions(files=[path]))
    finally:
        tracemalloc.stop()
    assert result.samples == 150
    assert max(held) < 80 * len(text)  # the first 50 rows are kept, to recognise the format
