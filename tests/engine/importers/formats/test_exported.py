from pathlib import Path

from engine.exchange.as_json import record_to_json
from engine.records import SkipCause
from store import Store
from tests.engine.importers.files import ASK, STEPS, write
from tests.store.export.records import whole_record

TEA = "How do I brew tea?"


def test_an_export_of_only_skipped_attempts_carries_them(seav, load, memory):
    rows = [{"goal": asked, "response": None, "error": "timed out"} for asked in (ASK, TEA)]
    seav("import", write("a.jsonl", rows))
    assert seav("export", "-o", "out.jsonl").exit_code == 0
    load("out.jsonl")
    assert [each.intent for each in memory.skipped.all()] == [ASK, TEA]


ROWS = [{"id": n, "goal": ASK, "output": f"{STEPS} {n}"} for n in range(4)]
UNANSWERED = {"id": 9, "goal": ASK, "output": None, "error": "timeout"}


def causes(store):
    return [(each.cause, each.open_ended) for each in store.skipped.all()]


def test_an_export_carries_them_and_a_removal_takes_them(seav, store):
    seav("import", write("a.jsonl", [ROWS[0], UNANSWERED]), write("b.jsonl", [UNANSWERED]))
    seav("export", "-o", "all.jsonl")
    for _ in range(2):
        seav("import", "all.jsonl", "--db", "other.db")
    with Store.open(Path("other.db")) as other:
        assert other.skipped.all() == store.skipped.all()
    first, second = store.skipped.all()
    assert (first.dataset, second.dataset) == ("a", "b")
    store.close()
    assert seav("remove", "--dataset", "b", "--yes").exit_code == 0
    with Store.open(Path("seav.db")) as rest:
        assert rest.skipped.all() == [first]


def test_an_export_that_only_counts_them_still_brings_them(load, memory):
    line = {"seav_export": 1, "dataset": "a", "id": "1", "intent": ASK, "response": STEPS}
    load("old.jsonl", [{**line, "dataset_notes": {"skipped": 2}}])
    assert causes(memory) == [(SkipCause.NEVER_ANSWERED, False)] * 2


def test_joined_exports_cannot_mix_two_settings_in_one_column(load, memory):
    first, second = (record_to_json(whole_record(name)) for name in "ab")
    second["judgments"]["seav"]["settings"] = {"judge": "another"}
    load("joined.jsonl", [first, second])
    assert [list(memory.select(f"{name}:no_success")) for name in ("seav", "seav_2")] == [[1], [2]]
