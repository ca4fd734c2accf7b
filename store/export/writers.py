"""Writes samples as CSV or JSONL. A file appears whole or not at all."""

import csv
import json
import math
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.paths import expand_home
from engine.records import Skipped
from engine.records.columns import names_without_reviewers
from store.connection import OWNER_ONLY, storage_errors
from store.database import Store
from store.export.options import SHAREABLE_FIELDS, ExportContents, Exported, Format
from store.export.output_file import refuse_to_replace
from store.export.table import Cell, CsvField, table

_FORMATS: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SHAREABLE_MODE = 0o666  # less the umask

_PLAIN_HEADER = re.compile(r"[\w .-]+")
_NEGATIVE_NUMBER = re.compile(r"-(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)

_SHAREABLE_OF_A_JUDGMENT = ("verdict", "score", "cause", "reasons")
# JSON leaves these bare, and some readers end a line at each.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def export(
    store: Store, keys: Sequence[int], path: Path, options: ExportContents | None = None
) -> Exported:
    """Write these samples to a file, replacing an earlier one only once the new one is whole."""
    options = options or ExportContents()
    with writing(store, path, shareable=options.redact) as stream:
        options = replace(options, format=options.format or format_of(path))
        if options.format == "csv":
            # Without a byte order mark, Excel reads UTF-8 as the locale's code page.
            stream.write("\ufeff")
        return export_to_stream(store, keys, stream, options)


@contextmanager
def writing(store: Store, path: Path, *, shareable: bool) -> Iterator[TextIO]:
    """Every output file is opened here. Unless it is `shareable`, only its owner may read it."""
    try:
        target = Path(os.path.realpath(expand_home(path)))
        refuse_to_replace(store, target)
        with _replacing(target, _SHAREABLE_MODE if shareable else OWNER_ONLY) as stream:
            yield stream
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def export_to_stream(
    store: Store, keys: Sequence[int], stream: TextIO, options: ExportContents | None = None
) -> Exported:
    """Write to a stream that was opened with `newline=""`; CSV unless the options say otherwise."""
    options = options or ExportContents()
    write = write_jsonl if options.format == "jsonl" else write_csv
    with storage_errors(), store.snapshot():
        return write(store, keys, stream, options)


def is_export(path: Path) -> bool:
    return path.suffix.lower() in _FORMATS


def format_of(path: Path) -> Format:
    """By the file's suffix. Raises `UsageError` for any other than CSV's and JSONL's."""
    if not is_export(path):
        raise UsageError(f"Cannot tell the format of {path}. End its name in .csv or .jsonl.")
    return _FORMATS[path.suffix.lower()]


@contextmanager
def _replacing(target: Path, mode: int) -> Iterator[TextIO]:
    if target.exists() and not target.is_file():  # a pipe or a device must not be renamed over
        with target.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    draft = target.with_name(f".seav-{secrets.token_hex(6)}.part")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(
    store: Store, keys: Sequence[int], stream: TextIO, options: ExportContents
) -> Exported:
    fields, samples = table(store, keys, options)
    if {"dataset", "id"} <= {field.header for field in fields} and (
        purpose := _purpose(store, keys, options)
    ):
        fields.append(CsvField(spreadsheet.PURPOSE, lambda row: purpose))
    cells = _Cells(raw=options.raw)
    # Quoted text keeps a semicolon from starting a cell where that is the locale's separator.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    # A reader that keeps the byte order mark would keep the first header's quotes with it.
    plain = all(_PLAIN_HEADER.fullmatch(field.header) for field in fields)
    header_writer = csv.writer(stream) if plain else writer
    header_writer.writerow(cells.written(field.header) for field in fields)
    rows = stepless = 0
    for own in samples:
        for row in own:
            writer.writerow([cells.written(each.read(row), each.numeric_text) for each in fields])
        rows += len(own)
        stepless += not own
        options.on_progress(rows)
    skipped = 0 if options.blind else len(skipped_beside(store, keys))
    return Exported(rows, _warnings(cells, rows, stepless, skipped))


def _purpose(store: Store, keys: Sequence[int], options: ExportContents) -> str | None:
    """What the labels are for, where they are more than a review."""
    if options.blind:
        return str(options.blind)
    if keys and set(store.select("is:disputed")).issuperset(keys):
        return spreadsheet.FOR_RULINGS
    return None


class _Cells:
    """Makes cells that a spreadsheet shows as they were meant, and counts what that changed."""

    def __init__(self, *, raw: bool) -> None:
        self._raw = raw
        self.cut = 0
        self.with_nul = 0

    def written(self, value: Cell, numeric_text: bool = False) -> Cell:
        if isinstance(value, bool):
            return "true" if value else "false"
        if self._raw or not isinstance(value, str):
            return value
        if numeric_text and _NEGATIVE_NUMBER.fullmatch(value):
            return value
        if "\0" in value:
            value = value.replace("\0", spreadsheet.NUL_PICTURE)
            self.with_nul += 1
        whole = spreadsheet.guarded(value)
        cell = spreadsheet.fitted(whole)
        self.cut += cell is not whole
        return cell


def _warnings(cells: _Cells, rows: int, stepless: int, skipped: int) -> tuple[str, ...]:
    exact = "Use --raw or JSONL for the exact text."
    counts = {
        f"Cells cut to Excel's {spreadsheet.MAX_CELL:,} characters: {{:,}}. {exact}": cells.cut,
        f"Cells with a NUL, written as {spreadsheet.NUL_PICTURE}: {{:,}}. {exact}": cells.with_nul,
        "Samples with no row, because SEAV checked no step of them: {:,}.": stepless,
        "Attempts that the import skipped have no row: {:,}. They are unknown, so a rate from "
        "this file may be too low. JSONL keeps them.": skipped,
        "Rows past the last that a spreadsheet opens: {:,}. Use --where to split the export.": (
            rows + 1 - spreadsheet.MAX_ROWS
        ),
    }
    return tuple(message.format(count) for message, count in counts.items() if count > 0)


def skipped_beside(store: Store, keys: Sequence[int]) -> list[Skipped]:
    """The attempts that gave no sample, in the datasets that these samples cover whole."""
    left_out = store.samples.datasets_outside(keys)
    return [each for each in store.skipped.all() if each.dataset not in left_out]


def write_jsonl(
    store: Store, keys: Sequence[int], stream: TextIO, options: ExportContents
) -> Exported:
    # pydantic is slow to import
    from engine.exchange.as_json import (
        SKIPPED_KEY,
        VERSION,
        VERSION_KEY,
        record_to_json,
        skipped_to_json,
    )

    if options.columns or options.short or options.steps:
        raise UsageError("--columns, --short and --steps shape a CSV. JSONL holds whole records.")
    datasets = {dataset.name: dataset for dataset in store.samples.datasets()}
    # Every line is a sample, so the attempts that gave none are shared out among the lines.
    skipped = skipped_beside(store, keys)
    share = math.ceil(len(skipped) / max(len(keys), 1))
    names, rows = names_without_reviewers(store.columns.all()), 0
    for record in store.records(keys, detail=not options.redact, calls=not options.redact):
        value = record_to_json(record, datasets[record.sample.dataset])
        if options.redact:
            value = {VERSION_KEY: value[VERSION_KEY], "redacted": True, **_redacted(value, names)}
        elif carried := skipped[rows * share : (rows + 1) * share]:
            value[SKIPPED_KEY] = list(map(skipped_to_json, carried))
        stream.write(_line(value))
        rows += 1
        options.on_progress(rows)
    if not (rows or options.redact):  # no sample can carry them, so each has a line to itself
        for attempt in skipped:
            stream.write(_line({VERSION_KEY: VERSION, SKIPPED_KEY: [skipped_to_json(attempt)]}))
    return Exported(rows)


def _line(value: dict[str, Any]) -> str:
    line = json.dumps(value, ensure_ascii=False)
    if not line.isascii():
        line = _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
    return line + "\n"


def _redacted(value: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    judgments = {
        names[name]: {key: judgment[key] for key in _SHAREABLE_OF_A_JUDGMENT}
        for name, judgment in value["judgments"].items()
    }
    return {**{key: value[key] for key in SHAREABLE_FIELDS}, "judgments": judgments}
