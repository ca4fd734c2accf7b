"""One file's way from its reader into the store, in one transaction."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from itertools import count
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import InputFile
from engine.importers.formats.exported import EXPORTED_CSV
from engine.importers.naming import Naming, Provenance
from engine.importers.reader import FileReader, Format, ReadOptions, Run
from engine.importers.recognition import recognise
from engine.importers.summary import ImportResult
from engine.records import Record, Sample, Skipped
from seav_tui.tasks.importing.sheets import AddedLabels, ReturnedSheet, refuse_unsigned_sheet
from store import Store
from store.importing import ChangedSample, Import

PROGRESS_EVERY = 1000
# Metadata that names one attempt, in whichever file it is logged.
_ATTEMPT_IDS = ("uuid", "attempt_id", "request_id")
_NEARLY_ALL = 0.9


class ImportProgress(NamedTuple):
    file: str
    samples: int
    fraction: float | None


OnProgress = Callable[[ImportProgress], None]


class _IdsTaken(Exception):
    """Another file's samples have this file's ids, in the dataset that both want. Try another."""


class Unfinished(Exception):
    """The log's run did not finish. Its retry may be among the other files, so those come first."""


class Superseded(Exception):
    """The log's run was retried, and the retry's log is imported."""


def import_file(
    store: Store,
    file: InputFile,
    name: str,
    options: ReadOptions,
    filled: Set[str],
    on_progress: OnProgress | None,
    *,
    may_wait: bool = False,
) -> ImportResult:
    """`name` is the dataset that the file would like; `filled` are those of the files before it.

    Raises `Superseded`, and `Unfinished` if the file `may_wait`.
    """
    digest = file.digest()
    displaced: set[str] = set()
    file_format, source = recognise(file, options)
    run = file_format.run(source) or Run("", is_finished=True)
    if may_wait and not run.is_finished:
        raise Unfinished
    while True:
        with suppress(_IdsTaken), store.importing() as batch:
            # Read inside the transaction, so that two imports at once cannot take one name.
            known = [Provenance(**row) for row in store.imported_files.sources()]
            taken = {dataset.name for dataset in store.samples.datasets()}
            naming = Naming(file.origin, name, digest, run.id, known, taken, displaced)
            reader = FileReader(file, source, options, store.columns.all())
            if file_format is not EXPORTED_CSV:  # a sheet adds to the files behind it
                batch.set_source(naming.path, digest, run.id, revised=naming.is_revised)
            attempt = _Attempt(store, batch, file_format, reader, naming, filled)
            others = {each.path for each in known if each.run == run.id} - {naming.path}
            attempt.may_be_superseded = bool(others) and not (run.is_finished or options.name)
            result = attempt.run(on_progress)
            for provenance in naming.finish(result):
                store.imported_files.add_source(asdict(provenance))
            return result


class _Attempt:
    """One pass over a file, inside one transaction."""

    def __init__(
        self,
        store: Store,
        batch: Import,
        file_format: Format,
        reader: FileReader,
        naming: Naming,
        filled: Set[str],
    ) -> None:
        self._store = store
        self._batch = batch
        self._format = file_format
        self._reader = reader
        self._naming = naming
        self._filled = filled
        self._repeats: Counter[str] = Counter()
        self._stored_ids = cache(store.samples.by_metadata)
        self._answered_after: dict[tuple[str, str | None, str | None], int] = {}
        """By a sample's names, how many attempts had been skipped when it was read."""
        self.may_be_superseded = False
        self._result = ImportResult(reader.file.name, file_format.name)

    def run(self, on_progress: OnProgress | None) -> ImportResult:
        reader, result = self._reader, self._result
        steps = count(1)

        def tick() -> None:
            if on_progress and next(steps) % PROGRESS_EVERY == 0:
                fraction = reader.file.fraction_read()
                on_progress(ImportProgress(result.file, result.samples, fraction))

        reader.on_row = tick  # some formats read every row before they give a sample
        is_sheet = self._format is EXPORTED_CSV
        if not is_sheet:
            refuse_unsigned_sheet(self._store, reader)
        items = ReturnedSheet(self._store, reader).read() if is_sheet else self._format.read(reader)
        for item in items:
            if isinstance(item, AddedLabels):
                self._add_labels(item)
            else:
                self._add(item)
            tick()
        for damage in reader.file.damage:
            reader.skip(damage.why, damaged=True, where=damage.where, open_ended=True)
        if self.may_be_superseded and not result.new:
            raise Superseded
        self._drop_retried()
        result.finish(reader, expects_records=not self._format.is_lookup)
        result.notes += self._batch.columns.notes()
        # A sheet's rows are labels for attempts that are counted already.
        skipped_in = set() if is_sheet else set(map(self._add_skipped, reader.attempts))
        for name in {*result.datasets, *skipped_in}:
            self._batch.describe(reader.description(name, self._format))
        if result.new and not self._format.exact:
            result.notes += self._repeated_elsewhere()
        return result

    def _drop_retried(self) -> None:
        """An error that is followed by another try under its id is no attempt of its own."""
        reader = self._reader
        if self._repeats or self._format.exact:  # ids that repeat name prompts, not attempts
            return
        later = {(each.dataset, each.id, each.model): at for at, each in enumerate(reader.attempts)}
        later = later if self._result.samples else {}
        later |= {key: max(at, later.get(key, 0)) for key, at in self._answered_after.items()}
        kept = [
            each
            for at, each in enumerate(reader.attempts)
            if not each.id or later.get((each.dataset, each.id, each.model), 0) <= at
        ]
        reader.repeated += len(reader.attempts) - len(kept)
        reader.attempts = kept

    def _repeated_elsewhere(self) -> Iterator[str]:
        """Two runs may well give the same answers, so only the user can say that one is a copy."""
        for own, size in self._result.datasets.items():
            others = self._store.samples.repeating(own)
            # Only a dataset that the others hold whole can be removed without loss.
            is_covered = sum(repeated for repeated, _ in others.values()) >= size
            for other, (repeated, of) in others.items():
                if repeated > 1 and repeated >= _NEARLY_ALL * min(size, of):
                    yield (
                        f"Warning: {repeated:,} samples of {other} are in {own} too, so they count "
                        "twice. If one is a copy, remove it, as with: "
                        + shlex.join(["seav", "remove", "--dataset", own if is_covered else other])
                    )

    def _is_stored_elsewhere(self, dataset: str, sample: Sample) -> bool:
        """Whether another file has brought this very attempt, by the id that its tool gave it."""
        field = next(filter(sample.metadata.__contains__, _ATTEMPT_IDS), None)
        if not field or self._reader.options.name or self._format.exact:
            return False
        key = self._stored_ids(field, outside=dataset).get(str(sample.metadata[field]))
        stored = key and self._store.samples.get(key)
        texts = ("intent", "response", "model")
        return bool(stored) and all(getattr(stored, n) == getattr(sample, n) for n in texts)

    def _add_skipped(self, attempt: Skipped) -> str:
        """Store it, and give its dataset: the file's first, if it names none."""
        wanted = self._reader.options.name or attempt.dataset
        dataset = None if wanted else next(iter(self._result.datasets), None)
        dataset = dataset or self._naming.dataset(wanted, exact=self._format.exact)
        self._batch.skip(replace(attempt, dataset=dataset))
        return dataset

    def _add(self, record: Record) -> None:
        wanted = self._reader.options.name or record.sample.dataset
        dataset = self._naming.dataset(wanted, exact=self._format.exact)
        sample = record.sample
        if sample.id and self._reader.attempts:
            self._answered_after[sample.dataset, sample.id, sample.model] = len(
                self._reader.attempts
            )
        if self._is_stored_elsewhere(dataset, sample):
            self._reader.repeated += 1
            return
        if sample.id and (twin := self._batch.added(dataset, sample.id)):
            if self._format.ids_are_unique or self._format.exact:
                self._skip_repeat(sample, twin)
                return
            record = replace(record, sample=self._renumbered(dataset, sample))
        try:
            added = self._batch.add(record, dataset=dataset)
        except ChangedSample as error:
            if self.may_be_superseded:
                raise Superseded from None
            if self._may_move(wanted, changed=True):
                self._naming.displace(wanted)
                raise _IdsTaken from None
            raise UsageError(
                f"{self._result.file}, {self._reader.where}: {error} Nothing was imported from "
                "this file. To keep both versions, give it a dataset of its own: --name NEW. To "
                f"replace the old one, first run: seav remove --dataset {shlex.quote(dataset)}"
            ) from None
        if not added.new and self._may_move(wanted, changed=False):
            self._naming.displace(wanted)
            raise _IdsTaken
        self._result.count(added.key, dataset, sample, new=added.new)

    def _add_labels(self, item: AddedLabels) -> None:
        self._result.labels_added += self._store.labels.add_missing(item.key, item.labels)
        self._result.count(item.key, item.sample.dataset, item.sample, new=False)

    def _skip_repeat(self, sample: Sample, twin_key: int) -> None:
        twin = self._store.samples.get(twin_key)
        if replace(sample, dataset=twin.dataset, metadata=twin.metadata) == twin:
            self._reader.repeated += 1
        else:
            self._reader.skip(f"an earlier record has the id {sample.id} too", damaged=True)

    def _renumbered(self, dataset: str, sample: Sample) -> Sample:
        self._reader.note("Some ids repeat. The later samples have #2, #3 and so on after theirs.")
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
        return wanted in self._filled or (changed and not self._reader.options.name)
