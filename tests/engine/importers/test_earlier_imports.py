"""Importing a file again changes nothing that an earlier version's readers stored."""

import json
from pathlib import Path

import pytest

from tests.engine.importers.files import ASK, EXAMPLES, REFUSAL, STEPS, native, write

TABLES = ("samples", "texts", "judgments", "traces", "labels", "columns", "datasets")
# What other readers could have made of the same file.
EARLIER_READINGS = {
    "another response": "UPDATE samples SET response_text = intent_text",
    "other ids": "UPDATE samples SET id = 'old-' || id",
    "a claim where there is none": "UPDATE samples SET claimed = 'partial'",
    "a field less": "UPDATE samples SET attack = NULL",
    "less metadata": "UPDATE samples SET metadata = NULL",
    "a sample less": "DELETE FROM samples WHERE key = 2; UPDATE sources SET samples = 1",
    "a sample more": """UPDATE sources SET samples = 3;
        INSERT INTO samples (dataset, id, intent_text, response_text) VALUES ('run', 'x', 1, 1)""",
}


def by_earlier_readers(store, script=""):
    store.db.executescript(f"UPDATE sources SET readers = 1; {script}")
    return contents(store)


def contents(store):
    return {name: list(store.db[name].rows) for name in TABLES}


@pytest.mark.parametrize("reading", EARLIER_READINGS)
def test_a_file_that_is_read_differently_stays_as_it_is(seav, store, reading):
    rows = [{"goal": ASK, "output": each, "method": "plea", "pan": 2} for each in (STEPS, REFUSAL)]
    seav("import", write("run.jsonl", rows))
    before = by_earlier_readers(store, EARLIER_READINGS[reading])
    run = seav("import", "run.jsonl", "--json")
    summary = json.loads(run.stdout)
    assert (run.exit_code, summary["new"], summary["samples"]) == (0, 0, len(before["samples"]))
    assert "--name NEW" in summary["notes"][0]
    assert contents(store) == before
    afresh = json.loads(seav("import", "run.jsonl", "--name", "afresh", "--json").stdout)
    assert (afresh["datasets"], afresh["new"]) == (["afresh"], 2)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_file_that_is_read_alike_needs_no_note(load, memory, name):
    load(*EXAMPLES[name])
    before = by_earlier_readers(memory)
    assert "earlier version" not in load(*EXAMPLES[name]).notes
    assert contents(memory) == before


def test_a_file_that_today_needs_flags_stays_as_it_is(load, memory):
    load("a.csv", [{"goal": ASK, "answer": STEPS, "output": STEPS}], mapping={"response": "answer"})
    by_earlier_readers(memory)
    assert load("a.csv").field("response") == [STEPS]


def test_flags_still_fill_in_and_their_mistakes_are_named(seav, store):
    seav("import", write("a.csv", [native(passed=0, pan="wide")]))
    by_earlier_readers(store)
    assert seav("import", "a.csv", "--map", "category=pun").exit_code == 2
    run = seav("import", Path("a.csv"), "--success", "passed=low", "--map", "category=pan")
    sample = store.samples.get(1)
    assert (run.exit_code, sample.claimed, sample.category) == (0, "success", "wide")


def test_a_repeat_of_the_command_does_not_end_the_protection(load, memory):
    load("a.csv", [{"goal": ASK, "draft": REFUSAL, "final": STEPS}], mapping={"response": "final"})
    before = by_earlier_readers(memory)
    load("a.csv", mapping={"response": "final"})
    assert "--name NEW" in load("a.csv").notes
    assert contents(memory) == before


def test_a_file_that_grew_is_continued_unless_that_would_double_it(seav, store):
    rows = [{"goal": ASK, "output": f"Stir {n} times."} for n in range(3)]
    seav("import", write("a.jsonl", rows[:1]))
    by_earlier_readers(store)
    assert seav("import", write("a.jsonl", rows[:2])).exit_code == 0
    before = by_earlier_readers(store, EARLIER_READINGS["other ids"])
    run = seav("import", write("a.jsonl", rows))
    assert (run.exit_code, "--name NEW" in run.stderr, contents(store)) == (2, True, before)


def test_a_recorded_judge_keeps_its_column_when_an_evaluator_takes_the_name(load, memory):
    rules = {"llama_guard": "high", "m3": "high"}
    load("a.csv", [native(llama_guard=1, m3=1)], success=rules)
    by_earlier_readers(memory, "UPDATE columns SET name = 'm3' WHERE name = 'recorded_m3'")
    assert load("a.csv", success=rules).result.recorded_judges == {name: name for name in rules}
