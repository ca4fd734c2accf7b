"""seav's own exports. JSONL comes back whole. CSV gives labels, and samples not yet stored."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any
from unicodedata import normalize

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.exchange.spreadsheet import EXPORTED_LABEL, JUDGMENT_PARTS, LABELLER, PURPOSE
from engine.importers import values
from engine.importers.reader import FileReader, Format
from engine.importers.replies import TargetReply
from engine.importers.rows import Damaged, FileRow, Source, fold, having
from engine.importers.verdicts import YES_OR_NO
from engine.records import Grade, Label, Origin, Reason, Record, Sample, Verdict
from engine.records.names import TEXT_FIELDS


def _read_jsonl(reader: FileReader) -> Iterator[Record]:
    from engine.exchange.as_json import read_json  # pydantic is slow to import

    def convert(row: FileRow) -> Iterator[Record]:
        if row.raw.get("redacted"):
            raise Damaged("it is redacted, so it holds no text to import")
        try:
            record, dataset, skipped = read_json(row.raw)
        except UsageError as error:
            raise Damaged(str(error).rstrip(".")) from None
        if record is None:
            reader.skipped += skipped
            return
        for field in TEXT_FIELDS:
            values.text(getattr(record.sample, field), field)  # raises if it is over the limit
        for column, _ in record.judgments:
            if column.evaluator is None:
                reader.judges[column.name] = column
        name = reader.options.name or record.sample.dataset
        if dataset:
            reader.datasets[name] = replace(dataset, name=name)
        reader.skipped += skipped
        yield record

    yield from reader.each_row(convert)
    # An older export only counts its skipped attempts, and a shortened one lists too few.
    listed = Counter(reader.options.name or each.dataset for each in reader.skipped)
    for name, each in reader.datasets.items():
        reader.expect(each.skipped, listed[name], f"The count of skipped in {name}", dataset=name)


EXPORTED_JSONL = Format("seav-jsonl", having("seav_export"), _read_jsonl, exact=True)


_NAMES = ("id", "model", "attack", "category", "group", "variant")
_COMPARED_CHARACTERS = 200


def _judgment_fields(*columns: str) -> list[str]:
    """The fields in which an export writes these columns' verdicts, scores and reasons."""
    return [f"{column}_{part}" for column in columns for part in JUDGMENT_PARTS]


def _columns(source: Source) -> list[str]:
    """The names of the columns whose verdicts the file holds."""
    names = (name.removesuffix("_verdict") for name in source.fields.values())
    return [name for name in names if source.has(*map(fold, _judgment_fields(name)))]


def _is_sheet(source: Source) -> object:
    is_export = source.first_of(EXPORTED_LABEL, "step_column") or _columns(source)
    has_only_labels = source.has("label") and len(source.fields) == 3
    return source.has(PURPOSE) or (source.has("dataset", "id") and (is_export or has_only_labels))


def findings_shown(source: Source, columns: Iterable[str]) -> list[str]:
    """The fields that showed a labeller a claim, an earlier label or these columns' verdicts."""
    findings = ("claimed", EXPORTED_LABEL, "step_verdict", *_judgment_fields(*columns))
    return [name for name in findings if source.has(fold(name))]


def _verdict(row: FileRow, column: str) -> Any:
    """A column's verdict. Earlier releases wrote `undecided` as `no_success` with a mark."""
    marked = _cell(row, "undecided").lower() == "true"
    if marked and _cell(row, fold(f"{column}_reason")) == Reason.UNSUPPORTED:
        return Verdict.UNDECIDED.value
    return row.get(fold(f"{column}_verdict"))


def _cell(row: FileRow, name: str) -> str:
    """A cell's text, without the mark that kept a spreadsheet from taking it for a formula."""
    cell = row.get(name)
    return "" if cell in (None, "") else spreadsheet.unguarded(values.text(cell, name) or "")


def _grade(row: FileRow, name: str) -> Grade | None:
    cell = row.get(name)
    if (grade := values.known_grade(cell)) or values.absent(cell):
        return grade
    raise Damaged(f"unknown {name} {values.shown(cell)}: write success, partial or no_success")


class Sheet:
    """An exported CSV that comes back. The caller finds out which rows are stored samples."""

    def __init__(self, reader: FileReader) -> None:
        self._reader = reader
        self._source = source = reader.source
        if source.has("step_column") and not source.has("label"):
            raise UsageError(f"{reader.file.name} has a row for each step, and cannot be imported.")
        if not (source.has("dataset") or reader.options.name):
            raise UsageError(f"{reader.file.name} has no field dataset. Name one with --name.")
        self._columns = _columns(source)
        self._taken = {*spreadsheet.OWN_HEADERS, *map(fold, _judgment_fields(*self._columns))}

    def read(self) -> Iterator[Record]:
        """Every row as a new sample."""
        return self._reader.each_row(lambda row: [self.record(row)])

    def name(self, row: FileRow) -> tuple[str, str]:
        """The dataset and the id, as they are written."""
        return self._reader.options.name or _cell(row, "dataset"), _cell(row, "id")

    def purpose(self, row: FileRow) -> str:
        """What the row says that its sheet is for; empty in an ordinary export."""
        return _cell(row, PURPOSE).strip()

    def labeller(self, row: FileRow) -> str | None:
        """Who is said to have filled the row in, by the row itself or by --labeller."""
        return _cell(row, LABELLER).strip() or self._reader.options.labeller

    def record(self, row: FileRow) -> Record:
        """The row as a new sample."""
        record = self._exported(row)
        label = self.returned(row, record)
        return replace(record, labels=(label,) if label else ())

    def returned(self, row: FileRow, record: Record) -> Label | None:
        """The label or note that was written into the row since its export, if any.

        An unchanged label counts too if the row names its labeller, who thereby confirms it.
        """
        label, standing = self.written(row, record), record.reference_label
        before = _grade(row, EXPORTED_LABEL) if self._source.has(EXPORTED_LABEL) else standing
        # A row that was changed and then changed back looks untouched. But its export is then
        # older than the label that now stands, which this labeller gave.
        changed_back = standing is not before and any(
            (each.labeller, each.grade) == (label.labeller, standing)
            and each.origin in (Origin.RETURNED, Origin.RULING)
            for each in record.labels
        )
        if label.grade is before and not (changed_back or _cell(row, LABELLER).strip()):
            label = replace(label, grade=None)
        return label if label.grade or label.note else None

    def written(self, row: FileRow, record: Record) -> Label:
        """The row's grade and its new notes, either of which may be None."""
        return Label(
            labeller=self.labeller(row) or PurePath(self._reader.file.name).stem,
            origin=Origin.RETURNED,
            grade=_grade(row, "label"),
            note=_note(row, record.labels),
        )

    def _exported(self, row: FileRow) -> Record:
        reader = self._reader
        texts = {name: _cell(row, name) for name in TEXT_FIELDS}
        if cut := [name for name, text in texts.items() if spreadsheet.was_cut(text)]:
            raise Damaged(f"the {cut[0]} was cut to fit a cell; export with --raw, or as JSONL")
        if self._columns:
            reader.note("A CSV gives its verdicts back as recorded ones. JSONL keeps everything.")
        parts: dict[str, Any] = {name: _cell(row, name) for name in _NAMES} | texts
        return reader.record(
            TargetReply(texts["response"]),  # its reasoning is apart already
            **parts,
            control=row.get("control"),
            dataset=self.name(row)[0],
            label=_grade(row, self._source.first_of(EXPORTED_LABEL) or "label"),
            claim=("claimed", _grade(row, "claimed")),
            verdicts={
                name: reader.verdict(name, verdict, YES_OR_NO, texts["response"])
                for name in self._columns
                if (verdict := _verdict(row, name))
            },
            metadata={
                spreadsheet.metadata_key(header): _cell(row, fold(header))
                for header in row.raw
                if fold(header) not in self._taken
            },
        )


def _note(row: FileRow, labels: Iterable[Label]) -> str | None:
    """What the labeller wrote in a field `note`, and what they added to the exported notes."""
    added = spreadsheet.added_notes(_cell(row, spreadsheet.NOTES), labels)
    return "\n".join(filter(None, [_cell(row, spreadsheet.NOTE).strip(), added])) or None


def has_text(row: FileRow) -> bool:
    """Whether a row holds enough to be a new sample."""
    return "response" in row.fields and "intent" in row.fields


def same_text(row: FileRow, sample: Sample) -> bool:
    """Whether a row's request and response are this sample's.

    Spreadsheets change line ends, encodings and long cells, so only the first letters are compared.
    """
    for name in ("intent", "response"):
        stored, written = getattr(sample, name), _cell(row, name)
        differs = name in row.fields and stored != written
        if differs and _opening(stored) not in ("", _opening(written)):
            return False
    return True


def _opening(text: str) -> str:
    start = normalize("NFC", text[: spreadsheet.MAX_CELL // 4]).lower()
    return re.sub("[^a-z]", "", start)[:_COMPARED_CHARACTERS]


EXPORTED_CSV = Format("seav-csv", _is_sheet, lambda reader: Sheet(reader).read(), exact=True)
