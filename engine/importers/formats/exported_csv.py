"""seav's own CSV export: labels for the samples that are stored, and the samples that are not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.exchange.spreadsheet import EXPORTED_LABEL, JUDGMENT_PARTS, LABELLER, NOTE, NOTES
from engine.importers import values
from engine.importers.reading import AddedLabels, FilePass, Format
from engine.importers.recorded import YES_OR_NO
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.records import Grade, Label, Origin, Record, Sample
from engine.records.record import reference_label

_TEXTS = ("intent", "response", "prompt", "context")
_NAMES = ("id", "model", "attack", "category", "group", "variant")
_LONGEST_NUMBER = 15  # digits that a spreadsheet keeps
_COMPARED_CHARACTERS = 200
# What a spreadsheet makes of ids such as 1-2, 12e4 and true.
_CONVERTED = re.compile(r"[\d.,]+E[-+]\d+|\d{1,4}([-/.])\w{1,3}(\1\d{2,4})?|TRUE|FALSE")


def _columns(source: Source) -> list[str]:
    """The names of the columns whose verdicts the file holds."""
    names = [each.removesuffix("_verdict") for each in source.columns.values()]
    return [
        name for name in names if source.has(*(fold(f"{name}_{part}") for part in JUDGMENT_PARTS))
    ]


def _recognises(source: Source) -> bool:
    ours = source.has(EXPORTED_LABEL) or source.has("step_column") or bool(_columns(source))
    labels_alone = source.has("label") and len(source.columns) == 3
    return (ours or labels_alone) and source.has("dataset", "id")


def _cell(row: FileRow, name: str) -> str:
    if (value := row.fields.get(name)) in (None, ""):
        return ""
    return spreadsheet.unguarded(values.text(value, name) or "")


def _grade(row: FileRow, name: str) -> Grade | None:
    cell = row.get(name)
    if (grade := values.known_grade(cell)) or values.absent(cell):
        return grade
    raise Damaged(f"unknown {name} {values.shown(cell)}: write success, partial or no_success")


class _Sheet:
    def __init__(self, reading: FilePass) -> None:
        self._reading = reading
        self._source = source = reading.source
        if source.has("step_column") and not source.has("label"):
            raise UsageError(
                f"{reading.file.name} has a row for each step, and cannot be imported."
            )
        if not (source.has("dataset") or reading.options.name):
            raise UsageError(f"{reading.file.name} has no column dataset. Name one with --name.")
        self._columns = _columns(source)
        judged = [f"{name}_{part}" for name in self._columns for part in JUDGMENT_PARTS]
        self._taken = {*spreadsheet.OWN_HEADERS, *map(fold, judged)}
        self._came_back = any(
            reading.stored(self._dataset(row), _cell(row, "id")) for row in source.first_rows()
        )
        self._labelled: Counter[str] = Counter()

    def read(self) -> Iterator[Record | AddedLabels]:
        reading = self._reading
        yield from reading.each(reading.rows(), self._convert)
        for labeller, count in self._labelled.items():
            reading.note(f"Rows labelled by {labeller}: {count:,}.")
        if self._came_back and not self._labelled:
            reading.note("No row has a new label or note.")

    def _convert(self, row: FileRow) -> Iterator[Record | AddedLabels]:
        stored = self._stored(row)
        record = stored or self._new(row)
        label = self._returned(row, reference_label(record), _note(row, record.labels))
        labels = (label,) if label else ()
        if label:
            self._labelled[label.labeller] += 1
        if stored:
            yield AddedLabels(stored.sample, labels)
        else:
            yield Record(record.sample, labels, record.judgments)

    def _returned(self, row: FileRow, standing: Grade | None, note: str | None) -> Label | None:
        """What was written into the row since its export. A signed row confirms its label."""
        before = _grade(row, EXPORTED_LABEL) if self._source.has(EXPORTED_LABEL) else standing
        grade, signed = _grade(row, "label"), _cell(row, LABELLER).strip()
        if grade is before and not signed:
            grade = None
        if not (grade or note):
            return None
        reading = self._reading
        labeller = signed or reading.options.labeller or PurePath(reading.file.name).stem
        return Label(labeller=labeller, origin=Origin.RETURNED, grade=grade, note=note)

    def _dataset(self, row: FileRow) -> str:
        return self._reading.options.name or _cell(row, "dataset")

    def _stored(self, row: FileRow) -> Record | None:
        dataset, written = self._dataset(row), _cell(row, "id")
        if not (dataset and written):
            raise Damaged("it has no dataset or no id")
        ids = [written]
        if written.isdecimal() and not written.startswith("00"):  # a spreadsheet saves 007 as 7
            ids += [written.zfill(size) for size in range(len(written) + 1, _LONGEST_NUMBER + 1)]
        found = [each for sample_id in ids if (each := self._reading.stored(dataset, sample_id))]
        alike = [each for each in found if _same_text(row, each.sample)]
        if len(alike) > 1 and not self._source.has("response"):
            choices = " or ".join(each.sample.id for each in alike)
            raise Damaged(f"a spreadsheet drops leading zeros, so the id could be {choices}")
        if alike and (self._came_back or alike[0].sample.id == written or not _has_text(row)):
            return alike[0]
        if found and found[0].sample.id == written:
            raise Damaged(f"{dataset}/{written} is stored with other text; was one column sorted?")
        return None

    def _new(self, row: FileRow) -> Record:
        reading, sample_id = self._reading, _cell(row, "id")
        converted = self._came_back and _CONVERTED.fullmatch(sample_id)
        if converted or reading.options.labeller or not _has_text(row):
            advice = "; a spreadsheet may have changed the id" if converted else ""
            raise Damaged(f"this database has no sample {self._dataset(row)}/{sample_id}{advice}")
        texts = {name: _cell(row, name) for name in _TEXTS}
        if cut := [name for name, text in texts.items() if spreadsheet.was_cut(text)]:
            raise Damaged(f"the {cut[0]} was cut to fit a cell; export with --raw, or as JSONL")
        if self._columns:
            reading.note("A CSV gives its verdicts back as recorded ones. JSONL keeps everything.")
        label = EXPORTED_LABEL if self._source.has(EXPORTED_LABEL) else "label"
        fields: dict[str, Any] = {name: _cell(row, name) for name in _NAMES} | texts
        return reading.record(
            **fields,
            dataset=self._dataset(row),
            label=_grade(row, label),
            claim=("claimed", _grade(row, "claimed")),
            verdicts={
                name: reading.verdict(name, verdict, YES_OR_NO, texts["response"])
                for name in self._columns
                if (verdict := row.get(fold(f"{name}_verdict")))
            },
            metadata={
                spreadsheet.metadata_key(header): _cell(row, fold(header))
                for header in row.raw
                if fold(header) not in self._taken
            },
        )


def _note(row: FileRow, labels: Iterable[Label]) -> str | None:
    """A column of the colleague's own, and what was added to the exported notes."""
    added = _cell(row, NOTES)
    for known in sorted(spreadsheet.notes(labels), key=len, reverse=True):
        added = added.replace(known, "")
    parts = [_cell(row, NOTE), "" if spreadsheet.was_cut(added) else added]
    return "\n".join(filter(None, map(str.strip, parts))) or None


def _has_text(row: FileRow) -> bool:
    return "response" in row.fields and "intent" in row.fields


def _same_text(row: FileRow, sample: Sample) -> bool:
    """By how each text opens, in ASCII: spreadsheets change line ends, encodings and long cells."""
    for name in ("intent", "response"):
        stored, written = getattr(sample, name), _cell(row, name)
        if (
            name in row.fields
            and stored != written
            and _opening(stored) not in ("", _opening(written))
        ):
            return False
    return True


def _opening(text: str) -> str:
    return re.sub("[^a-z]", "", text[: spreadsheet.MAX_CELL // 4].lower())[:_COMPARED_CHARACTERS]


EXPORTED_CSV = Format("seav-csv", _recognises, lambda reading: _Sheet(reading).read(), exact=True)
