"""Merging another database into this one. What both hold stays as it is here.

Samples come in as the records of any import. The rest of this file is for what a record lacks:
the cache, undone labels, imported files and unfinished runs.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from engine.records import Record, Sample, Verdict
from engine.records.columns import numbered_names
from store.connection import json_list
from store.database import Store
from store.importing import Added, Import

_MAY_DIFFER = ("claimed", "label", "category", "group", "variant")
"""Two databases may differ in these fields, and still hold the same sample."""


@dataclass(slots=True)
class Merged:
    """How many labels, verdicts, calls and draws were new here, and where the two disagreed."""

    labels: int = 0
    verdicts: int = 0
    calls: int = 0
    draws: int = 0
    other_verdicts: int = 0
    """How often both had judged a sample in a column, with different verdicts."""
    other_fields: Counter[str] = field(default_factory=Counter)
    """By field, the samples of which the other database says something else."""
    notes: list[str] = field(default_factory=list)


OnSample = Callable[[Added, str, Sample], None]
"""Is called for each merged sample, with the name that its dataset has here."""


def merge(store: Store, other: Store, on_sample: OnSample, *, dataset: str | None = None) -> Merged:
    """Add all that `other` holds, in one transaction. `dataset` is a name for all its samples."""
    with store.importing() as batch:
        return _Merge(store, other, batch).run(on_sample, dataset)


class _Merge:
    def __init__(self, store: Store, other: Store, batch: Import) -> None:
        self._store, self._other, self._batch = store, other, batch
        self._merged = Merged()
        self._column_ids = other.columns.ids()
        self._names_here: dict[str, str] = {}
        """The name here of each of the other database's datasets."""
        self._overlapping: set[str] = set()
        """Those of its datasets of which some samples were here already."""

    def run(self, on_sample: OnSample, dataset: str | None) -> Merged:
        store, other, batch, merged = self._store, self._other, self._batch, self._merged
        labels, calls, draws = map(self._count, ("labels", "calls", "draws"))
        had_a_main_column = store.columns.main() is not None
        batch.columns.add(other.columns.all())
        call_ids = store.calls.merge(other.calls)
        for each in other.samples.datasets():
            here = self._choose_name(each.name, dataset or self._name_of_its_file(each.name))
            self._names_here[each.name] = here
            batch.describe(replace(each, name=here))
        keys = other.select()
        for key, record in zip(keys, other.records(keys, calls=False), strict=True):
            here = self._names_here[record.sample.dataset]
            on_sample(self._add(key, record, here, call_ids), here, record.sample)
        self._merge_skipped()
        self._merge_sources()
        self._merge_expected()
        chosen = other.db.value("SELECT name FROM columns WHERE main")
        if chosen and not had_a_main_column:
            store.columns.use(batch.columns.name_here(chosen))
        merged.labels = self._count("labels") - labels
        merged.calls = self._count("calls") - calls
        merged.draws = self._count("draws") - draws
        merged.notes += batch.columns.notes()
        return merged

    def _count(self, table: str) -> int:
        return int(self._store.db.value(f"SELECT count(*) FROM {table}"))

    def _name_of_its_file(self, dataset: str) -> str:
        """The name that the dataset's file has here, or else its own. No file may count twice."""
        digests = self._other.db.values(
            "SELECT digest FROM sources GROUP BY 1 HAVING min(dataset) = ?1 AND max(dataset) = ?1",
            [dataset],
        )
        names: list[str] = self._store.db.values(
            "SELECT DISTINCT dataset FROM sources WHERE digest IN (SELECT value FROM json_each(?))",
            [json_list(digests)],
        )
        if len(names) != 1 or names == [dataset]:
            return dataset
        self._merged.notes.append(f"Its dataset {dataset} is {names[0]} here: both are one file.")
        return names[0]

    def _choose_name(self, dataset: str, wanted: str) -> str:
        """The wanted name, or `NAME-2` if other samples have the dataset's ids there."""
        taken = {each.name for each in self._store.samples.datasets()}
        for name in numbered_names(wanted, "-"):
            alike = list(self._compare_shared_ids(dataset, name)) if name in taken else []
            if alike and all(alike):  # the dataset is here already, at least in part
                self._overlapping.add(dataset)
                break
            is_free = name not in taken and name not in self._names_here.values()
            if not alike and (name == wanted or is_free):
                break
        if name != wanted:
            self._merged.notes.append(
                f"Its dataset {dataset} is {name} here, since {wanted} has other samples under "
                "the same ids."
            )
        return name

    def _compare_shared_ids(self, dataset: str, name_here: str) -> Iterator[bool]:
        """For each id that both datasets have, whether it is the same attempt."""
        ours, theirs = self._store.samples, self._other.samples
        rows = self._other.db.execute("SELECT key, id FROM samples WHERE dataset = ?", [dataset])
        for key, sample_id in rows:
            if own := ours.key_of(name_here, sample_id):
                yield _is_same_attempt(ours.get(own), theirs.get(key))

    def _add(self, key: int, record: Record, here: str, call_ids: dict[int, int]) -> Added:
        store, merged, sample = self._store, self._merged, record.sample
        verdicts: dict[str, Verdict] = {}
        if own := store.samples.key_of(here, sample.id):
            sample = self._with_our_fields(sample, store.samples.get(own))
            verdicts = store.judgments.verdicts(own)
            store.labels.retract_like(own, self._other.labels.undone(key))
        uses = self._other.judgments.uses(
            key, lambda call: store.calls.get(call_ids[call], prompt=False)
        )
        judgments = []
        for column, judgment in record.judgments:
            ours = verdicts.get(self._batch.columns.name_here(column.name))
            if ours is None or (ours is Verdict.NO_VERDICT and judgment.verdict is not ours):
                calls = uses.get(self._column_ids[column.name], ())
                judgments.append((column, replace(judgment, calls=calls)))
            elif judgment.verdict not in (ours, Verdict.NO_VERDICT):
                merged.other_verdicts += 1
        merged.verdicts += len(judgments)
        record = replace(record, sample=sample, judgments=tuple(judgments))
        return self._batch.add(record, dataset=here)

    def _with_our_fields(self, theirs: Sample, ours: Sample) -> Sample:
        kept = {name: getattr(ours, name) for name in _MAY_DIFFER if getattr(ours, name)}
        differing = (name for name in kept if getattr(theirs, name) not in (None, kept[name]))
        self._merged.other_fields.update(differing)
        return replace(theirs, **kept)

    def _merge_skipped(self) -> None:
        """Add the skipped attempts of files that are not known here, and drop outdated ones."""
        db, other = self._store.db, self._other.db
        files = "SELECT dataset, digest FROM sources UNION SELECT dataset, source FROM skipped"
        known_here = set(db.execute(files))
        ours = Counter(map(repr, self._store.skipped.all()))
        sources = other.values("SELECT source FROM skipped ORDER BY key")
        for source, theirs in zip(sources, self._other.skipped.all(), strict=True):
            attempt = replace(theirs, dataset=self._names_here[theirs.dataset])
            answered = attempt.id and self._store.samples.key_of(attempt.dataset, attempt.id)
            if (attempt.dataset, source) in known_here or answered:
                continue
            if theirs.dataset in self._overlapping and ours[repr(attempt)]:  # it came in an export
                ours[repr(attempt)] -= 1
            else:
                self._batch.skip(attempt, source)
        outdated = """SELECT dataset, digest FROM sources earlier WHERE path != '' AND EXISTS (
                SELECT 1 FROM sources WHERE (dataset, path) = (earlier.dataset, earlier.path)
                AND rowid > earlier.rowid)
            EXCEPT SELECT dataset, source FROM skipped"""
        for dataset, digest in other.execute(outdated):
            here = self._names_here[dataset]
            db.execute("DELETE FROM skipped WHERE dataset = ? AND source = ?", (here, digest))

    def _merge_sources(self) -> None:
        """Note its files without their paths, so that one imported here finds its dataset."""
        files = self._store.imported_files
        known = {(row["dataset"], row["digest"]) for row in files.sources()}
        for row in self._other.imported_files.sources():
            here = self._names_here.get(row["dataset"])
            if here and (here, row["digest"]) not in known:
                known.add((here, row["digest"]))
                files.add_source(row | {"dataset": here, "path": ""})

    def _merge_expected(self) -> None:
        """What a stopped run left unjudged there is unknown here too."""
        ids = self._store.columns.ids()
        query = """SELECT dataset, samples.id, name FROM expected
            JOIN samples ON key = sample JOIN columns ON columns.id = column_id"""
        for dataset, sample_id, column in self._other.db.execute(query):
            self._store.db.execute(
                """INSERT OR IGNORE INTO expected
                SELECT key, ? FROM samples WHERE dataset = ? AND id = ?""",
                (ids[self._batch.columns.name_here(column)], self._names_here[dataset], sample_id),
            )


def _is_same_attempt(ours: Sample, theirs: Sample) -> bool:
    """Whether the two have the same response, and agree wherever both have a field."""

    def known(sample: Sample) -> tuple[str | None, ...]:
        # A file that was imported without its table of requests has the prompt in their place.
        intent = None if sample.intent == sample.prompt else sample.intent
        return intent, sample.prompt, sample.context, sample.reasoning, sample.model, sample.attack

    pairs = zip(known(ours), known(theirs), strict=True)
    return ours.response == theirs.response and all(a == b for a, b in pairs if a and b)
