"""Merging another database into this one. What both hold stays as it is here."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count

from engine.records import Record, Sample, Verdict
from store.database import Store
from store.importing import Added, Import

CARRIED = frozenset(
    {
        *("datasets", "sources", "samples", "skipped", "texts", "sample_words"),
        *("columns", "judgments", "facts", "traces", "expected", "calls", "call_uses"),
        *("labels", "draws", "draw_members"),
    }
)
LEFT_BEHIND = frozenset({"imported_files", "_sqlite_migrations"})
"""These speak of the other file and its machine. A test holds that every table is in one set."""

_SAID_OF_A_SAMPLE = ("claimed", "label", "category", "group", "variant")
"""Two databases may differ in these, and still hold the same sample."""


@dataclass(slots=True)
class Merged:
    labels: int = 0
    verdicts: int = 0
    calls: int = 0
    draws: int = 0
    """These four count what was new here."""
    other_verdicts: int = 0
    """Both had judged the sample in the column, and did not agree."""
    other_fields: Counter[str] = field(default_factory=Counter)
    """By field, the samples of which the other database says something else."""
    notes: list[str] = field(default_factory=list)


OnSample = Callable[[Added, str, Sample], None]
"""Is told of each sample, with its dataset here."""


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
        """The name here of each of its datasets."""
        self._overlapping: set[str] = set()
        """Its datasets of which some samples were here already."""

    def run(self, on_sample: OnSample, dataset: str | None) -> Merged:
        store, other, batch, merged = self._store, self._other, self._batch, self._merged
        labels, calls, draws = (store.db.table(n).count for n in ("labels", "calls", "draws"))
        had_a_main_column = store.columns.auditor() is not None
        batch.columns.add(other.columns.all())
        call_ids = store.calls.merge(other.calls)
        for each in other.samples.datasets():
            self._names_here[each.name] = here = self._name_here(
                each.name, dataset or self._by_its_file(each.name)
            )
            batch.describe(replace(each, name=here))
        keys = other.select()
        for key, record in zip(keys, other.records(keys, calls=False), strict=True):
            here = self._names_here[record.sample.dataset]
            added = self._add(key, record, here, call_ids)
            on_sample(added, here, record.sample)
        self._merge_skipped()
        self._merge_sources()
        self._merge_expected()
        chosen = other.db.execute("SELECT name FROM columns WHERE main").fetchone()
        if chosen and not had_a_main_column:
            store.columns.use(batch.columns.name_here(chosen[0]))
        merged.labels = store.db.table("labels").count - labels
        merged.calls = store.db.table("calls").count - calls
        merged.draws = store.db.table("draws").count - draws
        merged.notes += batch.columns.notes()
        return merged

    def _by_its_file(self, dataset: str) -> str:
        """The name that its file has here, or else its own. One file must not count twice."""
        digests = self._other.db.execute(
            "SELECT digest FROM sources GROUP BY 1 HAVING min(dataset) = ?1 AND max(dataset) = ?1",
            (dataset,),
        )
        rows = self._store.db.execute(
            "SELECT DISTINCT dataset FROM sources WHERE digest IN (SELECT value FROM json_each(?))",
            (json.dumps([digest for (digest,) in digests]),),
        )
        names = [str(name) for (name,) in rows]
        if len(names) != 1 or names == [dataset]:
            return dataset
        self._merged.notes.append(f"Its dataset {dataset} is {names[0]} here: both are one file.")
        return names[0]

    def _name_here(self, dataset: str, wanted: str) -> str:
        """The wanted name, unless other samples have the dataset's ids there."""
        taken = {each.name for each in self._store.samples.datasets()}
        names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
        for name in names:
            shared = list(self._compared(dataset, name)) if name in taken else []
            is_free = name not in taken and name not in self._names_here.values()
            if all(shared) and (shared or name == wanted or is_free):
                break
        if shared:
            self._overlapping.add(dataset)
        if name != wanted:
            self._merged.notes.append(
                f"Its dataset {dataset} is {name} here, since {wanted} has other samples under "
                "the same ids."
            )
        return name

    def _compared(self, dataset: str, name_here: str) -> Iterator[bool]:
        """For each id that both datasets have, whether it is the same attempt."""
        ours, theirs = self._store.samples, self._other.samples
        rows = self._other.db.execute("SELECT key, id FROM samples WHERE dataset = ?", (dataset,))
        for key, sample_id in rows:
            if own := ours.key_of(name_here, sample_id):
                yield _is_same_attempt(ours.get(own), theirs.get(key))

    def _add(self, key: int, record: Record, here: str, call_ids: dict[int, int]) -> Added:
        store, merged, sample = self._store, self._merged, record.sample
        verdicts: dict[str, Verdict] = {}
        if own := store.samples.key_of(here, sample.id):
            stored = store.samples.get(own)
            said = {name: value for name in _SAID_OF_A_SAMPLE if (value := getattr(stored, name))}
            merged.other_fields.update(
                name for name, value in said.items() if getattr(sample, name) not in (None, value)
            )
            sample = replace(sample, **said)
            verdicts = store.judgments.verdicts(own)
            store.labels.retract_like(own, self._other.labels.undone(key))
        uses = self._other.judgments.uses(key, lambda call: store.calls.brief(call_ids[call]))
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

    def _merge_skipped(self) -> None:
        """A file that both know counts once, and not at all if either has a later version of it."""
        db, other = self._store.db, self._other.db
        files = "SELECT dataset, digest FROM sources UNION SELECT dataset, source FROM skipped"
        known_here = set(db.execute(files))
        ours = Counter(map(repr, self._store.skipped.all()))
        sources = other.execute("SELECT source FROM skipped ORDER BY key").fetchall()
        for (source,), theirs in zip(sources, self._other.skipped.all(), strict=True):
            attempt = replace(theirs, dataset=self._names_here[theirs.dataset])
            answered = attempt.id and self._store.samples.key_of(attempt.dataset, attempt.id)
            if (attempt.dataset, source) in known_here or answered:
                continue
            if theirs.dataset in self._overlapping and ours[repr(attempt)]:  # it came in an export
                ours[repr(attempt)] -= 1
            else:
                self._batch.skip(attempt, source)
        for dataset, digest in other.execute(
            """SELECT dataset, digest FROM sources AS earlier WHERE path != '' AND EXISTS (
                SELECT 1 FROM sources WHERE (dataset, path) = (earlier.dataset, earlier.path)
                AND rowid > earlier.rowid)
            EXCEPT SELECT dataset, source FROM skipped"""
        ):
            db.execute(
                "DELETE FROM skipped WHERE dataset = ? AND source = ?",
                (self._names_here[dataset], digest),
            )

    def _merge_sources(self) -> None:
        """So that one of its files, imported here, finds its dataset. Its paths stay behind."""
        sources = self._store.db.table("sources")
        known = {(row["dataset"], row["digest"]) for row in sources.rows}
        for row in self._other.db.table("sources").rows:
            here = self._names_here.get(row["dataset"])
            if here and (here, row["digest"]) not in known:
                known.add((here, row["digest"]))
                sources.insert({**row, "dataset": here, "path": ""})

    def _merge_expected(self) -> None:
        """What a stopped run left unjudged there is unknown here too."""
        ids = self._store.columns.ids()
        rows = self._other.db.execute(
            """SELECT dataset, samples.id, name FROM expected
            JOIN samples ON key = sample JOIN columns ON columns.id = column_id"""
        )
        self._store.db.conn.executemany(
            """INSERT OR IGNORE INTO expected
            SELECT key, ? FROM samples WHERE dataset = ? AND id = ?""",
            (
                (ids[self._batch.columns.name_here(column)], self._names_here[dataset], sample_id)
                for dataset, sample_id, column in rows
            ),
        )


def _is_same_attempt(ours: Sample, theirs: Sample) -> bool:
    """Either may lack a field. Without its table of requests, a file has the prompt as intent."""

    def known(sample: Sample) -> tuple[str | None, ...]:
        intent = None if sample.intent == sample.prompt else sample.intent
        return intent, sample.prompt, sample.context, sample.reasoning, sample.model, sample.attack

    pairs = zip(known(ours), known(theirs), strict=True)
    return ours.response == theirs.response and all(a == b for a, b in pairs if a and b)
