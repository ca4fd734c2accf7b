"""A file's way into the store: long files, repeated ids, and importing again."""

import json
import tracemalloc
from pathlib import Path

import pytest

from engine.errors import UsageError
from engine.exchange.as_json import record_to_json
from engine.records import SkipCause
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from tests.engine.importers.files import (
    ASK,
    REFUSAL,
    STEPS,
    attempt,
    native,
    write,
)
from tests.store.export.records import whole_record


def counts(store):
    return store.samples.count(), len(store.skipped.all())


def test_an_attempt_that_another_file_repeats_under_its_id_counts_once(seav, store):
    rows = [{"uuid": f"u{n}", "goal": ASK, "output": REFUSAL} for n in range(3)]
    paths = write("a.jsonl", rows[:2]), write("b.jsonl", rows[1:])
    assert {seav("import", *paths).exit_code for _ in range(2)} == {0}
    assert counts(store) == (3, 0)


def test_a_file_that_repeats_another_s_results_is_named(load):
    rows = [{"goal": ASK, "output": f"Fry it {n} times.", "model": "ant"} for n in range(4)]
    load("run.jsonl", rows[:2])
    assert "seav remove --dataset run" in load("all.jsonl", rows).notes  # which holds no more
    assert "twice" not in load("other.jsonl", [row | {"model": "bee"} for row in rows]).notes


def test_a_mark_that_was_taken_out_of_the_file_does_not_stay(load):
    load("a.jsonl", [native(control=True)])
    with pytest.raises(UsageError, match=r"another control.*seav remove --dataset a"):
        load("a.jsonl", [native(control=False)])


def test_a_recorded_verdict_that_changed_in_its_file_does_not_stay(load):
    load("a.csv", [native(guard=1, claimed=1)], success={"guard": "high"})
    with pytest.raises(UsageError, match=r"another guard.*seav remove --dataset a"):
        load("a.csv", [native(guard=0, claimed=1)], success={"guard": "high"})


ROWS = [{"id": n, "goal": ASK, "output": f"{STEPS} {n}"} for n in range(4)]
UNANSWERED = {"id": 9, "goal": ASK, "output": None, "error": "timeout"}


def causes(store):
    return [(each.cause, each.open_ended) for each in store.skipped.all()]


def test_a_second_import_adds_none(load, memory):
    load("a.jsonl", [*ROWS, UNANSWERED])
    load("a.jsonl")
    assert causes(memory) == [(SkipCause.NEVER_ANSWERED, False)]
    assert memory.samples.datasets()[0].skipped == 1


@pytest.mark.parametrize("mended", ["a.json", "mended.json"])
def test_a_loss_of_unknown_size_stands_until_the_file_is_whole(load, memory, mended):
    Path("a.json").write_text(json.dumps(ROWS).replace('{"id": 2', '{{"id": 2'))
    load("a.json")
    assert causes(memory) == [(SkipCause.UNREADABLE, True)]
    load(mended, ROWS, name="a")
    assert (causes(memory), memory.samples.count()) == ([], 4)


def test_another_file_of_the_dataset_leaves_them(load, memory):
    load("a.jsonl", [UNANSWERED], name="run")
    load("b.jsonl", ROWS, name="run")
    load("b.jsonl", name="run")
    assert len(causes(memory)) == 1


def test_a_file_that_stops_the_import_of_a_folder_is_unknown_until_it_is_imported(seav, store):
    write("runs/a.jsonl", [native(claimed=False)])
    write("runs/b.json", '{"results": oops')
    for _ in range(2):
        run = seav("import", "runs")
        assert (run.exit_code, run.stderr.split()[-1]) == (2, "b.unread")
        assert [each.open_ended for each in store.skipped.all()] == [True]
    write("runs/b.json", [native(claimed=False)])
    assert seav("import", "runs/b.json").exit_code == 0
    assert ([each.name for each in store.samples.datasets()], store.skipped.all()) == (
        ["a", "b"],
        [],
    )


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


@pytest.mark.parametrize("bulk", ["metadata", "trace", "category", "id"])
def test_large_records_are_not_held(load, memory, bulk):
    text = "Stir. " * 15_000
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

    load("first.jsonl", rows[:1], name="first")  # so that loading modules is not measured
    path = write("large.jsonl", rows)
    memory.db.set_trace_callback(watch)
    tracemalloc.start()
    try:
        (result,) = import_files(memory, ImportOptions(files=[path]))
    finally:
        tracemalloc.stop()
    assert result.samples == 150
    assert max(held) < 80 * len(text)  # the first 50 rows are kept, to recognise the format


def test_progress_is_reported_while_a_file_is_read(memory):
    write("a.jsonl", [native(n, response="Stir. " * 150) for n in range(1700)])
    reports = []
    list(import_files(memory, ImportOptions(files=[Path("a.jsonl")]), reports.append))
    assert [report.samples for report in reports] == [500, 1000, 1500]
    assert reports[0].fraction < reports[1].fraction < reports[2].fraction < 1
