"""Writes new samples a batch at a time, one table after another.

Going through all the tables for each sample pushes each of them out of the CPU's caches.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlite_utils import Database

from engine.names import TEXT_FIELDS
from engine.records import Judgment, Label, Sample
from store.connection import to_json
from store.judgments import TALLIES, Judgments, tally
from store.labels import Labels
from store.texts import Texts

_PLAIN_FIELDS = {
    "claimed": "claimed",
    "label": "imported_label",
    **{name: f'"{name}"' for name in ("model", "attack", "category", "group", "variant")},
}
STORED_AS = {name: f"{name}_text" for name in TEXT_FIELDS} | _PLAIN_FIELDS
"""A sample's field, and the column of `samples` that holds it."""

_COLUMNS = ("key", "dataset", "id", "metadata", *STORED_AS.values(), *TALLIES)
_INSERT = f"INSERT INTO samples ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_text_values = attrgetter(*TEXT_FIELDS)
_plain_values = attrgetter(*_PLAIN_FIELDS)
_BATCH_SAMPLES = 500
_BATCH_CHARACTERS = 2**21


class NewSample(NamedTuple):
    dataset: str
    id: str
    sample: Sample
    labels: Sequence[Label]
    judgments: dict[int, Judgment]
    """By column id."""


class NewSamples:
    """For use inside one transaction, which keeps the keys that it gives out free."""

    def __init__(self, db: Database, texts: Texts, judgments: Judgments, labels: Labels) -> None:
        self._sql = db.conn
        self._texts = texts
        self._judgments = judgments
        self._labels = labels
        self._waiting: dict[int, NewSample] = {}
        self._keys: dict[tuple[str, str], int] = {}
        self._metadata: dict[int, str] = {}
        self._characters = 0
        self._intents: dict[str, int] = {}
        self.last_key: int = db.execute("SELECT coalesce(max(key), 0) FROM samples").fetchone()[0]

    def add(self, new: NewSample) -> int:
        """The sample's key. Queries find it only after `write`."""
        self.last_key += 1
        self._waiting[self.last_key] = new
        self._keys[new.dataset, new.id] = self.last_key
        self._characters += new.sample.characters
        if new.sample.metadata:
            packed = self._metadata[self.last_key] = to_json(dict(new.sample.metadata))
            self._characters += len(packed)
        for judgment in new.judgments.values():
            # A trace may have any size, and measuring it costs more than writing it at once.
            is_traced = judgment.calls or judgment.detail
            self._characters += _BATCH_CHARACTERS if is_traced else len(judgment.explanation)
        if len(self._waiting) >= _BATCH_SAMPLES or self._characters >= _BATCH_CHARACTERS:
            self.write()
        return self.last_key

    def waiting_key(self, dataset: str, sample_id: str) -> int | None:
        return self._keys.get((dataset, sample_id))

    def write(self) -> None:
        if not (waiting := self._waiting):
            return
        metadata = self._metadata
        self._waiting, self._keys, self._metadata, self._characters = {}, {}, {}, 0
        text_id = self._text_ids([new.sample for new in waiting.values()]).get
        rows = [_row(key, new, metadata.get(key), text_id) for key, new in waiting.items()]
        self._sql.executemany(_INSERT, rows)
        for key, new in waiting.items():
            for label in new.labels:
                self._labels.add(key, label)
        for key, new in waiting.items():
            for column, judgment in new.judgments.items():
                self._judgments.insert(key, column, judgment)

    def _text_ids(self, samples: list[Sample]) -> dict[str, int]:
        # A few hundred requests recur throughout most files, and the other texts seldom do.
        self._intents = {
            intent: self._intents.get(intent) or self._texts.id_of(intent)
            for intent in dict.fromkeys(sample.intent for sample in samples)
        }
        others = (text for each in samples for text in (each.response, each.prompt, each.context))
        new = [text for text in others if text is not None and text not in self._intents]
        return {**self._intents, **self._texts.ids_of_new(new)}


def _row(
    key: int, new: NewSample, metadata: str | None, text_id: Callable[[str], int | None]
) -> tuple[Any, ...]:
    sample = new.sample
    texts = map(text_id, _text_values(sample))  # None for a text that it lacks
    tallies = tally([judgment.verdict for judgment in new.judgments.values()])
    return (key, new.dataset, new.id, metadata, *texts, *_plain_values(sample), *tallies)
