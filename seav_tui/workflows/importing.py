"""Importing files into a database, one transaction a file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import InputFile, opened
from engine.importers.folders import find_files
from engine.importers.naming import Naming, Provenance
from engine.importers.options import ImportOptions
from engine.importers.reading import AddedLabels, FilePass, Format
from engine.importers.recognition import Unrecognised, recognise
from engine.importers.rows import Skip
from engine.importers.summary import ImportResult
from engine.records import Record, Sample
from store import Store
from store.connection import is_in_use
from store.importing.merging import ChangedSample
from store.importing.transaction import Import
from store.tables.columns import ColumnConflict

__all__ = ["ImportOptions", "ImportProgress", "ImportResult", "import_files", "importing_into"]

_PROGRESS_EVERY = 1000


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
        if unused and not is_in_use(db):  # another import may be about to commit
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
                result = _import_file(store, file, options, filled, on_progress)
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


def _import_file(
    store: Store,
    file: InputFile,
    options: ImportOptions,
    filled: Set[str],
    on_progress: OnProgress | None,
) -> ImportResult:
    file_format, source = recognise(file, options)
    digest = file.digest()
    displaced: set[str] = set()

    while True:
        try:
            with store.importing() as batch:
                # Read inside the transaction, so that two imports at once cannot take one name.
                sources = store.db.table("sources")
                known = [Provenance(**row) for row in sources.rows]
                taken = {dataset.name for dataset in store.samples.datasets()}
                naming = Naming(file.origin, digest, known, taken, displaced)
                reading = FilePass(
                    file, source, options, stored=batch.stored, columns=store.columns.all()
                )
                attempt = _Attempt(batch, file_format, reading, naming, filled)
                result = attempt.run(on_progress)
                batch.flush()
                sources.insert_all(map(asdict, naming.finish(result)), replace=True)
                return result
        except _IdsTaken as collision:
            displaced.add(collision.wanted)
        except ColumnConflict as error:
            raise UsageError(
                f"{file.name}: {error} Nothing was imported from it. "
                "Import it into another database with --db."
            ) from None


class _Attempt:
    """One pass over a file, inside one transaction."""

    def __init__(
        self,
        batch: Import,
        file_format: Format,
        reading: FilePass,
        naming: Naming,
        filled: Set[str],
    ) -> None:
        """`filled` are the datasets that earlier files of the same command went to."""
        self._batch = batch
        self._format = file_format
        self._reading = reading
        self._naming = naming
        self._filled = filled
        self._repeats: Counter[str] = Counter()
        self._result = ImportResult(reading.file.name, file_format.name)

    def run(self, on_progress: OnProgress | None) -> ImportResult:
        reading, result = self._reading, self._result
        steps = count(1)

        def tick() -> None:
            if on_progress and next(steps) % _PROGRESS_EVERY == 0:
                fraction = reading.file.fraction_read()
                on_progress(ImportProgress(result.file, result.samples, fraction))

        reading.on_row = tick  # some formats read every row before they give a sample
        items = self._format.read(reading)
        # An export's rows are read beside the stored samples, its own earlier rows among them.
        for item in items if self._format.exact else reading.ahead(items):
            if isinstance(item, AddedLabels):
                self._add_labels(item)
            else:
                self._add(item)
            tick()
        for damage in reading.file.damage:
            reading.skip(damage.why, damaged=True, where=damage.where)
        result.finish(reading, expects_records=not self._format.is_lookup)
        for name in result.datasets:
            self._batch.describe(reading.description(name, self._format))
        return result

    def _add(self, record: Record) -> None:
        wanted = self._reading.options.name or record.sample.dataset
        dataset = self._naming.dataset(wanted, exact=self._format.exact)
        sample = record.sample
        if sample.id and (twin := self._batch.added(dataset, sample.id)):
            if self._format.ids_are_unique or self._format.exact:
                self._skip_repeat(sample, twin)
                return
            record = replace(record, sample=self._renumbered(dataset, sample))
        try:
            added = self._batch.add(record, dataset=dataset)
        except ChangedSample as error:
            if self._may_move(wanted, changed=True):
                raise _IdsTaken(wanted) from None
            raise UsageError(
                f"{self._result.file}, {self._reading.where}: {error} Nothing was imported from "
                "this file. To keep both versions, give it a dataset of its own: --name NEW"
            ) from None
        if not added.new and self._may_move(wanted, changed=False):
            raise _IdsTaken(wanted)
        self._result.count(added.key, dataset, sample, new=added.new)

    def _add_labels(self, item: AddedLabels) -> None:
        sample = item.sample
        key = self._batch.key_of(sample.dataset, sample.id)
        assert key is not None
        self._result.labels_added += self._batch.add_labels(key, item.labels)
        self._result.count(key, sample.dataset, sample, new=False)

    def _skip_repeat(self, sample: Sample, twin_key: int) -> None:
        twin = self._batch.sample(twin_key)
        if replace(sample, dataset=twin.dataset, metadata=twin.metadata) == twin:
            self._reading.skip(f"it repeats the record {sample.id}")
        else:
            self._reading.skip(f"an earlier record has the id {sample.id} too", damaged=True)

    def _renumbered(self, dataset: str, sample: Sample) -> Sample:
        self._reading.note("Some ids repeat. The later samples have #2, #3 and so on after theirs.")
        own = sample.id
        while self._batch.added(dataset, sample.id):
            self._repeats[own] += 1
            sample = replace(sample, id=f"{own}#{self._repeats[own] + 1}")
        return sample

    def _may_move(self, wanted: str, *, changed: bool) -> bool:
        """Whether a stored sample that this file ran into is another file's, not its own past."""
        if not wanted or self._format.exact or self._naming.earlier(wanted):
            return False
        if self._naming.dataset(wanted) != wanted:  # it has moved already
            return False
        return wanted in self._filled or (changed and not self._reading.options.name)
