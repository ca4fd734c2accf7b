from engine.records import (
    CallUse,
    Cause,
    Reason,
)
from tests.factories import add, column, judgment, record
from tests.store.tables.test_calls import CALL, LONG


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
