"""A sheet that comes back: its rows are labels for stored samples, or else new samples."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from engine.importers.formats.exported_csv import Sheet, has_text, same_text
from engine.importers.reading import FilePass
from engine.importers.rows import Damaged, FileRow
from engine.records import Label, Record, Sample
from store import Store

_LONGEST_NUMBER = 15  # digits that a spreadsheet keeps
# What a spreadsheet makes of ids such as 1-2, 12e4 and true.
_CONVERTED = re.compile(r"[\d.,]+E[-+]\d+|\d{1,4}([-/.])\w{1,3}(\1\d{2,4})?|TRUE|FALSE")


class AddedLabels(NamedTuple):
    """Labels for a sample that is stored already."""

    key: int
    sample: Sample
    labels: tuple[Label, ...]


class ReturnedSheet:
    def __init__(self, store: Store, reading: FilePass) -> None:
        self._store = store
        self._reading = reading
        self._sheet = Sheet(reading)
        names = map(self._sheet.name, reading.source.first_rows())
        self._came_back = any(store.samples.key_of(*name) for name in names)

    def read(self) -> Iterator[Record | AddedLabels]:
        reading = self._reading
        labelled: Counter[str] = Counter()
        for item in reading.each(reading.rows(), lambda row: [self._matched(row)]):
            labelled.update(label.labeller for label in item.labels)
            yield item
        for labeller, count in labelled.items():
            reading.note(f"Rows labelled by {labeller}: {count:,}.")
        if self._came_back and not labelled:
            reading.note("No row has a new label or note.")

    def _matched(self, row: FileRow) -> Record | AddedLabels:
        dataset, written = self._sheet.name(row)
        if not (dataset and written):
            raise Damaged("it has no dataset or no id")
        if key := self._key(row, dataset, written):
            stored = Record(self._store.samples.get(key), self._store.labels.of(key))
            label = self._sheet.returned(row, stored)
            return AddedLabels(key, stored.sample, (label,) if label else ())
        converted = self._came_back and _CONVERTED.fullmatch(written)
        if converted or self._reading.options.labeller or not has_text(row):
            advice = "; a spreadsheet may have changed the id" if converted else ""
            raise Damaged(f"this database has no sample {dataset}/{written}{advice}")
        return self._sheet.record(row)

    def _key(self, row: FileRow, dataset: str, written: str) -> int | None:
        samples = self._store.samples
        ids = [written]
        if written.isdecimal() and not written.startswith("00"):  # a spreadsheet saves 007 as 7
            ids += [written.zfill(size) for size in range(len(written) + 1, _LONGEST_NUMBER + 1)]
        keys = {each: key for each in ids if (key := samples.key_of(dataset, each))}
        alike = [each for each, key in keys.items() if same_text(row, samples.get(key))]
        if len(alike) > 1 and not self._reading.source.has("response"):
            choices = " or ".join(alike)
            raise Damaged(f"a spreadsheet drops leading zeros, so the id could be {choices}")
        if alike and (self._came_back or alike[0] == written or not has_text(row)):
            return keys[alike[0]]
        if written in keys:
            raise Damaged(f"{dataset}/{written} is stored with other text; was one column sorted?")
        return None
