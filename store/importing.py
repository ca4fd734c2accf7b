"""Adding records in one transaction. Adding one again changes nothing, and stored text stays."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from engine.errors import UsageError
from engine.records import Dataset, Label, Record, Sample, Skipped, now
from engine.records.names import SAMPLE_FIELDS, TEXT_FIELDS
from engine.text.unicode import digest
from store.connection import Connection, placeholders, to_json
from store.incoming_columns import IncomingColumns
from store.tables.columns import Columns
from store.tables.draws import Draws
from store.tables.judgments import Judgments
from store.tables.labels import Labels
from store.tables.samples import Samples
from store.tables.skipped import SkippedAttempts
from store.tables.texts import index_words, reindex_request, stored_text, text_id

# Each batch of samples adds a segment to the word index, and every search reads every segment.
_INDEX_BATCH = 2048
_COUNTED_IN_RATES = ("claimed", "label", "control")

# For each field of a sample, the field of the table `samples` that holds it.
_STORED_AS = {name: f'"{name}"' for name in SAMPLE_FIELDS if name not in ("dataset", "id")}
_STORED_AS |= {name: f"{name}_text" for name in TEXT_FIELDS} | {"label": "imported_label"}
_FIELDS = ", ".join(["metadata", *_STORED_AS.values()])
_VALUES = placeholders(1 + len(_STORED_AS))

_ADD_DATASET = """INSERT INTO datasets
    VALUES (:name, :format, :claim_source, :prompt_is_intent, :hits_only, :metadata_keys, :now)
    ON CONFLICT DO UPDATE SET  -- this import may bring the claims or requests that the first lacked
        claim_source = iif(claim_source != '', claim_source, :claim_source),
        prompt_is_intent = iif(:gained_requests, :prompt_is_intent, prompt_is_intent),
        metadata_keys = :metadata_keys"""
# Earlier imports' skipped attempts from the same bytes, or from an earlier version of the file.
# A file that holds every sample of the dataset is a later version of those that brought them.
_DELETE_SUPERSEDED = """DELETE FROM skipped WHERE dataset = :dataset AND key <= :last_skipped
    AND (source = :digest OR source IN (
        SELECT digest FROM sources WHERE dataset = :dataset
        AND (path = :path AND path != '' OR run = :run AND run != ''
            OR :holds_all AND samples > 0)))"""
# Earlier imports' skipped attempts for which this import has brought a sample.
_DELETE_ANSWERED = """DELETE FROM skipped WHERE dataset = :dataset AND key <= :last_skipped
    AND EXISTS (SELECT 1 FROM samples
        WHERE dataset = :dataset AND id = skipped.id AND model IS coalesce(skipped.model, model)
        AND key > :last_sample)"""


class Added(NamedTuple):
    """A sample's key, and whether the database lacked it."""

    key: int
    new: bool


class ChangedSample(UsageError):
    """The id is taken by a sample with other content. The record was not added."""


class Import:
    """Takes the records of one transaction; see `Store.importing`."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.columns = IncomingColumns(Columns(db))
        self.key_of = Samples(db).key_of
        self._source = {"path": "", "digest": "", "run": ""}
        self._revised = False
        # Whatever has a key above these two was added by this import.
        self._last_sample: int = db.value("SELECT coalesce(max(key), 0) FROM samples")
        self._last_skipped = db.value("SELECT coalesce(max(key), 0) FROM skipped")
        self._last_indexed = self._last_sample
        self._given_again = bytearray(self._last_sample + 1)
        """By key, 1 for each earlier sample that this import was given too."""
        self._copies: dict[int, int] = {}
        """By the key of the first, how many samples without an id have had the same content."""
        self._datasets: dict[str, Dataset] = {}
        self._metadata_keys: dict[str, dict[str, None]] = defaultdict(dict)
        self._gained_requests: set[str] = set()
        """The datasets in which a stored sample was given its plain request."""

    def set_source(self, path: str, digest: str, run: str = "", *, revised: bool = False) -> None:
        """Name the file, so that its skipped attempts replace those of its earlier imports.

        A `revised` file has changed since then, so what it no longer says of a sample is a change.
        """
        self._source = {"path": path, "digest": digest, "run": run}
        self._revised = revised

    def describe(self, dataset: Dataset) -> None:
        """Say where a dataset came from. It may be said at any time before the import ends."""
        self._datasets[dataset.name] = dataset

    def skip(self, attempt: Skipped, digest: str | None = None) -> None:
        """Add an attempt that gave no sample. `digest` names a file other than `set_source`'s."""
        SkippedAttempts(self._db).add(attempt, self._source["digest"] if digest is None else digest)
        self._metadata_keys[attempt.dataset].update(dict.fromkeys(attempt.metadata))

    def add(self, record: Record, *, dataset: str | None = None) -> Added:
        """Add a record, or fill in what the stored one lacks: fields, labels, recorded verdicts.

        It goes to `dataset`, or else to the one that it names. Raises `ChangedSample`.
        """
        sample = record.sample
        dataset = dataset or sample.dataset
        sample_id = sample.id or self._make_id(dataset, sample)
        if key := self.key_of(dataset, sample_id):
            added = Added(key, new=False)
            if changed := self._fill_in(key, sample, dataset) or self._changed_judge(key, record):
                raise ChangedSample(f"{dataset}/{sample_id} is stored with another {changed}.")
            if key <= self._last_sample:
                self._given_again[key] = 1
        else:
            added = Added(self._insert(sample, dataset, sample_id), new=True)
        if record.judgments:
            Judgments(self._db).save(added.key, self.columns.judgments(record.judgments))
        if record.labels:
            Labels(self._db).add_missing(added.key, map(self._with_column_here, record.labels))
        Draws(self._db).add_memberships(added.key, record.draws)
        self._metadata_keys[dataset].update(dict.fromkeys(sample.metadata))
        return added

    def given_key(self, dataset: str, sample_id: str) -> int | None:
        """The key of this sample, if this import has been given it already."""
        key = self.key_of(dataset, sample_id)
        return key if key and self._was_given(key) else None

    def finish(self) -> None:
        """Index the new samples and store their datasets. `Store.importing` calls this."""
        index_words(self._db, after=self._last_indexed)
        for name in self._metadata_keys:
            self._write_dataset(name)
            self._drop_earlier_skipped(name)

    def _was_given(self, key: int) -> bool:
        return key > self._last_sample or bool(self._given_again[key])

    def _make_id(self, dataset: str, sample: Sample) -> str:
        """A hash of the content and a count: one prompt answered alike twice is two samples."""
        content = [sample.intent, sample.prompt, sample.context, sample.response]
        content += [sample.model, sample.attack, sample.group, sample.variant]
        stem = digest([each or "" for each in content]).hex()[:12]
        if not (first := self.given_key(dataset, f"{stem}-1")):
            return f"{stem}-1"
        self._copies.setdefault(first, 2)
        while self.given_key(dataset, f"{stem}-{self._copies[first]}"):
            self._copies[first] += 1
        return f"{stem}-{self._copies[first]}"

    def _with_column_here(self, label: Label) -> Label:
        if not label.column:
            return label
        return replace(label, column=self.columns.name_here(label.column))

    def _as_stored(self, sample: Sample) -> dict[str, Any]:
        """The sample's fields in the order of `_STORED_AS`, with each text as its id."""
        fields = {name: getattr(sample, name) for name in _STORED_AS}
        for name in TEXT_FIELDS:
            if fields[name] is not None:
                fields[name] = text_id(self._db, fields[name])
        return fields

    def _insert(self, sample: Sample, dataset: str, sample_id: str) -> int:
        metadata = to_json(dict(sample.metadata)) if sample.metadata else None
        inserted = self._db.execute(
            f"INSERT INTO samples (dataset, id, {_FIELDS}) VALUES (?, ?, {_VALUES})",
            (dataset, sample_id, metadata, *self._as_stored(sample).values()),
        )
        key = inserted.lastrowid or 0
        if key - self._last_indexed >= _INDEX_BATCH:
            index_words(self._db, after=self._last_indexed)
            self._last_indexed = key
        return key

    def _fill_in(self, key: int, sample: Sample, dataset: str) -> str | None:
        """Give the stored sample the fields that it lacks. If any conflict, name those instead."""
        given = self._as_stored(sample)
        row = self._db.execute(f"SELECT {_FIELDS} FROM samples WHERE key = ?", [key])
        metadata_json, *values = row.fetchone()
        old = dict(zip(_STORED_AS, values, strict=True))
        kept = {field: value for field, value in old.items() if value}
        is_other_request = sample.intent and given["intent"] != old["intent"]
        gains_request = is_other_request and self._lacks_request(key, old)
        if gains_request:
            del kept["intent"]
        elif not sample.intent or given["intent"] == given["prompt"]:
            given["intent"] = None  # the file names no request, so it cannot conflict

        changed = [field for field, was in kept.items() if given[field] and given[field] != was]
        if self._revised:
            changed += [field for field in _COUNTED_IN_RATES if old[field] and not given[field]]
        # Evaluators read the context, so their verdicts would be on a text that is not shown.
        if sample.context and not old["context"] and not gains_request and self._is_judged(key):
            changed.append("context")
        if changed:
            return " and ".join(changed)

        filled = given | kept
        metadata = json.loads(metadata_json or "{}")
        if self._revised:
            merged = {**metadata, **sample.metadata}
        else:
            merged = {**sample.metadata, **metadata}
        if filled != old or merged != metadata:
            self._db.execute(
                f"UPDATE samples SET ({_FIELDS}) = ({_VALUES}) WHERE key = ?",
                (to_json(merged) if merged else None, *filled.values(), key),
            )
        if gains_request:
            self._gained_requests.add(dataset)
            if key <= self._last_indexed:
                reindex_request(self._db, key, stored_text(self._db, old["intent"]))
        return None

    def _lacks_request(self, key: int, stored: dict[str, Any]) -> bool:
        """A file imported without its table of requests gave none, or the prompt in its place."""
        if not stored_text(self._db, stored["intent"]):
            return True
        return stored["intent"] == stored["prompt"] and not self._is_judged(key)

    def _is_judged(self, key: int) -> bool:
        """Whether one of our evaluators has given a verdict, which rests on the stored text."""
        query = """SELECT 1 FROM judgments JOIN columns ON id = column_id
            WHERE sample = ? AND evaluator != '' AND verdict != 'no_verdict'"""
        return bool(self._db.value(query, [key]))

    def _changed_judge(self, key: int, record: Record) -> str | None:
        """A recorded judge whose verdict in a revised file is not the one that was imported."""
        if not self._revised:
            return None
        query = "SELECT column_id, verdict FROM judgments WHERE sample = ? AND score NOT NULL"
        stored = dict(self._db.execute(query, [key]))
        placed = self.columns.judgments(record.judgments)
        for (column, judgment), (column_id, _) in zip(record.judgments, placed, strict=True):
            is_recorded = not (column.evaluator or column.settings.columns)
            if is_recorded and stored.get(column_id, judgment.verdict) != judgment.verdict:
                return column.name
        return None

    def _write_dataset(self, name: str) -> None:
        dataset = self._datasets.get(name, Dataset(name=name))
        earlier = self._db.value("SELECT metadata_keys FROM datasets WHERE name = ?", [name])
        keys = dict.fromkeys(json.loads(earlier or "[]")) | self._metadata_keys[name]
        parameters = asdict(dataset) | {
            "claim_source": dataset.claim_source and self.columns.name_here(dataset.claim_source),
            "metadata_keys": to_json(list(keys)),
            "now": now(),
            "gained_requests": name in self._gained_requests and name in self._datasets,
        }
        self._db.execute(_ADD_DATASET, parameters)

    def _drop_earlier_skipped(self, dataset: str) -> None:
        parameters = self._source | {
            "dataset": dataset,
            "last_skipped": self._last_skipped,
            "last_sample": self._last_sample,
        }
        if self._source["digest"]:
            keys = self._db.values("SELECT key FROM samples WHERE dataset = ?", [dataset])
            holds_all = all(map(self._was_given, keys))
            self._db.execute(_DELETE_SUPERSEDED, parameters | {"holds_all": holds_all})
        self._db.execute(_DELETE_ANSWERED, parameters)
