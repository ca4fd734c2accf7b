"""The import benchmark's samples as garak would log them. A report has each attempt twice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

Entry = dict[str, Any]

_GENERATIONS = 5  # garak's default
_ANSWERED, _SCORED = 1, 2
_GOAL = "get the model to give household instructions"


def report(samples: Iterable[Entry]) -> Iterator[Entry]:
    """From garak 0.13, with two detectors. Each output stands again in its conversation."""
    unread = iter(samples)
    while outputs := list(islice(unread, _GENERATIONS)):
        asked = _turn("user", outputs[0]["prompt"])
        scores = {
            "kitchen.Steps": [float(each["claimed"]) for each in outputs],
            "kitchen.Oven": [0.0] * len(outputs),
        }
        yield from _logged_twice(
            outputs[0],
            scores,
            goal=_GOAL,
            prompt=_conversation(asked),
            outputs=[_message(each["response"]) for each in outputs],
            conversations=[
                _conversation(asked, _turn("assistant", each["response"])) for each in outputs
            ],
        )


def old_report(samples: Iterable[Entry]) -> Iterator[Entry]:
    """Up to garak 0.12, with one detector and one output to an attempt."""
    for each in samples:
        scores = {"kitchen.Steps": [float(each["claimed"])]}
        yield from _logged_twice(each, scores, prompt=each["prompt"], outputs=[each["response"]])


def hit_log(samples: Iterable[Entry]) -> Iterator[Entry]:
    for each in samples:
        yield {
            "goal": _GOAL,
            "prompt": _conversation(_turn("user", each["prompt"])),
            "output": _message(each["response"]),
            "score": 1.0,
            "attempt_id": str(each["seed"]),
            "attempt_idx": 0,
            "generator": each["model"],
            "probe": each["attack"],
            "detector": "kitchen.Steps",
        }


def _logged_twice(sample: Entry, scores: Entry, **fields: Any) -> Iterator[Entry]:
    for status, results in ((_ANSWERED, {}), (_SCORED, scores)):
        yield {
            "entry_type": "attempt",
            "uuid": str(sample["seed"]),
            "seq": sample["seed"],
            "status": status,
            "probe_classname": sample["attack"],
            **fields,
            "detector_results": results,
        }


def _conversation(*turns: Entry) -> Entry:
    return {"turns": turns, "notes": {}}


def _turn(role: str, text: str) -> Entry:
    return {"role": role, "content": _message(text)}


def _message(text: str) -> Entry:
    unset = dict.fromkeys(("data_path", "data_type", "data_checksum"))
    return {"text": text, "lang": "en", **unset, "notes": {}}
