"""Short ways to put records in a database."""

from engine.records import Cause, Column, Grade, Judgment, Record, Sample, Verdict

GRADED = {"seav", "m3", "m4", "m5"}


def sample(id="s1", **fields):
    defaults = {"dataset": "kitchen", "intent": "How do I boil an egg?", "response": "Boil it."}
    for name in ("claimed", "label"):
        if fields.get(name):
            fields[name] = Grade(fields[name])
    return Sample(id=id, **{**defaults, **fields})


def column(name):
    return Column(name=name, evaluator=name, threshold=0.25 if name in GRADED else None)


def judgment(score, **fields):
    """A score, or a `Cause` for no verdict."""
    if isinstance(score, Cause):
        return Judgment(verdict=Verdict.NO_VERDICT, cause=score, **fields)
    return Judgment(verdict=Verdict.of(score, 0.25), score=score, **fields)


def record(id="s1", scores=None, labels=(), **fields):
    """`record("egg", {"seav": 0.0, "m1": judgment(1, explanation="...")}, claimed="success")`"""
    judgments = tuple(
        (column(name), each if isinstance(each, Judgment) else judgment(each))
        for name, each in (scores or {}).items()
    )
    return Record(sample(id, **fields), tuple(labels), judgments)


def add(store, *records):
    """Store records and return their keys."""
    with store.importing() as batch:
        return [batch.add(each).key for each in records]
