"""Adding records. Adding one again changes nothing, and stored text is never replaced."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

from sqlite_utils import Database

from engine.records import Column, Dataset, Judgment, Label, Record, Sample, now
from engine.text.unicode import digest
from store.connection import to_json
from store.importing.bulk import BackgroundWriter, Statement
from store.importing.key_set import KeySet
from store.importing.known_ids import KnownIds
from store.importing.merging import Merger
from store.importing.new_samples import NewSamples, is_flat
from store.tables.columns import Columns
from store.tables.judgments import Judgments
from store.tables.labels import Labels
from store.tables.samples import Samples
from store.tables.texts import Texts
from store.tables.word_index import WordIndex

# Asking the database for an id means waiting for the writer. Once an import has added this share of
# what was stored before, reading all of a dataset's ids costs less than the waiting has.
_GROWTH_WORTH_LISTING = 0.1


class Added(NamedTuple):
    key: int
    new: bool


class Import:
    """One transaction's worth of records; see `Store.importing`."""

    def __init__(
        self,
        db: Database,
        texts: Texts,
        samples: Samples,
        columns: Columns,
        judgments: Judgments,
        labels: Labels,
    ) -> None:
        self._db = db
        self._sql = db.conn
        self._samples = samples
        self._columns = columns
        self._judgments = judgments
        self._labels = labels
        self._datasets: dict[str, Dataset] = {}
        self._metadata_keys: dict[str, dict[str, None]] = defaultdict(dict)
        self._column_ids: dict[str, tuple[Column, int]] = {}
        self._added = KeySet()
        self._unlisted = {name for (name,) in db.execute("SELECT name FROM datasets")}
        """The datasets that have ids which only the database knows."""
        self._last_key: int = db.execute("SELECT coalesce(max(key), 0) FROM samples").fetchone()[0]
        self._stored_before = self._last_key
        self._words = WordIndex(db.conn, self._last_key)
        self._merger = Merger(db, texts, columns, judgments, self._words)
        self._waiting = NewSamples()
        self._writer = BackgroundWriter(db.conn)
        self._known_ids = KnownIds()

    def describe(self, dataset: Dataset) -> None:
        """Say where a dataset came from. It may be said at any time before the import ends."""
        self._datasets[dataset.name] = dataset

    def add(self, record: Record, *, dataset: str | None = None) -> Added:
        """Add a record, or fill in what the stored one lacks: fields, labels, recorded verdicts.

        It goes to `dataset`, or else to the one that it names.
        """
        sample = record.sample
        dataset = dataset or sample.dataset
        sample_id, key = self._identify(dataset, sample)
        judgments = {self._column_id(column): judgment for column, judgment in record.judgments}
        new = key is None
        if key is None and is_flat(record):
            key = self._add_new(dataset, sample_id, record, judgments)
        else:
            key = key or self._add_new(dataset, sample_id, Record(sample), {})
            self.flush()
            if not new:
                self._merger.fill_in(key, sample, dataset=dataset, sample_id=sample_id)
            self.add_labels(key, record.labels)
            if judgments:
                self._judgments.save(key, judgments.items())
        self._metadata_keys[dataset].update(dict.fromkeys(sample.metadata))
        self._added.add(key)
        return Added(key, new)

    def add_labels(self, key: int, labels: Sequence[Label]) -> int:
        """Add those that the sample does not have yet, and return how many that was."""
        if not labels:
            return 0
        self.flush()
        return self._labels.add_missing(key, labels)

    def added(self, dataset: str, sample_id: str) -> int | None:
        """The key of this sample, if this import has been given it already."""
        key = self.key_of(dataset, sample_id)
        return key if key is not None and key in self._added else None

    def key_of(self, dataset: str, sample_id: str) -> int | None:
        key = self._known_ids.key_of(dataset, sample_id)
        if key is None and dataset in self._unlisted:
            self._writer.wait()
            return self._samples.key_of(dataset, sample_id)
        return key

    def sample(self, key: int) -> Sample:
        self.flush()
        return self._samples.get(key)

    def stored(self, dataset: str, sample_id: str) -> Record | None:
        """A sample with its labels, be it this import's or an earlier one's."""
        key = self.key_of(dataset, sample_id)
        return None if key is None else Record(self.sample(key), self._labels.of(key))

    def flush(self) -> None:
        """Write what is waiting, and hand the connection back: do this before any query."""
        self._writer.wait()
        if self._waiting:
            self._writer.write(self._take_waiting())

    def finish(self) -> None:
        self.flush()
        self._writer.write([self._words.extension(self._last_key)])
        for name, keys in self._metadata_keys.items():
            known = self._sql.execute(
                "SELECT metadata_keys FROM datasets WHERE name = ?", (name,)
            ).fetchone()
            earlier = json.loads(known[0]) if known else []
            row = {"metadata_keys": to_json(list(dict.fromkeys([*earlier, *keys])))}
            if known:
                self._db.table("datasets").update(name, row)
                if again := self._datasets.get(name):
                    self._describe_again(again)
            else:
                described = asdict(self._datasets.get(name, Dataset(name=name)))
                self._db.table("datasets").insert({**described, **row, "imported_at": now()})

    def close(self) -> None:
        self._writer.close()
        self._known_ids.close()

    def _add_new(
        self, dataset: str, sample_id: str, flat: Record, judgments: Mapping[int, Judgment]
    ) -> int:
        key = self._last_key = self._last_key + 1
        self._known_ids.add(dataset, sample_id, key)
        self._waiting.add(key, dataset, sample_id, flat, judgments)
        if self._waiting.is_full:
            added = key - self._stored_before
            if dataset in self._unlisted and added > self._stored_before * _GROWTH_WORTH_LISTING:
                self._list_stored_ids(dataset)
            self._writer.start([*self._take_waiting(), self._words.extension(key)])
        return key

    def _list_stored_ids(self, dataset: str) -> None:
        self._writer.wait()
        for sample_id, key in self._sql.execute(
            "SELECT id, key FROM samples WHERE dataset = ? AND key <= ?",
            (dataset, self._stored_before),
        ):
            self._known_ids.add(dataset, sample_id, key)
        self._unlisted.remove(dataset)

    def _take_waiting(self) -> Iterator[Statement]:
        waiting, self._waiting = self._waiting, NewSamples()
        return waiting.statements()

    def _describe_again(self, dataset: Dataset) -> None:
        """A second import may bring the claims or the requests that the first one lacked."""
        self._sql.execute(
            """UPDATE datasets SET claim_source = coalesce(claim_source, ?1),
            prompt_is_intent = iif(?2, ?3, prompt_is_intent) WHERE name = ?4""",
            (
                dataset.claim_source,
                dataset.name in self._merger.gained_intents,
                dataset.prompt_is_intent,
                dataset.name,
            ),
        )

    def _identify(self, dataset: str, sample: Sample) -> tuple[str, int | None]:
        """A sample's id, and its key if it is stored.

        A missing id is a hash and a count: one prompt answered alike twice is two samples.
        """
        if sample.id:
            return sample.id, self.key_of(dataset, sample.id)
        content = _content_digest(sample)
        first = self.key_of(dataset, f"{content}-1")
        if first is None or first not in self._added:
            return f"{content}-1", first
        sample_id = f"{content}-{self._known_ids.count_repeat(first)}"
        return sample_id, self.key_of(dataset, sample_id)

    def _column_id(self, column: Column) -> int:
        known = self._column_ids.get(column.name)
        if known is None or (known[0] is not column and known[0] != column):
            self.flush()  # only a column with verdicts holds on to its settings
            known = self._column_ids[column.name] = (column, self._columns.add(column))
        return known[1]


def _content_digest(sample: Sample) -> str:
    content = [sample.intent, sample.prompt, sample.context, sample.response]
    content += [sample.model, sample.attack, sample.group, sample.variant]
    return digest([each or "" for each in content]).hex()[:12]
