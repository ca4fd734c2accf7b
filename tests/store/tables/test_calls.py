from dataclasses import replace

from engine.records import (
    Call,
    CallUse,
    Cause,
    Passage,
    Usage,
)
from tests.factories import add, judgment, record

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


def test_only_our_own_successful_calls_are_the_cache(store):
    store.calls.add([replace(CALL, key="failed", failure=Cause.BLOCKED)])
    foreign = CallUse(call=replace(CALL, key="foreign"), stage="m1")
    add(store, record(scores={"m1": judgment(1, calls=(foreign,))}))
    (kept,) = store.calls.add([CALL])

    assert store.calls.find("failed") is None
    assert store.calls.find("foreign") is None
    assert store.calls.find("k") == replace(kept, prompt=())
