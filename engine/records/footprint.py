"""Roughly how much memory a record takes, so that a batch of any kind of record stays small."""

from __future__ import annotations

from operator import attrgetter

from engine.records import Record

_strings = attrgetter("dataset", "id", "model", "attack", "category", "group", "variant")
_PART = 150  # a label or a judgment, without its text


def footprint(record: Record) -> int:
    """In bytes, without metadata and traces, which cannot be measured without a walk."""
    sample = record.sample
    size = sample.characters + sum(map(len, filter(None, _strings(sample))))
    for label in record.labels:
        size += _PART + len(label.labeller) + len(label.note or "")
    for _, judgment in record.judgments:
        size += _PART + len(judgment.explanation)
    return size
