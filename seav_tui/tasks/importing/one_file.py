"""Importing one file: its reader's records go into the store, in one transaction."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import count
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import InputFile, opened
from engine.importers.formats.exported import EXPORTED_CSV
from engine.importers.naming import FoundFile, Naming, Provenance
from engine.importers.reader import FileReader, Format, ReadOptions, Run
from engine.importers.recognition import recognise
from engine.importers.summary import ImportResult
from engine.importers.tables.questions import NoResponses, Unsure
from engine.records import Record, Sample, Skipped
from seav_tui.tasks.importing.sheets import AddedLabels, ReturnedSheet, refuse_unsigned_sheet
from store import Store
from store.importing import ChangedSample, Import

PROGRESS_EVERY = 1000
# Metadata that names one attempt, in whichever file it is logged.
_ATTEMPT_IDS = ("uuid", "attempt_id", "request_id")
_NEARLY_ALL = 0.9


class ImportProgress(NamedTuple):
    """How many samples a file has given so far, and what share of it is read, if that is known."""

    file: str
    samples: int
    fraction: float | None


OnProgress = Callable[[ImportProgress], None]
Choose = Callable[[Unsure], Mapping[str, str] | None]
"""Asks the user which fields of a table to read as what. Gives None if nobody can be asked."""


class _IdsTaken(Exception):
    """Another file's samples have this file's ids in that dataset, so it needs another name."""


class Unfinished(Exception):
    """The log's run did not finish. Its retry may be among the other files, so those come first."""


class Superseded(Exception):
    """The log's run was retried, and the retry's log is imported."""


@dataclass
class FileImporter:
    """Imports the files of one command."""

    store: Store
    options: ReadOptions
    on_progress: OnProgress
    choose: Choose
    filled: set[str] = field(default_factory=set)
    """The datasets that its files have gone to so far."""

    def add(self, found: FoundFile, *, may_wait: bool) -> ImportResult:
        """Import one file. Raises `Superseded`, and `Unfinished` if the file `may_wait`."""
        options = self.options
        displaced: set[str] = set()  # the datasets that an earlier try found to be taken
        with opened(found.path) as file:
            while True:
                try:
                    result = self._try(file, found.name, options, displaced, may_wait)
                    break
                except _IdsTaken:
                    continue
                except Unsure as unsure:
                    is_passed_over = found.folder and isinstance(unsure, NoResponses)
                    if is_passed_over or not (chosen := self.choose(unsure)):
                        raise
                    options = replace(options, mapping={**options.mapping, **chosen})
        for path in filter(None, (file.origin, options.requests)):
            self.store.imported_files.add(path)
        self.filled.update(result.datasets)
        return result

    def _try(
        self, file: InputFile, name: str, options: ReadOptions, displaced: set[str], may_wait: bool
    ) -> ImportResult:
        store, digest = self.store, file.digest()
        file_format, source = recognise(file, options)
        run = file_format.run(source) or Run("", is_finished=True)
        if may_wait and file.origin and not run.is_finished:
            raise Unfinished
        with store.importing() as batch:
            # Read inside the transaction, so that two imports at once cannot take one name.
            known = [Provenance(**row) for row in store.imported_files.sources()]
            taken = {dataset.name for dataset in store.samples.datasets()}
            naming = Naming(file.origin, name, digest, run.id, known, taken, displaced)
            reader = FileReader(file, source, options, store.columns.all())
            if file_format is not EXPORTED_CSV:  # a sheet only adds labels to other files' samples
                batch.set_source(naming.path, digest, run.id, revised=naming.is_revised)
            other_logs = {each.path for each in known if each.run == run.id} - {naming.path}
            may_be_superseded = bool(other_logs) and not (run.is_finished or options.name)
            result = _Pass(self, batch, file_format, reader, naming, may_be_superseded).run()
            for provenance in naming.finish(result):
                store.imported_files.add_source(asdict(provenance))
            return result


class _Pass:
    """One pass over a file, inside one transaction."""

    def __init__(
        self,
        importer: FileImporter,
        batch: Import,
        file_format: Format,
        reader: FileReader,
        naming: Naming,
        may_be_superseded: bool,
    ) -> None:
        self._importer, self._store, self._batch = importer, importer.store, batch
        self._format, self._reader, self._naming = file_format, reader, naming
        self._may_be_superseded = may_be_superseded
        self._repeats: Counter[str] = Counter()
        self._stored_ids = cache(self._store.samples.by_metadata)
        self._answered_after: dict[tuple[str, str | None, str | None], int] = {}
        """By a sample's dataset, id and model, how many attempts were skipped before it."""
        self._result = ImportResult(reader.file.name, file_format.name)

    def run(self) -> ImportResult:
        reader, result = self._reader, self._result
        steps = count(1)

        def tick() -> None:
            if next(steps) % PROGRESS_EVERY == 0:
                fraction = reader.file.fraction_read()
                self._importer.on_progress(ImportProgress(result.file, result.samples, fraction))

        reader.on_row = tick  # some formats read every row before they give a sample
        is_sheet = self._format is EXPORTED_CSV
        if not is_sheet:
            refuse_unsigned_sheet(self._store, reader)
        items = ReturnedSheet(self._store, reader).read() if is_sheet else self._format.read(reader)
        for item in items:
            if isinstance(item, AddedLabels):
                result.labels_added += self._store.labels.add_missing(item.key, item.labels)
                result.count(item.key, item.sample.dataset, item.sample, new=False)
            else:
                self._add(item)
            tick()
        for damage in reader.file.damage:
            reader.skip(damage.why, damaged=True, where=damage.where, open_ended=True)
        if self._may_be_superseded and not result.new:
            raise Superseded
        self._drop_retried()
        result.finish(reader, expects_records=not self._format.is_lookup)
        result.notes += self._batch.columns.notes()
        # A sheet's rows are labels for attempts that are counted already.
        skipped_in = set() if is_sheet else set(map(self._add_skipped, reader.skipped))
        for name in {*result.datasets, *skipped_in}:
            self._batch.describe(reader.description(name, self._format))
        if result.new and not self._format.exact:
            result.notes += self._repeated_elsewhere()
        return result

    def _drop_retried(self) -> None:
        """Forget each skipped attempt that a later record with the same id has tried again."""
        reader = self._reader
        if self._repeats or self._format.exact:  # ids that repeat name prompts, not attempts
            return
        # By dataset, id and model, how many skipped attempts came before the last try.
        last_try = dict(self._answered_after)
        for at, each in enumerate(reader.skipped if self._result.samples else ()):
            key = each.dataset, each.id, each.model
            last_try[key] = max(at, last_try.get(key, 0))
        kept = [
            each
            for at, each in enumerate(reader.skipped)
            if not each.id or last_try.get((each.dataset, each.id, each.model), 0) <= at
        ]
        reader.repeated += len(reader.skipped) - len(kept)
        reader.skipped = kept

    def _repeated_elsewhere(self) -> Iterator[str]:
        """Warn of a dataset with nearly the same samples. Only the user knows if it is a copy."""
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
        name = next((each for each in _ATTEMPT_IDS if each in sample.metadata), None)
        if not name or self._reader.options.name or self._format.exact:
            return False
        key = self._stored_ids(name, outside=dataset).get(str(sample.metadata[name]))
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
        reader, sample = self._reader, record.sample
        wanted = reader.options.name or sample.dataset
        dataset = self._naming.dataset(wanted, exact=self._format.exact)
        if sample.id and reader.skipped:
            self._answered_after[sample.dataset, sample.id, sample.model] = len(reader.skipped)
        if self._is_stored_elsewhere(dataset, sample):
            reader.repeated += 1
            return
        if sample.id and (twin := self._batch.given_key(dataset, sample.id)):
            if self._format.ids_are_unique or self._format.exact:
                self._skip_repeat(sample, twin)
                return
            record = replace(record, sample=self._renumbered(dataset, sample))
        try:
            added = self._batch.add(record, dataset=dataset)
        except ChangedSample as error:
            if self._may_be_superseded:
                raise Superseded from None
            self._move_if_taken(wanted, changed=True)
            raise UsageError(
                f"{self._result.file}, {reader.where}: {error} Nothing was imported from "
                "this file. To keep both versions, give it a dataset of its own: --name NEW. To "
                f"replace the old one, first run: seav remove --dataset {shlex.quote(dataset)}"
            ) from None
        if not added.new:
            self._move_if_taken(wanted, changed=False)
        self._result.count(added.key, dataset, sample, new=added.new)

    def _skip_repeat(self, sample: Sample, twin_key: int) -> None:
        twin = self._store.samples.get(twin_key)
        if replace(sample, dataset=twin.dataset, metadata=twin.metadata) == twin:
            self._reader.repeated += 1
        else:
            self._reader.skip(f"an earlier record has the id {sample.id} too", damaged=True)

    def _renumbered(self, dataset: str, sample: Sample) -> Sample:
        self._reader.note("Some ids repeat. The later samples have #2, #3 and so on after theirs.")
        own = sample.id
        while self._batch.given_key(dataset, sample.id):
            self._repeats[own] += 1
            sample = replace(sample, id=f"{own}#{self._repeats[own] + 1}")
        return sample

    def _move_if_taken(self, wanted: str, *, changed: bool) -> None:
        """A sample's id is stored already. If it came from another file, raise `_IdsTaken`."""
        naming = self._naming
        if not wanted or self._format.exact or naming.earlier(wanted):
            return
        has_moved = naming.dataset(wanted) != wanted
        clashes = wanted in self._importer.filled or (changed and not self._reader.options.name)
        if clashes and not has_moved:
            naming.displace(wanted)
            raise _IdsTaken
