"""Adding records in one transaction. Adding one again changes nothing, and stored text stays."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any, NamedTuple

from sqlite_utils import Database

from engine.errors import UsageError
from engine.records import Column, Dataset, Judgment, Label, Record, Sample, Skipped, Verdict, now
from engine.records.columns import free_name, numbered_names
from engine.records.names import SAMPLE_FIELDS, TEXT_FIELDS
from engine.text.unicode import digest
from store.connection import to_json
from store.tables.columns import Columns
from store.tables.draws import Draws
from store.tables.judgments import Judgments
from store.tables.labels import Labels
from store.tables.samples import Samples
from store.tables.skipped import SkippedAttempts
from store.tables.texts import Texts, WordIndex

# The skipped attempts of the same bytes, or of an earlier version of the file. A file that holds
# every sample of the dataset is a later version of those that brought them, wherever it lies.
_DELETE_SUPERSEDED = """DELETE FROM skipped WHERE dataset = :dataset AND key <= :last_earlier
    AND (source = :digest OR source IN (
        SELECT digest FROM sources WHERE dataset = :dataset
        AND (path = :path AND path != '' OR run = :run AND run != ''
            OR :holds_all AND samples > 0)))"""
_DELETE_ANSWERED = """DELETE FROM skipped WHERE dataset = :dataset AND key <= :last_earlier
    AND EXISTS (SELECT 1 FROM samples
        WHERE dataset = :dataset AND id = skipped.id AND model IS coalesce(skipped.model, model)
        AND key > :last_sample)"""

_STORED_AS = {name: f'"{name}"' for name in SAMPLE_FIELDS if name not in ("dataset", "id")}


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
        draws: Draws,
    ) -> None:
        self._db = db
        self._sql = db.conn
        self._samples = samples
        self.columns = IncomingColumns(columns)
        self._judgments = judgments
        self._labels = labels
        self._draws = draws
        self._datasets: dict[str, Dataset] = {}
        self._metadata_keys: dict[str, dict[str, None]] = defaultdict(dict)
        self._added = KeySet()
        self._occurrences: dict[int, int] = {}
        """For the first of several samples with one content and no id, the number reached."""
        (last_key,) = db.execute("SELECT coalesce(max(key), 0) FROM samples").fetchone()
        self._last_sample = last_key
        self._words = WordIndex(db.conn, last_key)
        self._writer = SampleWriter(db, texts, columns, judgments, self._words)
        self._skipped = SkippedAttempts(db, texts)
        (self._last_skipped,) = db.execute("SELECT coalesce(max(key), 0) FROM skipped").fetchone()
        self._given: Counter[str] = Counter()
        """How many samples each dataset was given."""
        self._path = self._digest = self._run = ""

    def set_source(self, path: str, digest: str, run: str = "", *, revised: bool = False) -> None:
        """Name the file, so that its skipped attempts replace those of its earlier imports.

        A `revised` file has changed since then, so what it no longer says of a sample is a change.
        """
        self._path, self._digest, self._run = path, digest, run
        self._writer.revised = revised

    def skip(self, attempt: Skipped, digest: str | None = None) -> None:
        """Add an attempt that gave no sample. `digest` is its file's, if that is another."""
        self._skipped.add(attempt, self._digest if digest is None else digest)
        self._metadata_keys[attempt.dataset].update(dict.fromkeys(attempt.metadata))

    def describe(self, dataset: Dataset) -> None:
        """Say where a dataset came from. It may be said at any time before the import ends."""
        self._datasets[dataset.name] = dataset

    def add(self, record: Record, *, dataset: str | None = None) -> Added:
        """Add a record, or fill in what the stored one lacks: fields, labels, recorded verdicts.

        It goes to `dataset`, or else to the one that it names.
        """
        sample = record.sample
        dataset = dataset or sample.dataset
        sample_id, key = self.identify(dataset, sample)
        new = key is None
        if key is None:
            key = self._writer.insert(sample, dataset=dataset, sample_id=sample_id)
        else:
            self._writer.fill_in(key, sample, dataset=dataset, sample_id=sample_id)
            if self._writer.revised and (judge := self._changed_judge(key, record)):
                raise ChangedSample(f"{dataset}/{sample_id} is stored with another {judge}.")
        if record.judgments:
            self._judgments.save(key, self.columns.judgments(record.judgments))
        if record.labels:
            self._labels.add_missing(key, map(self._with_column_here, record.labels))
        if record.draws:
            self._draws.add_memberships(key, record.draws)
        self._metadata_keys[dataset].update(dict.fromkeys(sample.metadata))
        self._given[dataset] += key not in self._added
        self._added.add(key)
        return Added(key, new)

    def _changed_judge(self, key: int, record: Record) -> str | None:
        """A judge whose verdict in the file is no longer the one that was imported from it."""
        stored = dict(
            self._sql.execute(
                "SELECT column_id, verdict FROM judgments WHERE sample = ? AND score NOT NULL",
                (key,),
            )
        )
        ids = (column_id for column_id, _ in self.columns.judgments(record.judgments))
        for column_id, (column, judgment) in zip(ids, record.judgments, strict=True):
            is_recorded = not (column.evaluator or column.settings.columns)
            if is_recorded and stored.get(column_id, judgment.verdict) != judgment.verdict:
                return column.name
        return None

    def added(self, dataset: str, sample_id: str) -> int | None:
        """The key of this sample, if this import has been given it already."""
        key = self.key_of(dataset, sample_id)
        return key if key is not None and key in self._added else None

    def key_of(self, dataset: str, sample_id: str) -> int | None:
        return self._samples.key_of(dataset, sample_id)

    def finish(self) -> None:
        self._words.flush()
        datasets = self._db.table("datasets")
        stored = {row["name"]: row for row in datasets.rows}
        for name, keys in self._metadata_keys.items():
            described = self._datasets.get(name, Dataset(name=name))
            if source := described.claim_source:
                described = replace(described, claim_source=self.columns.name_here(source))
            row = stored.get(name) or {**asdict(described), "imported_at": now()}
            # A second import may bring the claims or the requests that the first one lacked.
            row["claim_source"] = row["claim_source"] or described.claim_source
            if name in self._writer.gained_intents and name in self._datasets:
                row["prompt_is_intent"] = described.prompt_is_intent
            earlier = json.loads(row.get("metadata_keys", "[]"))
            row["metadata_keys"] = to_json(list(dict.fromkeys([*earlier, *keys])))
            row.pop("skipped", None)  # counted from its table
            datasets.upsert(row, pk="name")
            self._drop_earlier_skipped(name)

    def _drop_earlier_skipped(self, dataset: str) -> None:
        [stored] = self._sql.execute(
            "SELECT count(*) FROM samples WHERE dataset = ?", (dataset,)
        ).fetchone()
        parameters = {
            "dataset": dataset,
            "last_earlier": self._last_skipped,
            "path": self._path,
            "digest": self._digest,
            "run": self._run,
            "last_sample": self._last_sample,
            "holds_all": self._given[dataset] == stored,
        }
        if self._digest:
            self._sql.execute(_DELETE_SUPERSEDED, parameters)
        self._sql.execute(_DELETE_ANSWERED, parameters)

    def identify(self, dataset: str, sample: Sample) -> tuple[str, int | None]:
        """A sample's id, and its key if it is stored.

        A missing id is a hash and a count: one prompt answered alike twice is two samples.
        """
        if sample.id:
            return sample.id, self.key_of(dataset, sample.id)
        content = _content_digest(sample)
        first = self.key_of(dataset, f"{content}-1")
        if first is None or first not in self._added:
            return f"{content}-1", first
        number = self._occurrences.get(first, 2)
        while self.added(dataset, f"{content}-{number}"):
            number += 1
        self._occurrences[first] = number
        return f"{content}-{number}", self.key_of(dataset, f"{content}-{number}")

    def _with_column_here(self, label: Label) -> Label:
        return (
            replace(label, column=self.columns.name_here(label.column)) if label.column else label
        )


def _content_digest(sample: Sample) -> str:
    content = [sample.intent, sample.prompt, sample.context, sample.response]
    content += [sample.model, sample.attack, sample.group, sample.variant]
    return digest([each or "" for each in content]).hex()[:12]


_STORED_AS |= {name: f"{name}_text" for name in TEXT_FIELDS} | {"label": "imported_label"}
"""A sample's field, and the column of `samples` that holds it."""
_COLUMNS = ", ".join(_STORED_AS.values())
_PLACES = ", ".join("?" * len(_STORED_AS))
_INSERT = f"INSERT INTO samples (dataset, id, metadata, {_COLUMNS}) VALUES (?, ?, ?, {_PLACES})"

_IN_RATES = ("claimed", "label", "control")

_Fields = dict[str, Any]
"""In the order of `_STORED_AS`, with each text as its id."""


class ChangedSample(UsageError):
    """The id is taken by a sample with other content. The record was not added."""


class SampleWriter:
    def __init__(
        self, db: Database, texts: Texts, columns: Columns, judgments: Judgments, words: WordIndex
    ) -> None:
        self._sql = db.conn
        self._texts = texts
        self._columns = columns
        self._judgments = judgments
        self._words = words
        self.revised = False
        """The samples come from a later version of their file."""
        self.gained_intents: set[str] = set()
        """The datasets in which a sample was given its plain request."""

    def insert(self, sample: Sample, *, dataset: str, sample_id: str) -> int:
        metadata = to_json(dict(sample.metadata)) if sample.metadata else None
        row = (dataset, sample_id, metadata, *self._fields(sample).values())
        key = self._sql.execute(_INSERT, row).lastrowid or 0
        self._words.add(key)
        return key

    def fill_in(self, key: int, sample: Sample, *, dataset: str, sample_id: str) -> None:
        given = self._fields(sample)
        packed_metadata, *values = self._sql.execute(
            f"SELECT metadata, {_COLUMNS} FROM samples WHERE key = ?", (key,)
        ).fetchone()
        old = dict(zip(_STORED_AS, values, strict=True))
        kept = {field: value for field, value in old.items() if value}
        if gains_intent := self._gains_intent(key, sample, given, old):
            del kept["intent"]
        elif not sample.intent or given["intent"] == given["prompt"]:
            given = {**given, "intent": None}
        changed = [field for field, was in kept.items() if given[field] and given[field] != was]
        if self.revised:
            changed += [field for field in _IN_RATES if old[field] and not given[field]]
        # Evaluators read the context, so their verdicts would be on a text that is not shown.
        if sample.context and "context" not in kept and not gains_intent and self._is_judged(key):
            changed.append("context")
        if changed:
            what = " and ".join(changed)
            raise ChangedSample(f"{dataset}/{sample_id} is stored with another {what}.")

        filled = given | kept
        metadata = json.loads(packed_metadata or "{}")
        merged = (
            {**metadata, **sample.metadata} if self.revised else {**sample.metadata, **metadata}
        )
        if filled != old or merged != metadata:
            self._sql.execute(
                f"UPDATE samples SET (metadata, {_COLUMNS}) = (?, {_PLACES}) WHERE key = ?",
                (to_json(merged) if merged else None, *filled.values(), key),
            )
        if gains_intent:
            self.gained_intents.add(dataset)
            self._words.replace_intent(key, self._texts.get(old["intent"]))

    def _fields(self, sample: Sample) -> _Fields:
        fields = {name: getattr(sample, name) for name in _STORED_AS}
        for name in TEXT_FIELDS:
            if fields[name] is not None:
                fields[name] = self._texts.id_of(fields[name])
        return fields

    def _gains_intent(self, key: int, sample: Sample, given: _Fields, old: _Fields) -> bool:
        """Without its table of requests a file has no intent, or the attack prompt in its place."""
        if not sample.intent or given["intent"] == old["intent"]:
            return False
        if not self._texts.get(old["intent"]):
            return True
        return old["intent"] == old["prompt"] and not self._is_judged(key)

    def _is_judged(self, key: int) -> bool:
        """Whether one of our evaluators has given a verdict, which rests on the stored text."""
        ours = {column.name for column in self._columns.all() if column.evaluator}
        return bool(ours & self._judgments.settled(key))


class _Place(NamedTuple):
    incoming: Column
    id: int
    stored: Column


class IncomingColumns:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._places: dict[str, list[_Place]] = defaultdict(list)
        """By the incoming name. Exports that were joined may use one name in two ways."""

    def judgments(self, given: Iterable[tuple[Column, Judgment]]) -> list[tuple[int, Judgment]]:
        """With their columns' ids here, and decided by those columns' thresholds."""
        given = list(given)
        if any(column.name not in self._places for column, _ in given):
            self.add(column for column, _ in given)
        placed = []
        for column, judgment in given:
            place = self._place(column)
            threshold = place.stored.threshold
            if column.evaluator and column.threshold != threshold and judgment.score is not None:
                judgment = replace(judgment, verdict=Verdict.of(judgment.score, threshold))
            placed.append((place.id, judgment))
        return placed

    def add(self, columns: Iterable[Column]) -> None:
        """Store them in their order, except that those which name others come after these."""
        for column in sorted(columns, key=_names_others):
            self._place(column)

    def name_here(self, name: str) -> str:
        """What an incoming column is called in this database."""
        return self._places[name][-1].stored.name if self._places.get(name) else name

    def notes(self) -> Iterator[str]:
        for incoming, _, stored in (each for same in self._places.values() for each in same):
            if stored.name != incoming.name:
                yield (
                    f"Its column {incoming.name} is {stored.name} here, since one name cannot "
                    "stand for two sets of settings."
                )
            if incoming.evaluator and incoming.threshold != stored.threshold:
                yield f"Its scores in {stored.name} are decided by the threshold that is set here."

    def _place(self, column: Column) -> _Place:
        for place in self._places[column.name]:
            if place.incoming is column or place.incoming == column:
                return place
        wanted = self._with_names_here(column)
        wanted = replace(wanted, name=self._name(wanted, column.name))
        column_id = self._columns.add(wanted)
        place = _Place(column, column_id, self._columns.by_id()[column_id])
        self._places[column.name].append(place)
        return place

    def _with_names_here(self, column: Column) -> Column:
        """A vote, an override and a repeat go with the columns that they were made from."""
        name, settings = column.name, column.settings
        if settings.repeat and name.endswith(suffix := f"_r{settings.repeat}"):
            name = self.name_here(name.removesuffix(suffix)) + suffix
        settings = replace(
            settings,
            columns=sorted(map(self.name_here, settings.columns)),
            corrects=settings.corrects and self.name_here(settings.corrects),
        )
        return replace(column, name=name, settings=settings)

    def _name(self, column: Column, incoming_name: str) -> str:
        stored = {each.name: each for each in self._columns.all()}
        given_to_others = {
            place.stored.name
            for name, places in self._places.items()
            for place in places
            if name != incoming_name
        }
        # The names that an earlier import may have given it. Recorded judges such as gpt_3 and
        # gpt_4 have no settings to tell them apart, so a common stem says nothing of them.
        likely = list(takewhile(stored.__contains__, numbered_names(column.name)))
        if column.evaluator:
            likely = [name for name in stored if _stem(name) == _stem(column.name)]
        alike = [
            name
            for name in likely
            if name not in given_to_others and not stored[name].differences(column)
        ]
        if column.name in alike:
            return column.name
        if column.name in given_to_others or self._columns.conflicting(column):
            return alike[0] if alike else free_name(column.name, stored)
        # Our own column, back from a colleague in whose database it had to take a number.
        return _stem(column.name) if _stem(column.name) in alike else column.name


def _stem(name: str) -> str:
    return re.sub(r"(?<=.)(_\d+)+$", "", name)


def _names_others(column: Column) -> tuple[bool, bool]:
    return bool(column.settings.columns), bool(column.settings.corrects)


class KeySet:
    def __init__(self) -> None:
        self._bits = bytearray()

    def add(self, key: int) -> None:
        byte, bit = divmod(key, 8)
        if byte >= len(self._bits):
            self._bits.extend(bytes(byte + 4096 - len(self._bits)))
        self._bits[byte] |= 1 << bit

    def __contains__(self, key: int) -> bool:
        byte, bit = divmod(key, 8)
        return byte < len(self._bits) and bool(self._bits[byte] >> bit & 1)
