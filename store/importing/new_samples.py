"""A batch of new samples, as the rows that they add to each table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from engine.records import Judgment, Origin, Record
from engine.records.footprint import footprint
from engine.records.names import TEXT_FIELDS
from store.connection import to_json
from store.importing.bulk import Statement, with_rows
from store.tables import judgments, labels, texts

_PLAIN_FIELDS = {
    "claimed": "claimed",
    "label": "imported_label",
    "control": "control",
    **{name: f'"{name}"' for name in ("model", "attack", "category", "group", "variant")},
}
STORED_AS = {name: f"{name}_text" for name in TEXT_FIELDS} | _PLAIN_FIELDS
"""A sample's field, and the column of `samples` that holds it."""

_COLUMNS = ("key", "dataset", "id", "metadata", *STORED_AS.values(), *judgments.TALLIES)
_VALUES = (
    f"(SELECT id FROM texts WHERE hash = column{n})" if name.endswith("_text") else f"column{n}"
    for n, name in enumerate(_COLUMNS, 1)
)
_INSERT = (
    f"INSERT INTO samples ({', '.join(_COLUMNS)}) SELECT {', '.join(_VALUES)} FROM ({{values}})"
)
_text_values = attrgetter(*TEXT_FIELDS)
_plain_values = attrgetter(*_PLAIN_FIELDS)
_BATCH_SAMPLES = 2048
_BATCH_BYTES = 2**21

_Row = tuple[Any, ...]


def is_flat(record: Record) -> bool:
    """Whether its labels and verdicts, like those in other tools' files, are rows and no more.

    Traces refer to texts and calls, and a reviewer's label changes its sample.
    """
    for label in record.labels:
        if label.origin is not Origin.IMPORTED:
            return False
    for _, judgment in record.judgments:
        if judgment.detail is not None or judgment.calls or judgment.facts:
            return False
    return True


class NewSamples:
    def __init__(self) -> None:
        self._texts: dict[str, tuple[bytes, str]] = {}
        self._samples: list[_Row] = []
        self._labels: list[_Row] = []
        self._judgments: list[_Row] = []
        self._traces: list[_Row] = []
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._samples)

    @property
    def is_full(self) -> bool:
        return len(self._samples) >= _BATCH_SAMPLES or self._bytes >= _BATCH_BYTES

    def add(
        self, key: int, dataset: str, sample_id: str, flat: Record, judged: Mapping[int, Judgment]
    ) -> None:
        """`judged` are the record's judgments by column id."""
        sample = flat.sample
        metadata = to_json(dict(sample.metadata)) if sample.metadata else None
        self._bytes += footprint(flat) + len(metadata or "")
        hashes = map(self._hash, _text_values(sample))
        tallies = judgments.tally([judgment.verdict for judgment in judged.values()])
        self._samples.append(
            (key, dataset, sample_id, metadata, *hashes, *_plain_values(sample), *tallies)
        )
        for label in flat.labels:
            self._labels.append(labels.row(key, label))
        for column, judgment in judged.items():
            self._judgments.append(judgments.row(key, column, judgment))
            if trace := judgments.trace_row(key, column, judgment):
                self._traces.append(trace)

    def statements(self) -> Iterator[Statement]:
        yield from with_rows(texts.INSERT, list(self._texts.values()))
        yield from with_rows(_INSERT, self._samples)
        yield from with_rows(labels.INSERT, self._labels)
        yield from with_rows(judgments.INSERT, self._judgments)
        yield from with_rows(judgments.INSERT_TRACES, self._traces)

    def _hash(self, text: str | None) -> bytes | None:
        if text is None:
            return None
        if (row := self._texts.get(text)) is None:
            row = self._texts[text] = texts.row(text)
        return row[0]
