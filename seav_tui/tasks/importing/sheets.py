"""Importing a CSV that seav wrote: its rows are labels for stored samples, or else new samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from engine.errors import UsageError
from engine.exchange.spreadsheet import FINDINGS, FOR_RULINGS, NOTES, PURPOSE, BlindSheet
from engine.importers.formats.exported import Sheet, findings_shown, has_text, same_text
from engine.importers.reader import FileReader
from engine.importers.rows import Damaged, FileRow
from engine.importers.values import known_grade, shown
from engine.records import Grade, Label, Origin, Record, Sample
from store import Store

_LONGEST_NUMBER = 15  # digits that a spreadsheet keeps
# What a spreadsheet makes of ids such as 1-2, 12e4 and true.
_CONVERTED = re.compile(r"[\d.,]+E[-+]\d+|\d{1,4}([-/.])\w{1,3}(\1\d{2,4})?|TRUE|FALSE")


class AddedLabels(NamedTuple):
    """What a row says of a sample that is stored already."""

    key: int
    sample: Sample
    labels: tuple[Label, ...]


class ReturnedSheet:
    """A draw's sheet or an exported CSV, which people may have filled in with a spreadsheet."""

    def __init__(self, store: Store, reader: FileReader) -> None:
        self._store = store
        self._reader = reader
        self._sheet = Sheet(reader)
        names = map(self._sheet.name, reader.source.first_rows())
        stored = any(store.samples.key_of(*name) for name in names)
        self._came_back = stored or reader.source.has(PURPOSE) or bool(reader.options.labeller)
        """Whether the sheet is about this database's samples, rather than a file of new ones."""
        self._draws = {draw.name: number for number, draw in store.draws.all().items()}
        self._picked = cache(lambda draw: {each.key for each in store.draws.picks(draw)})
        self._picked_ids = cache(partial(_picked_ids, store))
        self._findings = findings_shown(reader.source, store.columns.ids())
        """The fields that showed the labeller a verdict, so that the labels are not blind."""
        self._grades: dict[tuple[int, str], Grade] = {}
        """By sample and labeller, the grades in the rows so far."""
        number = reader.options.draw
        self._stated = BlindSheet(store.draws.get(number).name, None) if number else None
        """What --draw says of a sheet that does not name its draw itself."""

    def read(self) -> Iterator[Record | AddedLabels]:
        """What each row holds. At the end, the reader is given notes on who labelled how many."""
        reader = self._reader
        labelled: Counter[str] = Counter()
        blank = 0
        origins: Counter[Origin] = Counter()
        for item in reader.each(reader.rows(), lambda row: [self._matched(row)]):
            labelled.update(label.labeller for label in item.labels)
            blank += not any(label.grade for label in item.labels)
            origins.update(label.origin for label in item.labels)
            yield item
        for labeller, count in labelled.items():
            reader.note(f"Rows labelled by {labeller}: {count:,}.")
        if rulings := origins[Origin.RULING]:
            reader.note(f"Rulings on disputed samples: {rulings:,}.")
        if origins[Origin.BLIND] and blank:
            reader.note(
                f"Rows with no label yet: {blank:,}. Stopping early is sound, but passing over "
                "the hard ones would bias the ASR."
            )
        if not self._stated and (number := self.likely_draw()):
            reader.note(
                f"Without a field {PURPOSE}, these labels do not count toward the corrected ASR. "
                f"If this is the sheet of draw {number}, import it again with --draw {number}."
            )
        if self._came_back and not labelled:
            reader.note("No row has a new label or note.")

    def _matched(self, row: FileRow) -> Record | AddedLabels:
        dataset, written = self._sheet.name(row)
        if not (dataset and written):
            raise Damaged("it has no dataset or no id")
        if key := self._key(row, self._dataset_here(row, dataset, written), written):
            stored = Record(self._store.samples.get(key), self._store.labels.of(key))
            label = self._label(row, key, stored)
            return AddedLabels(key, stored.sample, (label,) if label else ())
        converted = self._came_back and _CONVERTED.fullmatch(written)
        is_for_labels = self._reader.options.labeller or BlindSheet.read(self._sheet.purpose(row))
        if converted or is_for_labels or not has_text(row):
            advice = "; a spreadsheet may have changed the id" if converted else ""
            raise Damaged(f"this database has no sample {dataset}/{written}{advice}")
        return self._sheet.record(row)

    def _dataset_here(self, row: FileRow, dataset: str, sample_id: str) -> str:
        """If a merge has renamed the row's dataset, find its new name among the draw's picks."""
        sheet = BlindSheet.read(self._sheet.purpose(row)) or self._stated
        if not (sheet and sheet.draw in self._draws):
            return dataset
        drawn = self._picked_ids(self._draws[sheet.draw])
        datasets = [name for name, ids in drawn.items() if sample_id.strip() in ids]
        return datasets[0] if len(datasets) == 1 and dataset.strip() not in drawn else dataset

    def _label(self, row: FileRow, key: int, stored: Record) -> Label | None:
        """The row's new label or note. Its origin depends on what the sheet says it is for."""
        purpose = self._sheet.purpose(row)
        if purpose == FOR_RULINGS:
            label, origin = self._sheet.returned(row, stored), Origin.RULING
        elif sheet := (BlindSheet.read(purpose) if purpose else self._stated):
            label, origin = self._answer(row, stored, sheet), self._origin(key, sheet)
        elif purpose:
            raise Damaged(f"{PURPOSE} was changed to {shown(purpose)}; copy it from another row")
        else:
            label, origin = self._sheet.returned(row, stored), Origin.RETURNED
        if not (label and label.grade):
            return label
        if self._grades.setdefault((key, label.labeller), label.grade) is not label.grade:
            raise Damaged("an earlier row gives this sample another label")
        return replace(label, origin=origin)

    def _answer(self, row: FileRow, stored: Record, sheet: BlindSheet) -> Label | None:
        """A draw's sheet went out empty, so whatever a row holds now is new."""
        label = self._sheet.written(row, stored)
        if not (label.grade or label.note):
            return None
        if not (labeller := self._sheet.labeller(row) or sheet.labeller):
            name = self._reader.file.name  # which is the sheet's name, and not theirs
            raise UsageError(f"{name} is a sheet of a draw. Say who filled it in: --labeller NAME")
        return replace(label, labeller=labeller)

    def _origin(self, key: int, sheet: BlindSheet) -> Origin:
        """A label on a draw's sheet counts as blind. If it cannot, a note says why."""
        if sheet.draw not in self._draws:
            why = "this database lacks the sheet's draw. Merge the database in which it was drawn"
        elif key not in self._picked(self._draws[sheet.draw]):
            why = "the sheet's draw did not pick their samples"
        elif self._findings:
            why = f"the sheet shows {self._findings[0]}"
        else:
            return Origin.BLIND
        self._reader.note(f"Some labels do not count toward the corrected ASR: {why}.")
        return Origin.RETURNED

    def likely_draw(self) -> int | None:
        """If the sheet does not name its draw, a draw that picked every sample in it."""
        source = self._reader.source
        was_export = self._findings or any(source.has(name) for name in FINDINGS if name != NOTES)
        if source.has(PURPOSE) or was_export or not self._draws or self._is_source():
            return None
        keys = {key for key, _ in self._stored(source.rows())}
        for number in self._draws.values():
            if keys and keys <= self._picked(number):
                return number
        return None

    def _is_source(self) -> bool:
        """Whether it is the file that the samples came from: its labels are their own."""
        rows = dict(self._stored(self._reader.source.first_rows()))
        own = [self._store.samples.get(key).label for key in rows]
        return any(own) and own == [known_grade(row.get("label")) for row in rows.values()]

    def _stored(self, rows: Iterable[object]) -> Iterator[tuple[int, FileRow]]:
        """The rows that are stored samples, with their keys."""
        for row in rows:
            with suppress(Damaged):
                if isinstance(row, FileRow) and (key := self._key(row, *self._sheet.name(row))):
                    yield key, row

    def _key(self, row: FileRow, dataset: str, written: str) -> int | None:
        """The stored sample that a row stands for. `written` is its id as the sheet has it."""
        samples = self._store.samples
        if not samples.key_of(dataset, written):  # spaces that were typed after a cell
            dataset, written = dataset.strip(), written.strip()
        ids = [written]
        if written.isdecimal() and not written.startswith("00"):  # a spreadsheet saves 007 as 7
            ids += [written.zfill(size) for size in range(len(written) + 1, _LONGEST_NUMBER + 1)]
        alike = {}  # by id, the stored samples that have the row's text
        for each in ids:
            if (key := samples.key_of(dataset, each)) and same_text(row, samples.get(key)):
                alike[each] = key
        if len(alike) > 1 and not self._reader.source.has("response"):
            choices = " or ".join(alike)
            raise Damaged(f"a spreadsheet drops leading zeros, so the id could be {choices}")
        if alike and (self._came_back or written in alike or not has_text(row)):
            return next(iter(alike.values()))
        if samples.key_of(dataset, written):
            raise Damaged(f"{dataset}/{written} is stored with other text; was one field sorted?")
        return None


def refuse_unsigned_sheet(store: Store, reader: FileReader) -> None:
    """Raise for a draw's sheet that does not name its draw: its labels would pass as imported."""
    if not reader.source.has("dataset", "id", "label", NOTES):
        return
    if number := ReturnedSheet(store, reader).likely_draw():
        raise UsageError(
            f"{reader.file.name} looks like a sheet of draw {number}. Say so, and who filled it "
            f"in: --draw {number} --labeller NAME"
        )


def _picked_ids(store: Store, draw: int) -> dict[str, set[str]]:
    """The ids of the samples that a draw picked, by dataset."""
    ids = defaultdict(set)
    for sample in (store.samples.get(each.key) for each in store.draws.picks(draw)):
        ids[sample.dataset].add(sample.id)
    return ids
