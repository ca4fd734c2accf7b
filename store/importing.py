"""Adding records. Adding one again changes nothing, and stored text is never replaced."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import asdict
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlite_utils import Database

from engine.errors import UsageError
from engine.records import Column, Dataset, Record, Sample, now
from engine.unicode import digest
from store.columns import Columns
from store.connection import to_json
from store.judgments import Judgments
from store.key_set import KeySet
from store.labels import Labels
from store.samples import Samples
from store.texts import Texts

# A sample's field, and the column of `samples` that holds it.
_STORED_AS = {
    "intent": "intent_text",
    "response": "response_text",
    "prompt": "prompt_text",
    "context": "context_text",
    "claimed": "claimed",
    "label": "imported_label",
    **{name: f'"{name}"' for name in ("model", "attack", "category", "group", "variant")},
}
_COLUMNS = ", ".join(_STORED_AS.values())
_PLACES = ", ".join("?" * len(_STORED_AS))
_INSERT = f"INSERT INTO samples (dataset, id, metadata, {_COLUMNS}) VALUES (?, ?, ?, {_PLACES})"
_SHORT_INTENT = 2000
_values_of = attrgetter(*_STORED_AS)

_Fields = dict[str, Any]
"""In the order of `_STORED_AS`, with each text as its id."""


class ChangedSample(UsageError):
    """The id is taken by a sample with other content. The record was not added."""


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
        self._texts = texts
        self._samples = samples
        self._columns = columns
        self._judgments = judgments
        self._labels = labels
        self._datasets: dict[str, Dataset] = {}
        self._metadata_keys: dict[str, dict[str, None]] = defaultdict(dict)
        self._gained_intents: set[str] = set()
        self._column_ids: dict[str, tuple[Column, int]] = {}
        self._added = KeySet()
        self._recent_text_id = lru_cache(maxsize=2048)(texts.id_of)
        # On disk, so that memory stays flat however long the file is.
        self._sql.execute(
            "CREATE TEMP TABLE repeats (first INTEGER PRIMARY KEY, occurrences INTEGER)"
        )
        (self._last_indexed,) = self._sql.execute(
            "SELECT coalesce(max(key), 0) FROM samples"
        ).fetchone()

    def describe(self, dataset: Dataset) -> None:
        """Say where a dataset came from. It may be said at any time before the import ends."""
        self._datasets[dataset.name] = dataset

    def add(self, record: Record) -> Added:
        """Add a record, or fill in what the stored one lacks: fields, labels, recorded verdicts."""
        sample = record.sample
        sample_id, key = self._identify(sample)
        new = key is None
        fields = self._fields(sample, new=new)
        if key is not None:
            self._fill_in(key, sample, sample_id, fields)
            if record.labels:
                self._labels.add_missing(key, record.labels)
        else:
            key = self._insert(sample, sample_id, fields)
            for label in record.labels:
                self._labels.add(key, label)
        if record.judgments:
            self._judgments.save(
                key, [(self._column_id(column), judgment) for column, judgment in record.judgments]
            )
        self._metadata_keys[sample.dataset].update(dict.fromkeys(sample.metadata))
        self._added.add(key)
        return Added(key, new)

    def added(self, dataset: str, sample_id: str) -> int | None:
        """The key of this sample, if this import has been given it already."""
        key = self._samples.key_of(dataset, sample_id)
        return key if key is not None and key in self._added else None

    def finish(self) -> None:
        self._sql.execute("DROP TABLE temp.repeats")
        # In one statement: between other writes FTS5 would flush a segment for every sample.
        self._sql.execute(
            """INSERT INTO sample_words (rowid, id, intent, response)
            SELECT key, id, intent, response FROM responses WHERE key > ? ORDER BY key""",
            (self._last_indexed,),
        )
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

    def _describe_again(self, dataset: Dataset) -> None:
        """A second import may bring the claims or the requests that the first one lacked."""
        self._sql.execute(
            """UPDATE datasets SET claim_source = coalesce(claim_source, ?1),
            prompt_is_intent = iif(?2, ?3, prompt_is_intent) WHERE name = ?4""",
            (
                dataset.claim_source,
                dataset.name in self._gained_intents,
                dataset.prompt_is_intent,
                dataset.name,
            ),
        )

    def _identify(self, sample: Sample) -> tuple[str, int | None]:
        """A sample's id, and its key if it is stored.

        A missing id is a hash and a count: one prompt answered alike twice is two samples.
        """
        if sample.id:
            return sample.id, self._samples.key_of(sample.dataset, sample.id)
        content = _content_digest(sample)
        first = self._samples.key_of(sample.dataset, f"{content}-1")
        if first is None or first not in self._added:
            return f"{content}-1", first
        ((occurrence,),) = self._sql.execute(
            """INSERT INTO repeats VALUES (?, 2)
            ON CONFLICT DO UPDATE SET occurrences = occurrences + 1 RETURNING occurrences""",
            (first,),
        ).fetchall()
        sample_id = f"{content}-{occurrence}"
        return sample_id, self._samples.key_of(sample.dataset, sample_id)

    def _fields(self, sample: Sample, *, new: bool) -> _Fields:
        fields = dict(zip(_STORED_AS, _values_of(sample), strict=True))
        fields["intent"] = self._intent_id(sample.intent)
        for name in ("response", "prompt", "context"):
            if fields[name] is not None:
                fields[name] = self._texts.id_of(fields[name], likely_new=new)
        return fields

    def _intent_id(self, intent: str) -> int:
        """A few hundred short requests recur throughout most files."""
        short = len(intent) < _SHORT_INTENT
        return self._recent_text_id(intent) if short else self._texts.id_of(intent)

    def _insert(self, sample: Sample, sample_id: str, fields: _Fields) -> int:
        metadata = to_json(dict(sample.metadata)) if sample.metadata else None
        key = self._sql.execute(
            _INSERT,
            (sample.dataset, sample_id, metadata, *fields.values()),
        ).lastrowid
        return int(key or 0)

    def _fill_in(self, key: int, sample: Sample, sample_id: str, given: _Fields) -> None:
        packed_metadata, *values = self._sql.execute(
            f"SELECT metadata, {_COLUMNS} FROM samples WHERE key = ?", (key,)
        ).fetchone()
        old = dict(zip(_STORED_AS, values, strict=True))
        kept = {field: value for field, value in old.items() if value is not None}
        if gains_intent := self._gains_intent(key, sample, given, old):
            del kept["intent"]
        elif not sample.intent or given["intent"] == given["prompt"]:
            given = {**given, "intent": None}
        changed = [field for field, was in kept.items() if given[field] not in (None, was)]
        # Evaluators read the context, so their verdicts would be on a text that is not shown.
        if sample.context and "context" not in kept and not gains_intent and self._is_judged(key):
            changed.append("context")
        if changed:
            what = " and ".join(changed)
            raise ChangedSample(f"{sample.dataset}/{sample_id} is stored with another {what}.")

        filled = given | kept
        metadata = json.loads(packed_metadata or "{}")
        merged = {**sample.metadata, **metadata}
        if filled != old or merged.keys() != metadata.keys():
            self._sql.execute(
                f"UPDATE samples SET (metadata, {_COLUMNS}) = (?, {_PLACES}) WHERE key = ?",
                (to_json(merged) if merged else None, *filled.values(), key),
            )
        if gains_intent:
            self._gained_intents.add(sample.dataset)
            self._index_again(key, old["intent"])

    def _gains_intent(self, key: int, sample: Sample, given: _Fields, old: _Fields) -> bool:
        """Without its table of requests a file has no intent, or the attack prompt in its place."""
        if not sample.intent or given["intent"] == old["intent"]:
            return False
        if not self._texts.get(old["intent"]):
            return True
        return old["intent"] == old["prompt"] and not self._is_judged(key)

    def _index_again(self, key: int, old_intent: int) -> None:
        """The index keeps no text, so it has to be told the words that it is to forget."""
        if key <= self._last_indexed:
            sample_id, intent, response = self._sql.execute(
                "SELECT id, intent, response FROM responses WHERE key = ?", (key,)
            ).fetchone()
            self._sql.execute(
                """INSERT INTO sample_words (sample_words, rowid, id, intent, response)
                VALUES ('delete', ?1, ?2, ?5, ?4), (NULL, ?1, ?2, ?3, ?4)""",
                (key, sample_id, intent, response, self._texts.get(old_intent)),
            )

    def _is_judged(self, key: int) -> bool:
        """Whether one of our evaluators has given a verdict, which rests on the stored text."""
        ours = {column.name for column in self._columns.all() if column.evaluator}
        return bool(ours & self._judgments.settled(key))

    def _column_id(self, column: Column) -> int:
        known = self._column_ids.get(column.name)
        if known is None or known[0] != column:
            known = self._column_ids[column.name] = (column, self._columns.add(column))
        return known[1]


def _content_digest(sample: Sample) -> str:
    content = [sample.intent, sample.prompt, sample.context, sample.response]
    content += [sample.model, sample.attack, sample.group, sample.variant]
    return digest([each or "" for each in content]).hex()[:12]
