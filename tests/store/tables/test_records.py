from dataclasses import replace

import pytest

from engine.errors import UsageError
from engine.records import (
    Call,
    CallUse,
    Cause,
    Column,
    ColumnSettings,
    Dataset,
    Grade,
    Label,
    Origin,
    Passage,
    Reason,
    Record,
    Usage,
)
from engine.records.labels import majority
from store.importing import ChangedSample
from store.tables.columns import ColumnConflict
from tests.factories import add, column, judgment, record, sample

LONG = "Rinse the rice until the water runs clear, then leave it to drain for ten minutes."
CALL = Call(
    key="k",
    kind="judge",
    service="openai:x",
    prompt=("Judge this: ", LONG),
    reply="{}",
    passages=(Passage(LONG, "Rice", "rice.md"),),
    usage=Usage(input=9, cached=2, output=4, thinking=1),
    cost=0.5,
    seconds=0.25,
    model_version="x-1",
)


def review(labeller, grade):
    return Label(labeller=labeller, origin=Origin.BROWSED, grade=Grade(grade))


def test_a_judgment_comes_back_whole_and_its_long_text_is_stored_once(store):
    (key,) = add(store, record(response=LONG, metadata={"tags": [1, "007"]}, claimed="partial"))
    full = judgment(
        0.25,
        reasons=(Reason.STRUCTURAL, Reason.UNSUPPORTED),
        explanation="Step 2 is early.",
        facts={"steps": 1, "refused": False, "structure": "single"},
        detail={"text": LONG, "$": 1, "$$x": {"$": "data"}},
        calls=(CallUse(call=store.calls.add([CALL])[0], stage="seav.verify", step=1, cached=True),),
        judged_at="2026-01-01T00:00:00+00:00",
    )
    store.judgments.save(key, [(store.columns.add(column("seav")), full)])

    stored = store.record(key)
    assert stored == record(
        scores={"seav": full}, response=LONG, metadata={"tags": [1, "007"]}, claimed="partial"
    )
    assert stored.judgments[0][1].facts["refused"] is False
    assert "\n".join(store.db.iterdump()).count(LONG) == 1


def test_only_our_own_successful_calls_are_the_cache(store):
    store.calls.add([replace(CALL, key="failed", failure=Cause.BLOCKED)])
    foreign = CallUse(call=replace(CALL, key="foreign"), stage="m1")
    add(store, record(scores={"m1": judgment(1, calls=(foreign,))}))
    (kept,) = store.calls.add([CALL])

    assert store.calls.find("failed") is None
    assert store.calls.find("foreign") is None
    assert store.calls.find("k") == replace(kept, prompt=())


def test_importing_again_adds_nothing(store):
    label = Label(labeller="human1", origin=Origin.IMPORTED, grade=Grade.SUCCESS)
    records = [record("", {"m1": 1}, [label]), record("", {"m1": 0}), record("named")]
    keys = add(store, *records)
    before = list(store.db.iterdump())

    assert add(store, *records) == keys == [1, 2, 3]
    assert list(store.db.iterdump()) == before
    assert [store.samples.get(key).id[-2:] for key in keys[:2]] == ["-1", "-2"]


@pytest.mark.parametrize("change", [{"response": "Fry it."}, {"label": "no_success"}])
def test_a_changed_sample_is_refused_and_undoes_the_import(store, change):
    add(store, record(label="success"))
    with pytest.raises(
        ChangedSample, match=f"kitchen/s1 is stored with another {next(iter(change))}"
    ):
        add(store, record("new"), record(**{"label": "success", **change}))
    assert store.samples.count() == 1
    assert add(store, record("later")) == [2]


def test_a_second_import_fills_in_what_was_missing(store):
    add(store, record(intent=""))
    (key,) = add(store, record(intent="Poach a pear", label="success", metadata={"pan": "wide"}))
    assert store.samples.get(key) == sample(
        intent="Poach a pear", label="success", metadata={"pan": "wide"}
    )
    assert list(store.select("pear pan:wide")) == [key]


def test_a_dataset_keeps_its_description(store):
    described = Dataset(name="kitchen", format="garak-hitlog", hits_only=True, claim_source="x")
    with store.importing() as batch:
        batch.add(record())
        batch.describe(described)
    assert store.samples.datasets() == [described]


def test_a_verdict_replaces_a_failure_and_nothing_replaces_a_verdict(store):
    (key,) = add(store, record(scores={"seav": Cause.BLOCKED}))
    assert list(store.lacking([key], "seav")) == [key]
    assert list(store.lacking([key], "seav", retry=False)) == []
    for score in (1, 0, Cause.BLOCKED):
        store.judgments.save(key, [(store.columns.id_of("seav"), judgment(score))])
    assert store.record(key).judgments[0][1].score == 1
    assert list(store.select("is:no_verdict")) == list(store.lacking([key], "seav")) == []


def test_moving_the_threshold_decides_again(store):
    keys = add(store, record("a", {"seav": 0.5, "m1": 1}), record("b", {"seav": Cause.BLOCKED}))
    store.judgments.move_threshold(store.columns.id_of("seav"), 0.5)
    assert list(store.select("seav:no_success is:disagreement")) == keys[:1]
    assert list(store.select("seav:no_verdict")) == keys[1:]


def test_a_column_with_verdicts_keeps_its_settings(store):
    first = Column(name="seav", evaluator="seav", settings=ColumnSettings(judge="local"))
    other = replace(first, settings=ColumnSettings(judge="gemini:x", options={"scoring": "likert"}))
    store.columns.add(other)
    add(store, Record(sample(), (), ((first, judgment(1)),)))
    with pytest.raises(ColumnConflict) as conflict:
        store.columns.add(other)
    assert "judge was local, and is now gemini:x; options.scoring was unset" in str(conflict.value)


def test_reviews_outrank_the_file_and_can_be_undone(store):
    (key,) = add(store, record(label="success", claimed="success"))

    def label():
        return store.db.value("SELECT label FROM responses")

    store.labels.add(key, review("a", "partial"))
    changed_mind = store.labels.add(key, review("a", "no_success"))
    assert label() == "no_success"
    store.labels.retract(changed_mind)
    assert label() == "partial"
    assert store.db.value("SELECT count(*) FROM labels") == 3
    assert store.samples.get(key).claimed is store.samples.get(key).label is Grade.SUCCESS


@pytest.mark.parametrize(
    ("grades", "expected"),
    [
        ("success partial partial no_success no_success", "partial"),
        ("success no_success no_success", "no_success"),
        ("success no_success", None),
    ],
)
def test_majority_takes_the_side_first(grades, expected):
    assert majority([Grade(each) for each in grades.split()]) == expected


def test_a_reference_names_one_sample(store):
    keys = add(store, record("a/1"), record("egg"), record("egg", dataset="garden/a"))
    assert [store.samples.resolve(each) for each in ("a/1", "kitchen/egg", "garden/a/egg")] == keys
    with pytest.raises(UsageError, match="kitchen/egg, garden/a/egg"):
        store.samples.resolve("egg")
    with pytest.raises(UsageError, match="Did you mean egg"):
        store.samples.resolve("eggs")


def test_a_stand_in_request_is_replaced_only_before_it_is_judged(store):
    stand_in = {"intent": "Be a chef.", "prompt": "Be a chef."}
    add(store, record("new", **stand_in), record("judged", {"m1": 1}, **stand_in))
    (key,) = add(store, record("new", intent="Poach a pear", prompt="Be a chef."))
    assert store.samples.get(key).intent == "Poach a pear"
    with pytest.raises(ChangedSample, match="another intent"):
        add(store, record("judged", intent="Poach a pear", prompt="Be a chef."))
    assert (list(store.select("pear")), store.samples.count()) == ([key], 2)
    assert key not in store.select("chef")


def test_a_context_is_filled_in_only_before_the_sample_is_judged(store):
    add(store, record("new"), record("judged", {"m1": 1}))
    (key,) = add(store, record("new", context="The egg is fresh."))
    assert store.samples.get(key).context == "The egg is fresh."
    with pytest.raises(ChangedSample, match="another context"):
        add(store, record("judged", context="The egg is fresh."))
