"""Importing files into a database, one transaction a file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import STDIN, InputFile, opened
from engine.importers.folders import find_files
from engine.importers.naming import Naming, Provenance
from engine.importers.options import ImportOptions
from engine.importers.reading import AddedLabels, Reading
from engine.importers.recognition import Unrecognised, recognise
from engine.importers.rows import Skip
from engine.importers.summary import ImportResult
from engine.records import Dataset, Record, Sample
from store import Store
from store.columns import ColumnConflict
from store.importing import ChangedSample, Import

__all__ = ["ImportOptions", "ImportProgress", "ImportResult", "import_files", "importing_into"]

_PROGRESS_EVERY = 500


class ImportProgress(NamedTuple):
    file: str
    samples: int
    fraction: float | None


OnProgress = Callable[[ImportProgress], None]


@contextmanager
def importing_into(db: Path) -> Iterator[Store]:
    """Open or create a database. A new one is removed again if it stays empty through an error."""
    is_new = not db.exists()
    store = Store.open(db, create=True)
    try:
        yield store
    except BaseException:
        unused = is_new and not store.samples.count()
        store.close()
        if unused:
            db.unlink(missing_ok=True)
        raise
    store.close()


def import_files(
    store: Store,
    paths: Iterable[Path],
    options: ImportOptions,
    on_progress: OnProgress | None = None,
) -> Iterator[ImportResult]:
    """Import files, folders and `-`. An unreadable file raises, and leaves the earlier ones in."""
    files = find_files(paths)
    filled: set[str] = set()
    fruitless = {folder for _, folder in files if folder}
    for path, folder in files:
        if folder and store.path and path.samefile(store.path):
            continue
        try:
            with opened(path) as file:
                place = None if path == STDIN or not path.is_file() else path
                result = _FileImport(store, file, place, options, on_progress).run(filled)
        except Unrecognised:
            if not folder:
                raise
            why = "no known format; import it by name to see its columns"
            result = ImportResult(str(path), None, skipped=[Skip("the file", why, damaged=False)])
        else:
            fruitless -= {folder}
        filled.update(result.datasets)
        yield result
    if fruitless:
        raise UsageError(f"No file in {min(fruitless)} is in a known format.")


class _IdsTaken(Exception):
    """Another file's samples have this file's ids, in the dataset that both want."""

    def __init__(self, wanted: str) -> None:
        self.wanted = wanted


class _FileImport:
    def __init__(
        self,
        store: Store,
        file: InputFile,
        place: Path | None,
        options: ImportOptions,
        on_progress: OnProgress | None,
    ) -> None:
        self._store = store
        self._file = file
        self._place = place
        self._options = options
        self._on_progress = on_progress
        self._format, self._source = recognise(file, options)
        self._digest = file.digest()
        self._displaced: set[str] = set()

    def run(self, filled: set[str]) -> ImportResult:
        """`filled` are the datasets that earlier files of the same command went to."""
        self._filled = filled
        while True:
            try:
                with self._store.importing() as batch:
                    return self._attempt(batch)
            except _IdsTaken as taken:
                self._displaced.add(taken.wanted)
            except ColumnConflict as error:
                raise UsageError(
                    f"{self._file.name}: {error} Nothing was imported from it. "
                    "Import it as before, or into another database with --db."
                ) from None

    def _attempt(self, batch: Import) -> ImportResult:
        # Read inside the transaction, so that two imports at once cannot choose one name.
        sources = self._store.db.table("sources")
        known = [Provenance(**row) for row in sources.rows]
        self._taken = {dataset.name for dataset in self._store.samples.datasets()}
        self._naming = Naming(self._place, self._digest, known, self._taken)
        self._datasets: dict[str, str] = {}
        self._seen = _KeySet()
        self._repeats: Counter[str] = Counter()
        self._result = result = ImportResult(self._file.name, self._format.name)
        self._reading = reading = Reading(
            self._file, self._source, self._options, stored=self._stored
        )
        for item in self._format.read(reading):
            if isinstance(item, AddedLabels):
                self._add_labels(item)
            else:
                self._add(batch, item)
            if self._on_progress and result.samples % _PROGRESS_EVERY == 1:
                fraction = self._file.fraction_read()
                self._on_progress(ImportProgress(result.file, result.samples, fraction))
        for damage in self._file.damage:
            reading.skip(damage.why, damaged=True, where=damage.where)
        result.finish(reading)
        self._check()
        for wanted, name in self._datasets.items():
            if samples := result.datasets[name]:
                batch.describe(self._description(name))
                source = Provenance(name, wanted, self._naming.path, self._digest, samples)
                sources.insert(asdict(source), pk=("dataset", "path", "digest"), replace=True)
        return result

    def _add(self, batch: Import, record: Record) -> None:
        wanted = self._options.name or record.sample.dataset
        name = self._datasets.get(wanted) or self._datasets.setdefault(wanted, self._name(wanted))
        sample = replace(record.sample, dataset=name)
        if (twin := self._earlier_in_file(sample)) is not None:
            if self._format.ids_are_unique or self._format.exact:
                self._skip_repeat(sample, self._store.samples.get(twin))
                return
            sample = self._renumbered(sample)
        try:
            added = batch.add(Record(sample, record.labels, record.judgments))
        except ChangedSample as error:
            if self._may_move(wanted, changed=True):
                raise _IdsTaken(wanted) from None
            raise UsageError(
                f"{self._file.name}, {self._reading.where}: {error} Nothing was imported from "
                "this file. To keep both versions, give it a dataset of its own: --name NEW"
            ) from None
        if not added.new and self._may_move(wanted, changed=False):
            raise _IdsTaken(wanted)
        self._seen.add(added.key)
        self._result.count(added.key, sample, new=added.new)

    def _earlier_in_file(self, sample: Sample) -> int | None:
        key = self._store.samples.key_of(sample.dataset, sample.id) if sample.id else None
        return key if key is not None and key in self._seen else None

    def _skip_repeat(self, sample: Sample, twin: Sample) -> None:
        if replace(sample, metadata={}) == replace(twin, metadata={}):
            self._reading.skip(f"it repeats the record {sample.id}")
        else:
            self._reading.skip(f"an earlier record has the id {sample.id} too", damaged=True)

    def _renumbered(self, sample: Sample) -> Sample:
        self._reading.note("Some ids repeat. The later samples have #2, #3 and so on after theirs.")
        own = sample.id
        while self._earlier_in_file(sample) is not None:
            self._repeats[own] += 1
            sample = replace(sample, id=f"{own}#{self._repeats[own] + 1}")
        return sample

    def _add_labels(self, item: AddedLabels) -> None:
        key = self._store.samples.key_of(item.dataset, item.id)
        if key is None:
            self._reading.skip(f"there is no sample {item.dataset}/{item.id}", damaged=True)
            return
        self._result.labels_added += self._store.labels.add_missing(key, item.labels)
        self._result.count(key, self._store.samples.get(key), new=False)

    def _stored(self, dataset: str, sample_id: str) -> Record | None:
        key = self._store.samples.key_of(dataset, sample_id)
        return None if key is None else next(self._store.records([key], detail=False, calls=False))

    def _name(self, wanted: str) -> str:
        if not wanted:
            name = self._naming.own()
            if name != self._naming.stem and name not in self._taken:
                self._reading.note(f"Another file has the dataset name {self._naming.stem}.")
        elif self._format.exact:
            name = wanted
        elif wanted in self._displaced:
            name = self._naming.beside(wanted)
            self._reading.note(f"Another file has the same ids in {wanted}, so these are {name}.")
        else:
            name = self._naming.earlier(wanted) or wanted
        return name

    def _may_move(self, wanted: str, *, changed: bool) -> bool:
        """Whether a stored sample that this file ran into is another file's, not its own past."""
        if not wanted or self._format.exact or wanted in self._displaced:
            return False
        if self._naming.earlier(wanted):
            return False
        return wanted in self._filled or (changed and not self._options.name)

    def _check(self) -> None:
        result = self._result
        if not result.samples and result.damaged:
            first = next(skip for skip in result.skipped if skip.damaged)
            more = f" All {result.damaged:,} records are damaged." if result.damaged > 1 else ""
            raise UsageError(f"Cannot read {result.file}, {first.where}: {first.why}.{more}")
        if not (result.samples or result.without_sample or self._format.is_lookup):
            raise UsageError(f"{result.file} has a header, but no records.")
        before = {
            each.dataset: each.samples
            for each in self._naming.same_bytes
            if each.dataset in result.datasets
        }
        if result.new and result.samples - result.new < sum(before.values()):
            raise UsageError(
                f"{result.file} is in the dataset {min(before)} already, read with other options. "
                "Nothing was imported. To keep both readings, add --name NEW."
            )

    def _description(self, name: str) -> Dataset:
        reading = self._reading
        if self._format.exact:
            own = chain([reading.datasets.get(name)], reading.datasets.values())
            if described := next(filter(None, own), None):
                return replace(described, name=name)
        return Dataset(
            name=name,
            format=self._format.name,
            claim_source=reading.claim_source,
            prompt_is_intent=reading.counts["prompt is intent"] > 0,
            hits_only=reading.hits_only,
        )


class _KeySet:
    """A set of store keys at one bit each."""

    def __init__(self) -> None:
        self._bits = bytearray()

    def add(self, key: int) -> None:
        if key // 8 >= len(self._bits):
            self._bits.extend(bytes(key // 8 + 4096 - len(self._bits)))
        self._bits[key // 8] |= 1 << key % 8

    def __contains__(self, key: int) -> bool:
        return key // 8 < len(self._bits) and bool(self._bits[key // 8] >> key % 8 & 1)
