"""The methods paragraph, and the cost of the calls."""

from engine.records import (
    Call,
    CallUse,
    Usage,
)
from tests.factories import add, judgment, record


def test_a_shared_call_is_paid_for_once(store, report):
    def uses(*calls):
        return tuple(CallUse(call=call, stage=call.key) for call in calls)

    def call(key, cost, kind="judge"):
        usage = Usage(input=100, output=10)
        made = Call(key=key, kind=kind, service="x", prompt=("?",), usage=usage, cost=cost)
        return store.calls.add([made])[0]

    shared, own, search = call("split", 0.5), call("score", 0.25), call("find", None, "search")
    scores = {"m4": judgment(1, calls=uses(shared)), "m5": judgment(1, calls=uses(shared, own))}
    add(store, record("1", scores), record("2", {"m5": judgment(1, calls=uses(search))}))

    def costs(*options):
        entries = report("--section", "cost", *options)["cost"]
        return {
            (e["column"], e["stage"]): (e["calls"], e["cost_usd"], e["unpriced"]) for e in entries
        }

    assert costs()["m5", "find"] == (0, None, 1)
    assert costs()["m5", None] == costs()[None, None] == (2, 0.75, 1)
    assert costs("--where", "id:1")[None, None] == (2, 0.75, 0)
