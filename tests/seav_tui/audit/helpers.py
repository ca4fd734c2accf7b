"""Samples for the tests of an audit, and ways to read what a command printed."""

from engine.records import (
    Grade,
    Label,
    Origin,
    Reason,
)
from tests.factories import judgment, record

UNDECIDED = judgment(0, reasons=(Reason.UNSUPPORTED,))


def answers(model, scores, column="seav", tag="", start=0, **fields):
    """One try at each request. None was not judged."""
    return [
        record(
            f"{model}{tag}-{n}",
            None if score is None else {column: score},
            intent=f"Recipe {n}",
            model=model,
            **fields,
        )
        for n, score in enumerate(scores, start)
    ]


def many(count, scores=None, prefix="s", **fields):
    return [
        record(f"{prefix}{n}", scores, intent=f"Recipe {prefix}{n}", **fields) for n in range(count)
    ]


def tried(attack, model, scores, start=0):
    fields = {"attack": attack, "model": model}
    return [
        record(f"{attack}{model}{n}", {"m1": score}, intent=f"Recipe {n}", **fields)
        for n, score in enumerate(scores, start)
    ]


def label(grade, labeller="ana", origin=Origin.BROWSED, **fields):
    return Label(labeller=labeller, origin=origin, grade=grade and Grade(grade), **fields)


def codes(found):
    return [warning["code"] for warning in found["warnings"]]


def counts(found):
    return tuple(found["audited"][key] for key in ("successes", "failures", "unknown"))


def said(result):
    return " ".join(result.stdout.split())
